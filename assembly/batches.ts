import {
  BATCH_BASE_SEQUENCE,
  BATCH_CRC,
  BATCH_FIRST_OFFSET,
  BATCH_FLAGS,
  BATCH_LAST_OFFSET,
  BATCH_LEADER_EPOCH,
  BATCH_MAX_TIMESTAMP,
  BATCH_PRODUCER_EPOCH,
  BATCH_PRODUCER_ID,
  BATCH_RECORD_COUNT,
  BATCH_SIZE,
  BATCH_START,
  BATCH_WORDS,
  FLAG_HAS_PRODUCER,
  FLAG_IMPOSSIBLE,
  FLAG_MAGIC_SHIFT,
  FLAG_THINNED,
  FLAG_UNOPENED,
} from "./abi";
import { crc32, crc32c } from "./crc";
import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  CODEC_MASK,
  CONTROL,
  CRC_AT,
  HEADER_BYTES,
  LAST_CODEC,
  LAST_LEGACY_CODEC,
  LAST_OFFSET_DELTA_AT,
  LEADER_EPOCH_AT,
  LEGACY_ATTRIBUTES_AT,
  LEGACY_CRC_AT,
  LEGACY_TIMESTAMP_AT,
  LENGTH_AT,
  LOG_APPEND_TIME,
  MAGIC_1_KEY_AT,
  MAGIC_AT,
  MAX_TIMESTAMP_AT,
  MIN_LENGTH,
  PREFIX_BYTES,
  PRODUCER_EPOCH_AT,
  PRODUCER_ID_AT,
  RECORD_COUNT_AT,
} from "./kafka-format";
import { loadInt32, loadInt64, setResult } from "./memory";

/** The size that the header at `at` declares, or 0 if no batch of its magic can have that size. */
export function declaredBytes(at: usize): usize {
  const length = loadInt32(at + LENGTH_AT);
  const magic = load<u8>(at, MAGIC_AT);
  if (length < MIN_LENGTH || magic > 2) return 0;
  const sizeBytes = <usize>length + PREFIX_BYTES;
  if (magic === 2) return sizeBytes < <usize>HEADER_BYTES ? 0 : sizeBytes;
  return magic === 1 && sizeBytes < <usize>MAGIC_1_KEY_AT + 8 ? 0 : sizeBytes;
}

export function crcHolds(at: usize, sizeBytes: usize): bool {
  if (load<u8>(at, MAGIC_AT) === 2) {
    return crc32c(at + ATTRIBUTES_AT, sizeBytes - ATTRIBUTES_AT, 0) === <u32>loadInt32(at + CRC_AT);
  }
  return crc32(at + MAGIC_AT, sizeBytes - MAGIC_AT, 0) === <u32>loadInt32(at + LEGACY_CRC_AT);
}

function skipVarint(at: usize): usize {
  const end = at + 10;
  while (at < end - 1 && load<u8>(at) >= 0x80) at++;
  return at + 1;
}

/**
 * Reads a control record's type. The key comes after a length, the attributes, two deltas and its own length, and holds
 * a version and then the type.
 */
function controlTypeOf(record: usize): i32 {
  return loadInt32(skipVarint(skipVarint(skipVarint(skipVarint(record) + 1)))) & 0xffff;
}

/** Fills a row from a magic 2 header, and returns its flags. This runs for every batch, so it seldom branches. */
export function describeMagic2(at: usize, start: usize, sizeBytes: usize, row: usize): i32 {
  const offset = loadInt64(at);
  const lastOffsetDelta = loadInt32(at + LAST_OFFSET_DELTA_AT);
  const count = loadInt32(at + RECORD_COUNT_AT);
  const longs = v128.load(at, MAX_TIMESTAMP_AT);
  const timeAndProducer = i8x16.shuffle(longs, longs, 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8);
  const attributes = <i32>load<u8>(at, ATTRIBUTES_AT + 1);
  const isImpossible = <i32>((lastOffsetDelta | count) < 0) | <i32>((attributes & CODEC_MASK) > LAST_CODEC);
  const flags =
    (2 << FLAG_MAGIC_SHIFT) |
    attributes |
    (isImpossible * FLAG_IMPOSSIBLE) |
    (<i32>(load<i8>(at, PRODUCER_ID_AT) >= 0) * FLAG_HAS_PRODUCER) |
    (<i32>(count <= lastOffsetDelta) * FLAG_THINNED);
  store<i64>(row, offset, BATCH_FIRST_OFFSET * 4);
  store<i64>(row, offset + max(lastOffsetDelta, 0), BATCH_LAST_OFFSET * 4);
  v128.store64_lane(row, timeAndProducer, 0, BATCH_MAX_TIMESTAMP * 4);
  store<u32>(row, start, BATCH_START * 4);
  store<u32>(row, sizeBytes, BATCH_SIZE * 4);
  store<i32>(row, loadInt32(at + LEADER_EPOCH_AT), BATCH_LEADER_EPOCH * 4);
  store<i32>(row, count, BATCH_RECORD_COUNT * 4);
  store<i32>(row, flags, BATCH_FLAGS * 4);
  store<i32>(
    row,
    ((<i32>load<u8>(at, PRODUCER_EPOCH_AT)) << 8) | load<u8>(at, PRODUCER_EPOCH_AT + 1) | ~0xffff,
    BATCH_PRODUCER_EPOCH * 4,
  );
  if ((attributes & (CONTROL | CODEC_MASK)) === CONTROL && count > 0)
    store<i16>(row, controlTypeOf(at + HEADER_BYTES), BATCH_PRODUCER_EPOCH * 4 + 2);
  v128.store64_lane(row, timeAndProducer, 1, BATCH_PRODUCER_ID * 4);
  store<i32>(row, loadInt32(at + BASE_SEQUENCE_AT), BATCH_BASE_SEQUENCE * 4);
  store<i32>(row, load<i32>(at, CRC_AT), BATCH_CRC * 4);
  return flags;
}

