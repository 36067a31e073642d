import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { planRepair } from "../../src/features/repair/plan-repair.js";
import { repairPlanOf } from "../../src/features/repair/report.js";
import { openLogs } from "../../src/log/open-logs.js";
import { DiskStorage } from "../../src/node/disk-storage.js";
import { repairInPlace } from "../../src/node/repair/in-place.js";
import { workOf } from "../../src/node/repair/verify.js";
import { smallSegment } from "../support/batches.js";
import { zero } from "../support/damage.js";
import { logName, scratch } from "../support/files.js";

/** Plans a repair, lets `meddle` at the plan or the segment, and expects the writing to refuse. */
async function refusalAfter(meddle) {
  const root = scratch({ [`t-0/${logName(0)}`]: zero(200, 100)(smallSegment(6)) });
  const [directory, segment] = [`${root}/t-0`, `${root}/t-0/${logName(0)}`];
  const checkedAtMs = Date.now();
  const planned = await planRepair(await openLogs(new DiskStorage(), [directory]), { acceptLoss: true });
  await new Promise((resolve) => setTimeout(resolve, 30));
  meddle(planned.directories[0], segment);
  const before = readFileSync(segment);
  const options = { backup: `${root}/backup`, isDeclaredStopped: true, checkedAtMs };
  const failure = await repairInPlace(planned.directories.map(workOf), repairPlanOf(planned), options).catch(
    (error) => error,
  );
  expect([readdirSync(directory), readFileSync(segment)]).toEqual([[logName(0)], before]);
  return failure.message;
}

it("installs nothing if a segment has grown since the plan", async () => {
  expect(await refusalAfter((_, segment) => appendFileSync(segment, smallSegment(1, 12)))).toMatch(/changed/);
});

it("installs nothing if a batch of the plan was not written", async () => {
  expect(await refusalAfter((directory) => directory.batches++)).toMatch(/failed its own check/);
});
