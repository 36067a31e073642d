// The kernel owns the memory below FREE_AT and allocates nothing. The TypeScript side lays out the rest and passes
// pointers. Vector code may read or write up to SLACK_BYTES past the end of a range.
export const RESULTS_AT: usize = 0xf000;
export const CRC32C_TABLES_AT: usize = 0x10000;
export const CRC32_TABLES_AT: usize = 0x14000;
export const LONG_TAIL_AT: usize = 0x18000;
export const SHORT_TAIL_AT: usize = 0x1a000;
// The 8 KiB below FOLD_AT are never written: they are the zero history that a fold starts from.
export const FOLD_AT: usize = 0x1d000;
export const LAP_BYTES: usize = 0x3000;
export const FRAGMENTS_AT: usize = 0x2c000;
export const NEEDLE_AT: usize = 0x2e000;
// For the passes over a batch table: their input and output, and the slots of a hash table.
export const PASS_AT: usize = 0x30000;
export const STREAK_SLOTS_AT: usize = 0xe0000;
export const FREE_AT: usize = 0xf0000;
export const SLACK_BYTES: usize = 64;

/** Functions with more than one result leave the others in these 8-byte slots. */
export function setResult(slot: usize, value: i64): void {
  store<i64>(slot << 3, value, RESULTS_AT);
}

export function loadInt32(at: usize): i32 {
  const word = load<u32>(at);
  return rotl<u32>(word & 0xff00ff00, 8) | rotr<u32>(word & 0x00ff00ff, 8);
}

export function loadInt64(at: usize): i64 {
  const reversed = i8x16.swizzle(v128.load64_zero(at), i8x16(7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  return i64x2.extract_lane(reversed, 0);
}
