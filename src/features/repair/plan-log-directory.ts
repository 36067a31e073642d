// The repair of a log directory's own files.

import { mapConcurrently } from "../../base/tasks.js";
import { traitsOf } from "../../findings/traits.js";
import { isDamage } from "../../findings/verdict.js";
import { encodeCheckpoint, salvageOffsetEntries } from "../../format/files/checkpoint.js";
import { RECOVERY_POINTS } from "../../log/log-directory.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";
import type { Storage } from "../../storage/storage.js";
import type { CheckedLogDirectory } from "../check/result.js";
import { noChanges } from "./plan-partition.js";
import type { PlannedDirectory } from "./plan-repair.js";
import { aboutFile, stepOf } from "./steps.js";

function planned(storage: Storage, path: string): PlannedDirectory {
  return { path, name: storage.split(path).name, partitionName: null, isPartition: false, ...noChanges() };
}

async function mendCheckpoints({
  logDirectory: { storage, path },
  observations,
}: CheckedLogDirectory): Promise<PlannedDirectory> {
  const repair = planned(storage, path);
  for (const observation of observations.filter(isDamage)) {
    const { name } = storage.split(observation.file ?? "");
    const subject = { ...aboutFile(name), finding: observation.fact.code };
    if (observation.fact.code === "bad-read-offset") {
      // Which messages were processed is unknown, and a second copy of one is better than none.
      const offset = observation.fact.logStartOffset - 1n;
      repair.changes.set(name, [{ bytes: new TextEncoder().encode(String(offset)) }]);
      repair.steps.push(stepOf({ action: "set-read-offset", offset }, subject));
    } else if (traitsOf(observation).repair === "rebuild") {
      const entries = salvageOffsetEntries(await readFile(storage, storage.join(path, name)));
      repair.changes.set(name, [{ bytes: encodeCheckpoint(entries) }]);
      repair.steps.push(stepOf({ action: "mend-checkpoint", entries: entries.length }, subject));
    } else repair.steps.push(stepOf({ action: "leave" }, subject));
  }
  return repair;
}

/** @param partitions Already planned. One that forgets its producers needs its recovery point moved to its end. */
export async function planLogDirectories(
  storage: Storage,
  checked: readonly CheckedLogDirectory[],
  partitions: readonly PlannedDirectory[],
): Promise<PlannedDirectory[]> {
  const repairs = await mapConcurrently(checked, 1, mendCheckpoints);
  for (const { path: own, partitionName: name, steps } of partitions) {
    const offset = steps.find((step) => step.action === "forget-producers")?.logEndOffset;
    if (offset === undefined || name?.state !== null) continue;
    const path = storage.split(own).directory;
    const bytes = await readFile(storage, storage.join(path, RECOVERY_POINTS)).catch(nullIfUnreadable);
    if (bytes === null) continue;
    const repair = repairs.find((found) => found.path === path) ?? planned(storage, path);
    if (!repairs.includes(repair)) repairs.push(repair);
    const key = `${name.topic} ${name.partition} `;
    const others = salvageOffsetEntries(bytes).filter((line) => !line.startsWith(key));
    repair.changes.set(RECOVERY_POINTS, [{ bytes: encodeCheckpoint([...others, key + offset]) }]);
    repair.steps.push(stepOf({ action: "set-recovery-point", offset }, aboutFile(RECOVERY_POINTS)));
  }
  return repairs;
}
