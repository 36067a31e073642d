// Plans and applies repairs in memory.

import { FilePartReader } from "../../src/features/repair/file-parts.js";
import { planRepair } from "../../src/features/repair/plan-repair.js";
import { repairPlanOf } from "../../src/features/repair/report.js";
import { openLogs } from "../../src/log/open-logs.js";
import { storageOf } from "./logs.js";

export const under = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([name, data]) => [`${directory}/${name}`, data]));

export async function applied(files, path, options) {
  const storage = storageOf(files);
  const planned = await planRepair(await openLogs(storage, [path]), options);
  const reader = new FilePartReader(storage);
  const after = { ...files };
  for (const directory of planned.directories) {
    for (const [name, pieces] of directory.changes) {
      if (pieces === null) delete after[`${directory.path}/${name}`];
      else after[`${directory.path}/${name}`] = Buffer.from(await reader.bytesOf(pieces));
    }
  }
  return { plan: repairPlanOf(planned), after };
}

/** The batches of a partition's files, in order, split by their lengths alone. */
export function batchesIn(files) {
  const logs = Object.keys(files).filter((name) => name.endsWith(".log"));
  return logs.sort().flatMap((name) => {
    const [bytes, batches] = [files[name], []];
    const fits = (at) =>
      at + 12 <= bytes.length && bytes.readInt32BE(at + 8) > 0 && at + 12 + bytes.readInt32BE(at + 8) <= bytes.length;
    for (let at = 0; fits(at); at += batches.at(-1).length)
      batches.push(bytes.subarray(at, at + 12 + bytes.readInt32BE(at + 8)));
    return batches;
  });
}
