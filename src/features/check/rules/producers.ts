import type { FactOf } from "../../../findings/facts.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { siblingName } from "../../../format/files/names.js";
import { parseTransactionIndex, TRANSACTION_INDEX_ENTRY_BYTES } from "../../../format/files/side-indexes.js";
import type { ScannedSegment } from "../../../log/places.js";
import {
  breaksSequence,
  type ProducerBatch,
  type ProducerTrace,
  type SequenceBreak,
} from "../../../scan/totals/producers.js";
import type { SideFiles } from "../facts.js";
import { isDamaged } from "./indexes.js";

/** Kafka's default `transaction.max.timeout.ms`. */
const MAX_TRANSACTION_MS = 15 * 60_000;
const MAX_OPEN_TRANSACTIONS = 100;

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
    return breaks
      .slice(0, 16)
      .map(({ position, timestamp: _, ...fact }) =>
        observe({ code: "sequence-break", ...fact }, "warning", { file, position }),
      );
  });
}

function observeTransactionIndex(
  segment: ScannedSegment,
  side: SideFiles,
  hasData: (abort: { producerId: bigint; offset: bigint; firstOffset: bigint | null }) => boolean,
  isCompacted: boolean,
): Observation[] {
  const file = siblingName(segment.file ?? "", ".txnindex");
  const bytes = side.contents.get(file) ?? (side.isWholeCopy && !side.names.has(file) ? new Uint8Array(0) : null);
  if (bytes === null) return [];
  const fault = (
    problem: FactOf<"bad-transaction-index">["problem"],
    about?: { producerId: bigint; offset: bigint },
  ): Observation[] => [
    observe(
      { code: "bad-transaction-index", problem, producerId: about?.producerId ?? null, offset: about?.offset ?? null },
      problem === "cut" ? "warning" : "error",
      { file },
    ),
  ];
  const entries = parseTransactionIndex(bytes);
  if (entries.some(({ version }) => version !== 0)) return fault("version");
  const { producers, ends } = segment.scan;
  const byOffset = new Map(entries.map((entry) => [entry.lastOffset, entry]));
  const missing = producers.aborts.find((abort) => {
    const entry = byOffset.get(abort.offset);
    return (
      hasData(abort) &&
      (entry?.producerId !== abort.producerId || entry.firstOffset > (abort.firstOffset ?? abort.offset))
    );
  });
  if (missing !== undefined) return fault("missing", missing);
  const markers = new Set(producers.aborts.map(({ offset }) => offset));
  const extra = entries.find(({ lastOffset }) => lastOffset <= (ends?.lastOffset ?? -1n) && !markers.has(lastOffset));
  if (extra !== undefined && !isCompacted && producers.isWhole)
    return fault("extra", { producerId: extra.producerId, offset: extra.lastOffset });
  return bytes.length % TRANSACTION_INDEX_ENTRY_BYTES === 0 ? [] : fault("cut");
}

/** Checks each `.txnindex` against the abort markers, and finds the transactions that no marker ends. */
export function observeTransactions(
  segments: readonly ScannedSegment[],
  side: SideFiles,
  isCompacted: boolean,
): Observation[] {
  const open = new Map<bigint, ProducerBatch & { file: string | null }>();
  const found: Observation[] = [];
  for (const [at, segment] of segments.entries()) {
    const {
      file,
      scan: { producers },
      baseOffset,
    } = segment;
    // A marker may be in the unreadable part, so no transaction is known to stay open across it.
    const before = segments[at - 1];
    const isUnsure = isDamaged(segment) || !producers.isWhole;
    if (
      isUnsure ||
      (before !== undefined &&
        (before.endOffset !== baseOffset ||
          (!isCompacted && (before.scan.ends?.lastOffset ?? -1n) + 1n !== baseOffset)))
    )
      open.clear();
    if (isUnsure) continue;
    const firstMarkers = new Map(
      producers.traces.map(({ producerId, firstMarker }) => [producerId, firstMarker?.offset]),
    );
    found.push(
      ...observeTransactionIndex(
        segment,
        side,
        ({ producerId, offset, firstOffset }) =>
          firstOffset !== null || (open.has(producerId) && firstMarkers.get(producerId) === offset),
        isCompacted,
      ),
    );
    for (const trace of producers.traces) {
      if (trace.firstMarker !== null) open.delete(trace.producerId);
      if (trace.open !== null && !open.has(trace.producerId)) open.set(trace.producerId, { ...trace.open, file });
    }
  }
  const newest = segments.findLast(({ scan }) => scan.lastDataTimestamp !== null)?.scan.lastDataTimestamp ?? -1n;
  for (const [producerId, { producerEpoch, offset: firstOffset, timestamp, file, position }] of [...open].slice(
    0,
    MAX_OPEN_TRANSACTIONS,
  )) {
    const ageMs = timestamp < 0n || newest < timestamp ? null : Number(newest - timestamp);
    found.push(
      observe(
        { code: "open-transaction", producerId, producerEpoch, firstOffset, ageMs },
        (ageMs ?? 0) > MAX_TRANSACTION_MS ? "warning" : "info",
        { file, position },
      ),
    );
  }
  return found;
}
