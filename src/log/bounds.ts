// Narrows a log to the batches and records that a reader asked for.

import type { Observation } from "../findings/observation.js";
import type { Batch } from "../format/batch/batch.js";
import type { LogRecord } from "../format/batch/records.js";
import type { AbortedTransaction } from "../format/files/side-indexes.js";
import { type Log, type LogOptions, readLog } from "./record-stream.js";
import { observeOutcome, TransactionOutcomes } from "./transaction-outcomes.js";

/** Every bound is inclusive. */
export interface Range {
  fromOffset: bigint | null;
  toOffset: bigint | null;
  since: bigint | null;
  until: bigint | null;
}

export const EVERYTHING: Range = { fromOffset: null, toOffset: null, since: null, until: null };

export interface Selection extends Omit<LogOptions, "onBadRecords"> {
  range: Range;
  committed: boolean;
  aborted?: (() => Promise<readonly AbortedTransaction[] | null>) | undefined;
  /** Told of everything that is skipped. It may throw. */
  report(observation: Observation): void;
}

function holdsRecord({ fromOffset, toOffset, since, until }: Range, { offset, timestamp }: LogRecord): boolean {
  if ((fromOffset !== null && offset < fromOffset) || (toOffset !== null && offset > toOffset)) return false;
  return (since === null || timestamp >= since) && (until === null || (timestamp <= until && timestamp >= 0n));
}

export function isEverything({ fromOffset, toOffset, since, until }: Range): boolean {
  return (fromOffset ?? toOffset ?? since ?? until) === null;
}

export function recordsIn(batch: Batch, range: Range): LogRecord[] {
  const records = batch.records();
  return isEverything(range) ? records : records.filter((record) => holdsRecord(range, record));
}

export function mayHoldRecords({ fromOffset, toOffset, since }: Range, batch: Batch): boolean {
  if ((fromOffset !== null && batch.lastOffset < fromOffset) || (toOffset !== null && batch.baseOffset > toOffset))
    return false;
  // Some producers leave a batch's greatest timestamp at -1 and still give their records one.
  return since === null || batch.maxTimestamp >= since || (batch.maxTimestamp < 0n && batch.magic > 0);
}

/** Damage among offsets that were not asked for is no concern of the reader's. */
function isOutside({ fromOffset, toOffset }: Range, { lostOffsets, resumeOffset }: Observation): boolean {
  if (fromOffset !== null && resumeOffset !== null && resumeOffset <= fromOffset) return true;
  return toOffset !== null && (lostOffsets?.first ?? resumeOffset ?? toOffset) > toOffset;
}

/** Yields the wanted batches, several at a time. With `committed`, it ends at the last stable offset. */
export async function* selectBatches(log: Log, selection: Selection): AsyncGenerator<Batch[]> {
  const { range, report, signal, maxBatchBytes } = selection;
  const outcomes = selection.committed
    ? new TransactionOutcomes(log, { signal, maxBatchBytes }, selection.aborted)
    : null;
  /** Producers whose current transaction has been reported as unknown. */
  const doubted = new Set<bigint>();
  try {
    for await (const item of readLog(log, { ...selection, onBadRecords: report })) {
      if ("observation" in item) {
        if (!isOutside(range, item.observation)) report(item.observation);
        continue;
      }
      let wanted: Batch[] = [];
      for (const batch of item.batches) {
        if (range.toOffset !== null && batch.baseOffset > range.toOffset) return yield wanted;
        if (outcomes !== null && batch.transactional && batch.control) {
          outcomes.pass(batch);
          doubted.delete(batch.producerId);
        }
        const isData = outcomes !== null && batch.transactional && !batch.control && batch.count > 0;
        const outcome = isData ? await outcomes.of(batch, item.segment) : "commit";
        if (outcome === "commit" && mayHoldRecords(range, batch)) wanted.push(batch);
        if (
          outcome === "open" ||
          (outcome === "unknown" && !doubted.has(batch.producerId) && mayHoldRecords(range, batch))
        ) {
          yield wanted;
          wanted = [];
          report(observeOutcome(outcome, batch, log.segments[item.segment]?.file ?? null));
          if (outcome === "open") return;
          doubted.add(batch.producerId);
        }
      }
      yield wanted;
      if (range.toOffset !== null && (item.batches.at(-1) as Batch).lastOffset >= range.toOffset) return;
    }
  } finally {
    await outcomes?.close();
  }
}
