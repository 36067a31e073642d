import type { ScanLimit } from "../../../base/errors.js";
import { type Observation, observe } from "../../../findings/observation.js";
import type { ScannedSegment } from "../../../log/places.js";
import { hasLostEnd } from "../../../log/segment-rules.js";
import { MAX_OPEN_TRANSACTIONS, MAX_SEQUENCE_BREAKS } from "../../../scan/limits.js";
import {
  type Abort,
  breaksSequence,
  type ProducerBatch,
  type ProducerTrace,
  type SequenceBreak,
} from "../../../scan/totals/producers.js";

import { isDamaged } from "./indexes.js";
import { observeTransactionIndex, type TransactionFiles } from "./transaction-index.js";

/** Kafka's default `transaction.max.timeout.ms`. */
const MAX_TRANSACTION_MS = 15 * 60_000;

/** The first batch of each open transaction, by producer. */
type OpenTransactions = Map<bigint, ProducerBatch & { file: string | null }>;

function observeLimit(limit: ScanLimit, isReached: boolean, file: string | null): Observation[] {
  return isReached ? [observe({ code: "limit-reached", limit }, "warning", { file })] : [];
}

/** A sequence break is meaningful only where no batch can be missing for another reason. */
export function observeSequences(segments: readonly ScannedSegment[]): Observation[] {
  const latest = new Map<bigint, ProducerTrace>();
  return segments.flatMap(({ file, scan: { producers } }) => {
    const breaks: SequenceBreak[] = [...producers.breaks];
    for (const trace of producers.traces) {
      const { first, producerId } = trace;
      const before = latest.get(producerId);
      if (first !== null && before !== undefined && breaksSequence(first.producerEpoch, first.sequence, before))
        breaks.push({ ...first, producerId, expectedSequence: before.nextSequence });
      if (first !== null) latest.set(producerId, trace);
    }
    if (!producers.isWhole) latest.clear();
    const listed = breaks
      .slice(0, MAX_SEQUENCE_BREAKS)
      .map(({ position, timestamp: _, ...fact }) =>
        observe({ code: "sequence-break", ...fact }, "warning", { file, position }),
      );
    return [...listed, ...observeLimit("sequence-breaks", breaks.length > MAX_SEQUENCE_BREAKS, file)];
  });
}

function observeOpen(open: OpenTransactions, segments: readonly ScannedSegment[]): Observation[] {
  const newest = segments.findLast(({ scan }) => scan.lastDataTimestamp !== null)?.scan.lastDataTimestamp ?? -1n;
  // The oldest pins the last stable offset, so it must be among those listed.
  const listed = [...open].sort(([, a], [, b]) => Number(a.offset - b.offset)).slice(0, MAX_OPEN_TRANSACTIONS);
  const found = listed.map(([producerId, { producerEpoch, offset: firstOffset, timestamp, file, position }]) => {
    const ageMs = timestamp < 0n || newest < timestamp ? null : Number(newest - timestamp);
    const severity = (ageMs ?? 0) > MAX_TRANSACTION_MS ? "warning" : "info";
    return observe({ code: "open-transaction", producerId, producerEpoch, firstOffset, ageMs }, severity, {
      file,
      position,
    });
  });
  return [...found, ...observeLimit("open-transactions", open.size > MAX_OPEN_TRANSACTIONS, null)];
}

/** Checks each `.txnindex` against the markers, and finds the transactions that no marker ends. */
export function observeTransactions(
  segments: readonly ScannedSegment[],
  side: TransactionFiles,
  isCompacted: boolean,
): Observation[] {
  const open: OpenTransactions = new Map();
  const lastMarkers = new Map<bigint, bigint>();
  const found: Observation[] = [];
  for (const [at, segment] of segments.entries()) {
    const { file, scan, baseOffset } = segment;
    const { traces, isWhole } = scan.producers;
    const before = segments[at - 1];
    const followsGap =
      before !== undefined &&
      (before.endOffset !== baseOffset ||
        hasLostEnd(before) ||
        (!isCompacted && (before.scan.ends?.lastOffset ?? -1n) + 1n !== baseOffset));
    if (followsGap) open.clear();
    const startOf = ({ producerId, markerBefore }: Abort): bigint | null =>
      markerBefore === null ? (open.get(producerId)?.offset ?? null) : null;
    found.push(
      ...observeTransactionIndex(segment, side, { startOf, lastMarkers }, isCompacted),
      ...observeLimit("producers", !isWhole, file),
    );
    // A marker may be in the part that was not followed, so no transaction is known to stay open across it.
    if (isDamaged(segment) || !isWhole) {
      open.clear();
      continue;
    }
    for (const { producerId, lastMarker, open: batch } of traces) {
      if (lastMarker !== null) {
        open.delete(producerId);
        lastMarkers.set(producerId, lastMarker);
      }
      if (batch !== null && !open.has(producerId)) open.set(producerId, { ...batch, file });
    }
  }
  return [...found, ...observeOpen(open, segments)];
}
