// What a directory's listing shows to be unreadable, or to be left unread though it may hold records.

import { type Observation, observe, observeFailure } from "../findings/observation.js";
import { isBrokerFileName, isDesktopLitter, siblingName, skippedKindOf } from "../format/files/names.js";
import type { IndexFiles } from "../scan/scan-file.js";
import { NOT_A_FILE } from "../storage/failures.js";
import type { DirectoryEntry } from "../storage/storage.js";

/** @param file What the finding calls the entry. */
export function observeEntry({ name, isDirectory, failure }: DirectoryEntry, file = name): Observation[] {
  if (isDesktopLitter(name)) return [];
  if (failure !== undefined) return [observeFailure(file, failure)];
  if (isDirectory) return isBrokerFileName(name) ? [observeFailure(file, NOT_A_FILE)] : [];
  const kind = skippedKindOf(name);
  return kind === null ? [] : [observe({ code: "skipped-file", kind }, "warning", { file })];
}

/** A broker keeps none of its text logs in a partition, so there any log or compressed file may hold records. */
export function observePartitionEntry(entry: DirectoryEntry): Observation[] {
  const { name, isDirectory } = entry;
  const found = observeEntry(entry);
  if (found.length > 0 || isDirectory || isDesktopLitter(name)) return found;
  const kind = skippedKindOf(name, true);
  return kind === null ? [] : [observe({ code: "skipped-file", kind }, "warning", { file: name })];
}

export function observeUnreadIndexes(segmentName: string | null, indexFiles: IndexFiles | undefined): Observation[] {
  return (indexFiles?.failures ?? []).map(({ suffix, failure }) =>
    observeFailure(siblingName(segmentName ?? "", suffix), failure),
  );
}

/** A file that a listing shows to be unreadable also fails to open. This keeps the first report of each. */
export function oncePerFile(observations: readonly Observation[]): Observation[] {
  const files = new Set<string | null>();
  return observations.filter(({ file }) => !files.has(file) && files.add(file));
}
