// Turns the scan of each segment into batches and observations, in log order. Readers use record-stream.ts.

import { FLAG_SIFTED } from "../../assembly/abi.js";
import { inBucket, type Observation } from "../findings/observation.js";
import { type Batch, type BatchContext, StoredBatch } from "../format/batch/batch.js";
import { type BatchFailure, DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import type { AbortedTransaction } from "../format/files/side-indexes.js";
import type { BatchTable } from "../kernel/batch-table.js";
import { type DriveOptions, scanEvents } from "../scan/drive.js";
import type { ScanOptions } from "../scan/scan-segment.js";
import { type Damage, faultOf, isTail, type SegmentScan } from "../scan/summary.js";
import type { BoundedSource } from "../storage/byte-source.js";
import { joinClosedTail, observeDamage } from "./damage-rules.js";
import { isPlain, tablesAtHits } from "./hits.js";
import { observeLogEnd } from "./log-evidence.js";
import type { PartitionPlace, ScannedSegment, SegmentPlace } from "./places.js";
import { maxGapsOf, observeLostGaps, observeRange, observeUnchecked, observeUnconfirmed } from "./segment-rules.js";

export interface LogSegment extends SegmentPlace {
  /** Where to start: a batch that an index or an earlier reading has shown to be there. */
  position: number;
  /** The source, or an observation that says why it cannot be opened. */
  open(): Promise<BoundedSource | Observation>;
  indexes?(): Promise<Pick<ScanOptions, "index" | "timeIndex">>;
  /** For a file that another thread can read. */
  path?: string;
  /** A scan with the reader's sieve that has been made ahead of it. Null if it failed. */
  sifted?(): Promise<SegmentScan | null>;
  /** For a segment in tiered storage: what stands for its partition, and what becomes of its scan's items. */
  remote?: { place: PartitionPlace; itemsOf(scanned: AsyncGenerator<LogItem>): AsyncGenerator<LogItem> };
}

/** The segments to read, and what is known of their partition. */
export interface Log {
  partition: PartitionPlace;
  segments: readonly LogSegment[];
  /** Every aborted transaction, or null unless the transaction indexes are all present and intact. */
  aborted?(): Promise<readonly AbortedTransaction[] | null>;
}

export interface ScanLogOptions
  extends Pick<DriveOptions, "signal" | "onPosition">,
    Pick<ScanOptions, "deep" | "maxBatchBytes" | "sniff" | "sieve"> {
  /** Gives each batch bytes of its own. Otherwise they are valid only until the next item is asked for. */
  copy?: boolean | undefined;
  /** Called at once when `records()` fails to parse a batch. By default the observation becomes the next item. */
  onBadRecords?: ((observation: Observation) => void) | undefined;
  /** Called with the summary of each segment that was read to its end. */
  onScanned?: ((scan: SegmentScan) => void) | undefined;
}

/** Adjacent intact batches, or something that lies between them and cannot be read. */
export type LogItem = { segment: LogSegment } & ({ batches: Batch[] } | { observation: Observation });

export const inSegment = ({ remote }: LogSegment, observation: Observation): Observation =>
  remote === undefined ? observation : inBucket(observation);

/** The observation for a batch with a valid CRC whose records cannot be read. */
export function observeBadBatch(
  batch: Batch,
  failure: BatchFailure,
  segment: SegmentPlace,
  partition: PartitionPlace,
): Observation {
  const bounds = {
    fromOffset: batch.baseOffset,
    toOffset: batch.lastOffset + 1n,
    timestampBefore: null,
    timestampAfter: null,
  };
  return observeDamage(
    { ...faultOf(batch, failure, { batches: 1 }), ...bounds, recordsBefore: 0, seek: null },
    segment,
    partition,
  );
}

/** The observations that can be made only once a segment's scan has ended. */
function observeEnd(held: readonly Damage[], segment: ScannedSegment, partition: PartitionPlace): Observation[] {
  const unchecked = observeUnchecked(segment, partition).filter(
    ({ fact }) => fact.code !== "not-a-segment" || fact.kind !== "empty",
  );
  const damage = unchecked.some(({ fact }) => fact.code === "not-a-segment")
    ? []
    : joinClosedTail(held, segment, partition);
  const withTail = { ...segment, scan: { ...segment.scan, damage: [...damage] } };
  return [
    ...damage.map((found) => observeDamage(found, segment, partition)),
    ...observeRange(segment),
    ...observeLostGaps(withTail, partition),
    ...observeUnconfirmed(segment),
    ...observeLogEnd(withTail, partition),
    ...unchecked,
  ];
}

async function* segmentItems(
  source: BoundedSource,
  segment: LogSegment,
  partition: PartitionPlace,
  options: ScanLogOptions,
): AsyncGenerator<LogItem> {
  const { deep, sniff, signal, onPosition, copy, sieve, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES } = options;
  const { baseOffset, endOffset, position } = segment;
  const badBatches: Observation[] = [];
  const { onBadRecords = (observation: Observation) => badBatches.push(observation) } = options;
  const context: BatchContext = {
    maxBatchBytes,
    checkOffsets: true,
    onFailure: (batch, failure) =>
      onBadRecords(inSegment(segment, observeBadBatch(batch, failure, segment, partition))),
  };
  const itemsOf = (observations: readonly Observation[]): LogItem[] =>
    observations.map((observation) => ({ segment, observation }));
  const batchesOf = (table: BatchTable): Batch[] => {
    const batches: Batch[] = [];
    // The last is always given, so that a reader with bounds sees how far the log has come.
    for (let row = 0; row < table.count; row++)
      if (!(table.flags(row) & FLAG_SIFTED) || row === table.count - 1)
        batches.push(new StoredBatch(table, row, table.bytesOf(row), context));
    return batches;
  };

  const sifted = sieve && (await segment.sifted?.());
  if (sifted && isPlain(sifted)) {
    for await (const table of tablesAtHits(source, sifted, segment.path ?? "", { signal, maxBatchBytes })) {
      yield { segment, batches: batchesOf(copy ? table.copy(true) : table) };
      yield* itemsOf(badBatches.splice(0));
    }
    return yield* itemsOf(observeEnd([], { ...segment, scan: sifted }, partition));
  }

  const events = scanEvents(source, {
    sieve,
    baseOffset,
    endOffset,
    position,
    deep,
    sniff,
    maxBatchBytes,
    signal,
    onPosition,
    log: partition.log,
    maxGaps: maxGapsOf(partition),
    ...(await segment.indexes?.()),
    emit: true,
  });

  // Damage with no batch after it yet is held back, since it may have to be merged with the segment's tail.
  const held: Damage[] = [];
  try {
    for (let step = await events.next(); ; step = await events.next()) {
      if (step.done) options.onScanned?.(step.value);
      if (step.done) return yield* itemsOf(observeEnd(held, { ...segment, scan: step.value }, partition));
      const event = step.value;
      if (event.kind === "damage") held.push(event.damage);
      if (event.kind === "damage" && (event.damage.toOffset === null || isTail(event.damage))) continue;
      yield* itemsOf(held.splice(0).map((damage) => observeDamage(damage, segment, partition)));
      if (event.kind === "damage") continue;

      yield { segment, batches: batchesOf(copy ? event.table.copy(true) : event.table) };
      yield* itemsOf(badBatches.splice(0));
    }
  } finally {
    await events.return(undefined as never);
  }
}

async function* openedItems(
  segment: LogSegment,
  partition: PartitionPlace,
  options: ScanLogOptions,
): AsyncGenerator<LogItem> {
  const source = await segment.open();
  if ("fact" in source) return yield { segment, observation: source };
  const release = source.borrow();
  try {
    yield* segmentItems(source, segment, partition, options);
  } finally {
    await release();
  }
}

/** Each segment's file or stream is released as soon as the scan moves on from it. */
export async function* scanLog({ partition, segments }: Log, options: ScanLogOptions): AsyncGenerator<LogItem> {
  for (const segment of segments) {
    const items = openedItems(segment, segment.remote?.place ?? partition, options);
    yield* segment.remote?.itemsOf(items) ?? items;
  }
}

/** Stands in a log for something that is not one of its segments. */
export function segmentAbout(observation: Observation): LogSegment {
  const place = { file: observation.file, baseOffset: null, endOffset: null, hasIndex: false, position: 0 };
  return { ...place, open: async () => observation };
}
