import { CRC32_TABLES_AT, CRC32C_TABLES_AT, FOLD_AT, LAP_BYTES, LONG_TAIL_AT, SHORT_TAIL_AT } from "./memory";

const CRC32C_POLYNOMIAL: u32 = 0x82f63b78;
const CRC32_POLYNOMIAL: u32 = 0xedb88320;

// WASM has no CRC instruction. Instead, take a multiple of the polynomial with very few terms: XOR-ing a byte into the
// bytes at those terms' distances cancels it and leaves the CRC unchanged.
// Folding a message that way leaves a tail as long as the multiple's degree, and each fold is identified by that
// degree. Memory loads limit the speed, so each long fold has two terms 16 and 32 below its degree: those come from the
// two vectors just made, which are still in registers.
const CRC32C_LONG: usize = 977; // Exponents 977, 961, 945, 366, 127, 0.
const CRC32C_SHORT: usize = 266; // 266, 143, 121, 88, 71, 0.
const CRC32_LONG: usize = 2271; // 2271, 2255, 2239, 432, 253, 0.
const CRC32_SHORT: usize = 300; // 300, 155, 117, 89, 0.

const SHORT_FOLD_FROM_BYTES: usize = 400;

/** The XOR of the earlier folded bytes that land on a position. `history` points `degree` bytes before it. */
function carried(degree: usize, history: usize): v128 {
  const oldest = v128.load(history);
  if (degree === CRC32C_LONG) return v128.xor(v128.xor(oldest, v128.load(history, 127)), v128.load(history, 366));
  if (degree === CRC32_LONG) return v128.xor(v128.xor(oldest, v128.load(history, 253)), v128.load(history, 432));
  if (degree === CRC32C_SHORT) {
    const older = v128.xor(v128.xor(oldest, v128.load(history, 71)), v128.load(history, 88));
    return v128.xor(older, v128.xor(v128.load(history, 121), v128.load(history, 143)));
  }
  const older = v128.xor(oldest, v128.load(history, 89));
  return v128.xor(older, v128.xor(v128.load(history, 117), v128.load(history, 155)));
}

function foldVector(degree: usize, source: usize, history: usize, beforeLast: v128, last: v128): v128 {
  const sum = v128.xor(v128.load(source), inline.always(carried(degree, history)));
  return degree === CRC32C_LONG || degree === CRC32_LONG ? v128.xor(v128.xor(sum, beforeLast), last) : sum;
}

/** Writes to `tail` a shorter message whose CRC from register 0 is the same, and returns its size. */
function fold(degree: usize, register: u32, from: usize, sizeBytes: usize, tail: usize): usize {
  const foldedEnd = from + ((sizeBytes - degree) & ~15);
  let beforeLast = i32x4.splat(0);
  let last = v128.xor(v128.load(from), i32x4(register, 0, 0, 0));
  v128.store(FOLD_AT, last);
  let source = from + 16;
  let history = FOLD_AT + 16 - degree;
  while (true) {
    // Two vectors per iteration, so that the two registers swap roles without a move.
    for (const lapEnd = min(source + LAP_BYTES, foldedEnd - 16); source < lapEnd; source += 32, history += 32) {
      beforeLast = inline.always(foldVector(degree, source, history, beforeLast, last));
      v128.store(history + degree, beforeLast);
      last = inline.always(foldVector(degree, source + 16, history + 16, last, beforeLast));
      v128.store(history + degree + 16, last);
    }
    if (source + 16 >= foldedEnd) break;
    // Going back to the start of the scratch memory keeps all of it in the L1 cache.
    const restart = FOLD_AT + ((16 - degree) & 15);
    memory.copy(restart, history, degree);
    history = restart;
  }

  // Tail bytes stay in the message, so they carry nothing forward.
  const tailStart = source;
  for (; source < from + sizeBytes; source += 16, history += 16) {
    v128.store(tail + source - tailStart, inline.always(foldVector(degree, source, history, beforeLast, last)));
    beforeLast = last;
    last = i32x4.splat(0);
    v128.store(history + degree, last);
  }
  return from + sizeBytes - tailStart;
}

