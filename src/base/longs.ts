// 64-bit integers, which Math.min and Math.max do not take.

export const MAX_INT64 = 0x7fff_ffff_ffff_ffffn;
export const MAX_INT32 = 0x7fff_ffff;

export function leastOf(values: readonly bigint[], atMost: bigint): bigint {
  return values.reduce(lower, atMost);
}

export function greatestOf(values: readonly bigint[], atLeast: bigint): bigint {
  return values.reduce(higher, atLeast);
}

export const lower = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const higher = (a: bigint, b: bigint): bigint => (a > b ? a : b);
