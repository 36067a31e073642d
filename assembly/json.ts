// JSON Lines for records that are all UTF-8 text, as most are. The TypeScript side writes any other batch.
import {
  FRAGMENT_BYTES,
  FRAGMENT_END,
  FRAGMENT_HEADER,
  FRAGMENT_HEADERS,
  FRAGMENT_KEY,
  FRAGMENT_NULL,
  FRAGMENT_OFFSET,
  FRAGMENT_TIMESTAMP,
  FRAGMENT_VALUE,
  HEADER_WORDS,
  RECORD_HEADER_COUNT,
  RECORD_KEY,
  RECORD_OFFSET,
  RECORD_TIMESTAMP,
  RECORD_VALUE,
  RECORD_WORDS,
} from "./abi";
import { FRAGMENTS_AT } from "./memory";

const QUOTE: u8 = 0x22;
const BACKSLASH: u8 = 0x5c;
/** Room for the fragments and numbers around any one field. */
const FIELD_SLACK_BYTES: usize = 2 * FRAGMENT_BYTES;

function putFragment(out: usize, fragment: usize): usize {
  const from = FRAGMENTS_AT + fragment * FRAGMENT_BYTES;
  const sizeBytes = <usize>load<u16>(from);
  for (let done: usize = 0; done < sizeBytes; done += 16) v128.store(out + done, v128.load(from + done, 2));
  return out + sizeBytes;
}

function putNumber(out: usize, value: i64): usize {
  if (value < 0) store<u8>(out++, 0x2d);
  let rest = <u64>(value < 0 ? -value : value);
  // Digits are produced in reverse, so they are written at the end of a scratch space and then moved.
  let at = out + 48;
  do {
    const tens = rest / 10;
    store<u8>(--at, 0x30 + <u8>(rest - tens * 10));
    rest = tens;
  } while (rest > 0);
  v128.store(out, v128.load(at));
  v128.store(out, v128.load(at, 16), 16);
  return out + (out + 48 - at);
}

/** The size of the character at `at`, which is not ASCII. 0 if it is not UTF-8, or must be escaped for a terminal. */
function characterBytes(at: usize, to: usize): usize {
  const word = load<u32>(at);
  const sizeBytes = <usize>clz(~word << 24);
  if (sizeBytes < 2 || sizeBytes > 4 || sizeBytes > to - at) return 0;
  let point = word & (0x7f >> <u32>sizeBytes);
  for (let shift: u32 = 8; shift < <u32>sizeBytes * 8; shift += 8) {
    if (((word >> shift) & 0xc0) !== 0x80) return 0;
    point = (point << 6) | ((word >> shift) & 0x3f);
  }
  // Each lower bound rules out a form that is too long, and the first also the C1 controls.
  if (sizeBytes === 2) return point >= 0xa0 && point !== 0x61c ? 2 : 0;
  if (sizeBytes === 4) return point >= 0x10000 && point <= 0x10ffff ? 4 : 0;
  const reordersText = point - 0x200e < 2 || point - 0x2028 < 7 || point - 0x2066 < 4;
  return point >= 0x800 && point - 0xd800 >= 0x800 && !reordersText ? 3 : 0;
}

/** The letter that follows a backslash for this ASCII byte, or 0 if it has no short escape. */
function escapeOf(byte: u8): u8 {
  if (byte === QUOTE || byte === BACKSLASH) return byte;
  return byte === 0x0a ? 0x6e : byte === 0x0d ? 0x72 : byte === 0x09 ? 0x74 : 0;
}

/** Returns 0 if the field is not plain text, or may not fit. */
function putField(out: usize, outEnd: usize, payload: usize, slot: usize): usize {
  const sizeBytes = load<i32>(slot, 4);
  if (out + 2 * <usize>max(sizeBytes, 0) + FIELD_SLACK_BYTES > outEnd) return 0;
  if (sizeBytes < 0) return putFragment(out, FRAGMENT_NULL);
  store<u8>(out++, QUOTE);
  let from = payload + load<u32>(slot);
  // The bytes before this belong to characters that have been checked.
  let checkedTo = from;
  for (const to = from + sizeBytes; from < to; from += 16) {
    const bytes = v128.load(from);
    const count = <u32>min<usize>(to - from, 16);
    const inField = (1 << count) - 1;
    for (let high = i8x16.bitmask(bytes) & inField; high !== 0; high &= high - 1) {
      const at = from + <usize>ctz(high);
      if (at < checkedTo) continue;
      checkedTo = at + inline.always(characterBytes(at, to));
      if (checkedTo === at) return 0;
    }
    v128.store(out, bytes);
    const controls = v128.or(i8x16.lt_u(bytes, i8x16.splat(0x20)), i8x16.eq(bytes, i8x16.splat(0x7f)));
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(QUOTE)), i8x16.eq(bytes, i8x16.splat(BACKSLASH)));
    // Each escape moves the rest of the vector along by one, so no other byte is handled singly.
    for (let escapes = i8x16.bitmask(v128.or(controls, marks)) & inField; escapes !== 0; escapes &= escapes - 1) {
      const index = <usize>ctz(escapes);
      const letter = inline.always(escapeOf(load<u8>(from + index)));
      if (letter === 0) return 0;
      store<u8>(out++ + index, BACKSLASH);
      v128.store(out + index, v128.load(from + index));
      store<u8>(out + index, letter);
    }
    out += count;
  }
  store<u8>(out, QUOTE);
  return out + 1;
}

/** A key and a value, each after its fragment. */
function putPair(
  out: usize,
  outEnd: usize,
  payload: usize,
  keyFragment: usize,
  keySlot: usize,
  valueSlot: usize,
): usize {
  out = putField(putFragment(out, keyFragment), outEnd, payload, keySlot);
  return out === 0 ? 0 : putField(putFragment(out, FRAGMENT_VALUE), outEnd, payload, valueSlot);
}

/** Writes a line for each row of a record table. Returns the bytes written, or -1 where `putField` gives up. */
export function writeRecordLines(payload: usize, row: usize, count: i32, outStart: usize, outEnd: usize): i32 {
  let out = outStart;
  for (let index = 0; index < count; index++) {
    out = putNumber(putFragment(out, FRAGMENT_OFFSET), load<i64>(row, RECORD_OFFSET * 4));
    out = putNumber(putFragment(out, FRAGMENT_TIMESTAMP), load<i64>(row, RECORD_TIMESTAMP * 4));
    out = putPair(out, outEnd, payload, FRAGMENT_KEY, row + RECORD_KEY * 4, row + RECORD_VALUE * 4);
    if (out === 0) return -1;
    out = putFragment(out, FRAGMENT_HEADERS);
    const headers = load<i32>(row, RECORD_HEADER_COUNT * 4);
    row += RECORD_WORDS * 4;
    for (let header = 0; header < headers; header++, row += HEADER_WORDS * 4) {
      if (header > 0) store<u8>(out++, 0x2c);
      out = putPair(out, outEnd, payload, FRAGMENT_HEADER, row, row + 8);
      if (out === 0) return -1;
      store<u8>(out++, 0x7d);
    }
    out = putFragment(out, FRAGMENT_END);
  }
  return <i32>(out - outStart);
}
