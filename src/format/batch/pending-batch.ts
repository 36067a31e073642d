import { HEADER_BYTES, LOG_APPEND_TIME, TRANSACTIONAL } from "../../../assembly/kafka-format.js";
import {
  isBytes,
  optionalInt64,
  requireBytes,
  requireInt64,
  requireInteger,
  requireOneOf,
  requireOptions,
  wrongType,
} from "../../base/arguments.js";
import { ByteWriter } from "../../base/byte-writer.js";
import { MAX_INT32 } from "../../base/longs.js";
import { CODECS, type Codec } from "../../codec/codecs.js";
import { COMPRESSORS, type Compressor } from "../../codec/compress.js";
import { encodeBatch, NO_PRODUCER } from "./encode-batch.js";

/** A record to write. Text is written as UTF-8. */
export interface NewRecord {
  /** Default null. */
  key?: Uint8Array | string | null | undefined;
  /** Default null, which is a tombstone. */
  value?: Uint8Array | string | null | undefined;
  /** `keyBytes`, as a reader gives it for a key that is not UTF-8, is written in place of `key`. */
  headers?:
    | readonly { key: string; keyBytes?: Uint8Array | undefined; value?: Uint8Array | string | null | undefined }[]
    | undefined;
  /** Epoch milliseconds, or -1 for none. Default: now. */
  timestamp?: bigint | number | undefined;
  /** Default: the one after the previous record's. Offsets must rise. */
  offset?: bigint | number | undefined;
}

/** The header fields and compression of the batches that are written. */
export interface BatchOptions {
  /** Default 0, which is what a produce request needs. */
  baseOffset?: bigint | number | undefined;
  /** Default `none`. `snappy` and `lz4` need `compress`. */
  codec?: Codec | undefined;
  /** Compresses with `codec`, in place of the built-in compressor. */
  compress?: Compressor | undefined;
  /** Default -1, for none. */
  leaderEpoch?: number | undefined;
  /** For an idempotent or transactional producer. `sequence` is that of the first record. */
  producer?: { id: bigint | number; epoch: number; sequence: number } | undefined;
  /** Needs `producer`. */
  transactional?: boolean | undefined;
  /** Marks the batch as a broker does under `LogAppendTime`: readers give this time for every record. */
  logAppendTime?: bigint | number | undefined;
}

/** {@link BatchOptions}, checked and with defaults. */
export interface BatchSettings {
  baseOffset: bigint;
  codec: Codec;
  compress: Compressor;
  leaderEpoch: number;
  producer: { id: bigint; epoch: number; sequence: number };
  transactional: boolean;
  logAppendTime: bigint | null;
}

export function settingsOf(options: BatchOptions): BatchSettings {
  requireOptions(options);
  const { producer, transactional = false } = options;
  const codec = requireOneOf("codec", options.codec ?? "none", CODECS);
  const compress = options.compress ?? COMPRESSORS[codec];
  if (compress === undefined) throw new TypeError(`compress must be given for codec ${codec}, which is not built in`);
  if (codec === "none" && options.compress !== undefined) throw new TypeError("codec must name what compress writes");
  if (transactional && producer === undefined) throw new TypeError("producer must be given for a transactional batch");
  return {
    baseOffset: requireInt64("baseOffset", options.baseOffset ?? 0n),
    codec,
    compress,
    leaderEpoch: requireInteger("leaderEpoch", options.leaderEpoch ?? -1, -1, MAX_INT32),
    producer:
      producer === undefined
        ? NO_PRODUCER
        : {
            id: requireInt64("producer.id", producer?.id),
            epoch: requireInteger("producer.epoch", producer.epoch, 0, 0x7fff),
            sequence: requireInteger("producer.sequence", producer.sequence, 0, MAX_INT32),
          },
    transactional,
    logAppendTime: optionalInt64("logAppendTime", options.logAppendTime),
  };
}

let encoder: TextEncoder | undefined;

