// The steps that both ways of writing a repair share: new files under other names, quarantine, and the final check.

import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { sum } from "../../base/collections.js";
import { checkPartitions } from "../../features/check/check-logs.js";
import { checkLogDirectories } from "../../features/check/rules/log-directory.js";
import { countLoss } from "../../features/repair/account/count.js";
import { type FilePart, sizeOfParts } from "../../features/repair/file-parts.js";
import type { PlannedDirectory } from "../../features/repair/plan-repair.js";
import { findingOf } from "../../findings/finding.js";
import { isTrouble } from "../../findings/verdict.js";
import { baseOffsetInName, isSegmentName, OFFSETS_TOPIC } from "../../format/files/names.js";
import { LogDirectory } from "../../log/log-directory.js";
import { openLogs } from "../../log/open-logs.js";
import { OverlayStorage } from "../../storage/overlay-storage.js";
import { toJson } from "../../text/json.js";
import { DiskStorage } from "../disk-storage.js";
import { type Attributes, attributesOf, makeDirectory, sync, writeParts } from "./durable.js";
import { refusal } from "./guards.js";
import type { ChangedFile } from "./manifest.js";

export const newBytesOf = ({ changes }: PlannedDirectory): number =>
  sum([...changes.values()], (parts) => sizeOfParts(parts ?? []));
export const quarantineBytesOf = ({ quarantine }: PlannedDirectory): number =>
  sum([...quarantine.values()], sizeOfParts);

/**
 * The attributes of the file that is replaced. A new file takes them from the segment that its bytes or its name come
 * from, since retention uses a segment's file time if its records have no timestamps.
 */
function attributesFor(directory: string, name: string, parts: readonly FilePart[]): Attributes {
  const sources = parts.flatMap((part) =>
    "path" in part && resolve(part.path, "..") === resolve(directory) ? part.path : [],
  );
  for (const path of [join(directory, name), ...sources.slice(0, 1), join(directory, name.replace(/\.\w+$/, ".log"))]) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats !== undefined) return attributesOf(stats);
  }
  const neighbour = readdirSync(directory).sort().find(isSegmentName) ?? ".";
  const { mode, ...owner } = attributesOf(statSync(join(directory, neighbour)));
  return { ...owner, mode: mode & 0o666, atimeMs: Date.now(), mtimeMs: Date.now() };
}

/** Writes a directory's new files wherever `stagedPath` says. */
export async function stageChanges(
  { path, changes }: PlannedDirectory,
  stagedPath: (name: string) => string,
  needsOwner: boolean,
): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];
  for (const [name, parts] of changes) {
    const after =
      parts &&
      (await writeParts(stagedPath(name), parts, { attributes: attributesFor(path, name, parts), needsOwner }));
    files.push({ name, before: null, after });
  }
  return files;
}

export async function writeQuarantine({ path, quarantine }: PlannedDirectory, folder: string): Promise<void> {
  if (quarantine.size === 0) return;
  makeDirectory(folder);
  for (const [name, parts] of quarantine) {
    const attributes = attributesFor(path, name, parts);
    await writeParts(join(folder, name), parts, { attributes, skipsBadSectors: true });
  }
  sync(folder);
}

/**
 * Checks a directory as it would be with the staged files. Planning already opened every record, so valid CRCs, the
 * planned offsets and batch count, and valid side files are enough to show that the result is right.
 */
export async function verifyStaged(
  directory: PlannedDirectory,
  staged: ReadonlyMap<string, string | null>,
): Promise<void> {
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
