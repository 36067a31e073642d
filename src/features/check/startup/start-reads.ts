// The segments that a start reads, which are all that the gate need read.

import { mapConcurrently } from "../../../base/tasks.js";
import { CLEAN_SHUTDOWN, METADATA_TOPIC, siblingName } from "../../../format/files/names.js";
import type { Listing, Partition, SegmentFile } from "../../../log/partition.js";
import { readSibling } from "../../../scan/scan-file.js";
import { troublesStart } from "../rules/transaction-index.js";

/** `onlyEnd`: a start reads it from its last index entry on. */
export type WantedSegment = SegmentFile & { onlyEnd?: boolean };

export async function readAtStart(
  partition: Partition,
  { segments, names, oddEntries }: Listing,
  recoveryPoint: bigint | null,
): Promise<WantedSegment[]> {
  const { storage, name, logDirectory } = partition;
  if (name?.topic === METADATA_TOPIC) return segments;
  const isClean = name?.state === "delete" || Boolean(await logDirectory?.statusOf(CLEAN_SHUTDOWN));
  const wanted = await mapConcurrently(segments, storage.maxRequests, async (segment): Promise<WantedSegment[]> => {
    const { file, path, endOffset, hasIndex } = segment;
    const isUnflushed = !isClean && (endOffset === null || endOffset > (recoveryPoint ?? 0n));
    // An odd entry may be a broken link in place of one of its files.
    if (
      isUnflushed ||
      !hasIndex ||
      oddEntries.some((entry) => entry.failure && entry.name.startsWith(file?.slice(0, 20) ?? ""))
    )
      return [segment];
    const aborts = names.has(siblingName(file ?? "", ".txnindex"))
      ? await readSibling(storage, path, ".txnindex")
      : null;
    if (aborts !== null && troublesStart(aborts, segment)) return [segment];
    return endOffset === null ? [{ ...segment, onlyEnd: true }] : [];
  });
  return wanted.flat();
}
