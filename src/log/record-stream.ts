// The batches of a log of one or more segments, in order, with what is wrong between them.

import type { Observation } from "../findings/observation.js";
import { type Batch, type BatchContext, StoredBatch } from "../format/batch/batch.js";
import { type BatchFailure, DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import { type DriveOptions, scanEvents } from "../scan/drive.js";
import { type Damage, faultOf, isTail } from "../scan/summary.js";
import type { BoundedSource } from "../storage/byte-source.js";
import { joinClosedTail, observeDamage } from "./damage-rules.js";
import type { PartitionPlace, SegmentPlace } from "./partition-facts.js";
import { observeRange, observeUnchecked } from "./segment-rules.js";

export interface LogSegment extends SegmentPlace {
  /** Where to start: a batch that an index or an earlier reading has shown to be there. */
  position: number;
  /** The source, or what stands in its way. */
  open(): BoundedSource | Observation;
}

export interface Log {
  partition: PartitionPlace;
  segments: readonly LogSegment[];
}

export interface LogOptions extends DriveOptions {
  deep?: boolean | undefined;
  copy?: boolean | undefined;
  maxBatchBytes?: number | undefined;
  /** Told when a batch's records, once asked for, do not parse. */
  onBadRecords(observation: Observation): void;
}

export type LogItem = { segment: number; batches: Batch[] } | { segment: number; observation: Observation };

/** The loss of a batch whose CRC holds and whose records cannot be read. */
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

async function* readSegment(log: Log, at: number, source: BoundedSource, options: LogOptions): AsyncGenerator<LogItem> {
  const { partition } = log;
  const segment = log.segments[at] as LogSegment;
  const { deep, signal, onPosition, copy = true, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES } = options;
  const { baseOffset, endOffset, position } = segment;
  const context: BatchContext = {
    maxBatchBytes,
    checkOffsets: true,
    onFailure: (batch, failure) => options.onBadRecords(observeBadBatch(batch, failure, segment, partition)),
  };
  const itemsOf = (damage: readonly Damage[]): LogItem[] =>
    damage.map((found) => ({ segment: at, observation: observeDamage(found, segment, partition) }));

  const events = scanEvents(source, {
    baseOffset,
    endOffset,
    position,
    deep,
    maxBatchBytes,
    signal,
    onPosition,
    emit: true,
  });
  // Damage that nothing follows yet may turn out to be one with the segment's tail.
  let held: Damage[] = [];
  try {
    for (let step = await events.next(); ; step = await events.next()) {
      if (step.done) {
        const scanned = { ...segment, scan: step.value };
        const unchecked = observeUnchecked(scanned, partition).filter(
          ({ fact }) => fact.code !== "not-a-segment" || fact.kind !== "empty",
        );
        if (!unchecked.some(({ fact }) => fact.code === "not-a-segment"))
          yield* itemsOf(joinClosedTail(held, segment, partition));
        return yield* [...observeRange(scanned), ...unchecked].map((observation) => ({ segment: at, observation }));
      }
      const event = step.value;
      if (event.kind === "damage" && (event.damage.toOffset === null || isTail(event.damage))) {
        held.push(event.damage);
        continue;
      }
      yield* itemsOf(event.kind === "damage" ? [...held, event.damage] : held);
      held = [];
      if (event.kind === "damage") continue;
      const table = copy ? event.table.copy(true) : event.table;
      const batches = new Array<Batch>(table.count);
      for (let row = 0; row < table.count; row++)
        batches[row] = new StoredBatch(table, row, table.bytesOf(row), context);
      yield { segment: at, batches };
    }
  } finally {
    await events.return(undefined as never);
  }
}

/** Each segment's file or stream is released as soon as it is left. */
export async function* readLog(log: Log, options: LogOptions): AsyncGenerator<LogItem> {
  for (const [at, segment] of log.segments.entries()) {
    const source = segment.open();
    if ("fact" in source) {
      yield { segment: at, observation: source };
      continue;
    }
    const release = source.borrow();
    try {
      yield* readSegment(log, at, source, options);
    } finally {
      await release();
    }
  }
}