/** Fills one row of the batch table from a header. */
export function describeBatch(at: usize, start: usize, row: usize): void {
  const magic = <i32>load<u8>(at, MAGIC_AT);
  const sizeBytes = loadInt32(at + LENGTH_AT) + PREFIX_BYTES;
  if (magic === 2) inline.always(describeMagic2(at, start, sizeBytes, row));
  else {
    const offset = loadInt64(at);
    let flags = magic << FLAG_MAGIC_SHIFT;
    store<i64>(row, offset, BATCH_FIRST_OFFSET * 4);
    store<u32>(row, start, BATCH_START * 4);
    store<u32>(row, sizeBytes, BATCH_SIZE * 4);
    flags |= load<u8>(at, LEGACY_ATTRIBUTES_AT) & (CODEC_MASK | LOG_APPEND_TIME);
    if (flags & CODEC_MASK) flags |= FLAG_UNOPENED;
    if ((flags & CODEC_MASK) > LAST_LEGACY_CODEC) flags |= FLAG_IMPOSSIBLE;
    store<i64>(row, offset, BATCH_LAST_OFFSET * 4);
    store<i64>(row, magic === 1 ? loadInt64(at + LEGACY_TIMESTAMP_AT) : -1, BATCH_MAX_TIMESTAMP * 4);
    store<i32>(row, -1, BATCH_LEADER_EPOCH * 4);
    store<i32>(row, 1, BATCH_RECORD_COUNT * 4);
    store<i32>(row, load<i32>(at, LEGACY_CRC_AT), BATCH_CRC * 4);
    store<i32>(row, flags, BATCH_FLAGS * 4);
  }
}

/**
 * Fills a row for each leading batch that is whole, within `maxBatchBytes` and has a good CRC, and returns their
 * count. The first one's start is given as `start`. It stops before a batch that has any of `stopFlags`.
 */
export function walkBatches(
  from: usize,
  to: usize,
  maxBatchBytes: usize,
  start: usize,
  stopFlags: i32,
  table: usize,
  maxRows: i32,
): i32 {
  let at = from;
  let rows = 0;
  for (let row = table; rows < maxRows && to - at > <usize>MAGIC_AT; row += BATCH_WORDS * 4, rows++) {
    const sizeBytes = inline.always(declaredBytes(at));
    if (sizeBytes === 0 || sizeBytes > min(to - at, maxBatchBytes)) break;
    inline.always(describeBatch(at, start + at - from, row));
    if (load<i32>(row, BATCH_FLAGS * 4) & stopFlags || !inline.always(crcHolds(at, sizeBytes))) break;
    at += sizeBytes;
  }
  return rows;
}

/**
 * Follows length fields as a broker's look-up does, with no CRC, over headers that start before `before`.
 * Returns their count. Results: the last one's start, its end (both relative to `from`), and the highest offset.
 */
export function hopHeaders(from: usize, before: usize, to: usize): i32 {
  let next: i64 = from;
  let last: i64 = from;
  let highestOffset = i64.MIN_VALUE;
  let count = 0;
  while (next < <i64>before && next + MAGIC_AT < <i64>to) {
    const length = loadInt32(<usize>next + LENGTH_AT);
    if (length < MIN_LENGTH) break;
    highestOffset = max(highestOffset, loadInt64(<usize>next));
    last = next;
    next += <i64>length + PREFIX_BYTES;
    count++;
  }
  setResult(0, last - from);
  setResult(1, next - from);
  setResult(2, highestOffset);
  return count;
}

/** Adds `shift` to the start of each row. */
export function shiftRows(table: usize, rows: i32, shift: i32): void {
  for (let row = table; row < table + rows * BATCH_WORDS * 4; row += BATCH_WORDS * 4)
    store<i32>(row, load<i32>(row, BATCH_START * 4) + shift, BATCH_START * 4);
}
