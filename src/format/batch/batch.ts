import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  BASE_TIMESTAMP_AT,
  CODEC_MASK,
  CONTROL,
  DELETE_HORIZON,
  LOG_APPEND_TIME,
  PRODUCER_EPOCH_AT,
  PRODUCER_ID_AT,
  TRANSACTIONAL,
} from "../../../assembly/kafka-format.js";
import { int16At, int32At, int64At } from "../../base/bytes.js";
import { CODECS, type Codec } from "../../codec/codecs.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { type BatchFailure, type OpenOptions, openBatch } from "./open-batch.js";
import { crcLayout } from "./raw-header.js";
import { type LogRecord, recordsOf } from "./records.js";

/** Who set a batch's timestamps. Magic 0 has none. */
export type TimestampType = "CreateTime" | "LogAppendTime" | "NoTimestampType";

/** A batch with a valid CRC. In magic 0 and 1 that is one message, or one compressed wrapper. */
export interface Batch {
  /** Where it starts in the input. */
  readonly position: number;
  readonly sizeBytes: number;
  readonly magic: 0 | 1 | 2;
  readonly codec: Codec;
  /** The first offset that it covers. Compaction may have removed that record, and the last. */
  readonly baseOffset: bigint;
  readonly lastOffset: bigint;
  /** How many records it holds. */
  readonly count: number;
  /** This and the three producer fields are -1 where there is none. */
  readonly leaderEpoch: number;
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly transactional: boolean;
  /** Whether it holds transaction markers or KRaft's own records, which no consumer sees. */
  readonly control: boolean;
  readonly timestampType: TimestampType;
  /** Epoch milliseconds, or -1. */
  readonly maxTimestamp: bigint;
  /** When the cleaner may remove its tombstones or marker, or null if the cleaner has not set a time. */
  readonly deleteHorizon: bigint | null;
  readonly crc: number;
  /** The whole batch, as stored. */
  readonly bytes: Uint8Array;
  /**
   * Decompresses and decodes all its records. The result is not cached.
   * If any record does not parse, none is returned: the reader's `onFinding` is called, or without one a {@link
   * DamageError} is thrown.
   */
  records(): LogRecord[];
}

/** How the batches of one input are opened. */
export interface BatchContext extends OpenOptions {
  /** Called for a batch that cannot be opened. If it does not throw, `records` returns an empty list. */
  onFailure(batch: Batch, failure: BatchFailure): void;
}

export class StoredBatch implements Batch {
  readonly position: number;
  readonly sizeBytes: number;
  readonly magic: 0 | 1 | 2;
  readonly codec: Codec;
  readonly baseOffset: bigint;
  readonly lastOffset: bigint;
  readonly count: number;
  readonly leaderEpoch: number;
  readonly producerId: bigint = -1n;
  readonly producerEpoch: number = -1;
  readonly baseSequence: number = -1;
  readonly transactional: boolean;
  readonly control: boolean;
  readonly timestampType: TimestampType;
  readonly maxTimestamp: bigint;
  readonly deleteHorizon: bigint | null = null;
  readonly crc: number;
  readonly #bytes: Uint8Array;
  readonly #context: BatchContext;

  /** `bytes` are the batch at `row`, and must not change while the batch is in use. */
  constructor(table: BatchTable, row: number, bytes: Uint8Array, context: BatchContext) {
    const flags = table.flags(row);
    this.#bytes = bytes;
    this.#context = context;
    this.position = table.positionOf(row);
    this.sizeBytes = bytes.length;
    this.magic = table.magic(row) as 0 | 1 | 2;
    this.codec = CODECS[flags & CODEC_MASK] as Codec;
    this.baseOffset = table.firstOffset(row);
    this.lastOffset = table.lastOffset(row);
    this.count = table.recordCount(row);
    this.leaderEpoch = table.leaderEpoch(row);
    this.transactional = (flags & TRANSACTIONAL) !== 0;
    this.control = (flags & CONTROL) !== 0;
    this.timestampType =
      this.magic === 0 ? "NoTimestampType" : flags & LOG_APPEND_TIME ? "LogAppendTime" : "CreateTime";
    this.maxTimestamp = table.maxTimestamp(row);
    this.crc = int32At(bytes, crcLayout(this.magic).storedAt) >>> 0;
    if (this.magic < 2) return;
    this.producerId = int64At(bytes, PRODUCER_ID_AT);
    this.producerEpoch = int16At(bytes, PRODUCER_EPOCH_AT);
    this.baseSequence = int32At(bytes, BASE_SEQUENCE_AT);
    if (int16At(bytes, ATTRIBUTES_AT) & DELETE_HORIZON) this.deleteHorizon = int64At(bytes, BASE_TIMESTAMP_AT);
  }

  get bytes(): Uint8Array {
    return this.#bytes;
  }

  records(): LogRecord[] {
    const opened = openBatch(this.#bytes, this.#context, true);
    if (!("code" in opened))
      return recordsOf(opened, this.#bytes, this.timestampType === "LogAppendTime" ? this.maxTimestamp : null);
    this.#context.onFailure(this, opened);
    return [];
  }
}
