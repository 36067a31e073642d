// JSON Lines for records that are all printable ASCII, as most are. The TypeScript side writes any other batch.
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

/** Returns 0 if the field is not all printable ASCII, or may not fit. */
function putField(out: usize, outEnd: usize, payload: usize, slot: usize): usize {
  const sizeBytes = load<i32>(slot, 4);
  if (out + 2 * <usize>max(sizeBytes, 0) + FIELD_SLACK_BYTES > outEnd) return 0;
  if (sizeBytes < 0) return putFragment(out, FRAGMENT_NULL);
  store<u8>(out++, QUOTE);
  let from = payload + load<u32>(slot);
  for (const to = from + sizeBytes; from < to; from += 16) {
    const bytes = v128.load(from);
    const count = <u32>min<usize>(to - from, 16);
    const inField = (1 << count) - 1;
    // Adding 1 makes 0x7f negative like the bytes above it, so one comparison finds all that are not printable.
    if (i8x16.bitmask(i8x16.le_s(i8x16.add(bytes, i8x16.splat(1)), i8x16.splat(0x20))) & inField) return 0;
    v128.store(out, bytes);
    // Each escape moves the rest of the vector along by one, so no byte is handled singly.
    let escapes = i8x16.bitmask(v128.or(i8x16.eq(bytes, i8x16.splat(QUOTE)), i8x16.eq(bytes, i8x16.splat(BACKSLASH))));
    for (escapes &= inField; escapes !== 0; escapes &= escapes - 1) {
      const index = <usize>ctz(escapes);
      store<u8>(out++ + index, BACKSLASH);
      v128.store(out + index, v128.load(from + index));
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
