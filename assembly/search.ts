import { SEARCH_FOUND, SEARCH_NEEDS_BYTES, SEARCH_NOTHING } from "./abi";
import { crcHolds, declaredBytes } from "./batches";
import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  CODEC_MASK,
  HEADER_BYTES,
  LAST_CODEC,
  LAST_LEGACY_CODEC,
  LAST_OFFSET_DELTA_AT,
  LEGACY_ATTRIBUTES_AT,
  LENGTH_AT,
  LOG_APPEND_TIME,
  MAGIC_0_KEY_AT,
  MAGIC_1_KEY_AT,
  MAGIC_AT,
  RECORD_COUNT_AT,
} from "./kafka-format";
import { loadInt32, loadInt64, setResult } from "./memory";

/** A bit for each of 16 positions at which a header could start: a known magic and a positive length. */
function headerMask(at: usize): i32 {
  const knownMagic = i8x16.le_u(v128.load(at, MAGIC_AT), i8x16.splat(2));
  const lengthTop = v128.load(at, LENGTH_AT);
  const length = v128.or(
    v128.or(lengthTop, v128.load(at, LENGTH_AT + 1)),
    v128.or(v128.load(at, LENGTH_AT + 2), v128.load(at, LENGTH_AT + 3)),
  );
  const ruledOut = v128.or(i8x16.eq(length, i8x16.splat(0)), v128.or(lengthTop, v128.load(at)));
  return i8x16.bitmask(v128.andnot(knownMagic, ruledOut));
}

/** Whether the fields that lie before `to` agree with each other. */
function fieldsAgree(at: usize, sizeBytes: usize, to: usize): bool {
  const magic = load<u8>(at, MAGIC_AT);
  if (magic === 2) {
    if (at + HEADER_BYTES > to) return true;
    const lastOffsetDelta = loadInt32(at + LAST_OFFSET_DELTA_AT);
    const count = loadInt32(at + RECORD_COUNT_AT);
    if ((lastOffsetDelta | count) < 0 || count - 1 > lastOffsetDelta) return false;
    return (load<u8>(at, ATTRIBUTES_AT + 1) & CODEC_MASK) <= LAST_CODEC && loadInt32(at + BASE_SEQUENCE_AT) >= -1;
  }
  const keyAt = at + (magic === 0 ? MAGIC_0_KEY_AT : MAGIC_1_KEY_AT);
  if (keyAt + 4 > to) return true;
  if ((load<u8>(at, LEGACY_ATTRIBUTES_AT) & ~LOG_APPEND_TIME) > LAST_LEGACY_CODEC) return false;
  const fieldBytes = sizeBytes - (keyAt - at) - 8;
  const keyLength = loadInt32(keyAt);
  const keyBytes = <usize>max(keyLength, 0);
  if (keyLength < -1 || keyBytes > fieldBytes) return false;
  return keyBytes + 8 > to - keyAt || <usize>max(loadInt32(keyAt + 4 + keyBytes), 0) === fieldBytes - keyBytes;
}

function endSearch(outcome: i32, distanceBytes: usize, budgetBytes: i64, untested: i32): i32 {
  setResult(0, distanceBytes);
  setResult(1, budgetBytes + distanceBytes);
  setResult(2, untested);
  return outcome;
}

/**
 * Looks for the first batch with a good CRC that starts before `before`, has an offset in range and ends within
 * `roomBytes` of `from` (exactly there, with `mustFill`). A failed CRC is paid from `budgetBytes`, which each byte
 * searched refills by one; so false headers cost linear time however they overlap.
 * Results: the distance searched, the budget left, and how many headers the budget left untested.
 */
export function searchBatch(
  from: usize,
  before: usize,
  to: usize,
  roomBytes: i64,
  mustFill: bool,
  minOffset: i64,
  maxOffset: i64,
  budgetBytes: i64,
): i32 {
  let untested = 0;
  for (let block = from; block < before; block += 16) {
    for (let mask = inline.always(headerMask(block)); mask !== 0; mask &= mask - 1) {
      const at = block + ctz(mask);
      if (at >= before) break;
      const offset = loadInt64(at);
      if (offset < minOffset || offset > maxOffset) continue;
      const sizeBytes = inline.always(declaredBytes(at));
      const distanceBytes = at - from;
      const spareBytes = roomBytes - <i64>distanceBytes - <i64>sizeBytes;
      if (sizeBytes === 0 || spareBytes < 0 || (mustFill && spareBytes > 0)) continue;
      if (!inline.always(fieldsAgree(at, sizeBytes, to))) continue;
      if (<i64>sizeBytes > budgetBytes + <i64>distanceBytes) untested++;
      else if (sizeBytes > to - at) return endSearch(SEARCH_NEEDS_BYTES, distanceBytes, budgetBytes, untested);
      else if (crcHolds(at, sizeBytes)) return endSearch(SEARCH_FOUND, distanceBytes, budgetBytes, untested);
      else budgetBytes -= <i64>sizeBytes;
    }
  }
  return endSearch(SEARCH_NOTHING, before - from, budgetBytes, untested);
}

function skipZeros(at: usize, to: usize): usize {
  for (; at < to; at += 16) {
    const nonZero = ~i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(0))) & 0xffff;
    if (nonZero !== 0) return min(at + ctz(nonZero), to);
  }
  return to;
}

/**
 * Returns how many zeros the range starts with. Results: the start and size of its longest run of zeros
 * (runs under 15 bytes may be missed), and how many zeros it ends with.
 */
export function measureZeros(from: usize, to: usize): usize {
  const leadingEnd = skipZeros(from, to);
  let longestAt = from;
  let longestBytes = leadingEnd - from;
  for (let at = leadingEnd; at + 8 <= to; at += 8) {
    if (load<u64>(at) !== 0) continue;
    let start = at;
    while (load<u8>(start - 1) === 0) start--;
    at = skipZeros(at, to);
    if (at - start > longestBytes) {
      longestAt = start;
      longestBytes = at - start;
    }
    at -= 7;
  }
  let trailingAt = longestAt + longestBytes === to ? longestAt : to;
  while (trailingAt > from && load<u8>(trailingAt - 1) === 0) trailingAt--;
  setResult(0, longestAt - from);
  setResult(1, longestBytes);
  setResult(2, to - trailingAt);
  return leadingEnd - from;
}
