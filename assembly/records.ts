import {
  HEADER_WORDS,
  RECORD_COMPRESSED,
  RECORD_CRC_BAD,
  RECORD_FIELDS_BAD,
  RECORD_HEADER_COUNT,
  RECORD_KEY,
  RECORD_LENGTH_BAD,
  RECORD_OFFSET,
  RECORD_OFFSET_BAD,
  RECORD_START,
  RECORD_TIMESTAMP,
  RECORD_VALUE,
  RECORD_WORDS,
  RECORDS_LEFT_OVER,
  RECORDS_TABLE_FULL,
  RECORDS_TOO_FEW,
  RECORDS_VALID,
} from "./abi";
import { crcHolds, declaredBytes } from "./batches";
import {
  CODEC_MASK,
  LEGACY_ATTRIBUTES_AT,
  LEGACY_TIMESTAMP_AT,
  MAGIC_0_KEY_AT,
  MAGIC_1_KEY_AT,
  MAGIC_AT,
} from "./kafka-format";
import { loadInt32, loadInt64, setResult } from "./memory";

// A read that would pass `limit` parks the cursor just past it, so one test at a record's end finds any overrun.
let cursor: usize = 0;
let limit: usize = 0;

/** A zigzag varint. As in Kafka, bits that do not fit are dropped and padded encodings are legal. */
function readVarlong(maxBytes: i32): i64 {
  let value: u64 = 0;
  for (let shift = 0; shift < maxBytes * 7 && cursor < limit; shift += 7) {
    const byte = <u64>load<u8>(cursor++);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) {
      if (maxBytes === 5) value &= 0xffffffff;
      return <i64>(value >> 1) ^ -(<i64>(value & 1));
    }
  }
  cursor = limit + 1;
  return 0;
}

/**
 * Nearly every varint has one or two bytes, and those are taken without a loop. They may
 * be read from just past `limit`, which leaves the cursor past it too.
 */
function readShortVarint(maxBytes: i32): i64 {
  let zigzag = <i32>load<u8>(cursor);
  if (zigzag < 0x80) cursor++;
  else {
    const second = <i32>load<u8>(cursor, 1);
    if (second >= 0x80) return readVarlong(maxBytes);
    zigzag = (zigzag & 0x7f) | (second << 7);
    cursor += 2;
  }
  return (zigzag >> 1) ^ -(zigzag & 1);
}

function readVarint(): i32 {
  return <i32>inline.always(readShortVarint(5));
}

/** Steps over a field of `length` bytes, noting its start (from `origin`) and size at `slot`. */
function takeField(length: i32, origin: usize, slot: usize): void {
  store<u32>(slot, cursor - origin);
  store<i32>(slot, length, 4);
  if (length > 0) cursor = min(cursor + <usize>length, limit + 1);
}

/** Steps over a record's headers. Returns the next free row, or 0 when the table is full. */
function takeHeaders(count: i32, origin: usize, row: usize, keepRows: bool, tableEnd: usize): usize {
  if (count < 0) cursor = limit + 1;
  for (let index = 0; index < count && cursor <= limit; index++) {
    if (row + HEADER_WORDS * 4 > tableEnd) return 0;
    const keyLength = inline.always(readVarint());
    if (keyLength < 0) cursor = limit + 1;
    inline.always(takeField(keyLength, origin, row));
    inline.always(takeField(inline.always(readVarint()), origin, row + 8));
    if (keepRows) row += HEADER_WORDS * 4;
  }
  return row;
}

function endWalk(status: i32, records: i32): i32 {
  setResult(0, records);
  return status;
}

/**
 * Walks the `count` records of a magic 2 batch. With `keepRows` it fills the table; without, it reuses one row.
 * A negative `lastOffsetDelta` leaves offsets unchecked. Result: how many records were valid.
 */
