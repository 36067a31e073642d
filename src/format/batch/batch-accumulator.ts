import { HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { requireInteger } from "../../base/arguments.js";
import { SegscanError } from "../../base/errors.js";
import { MAX_INT32 } from "../../base/longs.js";
import { sequencePlus } from "../files/side-indexes.js";
import { type BatchOptions, type NewRecord, PendingBatch, settingsOf } from "./pending-batch.js";

/** Options of {@link BatchAccumulator}. */
export interface AccumulatorOptions extends BatchOptions {
  /** No batch is larger than this, header included. Compare a topic's `max.message.bytes`. */
  maxBatchBytes: number;
}

/** A record without an offset: the accumulator assigns the next one. */
export type NextRecord = Omit<NewRecord, "offset">;

/**
 * Cuts records into batches no larger than a limit. Offsets and sequences continue from batch to batch. A batch is
 * closed when its uncompressed size would pass the limit, and is never empty.
 */
export class BatchAccumulator {
  readonly #maxBatchBytes: number;
  #open: PendingBatch;

  constructor(options: AccumulatorOptions) {
    this.#open = new PendingBatch(settingsOf(options));
    this.#maxBatchBytes = requireInteger("maxBatchBytes", options.maxBatchBytes, HEADER_BYTES + 1, MAX_INT32);
  }

  /** How many records are waiting for {@link flush}. */
  get count(): number {
    return this.#open.count;
  }

  /**
   * Adds a record, or several that must share a batch, and returns the batches that this completes. What fits only when
   * compressed gets a batch of its own. What does not fit at all throws a `record-too-large` error. After any error,
   * the accumulator is unchanged.
   */
  append(records: NextRecord | readonly NextRecord[]): Uint8Array[] {
    const open = this.#open;
    const mark = open.mark();
    const group = (Array.isArray(records) ? records : [records]) as readonly NewRecord[];
    if (group.some((record) => record?.offset !== undefined))
      throw new TypeError("offset must not be given: the accumulator assigns it");
    let fits = false;
    try {
      for (const record of group) open.append(record);
      fits = open.plainBytes <= this.#maxBatchBytes;
    } finally {
      if (!fits) open.restore(mark);
    }
    return fits ? [] : this.#startBatch(group);
  }

  /** Completes the open batch and returns it in an array, which is empty if no records were waiting. */
  flush(): Uint8Array[] {
    const completed = this.#encode(this.#open);
    this.#open = this.#after(this.#open);
    return completed;
  }

  #startBatch(group: readonly NewRecord[]): Uint8Array[] {
    const next = this.#after(this.#open);
    for (const record of group) next.append(record);
    const alone = next.plainBytes > this.#maxBatchBytes ? [next.encode()] : [];
    if (alone[0] !== undefined && alone[0].length > this.#maxBatchBytes) {
      throw new SegscanError(
        "record-too-large",
        `a batch with this would take ${alone[0].length} bytes, and maxBatchBytes is ${this.#maxBatchBytes}`,
      );
    }
    const completed = [...this.#encode(this.#open), ...alone];
    this.#open = alone.length > 0 ? this.#after(next) : next;
    return completed;
  }

  /** Compression can make a batch larger. One that it would take past the limit is left uncompressed. */
  #encode(batch: PendingBatch): Uint8Array[] {
    if (batch.count === 0) return [];
    const bytes = batch.encode();
    return [bytes.length <= this.#maxBatchBytes ? bytes : batch.encode(true)];
  }

  #after({ settings, count, lastOffset }: PendingBatch): PendingBatch {
    const { producer } = settings;
    const sequence = sequencePlus(producer.sequence, count);
    return new PendingBatch({ ...settings, baseOffset: lastOffset + 1n, producer: { ...producer, sequence } });
  }
}