function writeField(out: ByteWriter, name: string, field: unknown): void {
  encoder ??= new TextEncoder();
  const bytes = typeof field === "string" ? encoder.encode(field) : (field ?? null);
  if (bytes === null) out.varint(-1);
  else if (isBytes(bytes)) out.varint(bytes.length).raw(bytes);
  else throw wrongType(name, "a Uint8Array, a string or null", field);
}

/** A saved state of the batch, for rolling back to. */
interface Mark {
  sizeBytes: number;
  count: number;
  lastOffset: bigint;
  maxTimestamp: bigint;
}

/** The records of one batch, encoded as they come. */
export class PendingBatch {
  private readonly records = new ByteWriter();
  private readonly scratch = new ByteWriter();
  private baseTimestamp = -1n;
  private maxTimestamp = -1n;
  count = 0;
  lastOffset: bigint;

  constructor(readonly settings: BatchSettings) {
    this.lastOffset = settings.baseOffset - 1n;
  }

  get plainBytes(): number {
    return HEADER_BYTES + this.records.length;
  }

  mark(): Mark {
    return {
      sizeBytes: this.records.length,
      count: this.count,
      lastOffset: this.lastOffset,
      maxTimestamp: this.maxTimestamp,
    };
  }

  restore({ sizeBytes, count, lastOffset, maxTimestamp }: Mark): void {
    this.records.length = sizeBytes;
    Object.assign(this, { count, lastOffset, maxTimestamp });
  }

  /** Changes nothing if it throws. */
  append(record: NewRecord): void {
    if (typeof record !== "object" || record === null) throw wrongType("record", "an object", record);
    const { baseOffset } = this.settings;
    const { headers = [] } = record;
    const timestamp = requireInt64("timestamp", record.timestamp ?? Date.now(), -1n);
    const offset = requireInt64("offset", record.offset ?? this.lastOffset + 1n, this.lastOffset + 1n);
    if (offset - baseOffset > MAX_INT32)
      throw new RangeError(`offset must be within 2^31 - 1 of baseOffset, not ${offset}`);
    if (!Array.isArray(headers)) throw wrongType("headers", "an array", headers);
    if (this.count === 0) this.baseTimestamp = timestamp;

    const body = this.scratch;
    body.length = 0;
    body
      .int8(0)
      .varlong(BigInt.asIntN(64, timestamp - this.baseTimestamp))
      .varint(Number(offset - baseOffset));
    writeField(body, "key", record.key);
    writeField(body, "value", record.value);
    body.varint(headers.length);
    for (const header of headers) {
      if (typeof header?.key !== "string") throw wrongType("a header's key", "a string", header?.key);
      writeField(body, "a header's key", header.keyBytes ?? header.key);
      writeField(body, "a header's value", header.value);
    }
    if (this.plainBytes + body.length + 5 > MAX_INT32)
      throw new RangeError("record must not take the batch past 2 GiB");
    this.records.varint(body.length).raw(body.written());
    this.count++;
    this.lastOffset = offset;
    if (timestamp > this.maxTimestamp) this.maxTimestamp = timestamp;
  }

  /** With `plain`, the batch is written uncompressed whatever its settings. */
  encode(plain = false): Uint8Array<ArrayBuffer> {
    const { baseOffset, codec, compress, leaderEpoch, producer, transactional, logAppendTime } = this.settings;
    const payload = plain
      ? this.records.written()
      : requireBytes("the result of compress", compress(this.records.written()));
    const attributes =
      (plain ? 0 : CODECS.indexOf(codec)) |
      (logAppendTime === null ? 0 : LOG_APPEND_TIME) |
      (transactional ? TRANSACTIONAL : 0);
    const header = {
      baseOffset,
      leaderEpoch,
      attributes,
      lastOffsetDelta: Number(this.lastOffset - baseOffset),
      baseTimestamp: this.baseTimestamp,
      maxTimestamp: logAppendTime ?? this.maxTimestamp,
      producer,
      count: this.count,
    };
    return encodeBatch(header, payload);
  }
}
