// The last check of a repair, made on the files that were really written, before any replaces its original.

import { join } from "node:path";
import { sum } from "../../base/collections.js";
import { checkPartitions } from "../../features/check/check-logs.js";
import { checkLogDirectories } from "../../features/check/rules/log-directory.js";
import { countLoss } from "../../features/repair/account/count.js";
import type { PlannedDirectory } from "../../features/repair/plan-repair.js";
import { findingOf } from "../../findings/finding.js";
import { isTrouble } from "../../findings/verdict.js";
import { baseOffsetInName, isSegmentName, OFFSETS_TOPIC } from "../../format/files/names.js";
import { LogDirectory } from "../../log/log-directory.js";
import { openLogs } from "../../log/open-logs.js";
import { OverlayStorage } from "../../storage/overlay-storage.js";
import { toJson } from "../../text/json.js";
import { DiskStorage } from "../disk-storage.js";
import { refusal } from "./guards.js";
import type { DirectoryWork } from "./work.js";

/**
 * Checks a directory as it would be with the staged files. Planning already opened every record, so valid CRCs, the
 * planned offsets and batch count, and valid side files are enough to show that the result is right.
 */
async function verifyStaged(directory: PlannedDirectory, staged: ReadonlyMap<string, string | null>): Promise<void> {
  const { path, isPartition, steps, batches, ledger, account } = directory;
  const storage = new OverlayStorage(
    new DiskStorage(),
    new Map(Array.from(staged, ([name, to]) => [join(path, name), to])),
  );
  // A gap can leave a sequence that a coordinator cannot replay, which only a deep check shows.
  const deep = directory.partitionName?.topic === OFFSETS_TOPIC;
  const [checked] = isPartition
    ? await checkPartitions((await openLogs(storage, [path])).partitions.slice(0, 1), { deep })
    : [];
  const found = isPartition ? checked : (await checkLogDirectories([new LogDirectory(storage, path)]))[0];
  const failure = (problem: string): Error =>
    refusal(`The repair of ${path} failed its own check, so the input is unchanged: ${problem}`);
  if (found === undefined) throw failure("it holds no segment.");

  const left = new Set(steps.flatMap(({ action, finding }) => (action === "leave" ? [finding] : [])));
  const fault = found.observations.find((observation) => isTrouble(observation) && !left.has(observation.fact.code));
  if (fault !== undefined) {
    const { code, file, message, outlook } = findingOf(fault);
    throw failure(`${code} in ${file}: ${message} ${code === "replay-failure" ? outlook.broker : ""}`);
  }
  const segments = (checked?.segments ?? []).map(({ file, sizeBytes }) => ({
    baseOffset: baseOffsetInName(file ?? "") ?? 0n,
    parts: [{ path: staged.get(file ?? "") ?? join(path, file ?? ""), position: 0, sizeBytes }],
  }));
  if (ledger !== null && toJson(await countLoss(new DiskStorage(), ledger, segments)) !== toJson(account))
    throw failure("the written files do not hold the offsets that were planned.");
  const written = sum(checked?.segments ?? [], (segment) => segment.batches);
  if ([...staged.keys()].some(isSegmentName) && written !== batches)
    throw failure(`it has ${written} batches where ${batches} were planned.`);
}

export function workOf(directory: PlannedDirectory): DirectoryWork {
  const place = directory.isPartition ? directory.name : "";
  return { ...directory, place, verify: (staged) => verifyStaged(directory, staged) };
}
