import { OFFSET_INDEX_ENTRY_BYTES, TIME_INDEX_ENTRY_BYTES } from "../../../../assembly/kafka-format.js";
import type { FactOf } from "../../../findings/facts.js";
import { type Observation, observe, type Severity } from "../../../findings/observation.js";
import { siblingName } from "../../../format/files/names.js";
import type { ScannedSegment } from "../../../log/places.js";
import { isTail } from "../../../scan/summary.js";

/**
 * Damage makes a segment's side files stale, so they get no findings of their own. A write in progress is not damage.
 */
export function isDamaged({ scan, endOffset }: ScannedSegment): boolean {
  return (
    scan.stoppedAt !== null ||
    scan.belowBase !== null ||
    scan.overflow !== null ||
    scan.damage.some((damage) => endOffset !== null || !isTail(damage))
  );
}

/** @param isWholeCopy Whether an absent file was absent on the broker too. */
export function observeIndexes(segment: ScannedSegment, isWholeCopy: boolean): Observation[] {
  const { file, endOffset, hasIndex, indexFiles, scan } = segment;
  if (file === null || isDamaged(segment)) return [];
  const found: Observation[] = [];
  const note = (
    suffix: string,
    problem: FactOf<"bad-index">["problem"],
    severity: Severity,
    entry: number | null = null,
  ): void =>
    void found.push(observe({ code: "bad-index", problem, entry }, severity, { file: siblingName(file, suffix) }));
  const isSealed = endOffset !== null;
  const { offsetIndex, timeIndex, indexedBeyond, maxTimestamp } = scan.indexes;
  const { offsets = null, times = null } = indexFiles ?? {};
  // A broker creates an empty segment's indexes only when it first needs them.
  if (!hasIndex && isWholeCopy && scan.batches > 0)
    found.push(observe({ code: "missing-index" }, "warning", { file: siblingName(file, ".index") }));

  if (offsetIndex !== null) note(".index", offsetIndex.problem, "error", offsetIndex.entry);
  else if (offsets !== null && offsets.sizeBytes % OFFSET_INDEX_ENTRY_BYTES !== 0) note(".index", "cut", "warning");
  else if (offsets !== null && isSealed && offsets.sizeBytes > offsets.entries * OFFSET_INDEX_ENTRY_BYTES)
    note(".index", "padded", "warning");

  // A first record with timestamp 0 also gives one entry of zeros, so that is not padding.
  const isPadded =
    times !== null &&
    times.sizeBytes >= (times.entries + 1) * TIME_INDEX_ENTRY_BYTES &&
    (times.entries > 0 || times.sizeBytes > TIME_INDEX_ENTRY_BYTES);
  if (isSealed && isPadded) note(".timeindex", "padded", "error");
  else if (timeIndex !== null) note(".timeindex", timeIndex.problem, "warning", timeIndex.entry);
  else if (times !== null && times.sizeBytes % TIME_INDEX_ENTRY_BYTES !== 0) note(".timeindex", "cut", "warning");
  else if (times !== null && isSealed && times.entries > 0 && times.lastTimestamp < maxTimestamp)
    note(".timeindex", "short", "warning");
  if (isSealed && indexedBeyond !== null && indexedBeyond >= endOffset)
    note(times === null ? ".index" : ".timeindex", "beyond", "warning");
  return found;
}