/** Four bytes through four of the sixteen tables, the first byte through the one at `tables + 3072`. */
function lookUpWord(tables: usize, word: u32): u32 {
  return (
    load<u32>(tables + ((word & 0xff) << 2), 3072) ^
    load<u32>(tables + ((word >> 6) & 0x3fc), 2048) ^
    load<u32>(tables + ((word >> 14) & 0x3fc), 1024) ^
    load<u32>(tables + ((word >> 22) & 0x3fc))
  );
}

function byTables(tables: usize, register: u32, from: usize, sizeBytes: usize): u32 {
  const to = from + sizeBytes;
  for (; from + 16 <= to; from += 16) {
    const later =
      inline.always(lookUpWord(tables + 8192, load<u32>(from, 4))) ^
      inline.always(lookUpWord(tables + 4096, load<u32>(from, 8))) ^
      inline.always(lookUpWord(tables, load<u32>(from, 12)));
    register = later ^ inline.always(lookUpWord(tables + 12288, load<u32>(from) ^ register));
  }
  for (; from + 4 <= to; from += 4) register = inline.always(lookUpWord(tables, load<u32>(from) ^ register));
  for (; from < to; from++)
    register = load<u32>(tables + (((register ^ load<u8>(from)) & 0xff) << 2)) ^ (register >> 8);
  return register;
}

function checksum(tables: usize, long: usize, short: usize, from: usize, sizeBytes: usize, previous: u32): u32 {
  let register = ~previous;
  if (sizeBytes >= 4 * long) {
    sizeBytes = inline.always(fold(long, register, from, sizeBytes, LONG_TAIL_AT));
    from = LONG_TAIL_AT;
    register = 0;
  }
  if (sizeBytes >= SHORT_FOLD_FROM_BYTES) {
    sizeBytes = inline.always(fold(short, register, from, sizeBytes, SHORT_TAIL_AT));
    from = SHORT_TAIL_AT;
    register = 0;
  }
  return ~inline.always(byTables(tables, register, from, sizeBytes));
}

/** The checksum of magic 2. `previous` is the checksum of the preceding bytes, or 0. */
export function crc32c(from: usize, sizeBytes: usize, previous: u32): u32 {
  return inline.always(checksum(CRC32C_TABLES_AT, CRC32C_LONG, CRC32C_SHORT, from, sizeBytes, previous));
}

/** The checksum of magic 0 and 1, and of gzip. */
export function crc32(from: usize, sizeBytes: usize, previous: u32): u32 {
  return inline.always(checksum(CRC32_TABLES_AT, CRC32_LONG, CRC32_SHORT, from, sizeBytes, previous));
}

function shiftOneBit(register: u32, polynomial: u32): u32 {
  return (register >> 1) ^ (polynomial & -(register & 1));
}

/** The index of the one bit whose flip changes a message's CRC by `difference`, or -1. */
export function locateFlippedBit(castagnoli: bool, difference: u32, sizeBytes: i32): i32 {
  const polynomial = castagnoli ? CRC32C_POLYNOMIAL : CRC32_POLYNOMIAL;
  let effect: u32 = 1;
  for (let bit = sizeBytes * 8 - 1; bit >= 0; bit--) {
    effect = shiftOneBit(effect, polynomial);
    if (effect === difference) return bit;
  }
  return -1;
}

function fillTables(tables: usize, polynomial: u32): void {
  for (let byte: u32 = 0; byte < 256; byte++) {
    let register = byte;
    for (let bit = 0; bit < 8; bit++) register = shiftOneBit(register, polynomial);
    store<u32>(tables + (byte << 2), register);
  }
  for (let at = tables + 1024; at < tables + 16384; at += 4) {
    const shorter = load<u32>(at - 1024);
    store<u32>(at, load<u32>(tables + ((shorter & 0xff) << 2)) ^ (shorter >> 8));
  }
}

fillTables(CRC32C_TABLES_AT, CRC32C_POLYNOMIAL);
fillTables(CRC32_TABLES_AT, CRC32_POLYNOMIAL);
