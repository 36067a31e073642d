// Repairs a partition in memory, and asserts what holds of every repair.

import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { reportOn, storageOf } from "./logs.js";
import { applied, under } from "./planned.js";

export { batchesIn, under } from "./planned.js";

export const filesIn = (directory) =>
  Object.fromEntries(readdirSync(directory).map((name) => [name, readFileSync(`${directory}/${name}`)]));

const range = (label, offsets) => (offsets ? ` ${label} ${offsets.first}..${offsets.last ?? "?"}` : "");
const briefStep = ({ action, restoredOffsets, lostOffsets }) =>
  `${action}${range("back", restoredOffsets)}${range("lost", lostOffsets)}`;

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
