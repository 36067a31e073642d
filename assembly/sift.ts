// The literal search. It only rules batches out, so it may find what the exact match then rejects, and never the reverse.

import {
  BATCH_FLAGS,
  BATCH_SIZE,
  BATCH_WORDS,
  FLAG_SIFTED,
  NEEDLE_FIRST_PROBE,
  NEEDLE_FOLD,
  NEEDLE_LENGTH,
  NEEDLE_SECOND_PROBE,
  NEEDLE_THIRD_PROBE,
  NEEDLE_WORDS,
} from "./abi";
import { CODEC_MASK } from "./kafka-format";
import { NEEDLE_AT } from "./memory";

const BYTES_AT: usize = NEEDLE_AT + NEEDLE_WORDS * 4;

function isNeedleAt(at: usize, length: usize, fold: u8): bool {
  for (let index: usize = 0; index < length; index++)
    if ((load<u8>(at + index) | fold) !== load<u8>(index, BYTES_AT)) return false;
  return true;
}

function equalBytes(at: usize, wanted: v128, fold: v128, folds: bool): v128 {
  return i8x16.eq(folds ? v128.or(v128.load(at), fold) : v128.load(at), wanted);
}

/** With two probes, a needle of digits stops the loop in most records, and each stop is a mispredicted branch. */
function probe(p: usize, q: usize, r: usize, a: v128, b: v128, c: v128, fold: v128, folds: bool): v128 {
  return v128.and(
    v128.and(inline.always(equalBytes(p, a, fold, folds)), inline.always(equalBytes(q, b, fold, folds))),
    inline.always(equalBytes(r, c, fold, folds)),
  );
}

function findWithFold(from: usize, to: usize, fold: u8, folds: bool): usize {
  const length = <usize>load<u32>(NEEDLE_AT, NEEDLE_LENGTH * 4);
  const first = <usize>load<u32>(NEEDLE_AT, NEEDLE_FIRST_PROBE * 4);
  const second = <usize>load<u32>(NEEDLE_AT, NEEDLE_SECOND_PROBE * 4);
  const third = <usize>load<u32>(NEEDLE_AT, NEEDLE_THIRD_PROBE * 4);
  if (to - from < length) return to;
  const last = to - length;
  const a = v128.load8_splat(BYTES_AT + first);
  const b = v128.load8_splat(BYTES_AT + second);
  const c = v128.load8_splat(BYTES_AT + third);
  const bits = i8x16.splat(fold);
  for (let at = from; at <= last; at += 64) {
    const p = at + first;
    const q = at + second;
    const r = at + third;
    const m0 = inline.always(probe(p, q, r, a, b, c, bits, folds));
    const m1 = inline.always(probe(p + 16, q + 16, r + 16, a, b, c, bits, folds));
    const m2 = inline.always(probe(p + 32, q + 32, r + 32, a, b, c, bits, folds));
    const m3 = inline.always(probe(p + 48, q + 48, r + 48, a, b, c, bits, folds));
    if (!v128.any_true(v128.or(v128.or(m0, m1), v128.or(m2, m3)))) continue;
    const low = <u64>(<u32>(i8x16.bitmask(m0) | (i8x16.bitmask(m1) << 16)));
    const high = <u64>(<u32>(i8x16.bitmask(m2) | (i8x16.bitmask(m3) << 16)));
    for (let starts = low | (high << 32); starts !== 0; starts &= starts - 1) {
      const start = at + <usize>ctz(starts);
      if (start <= last && isNeedleAt(start, length, fold)) return start;
    }
  }
  return to;
}

/** Where the needle first lies wholly within the range, or `to`. */
export function findNeedle(from: usize, to: usize): usize {
  const fold = <u8>load<u32>(NEEDLE_AT, NEEDLE_FOLD * 4);
  // Two copies of the loop, so that an exact search does not pay for folding.
  return fold ? inline.always(findWithFold(from, to, fold, true)) : inline.always(findWithFold(from, to, 0, false));
}

/**
 * Flags each uncompressed batch that lacks the needle and has none of `keptFlags`. The batches lie from `from` to `to`.
 * Returns how many are compressed.
 */
export function siftRows(table: usize, rows: i32, from: usize, to: usize, keptFlags: i32): i32 {
  const length = <usize>load<u32>(NEEDLE_AT, NEEDLE_LENGTH * 4);
  let compressed = 0;
  let found: usize = 0;
  let at = from;
  for (let row = table; rows > 0; rows--, row += BATCH_WORDS * 4) {
    const flags = load<i32>(row, BATCH_FLAGS * 4);
    const end = at + <usize>load<u32>(row, BATCH_SIZE * 4);
    if (flags & CODEC_MASK) compressed++;
    else {
      if (found < at) found = findNeedle(at, to);
      if (found + length > end && !(flags & keptFlags)) store<i32>(row, flags | FLAG_SIFTED, BATCH_FLAGS * 4);
    }
    at = end;
  }
  return compressed;
}
