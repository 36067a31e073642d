import { type BatchOptions, type NewRecord, PendingBatch, settingsOf } from "./pending-batch.js";

/** Writes one magic 2 batch. Uncompressed, its bytes equal those of Kafka's own builder. */
export class BatchBuilder {
  readonly #batch: PendingBatch;

  constructor(options: BatchOptions = {}) {
    this.#batch = new PendingBatch(settingsOf(options));
  }

  /** How many records have been appended. */
  get count(): number {
    return this.#batch.count;
  }

  /** The batch's size if it were not compressed; 0 while it is empty. */
  get uncompressedBytes(): number {
    return this.count === 0 ? 0 : this.#batch.plainBytes;
  }

  /** Copies a record in. If that throws, the builder is unchanged. */
  append(record: NewRecord): this {
    this.#batch.append(record);
    return this;
  }

  /** The batch so far. With no records it is zero bytes, as in Kafka, and never an empty batch. */
  build(): Uint8Array {
    return this.count === 0 ? new Uint8Array(0) : this.#batch.encode();
  }
}
