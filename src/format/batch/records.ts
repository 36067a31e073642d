import {
  HEADER_WORDS,
  RECORD_HEADER_COUNT,
  RECORD_KEY,
  RECORD_OFFSET,
  RECORD_START,
  RECORD_TIMESTAMP,
  RECORD_VALUE,
  RECORD_WORDS,
} from "../../../assembly/abi.js";
import { LEGACY_CRC_AT } from "../../../assembly/kafka-format.js";
import { int32At } from "../../base/bytes.js";
import { decodeLossily, decodeStrictly } from "../../base/utf8.js";
import type { OpenBatch } from "./open-batch.js";

/** One header of a record. A record may repeat a key. */
export interface RecordHeader {
  key: string;
  value: Uint8Array | null;
  /** Present only when the key is not UTF-8, and `key` therefore has replacement characters. */
  keyBytes?: Uint8Array;
}

/** One record. Its bytes are views that it shares with its neighbours, so copy a small one that you keep for long. */
export interface LogRecord {
  offset: bigint;
  /** Epoch milliseconds, or -1 where there is none. */
  timestamp: bigint;
  key: Uint8Array | null;
  /** Null is a tombstone. */
  value: Uint8Array | null;
  headers: readonly RecordHeader[];
}

const NO_HEADERS: readonly RecordHeader[] = Object.freeze([]);

function headerOf(keyBytes: Uint8Array, value: Uint8Array | null): RecordHeader {
  const key = decodeStrictly(keyBytes);
  return key === null ? { key: decodeLossily(keyBytes), value, keyBytes } : { key, value };
}

/** Builds the records from the kernel's table. `batchTime` overrides their own, as under LogAppendTime. */
export function recordsOf(opened: OpenBatch, batch: Uint8Array, batchTime: bigint | null): LogRecord[] {
  const {
    walk: { words, longs, count, firstWord },
    plainStart,
    offsetShift,
  } = opened;
  // Decoded bytes are copied out, since the next batch overwrites the workspace.
  const { buffer, byteOffset } = plainStart === null ? opened.workspace.stablePayload() : batch;
  const origin = byteOffset + (plainStart ?? 0);
  const fieldAt = (word: number): Uint8Array | null => {
    const sizeBytes = words[word + 1] as number;
    return sizeBytes < 0 ? null : new Uint8Array(buffer, origin + (words[word] as number), sizeBytes);
  };

  const headersAt = (word: number, headerCount: number): RecordHeader[] => {
    const headers: RecordHeader[] = [];
    for (let at = word; headers.length < headerCount; at += HEADER_WORDS)
      headers.push(headerOf(fieldAt(at) as Uint8Array, fieldAt(at + 2)));
    return headers;
  };

  const records = new Array<LogRecord>(count);
  const isShifted = offsetShift !== 0n;
  for (let index = 0, row = firstWord; index < count; index++) {
    const offset = longs[(row + RECORD_OFFSET) >> 1] as bigint;
    const headerCount = words[row + RECORD_HEADER_COUNT] as number;
    records[index] = {
      offset: isShifted ? offset + offsetShift : offset,
      timestamp: batchTime ?? (longs[(row + RECORD_TIMESTAMP) >> 1] as bigint),
      key: fieldAt(row + RECORD_KEY),
      value: fieldAt(row + RECORD_VALUE),
      headers: headerCount === 0 ? NO_HEADERS : headersAt(row + RECORD_WORDS, headerCount),
    };
    row += RECORD_WORDS + headerCount * HEADER_WORDS;
  }
  return records;
}

/** The CRC stored in each legacy message of an opened batch. */
export function messageCrcsOf({ walk: { words, count, firstWord }, workspace }: OpenBatch): number[] {
  const messages = workspace.stablePayload();
  return Array.from(
    { length: count },
    (_, index) =>
      int32At(messages, (words[firstWord + index * RECORD_WORDS + RECORD_START] as number) + LEGACY_CRC_AT) >>> 0,
  );
}

type Place = { start: number; end: number };

/** The positions of each record in an opened batch, relative to the first record. */
export function recordPlacesOf({
  walk: { words, longs, count, firstWord },
}: OpenBatch): { offset: bigint; start: number; key: Place; value: Place }[] {
  const placeAt = (word: number): Place => ({
    start: words[word] as number,
    end: (words[word] as number) + Math.max(words[word + 1] as number, 0),
  });
  let next = firstWord;
  return Array.from({ length: count }, () => {
    const row = next;
    next += RECORD_WORDS + (words[row + RECORD_HEADER_COUNT] as number) * HEADER_WORDS;
    return {
      offset: longs[(row + RECORD_OFFSET) >> 1] as bigint,
      start: words[row + RECORD_START] as number,
      key: placeAt(row + RECORD_KEY),
      value: placeAt(row + RECORD_VALUE),
    };
  });
}

/** Where a record's key and value lie in `bytes`. A size below 0 is null. Returns false to stop. */
export type FieldVisitor = (
  bytes: Uint8Array,
  keyAt: number,
  keyBytes: number,
  valueAt: number,
  valueBytes: number,
) => boolean;

/** Calls `visit` for each record of an opened batch, without allocating per record. Returns how many it accepted. */
export function visitRecords(opened: OpenBatch, batch: Uint8Array, visit: FieldVisitor): number {
  const { words, count, firstWord } = opened.walk;
  const [bytes, origin] = [
    opened.plainStart === null ? opened.workspace.stablePayload() : batch,
    opened.plainStart ?? 0,
  ];
  for (let index = 0, row = firstWord; index < count; index++) {
    const [keyAt, valueAt] = [
      origin + (words[row + RECORD_KEY] as number),
      origin + (words[row + RECORD_VALUE] as number),
    ];
    if (!visit(bytes, keyAt, words[row + RECORD_KEY + 1] as number, valueAt, words[row + RECORD_VALUE + 1] as number))
      return index;
    row += RECORD_WORDS + (words[row + RECORD_HEADER_COUNT] as number) * HEADER_WORDS;
  }
  return count;
}