export function walkRecords(
  from: usize,
  to: usize,
  count: i32,
  lastOffsetDelta: i32,
  baseOffset: i64,
  baseTimestamp: i64,
  table: usize,
  tableEnd: usize,
  keepRows: bool,
): i32 {
  let row = table;
  let previousDelta = -1;
  cursor = from;
  for (let index = 0; index < count; index++) {
    if (cursor === to) return endWalk(RECORDS_TOO_FEW, index);
    if (row + RECORD_WORDS * 4 > tableEnd) return endWalk(RECORDS_TABLE_FULL, index);
    store<u32>(row, cursor - from, RECORD_START * 4);
    limit = to;
    const length = inline.always(readVarint());
    if (length <= 0 || cursor > to || <usize>length > to - cursor) return endWalk(RECORD_LENGTH_BAD, index);
    limit = cursor + length;
    cursor++; // Attributes, which no version uses.
    store<i64>(row, baseTimestamp + inline.always(readShortVarint(10)), RECORD_TIMESTAMP * 4);
    const offsetDelta = inline.always(readVarint());
    store<i64>(row, baseOffset + offsetDelta, RECORD_OFFSET * 4);
    inline.always(takeField(inline.always(readVarint()), from, row + RECORD_KEY * 4));
    inline.always(takeField(inline.always(readVarint()), from, row + RECORD_VALUE * 4));
    const headerCount = inline.always(readVarint());
    store<i32>(row, headerCount, RECORD_HEADER_COUNT * 4);
    if (keepRows) row += RECORD_WORDS * 4;
    if (headerCount !== 0) row = takeHeaders(headerCount, from, row, keepRows, tableEnd);
    if (row === 0) return endWalk(RECORDS_TABLE_FULL, index);
    if (cursor !== limit) return endWalk(RECORD_FIELDS_BAD, index);
    if (lastOffsetDelta >= 0 && (offsetDelta <= previousDelta || offsetDelta > lastOffsetDelta)) {
      return endWalk(RECORD_OFFSET_BAD, index);
    }
    previousDelta = offsetDelta;
  }
  return endWalk(cursor === to ? RECORDS_VALID : RECORDS_LEFT_OVER, count);
}

function takeLegacyField(origin: usize, slot: usize): void {
  if (cursor + 4 > limit) {
    cursor = limit + 1;
    return;
  }
  cursor += 4;
  takeField(loadInt32(cursor - 4), origin, slot);
}

/**
 * Walks magic 0 and 1 messages: a wrapper's contents (`inner`), or one message whose CRC is already verified.
 * Results: how many were valid, and the first and last offsets as stored.
 */
export function walkMessages(
  from: usize,
  to: usize,
  inner: bool,
  checkOffsets: bool,
  table: usize,
  tableEnd: usize,
  keepRows: bool,
): i32 {
  let row = table;
  let previousOffset: i64 = -1;
  let index = 0;
  for (let at = from; at < to; at = limit, index++) {
    if (row + RECORD_WORDS * 4 > tableEnd) return endWalk(RECORDS_TABLE_FULL, index);
    const magic = load<u8>(at, MAGIC_AT);
    const sizeBytes = to - at > <usize>MAGIC_AT && magic < 2 ? declaredBytes(at) : 0;
    if (sizeBytes === 0 || sizeBytes > to - at) return endWalk(RECORD_LENGTH_BAD, index);
    if (inner && !crcHolds(at, sizeBytes)) return endWalk(RECORD_CRC_BAD, index);
    if (inner && load<u8>(at, LEGACY_ATTRIBUTES_AT) & CODEC_MASK) return endWalk(RECORD_COMPRESSED, index);
    const offset = loadInt64(at);
    if (inner && checkOffsets && offset <= previousOffset) return endWalk(RECORD_OFFSET_BAD, index);
    previousOffset = offset;
    if (index === 0) setResult(1, offset);
    setResult(2, offset);

    store<i64>(row, offset, RECORD_OFFSET * 4);
    store<i64>(row, magic === 1 ? loadInt64(at + LEGACY_TIMESTAMP_AT) : -1, RECORD_TIMESTAMP * 4);
    store<i32>(row, 0, RECORD_HEADER_COUNT * 4);
    store<u32>(row, at - from, RECORD_START * 4);
    cursor = at + (magic === 0 ? MAGIC_0_KEY_AT : MAGIC_1_KEY_AT);
    limit = at + sizeBytes;
    takeLegacyField(from, row + RECORD_KEY * 4);
    takeLegacyField(from, row + RECORD_VALUE * 4);
    if (cursor > limit) return endWalk(RECORD_FIELDS_BAD, index);
    if (keepRows) row += RECORD_WORDS * 4;
  }
  return endWalk(index === 0 ? RECORDS_TOO_FEW : RECORDS_VALID, index);
}

/**
 * The size of the record headers at `from`, or 0 if the bytes do not parse as headers. `scratch` needs room for one
 * row.
 */
export function measureHeaders(from: usize, to: usize, scratch: usize): usize {
  cursor = from;
  limit = to;
  takeHeaders(readVarint(), from, scratch, false, scratch + HEADER_WORDS * 4);
  return cursor > limit ? 0 : cursor - from;
}
