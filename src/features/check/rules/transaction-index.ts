// Holds a segment's `.txnindex` against its markers.

import { firstIndex } from "../../../base/collections.js";
import type { FactOf } from "../../../findings/facts.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { siblingName } from "../../../format/files/names.js";
import {
  type AbortedTransaction,
  parseTransactionIndex,
  TRANSACTION_INDEX_ENTRY_BYTES,
} from "../../../format/files/side-indexes.js";
import type { ScannedSegment } from "../../../log/places.js";
import type { Abort } from "../../../scan/totals/producers.js";
import type { SideFiles } from "../facts.js";

type Fault = Omit<FactOf<"bad-transaction-index">, "code">;

export type TransactionFiles = Pick<SideFiles, "names" | "contents" | "isWholeCopy">;

/** What the segments before this one show. */
export interface EarlierSegments {
  /** Where the abort's transaction starts, if that is in one of them. */
  startOf(abort: Abort): bigint | null;
  /** By producer. */
  lastMarkers: ReadonlyMap<bigint, bigint>;
}

const indexNameOf = ({ file }: ScannedSegment): string => siblingName(file ?? "", ".txnindex");
const about = (problem: Fault["problem"], { producerId, lastOffset }: AbortedTransaction): Fault => ({
  problem,
  producerId,
  offset: lastOffset,
});

/** Every start reads the entries in order, and acts on the first that is of another version or below the segment. */
function startFaultOf(
  entries: readonly AbortedTransaction[],
  { baseOffset }: Pick<ScannedSegment, "baseOffset">,
): Fault | null {
  const entry = entries.find(({ version, lastOffset }) => version !== 0 || lastOffset < (baseOffset ?? 0n));
  if (entry === undefined) return null;
  return entry.version === 0 ? about("below-base", entry) : { problem: "version", producerId: null, offset: null };
}

/** Whether a start does anything about this transaction index. */
export function troublesStart(bytes: Uint8Array, segment: Pick<ScannedSegment, "baseOffset">): boolean {
  return startFaultOf(parseTransactionIndex(bytes), segment) !== null;
}

/** Whether its transaction index makes any start recover the segment. */
export function isRecoveredForIndex(segment: ScannedSegment, side: SideFiles): boolean {
  const bytes = side.contents.get(indexNameOf(segment));
  return bytes !== undefined && startFaultOf(parseTransactionIndex(bytes), segment)?.problem === "below-base";
}

/** Returns a test of whether every batch from one offset to another is in the segment, and intact. */
function wholeRanges({ scan }: ScannedSegment): (first: bigint, last: bigint) => boolean {
  const { damage, ends } = scan;
  return (first, last) => {
    const next = damage[firstIndex(damage.length, (at) => (damage[at]?.toOffset ?? first + 1n) > first)];
    return last <= (ends?.lastOffset ?? -1n) && (next === undefined || (next.fromOffset ?? 0n) > last);
  };
}

function markerFaultOf(
  entries: readonly AbortedTransaction[],
  segment: ScannedSegment,
  earlier: EarlierSegments,
  isCompacted: boolean,
): Fault | null {
  const { producers, belowBase, overflow, unconfirmed, gaps, hasMoreGaps } = segment.scan;
  // Markers that may be another log's say nothing about this index.
  if (belowBase !== null || overflow !== null || unconfirmed.length > 0) return null;
  const isWhole = wholeRanges(segment);
  const byOffset = new Map(entries.map((entry) => [entry.lastOffset, entry]));
  const missing = producers.aborts.find((abort) => {
    const { producerId, offset, firstOffset } = abort;
    const entry = byOffset.get(offset);
    // Damage before the marker may hide another, which ended the transaction that this data belongs to.
    const earlierStart = earlier.startOf(abort);
    const start = earlierStart !== null && isWhole(0n, offset) ? earlierStart : firstOffset;
    return start !== null && isWhole(start, offset) && (entry?.producerId !== producerId || entry.firstOffset > start);
  });
  if (missing !== undefined) return { problem: "missing", producerId: missing.producerId, offset: missing.offset };

  const aborts = new Map(producers.aborts.map((abort) => [abort.offset, abort]));
  const knowsAllMarkers = !isCompacted && producers.isWhole && !hasMoreGaps;
  for (const entry of entries) {
    const { producerId, firstOffset, lastOffset } = entry;
    const abort = aborts.get(lastOffset);
    if (abort?.producerId === producerId) {
      const before = abort.markerBefore ?? earlier.lastMarkers.get(producerId);
      if (before !== undefined && before < lastOffset && firstOffset <= before) return about("overreach", entry);
      continue;
    }
    const gap = gaps[firstIndex(gaps.length, (at) => (gaps[at]?.toOffset ?? 0n) > lastOffset)];
    const isInGap = gap !== undefined && gap.fromOffset <= lastOffset;
    if (abort !== undefined || (knowsAllMarkers && !isInGap && isWhole(lastOffset, lastOffset)))
      return about("extra", entry);
  }
  return null;
}

/** In a damaged segment, only the entries that its intact batches can speak for are held against them. */
export function observeTransactionIndex(
  segment: ScannedSegment,
  side: TransactionFiles,
  earlier: EarlierSegments,
  isCompacted: boolean,
): Observation[] {
  const file = indexNameOf(segment);
  const isAbsent = side.isWholeCopy && !side.names.has(file) && segment.scan.producers.aborts.length > 0;
  const bytes = side.contents.get(file) ?? (isAbsent ? new Uint8Array(0) : null);
  if (bytes === null) return [];
  const entries = parseTransactionIndex(bytes);
  const fault = startFaultOf(entries, segment) ?? markerFaultOf(entries, segment, earlier, isCompacted);
  const code = "bad-transaction-index";
  if (fault !== null) {
    // With no offset index a start recovers the segment, and does not look at this one.
    const isRebuilt = side.isWholeCopy && !segment.hasIndex;
    return [observe({ code, ...fault, ...(isRebuilt ? { isRebuilt } : {}) }, "error", { file })];
  }
  if (bytes.length % TRANSACTION_INDEX_ENTRY_BYTES === 0) return [];
  return [observe({ code, problem: "cut", producerId: null, offset: null }, "warning", { file })];
}
