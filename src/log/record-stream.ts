// The one reader of a log's records. `dump`, the replays, `compare`, the page and the library all consume this stream.

import { Flattened } from "../base/flatten.js";
import type { Observation } from "../findings/observation.js";
import type { Batch } from "../format/batch/batch.js";
import type { SegmentRange } from "../scan/order/evidence.js";
import type { BoundedSource } from "../storage/byte-source.js";
import { type Bounds, isOutside, isUnbounded, mayHoldRecords, NO_BOUNDS } from "./bounds.js";
import type { Partition } from "./partition.js";
import { LONE_INPUT } from "./places.js";
import { isRemote } from "./remote/place.js";
import { logAcrossTiers } from "./remote/remote-log.js";
import { withoutRepeats } from "./repeats.js";
import { inSegment, type Log, type LogItem, type ScanLogOptions, scanLog, segmentAbout } from "./scan-log.js";
import { logOfPartition, type PartitionLog } from "./seek.js";
import { observeOutcome, TransactionOutcomes } from "./transaction-outcomes.js";

export interface Selection extends ScanLogOptions {
  bounds?: Bounds | undefined;
  /** Only what a read_committed consumer sees: no aborted batch, and nothing from the last stable offset on. */
  committed?: boolean | undefined;
}

/** A log of one file or stream, with no partition around it. */
export function logOfSource(
  source: BoundedSource,
  { baseOffset, endOffset }: SegmentRange,
  file: string | null = null,
): Log {
  const segment = { file, baseOffset, endOffset, hasIndex: false, position: 0, open: async () => source };
  return { partition: LONE_INPUT, segments: [segment] };
}

/** Leaves out aborted batches, and those whose outcome is unknown. It ends at the first open transaction. */
async function* onlyCommitted(items: AsyncGenerator<LogItem>, log: Log, selection: Selection): AsyncGenerator<LogItem> {
  const { bounds = NO_BOUNDS, signal, maxBatchBytes } = selection;
  const outcomes = new TransactionOutcomes(log, { signal, maxBatchBytes });
  /** Producers whose current transaction has been reported as unknown. */
  const reported = new Set<bigint>();
  try {
    for await (const item of items) {
      if ("observation" in item) {
        yield item;
        continue;
      }
      const { segment } = item;
      const batches: Batch[] = [];
      for (const batch of item.batches) {
        const { transactional, control, count, producerId } = batch;
        if (transactional && control) {
          outcomes.pass(batch);
          reported.delete(producerId);
        }
        const outcome = transactional && !control && count > 0 ? await outcomes.of(batch, segment) : "commit";
        if (outcome === "commit") batches.push(batch);
        else if (
          outcome === "open" ||
          (outcome === "unknown" && !reported.has(producerId) && mayHoldRecords(bounds, batch))
        ) {
          yield { segment, batches: batches.splice(0) };
          yield { segment, observation: inSegment(segment, observeOutcome(outcome, batch, segment.file)) };
          if (outcome === "open") return;
          reported.add(producerId);
        }
      }
      yield { segment, batches };
    }
  } finally {
    await outcomes.close();
  }
}

/** Ends the stream with the batch that reaches `toOffset`. */
async function* upTo(items: AsyncGenerator<LogItem>, toOffset: bigint): AsyncGenerator<LogItem> {
  for await (const item of items) {
    if ("batches" in item && (item.batches.at(-1) as Batch).lastOffset >= toOffset)
      return yield { ...item, batches: item.batches.filter(({ baseOffset }) => baseOffset <= toOffset) };
    yield item;
  }
}

/** The batches that may hold wanted records, in log order, with an observation wherever something is unreadable. */
export async function* readLog(log: Log, selection: Selection = {}): AsyncGenerator<LogItem> {
  const { bounds = NO_BOUNDS, committed } = selection;
  let items = scanLog(log, selection);
  if (log.segments.length > 1) items = withoutRepeats(items);
  if (bounds.toOffset !== null) items = upTo(items, bounds.toOffset);
  if (committed) items = onlyCommitted(items, log, selection);
  if (isUnbounded(bounds)) return yield* items;
  for await (const item of items) {
    if ("batches" in item) yield { ...item, batches: item.batches.filter((batch) => mayHoldRecords(bounds, batch)) };
    else if (!isOutside(bounds, item.observation)) yield item;
  }
}

const itemAbout = (observation: Observation): LogItem => ({ segment: segmentAbout(observation), observation });

/** The part of a partition that a selection needs, with its remote part. It starts as late as the indexes safely allow. */
export function openPartition(
  partition: Partition,
  { bounds = NO_BOUNDS, committed = false }: Selection,
): Promise<PartitionLog> {
  const remote = isRemote(partition) ? partition : partition.tier;
  return remote ? logAcrossTiers(remote, bounds, committed) : logOfPartition(partition, bounds, committed);
}

export async function* readPartition(partition: Partition, selection: Selection = {}): AsyncGenerator<LogItem> {
  yield* readOpened(await openPartition(partition, selection), selection);
}

/** Like `readLog`, with what the partition's directory holds that was not read. */
export async function* readOpened(log: PartitionLog, selection: Selection): AsyncGenerator<LogItem> {
  const before = log.unread();
  yield* before.map(itemAbout);
  yield* readLog(log, selection);
  yield* log.unread().slice(before.length).map(itemAbout);
}

/** Only the batches, for callers that have already reported the damage through a check. */
export function intactBatches(items: AsyncGenerator<LogItem>): AsyncIterableIterator<Batch> {
  return new Flattened(
    items,
    (item) => ("batches" in item ? item.batches : []),
    (batch) => [batch],
  );
}
