// The binary files beside a segment, other than its offset index.

import { TIME_INDEX_ENTRY_BYTES } from "../../../assembly/kafka-format.js";
import { ByteWriter } from "../../base/byte-writer.js";
import { int16At, int32At, int64At, viewOf } from "../../base/bytes.js";
import { crc32c } from "../../kernel/checksums.js";
import { type Decoded, schemaOf } from "../messages/declare.js";
import { MessageReader } from "../messages/reader.js";
import { writeMessage } from "../messages/writer.js";

export const TRANSACTION_INDEX_ENTRY_BYTES = 34;

/** A `.timeindex` file. Each entry is the greatest timestamp so far, and the offset where it first appeared. */
export class TimeIndex {
  /** Whole entries, padding included. */
  readonly slots: number;
  /** Entries before the zeros that a running broker pads the file with. */
  readonly count: number;

  constructor(
    readonly bytes: Uint8Array,
    private readonly baseOffset: bigint,
  ) {
    this.slots = Math.floor(bytes.length / TIME_INDEX_ENTRY_BYTES);
    let end = this.slots * TIME_INDEX_ENTRY_BYTES;
    while (end > 0 && bytes[end - 1] === 0) end--;
    this.count = Math.ceil(end / TIME_INDEX_ENTRY_BYTES);
  }

  timestampOf(entry: number): bigint {
    return int64At(this.bytes, entry * TIME_INDEX_ENTRY_BYTES);
  }

  /** Exact up to 2^53, and costs no bigint. */
  roughTimestampOf(entry: number): number {
    const at = entry * TIME_INDEX_ENTRY_BYTES;
    return int32At(this.bytes, at) * 2 ** 32 + (int32At(this.bytes, at + 4) >>> 0);
  }

  relativeOffsetOf(entry: number): number {
    return int32At(this.bytes, entry * TIME_INDEX_ENTRY_BYTES + 8);
  }

  offsetOf(entry: number): bigint {
    return this.baseOffset + BigInt(this.relativeOffsetOf(entry));
  }
}

const ABORTED_TRANSACTION = {
  versions: "0",
  flexible: "none",
  fields: {
    version: "int16",
    producerId: "int64",
    firstOffset: "int64",
    lastOffset: "int64",
    lastStableOffset: "int64",
  },
} as const;

/** One entry of a `.txnindex`. `lastOffset` is that of the abort marker. */
export type AbortedTransaction = Decoded<typeof ABORTED_TRANSACTION.fields>;

/** A partial last entry is left out, as Kafka leaves it. */
export function parseTransactionIndex(bytes: Uint8Array): AbortedTransaction[] {
  const [reader, length] = [new MessageReader(bytes), Math.floor(bytes.length / TRANSACTION_INDEX_ENTRY_BYTES)];
  return Array.from({ length }, () => reader.read(schemaOf(ABORTED_TRANSACTION), 0));
}

export function encodeTransactionIndex(entries: readonly AbortedTransaction[]): Uint8Array {
  return entries
    .reduce((out, entry) => writeMessage(out, schemaOf(ABORTED_TRANSACTION), 0, entry), new ByteWriter())
    .written();
}

const PRODUCER_STATE = {
  producerId: "int64",
  producerEpoch: "int16",
  lastSequence: "int32",
  /** -1 when only a marker was seen. */
  lastOffset: "int64",
  offsetDelta: "int32",
  timestamp: "int64",
  coordinatorEpoch: "int32",
  /** Where its open transaction starts, or -1. */
  transactionFirstOffset: "int64",
} as const;
const SNAPSHOT = {
  versions: "1",
  flexible: "none",
  fields: { version: "int16", crc: "uint32", producers: [PRODUCER_STATE] },
} as const;

/** One producer in a `.snapshot`, which holds the state for offsets below its name. */
export type ProducerState = Decoded<typeof PRODUCER_STATE>;

// Snapshot:  0 version i16 | 2 CRC-32C of what follows | 6 count i32 | 10 entries
const SNAPSHOT_HEADER_BYTES = 10;
const SNAPSHOT_ENTRY_BYTES = 46;

/** The producers, or why the file cannot be used. */
export function parseProducerSnapshot(bytes: Uint8Array): ProducerState[] | { reason: string } {
  if (bytes.length < SNAPSHOT_HEADER_BYTES) return { reason: bytes.length === 0 ? "it is empty" : "it is cut short" };
  if (int16At(bytes, 0) !== 1) return { reason: `its version is ${int16At(bytes, 0)}` };
  const count = int32At(bytes, 6);
  if (count < 0 || SNAPSHOT_HEADER_BYTES + count * SNAPSHOT_ENTRY_BYTES > bytes.length)
    return { reason: "it is cut short" };
  if (crc32c(bytes.subarray(6)) !== int32At(bytes, 2) >>> 0) return { reason: "it does not match its CRC" };
  return new MessageReader(bytes).read(schemaOf(SNAPSHOT), 1).producers;
}

export function encodeProducerSnapshot(producers: readonly ProducerState[]): Uint8Array {
  const bytes = writeMessage(new ByteWriter(), schemaOf(SNAPSHOT), 1, { version: 1, producers }).written();
  viewOf(bytes).setUint32(2, crc32c(bytes.subarray(6)));
  return bytes;
}

/** Sequences wrap to 0 after 2^31 - 1. One that is negative means none. */
export function sequencePlus(sequence: number, delta: number): number {
  return sequence < 0 ? -1 : (sequence + delta + 2 ** 31) % 2 ** 31;
}
