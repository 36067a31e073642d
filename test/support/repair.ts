// Plans and applies repairs in memory.

import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { FilePartReader } from "../../src/features/repair/file-parts.js";
import { planRepair } from "../../src/features/repair/plan-repair.js";
import { repairPlanOf } from "../../src/features/repair/report.js";
import { openLogs } from "../../src/log/open-logs.js";
import { reportOn, storageOf } from "./logs.js";

export const under = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([name, data]) => [`${directory}/${name}`, data]));
export const filesIn = (directory) =>
  Object.fromEntries(readdirSync(directory).map((name) => [name, readFileSync(`${directory}/${name}`)]));

const range = (label, offsets) => (offsets ? ` ${label} ${offsets.first}..${offsets.last ?? "?"}` : "");
const briefStep = ({ action, restoredOffsets, lostOffsets }) =>
  `${action}${range("back", restoredOffsets)}${range("lost", lostOffsets)}`;

async function applied(files, path, options) {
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

/**
 * Repairs `own`, the files of a partition, with loss allowed unless said. It also asserts what holds of every repair
 * that is not blocked: the result is healthy, and repairing it again changes nothing.
 */
export async function repaired(own, { name = "t-0", beside = {}, others = {}, ...choices } = {}) {
  const path = `logs/${name}`;
  const options = { acceptLoss: true, ...choices };
  const { plan, after } = await applied({ ...under(path, own), ...under("logs", beside), ...others }, "logs", options);
  const all = plan.directories.flatMap(({ steps }) => steps);
  if (plan.status === "ready" && !all.some(({ action }) => action === "leave")) {
    const report = await reportOn(storageOf(after), ["logs"], { deep: true });
    const errors = [report, ...report.partitions].flatMap(({ findings }) => findings);
    expect(errors.filter(({ severity }) => severity === "error")).toEqual([]);
    expect((await applied(after, "logs", options)).after).toEqual(after);
  }
  const inside = Object.entries(after).filter(([file]) => file.startsWith(`${path}/`));
  return {
    plan,
    all,
    after,
    files: Object.fromEntries(inside.map(([file, data]) => [file.slice(path.length + 1), data])),
    steps: all.filter(({ action }) => action !== "rebuild").map(briefStep),
    cautions: plan.directories.flatMap(({ cautions }) => cautions.map(({ code, reason }) => reason ?? code)),
    obstacles: plan.directories.flatMap(({ obstacles }) => obstacles.map(({ code }) => code)),
  };
}

/** The batches of a partition's files, in order, split by their lengths alone. */
export function batchesIn(files) {
  const logs = Object.keys(files).filter((name) => name.endsWith(".log"));
  return logs.sort().flatMap((name) => {
    const [bytes, batches] = [files[name], []];
    for (let at = 0; at < bytes.length && bytes.readInt32BE(at + 8) > 0; at += batches.at(-1).length)
      batches.push(bytes.subarray(at, at + 12 + bytes.readInt32BE(at + 8)));
    return batches;
  });
}
