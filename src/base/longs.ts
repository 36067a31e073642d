// 64-bit integers, which Math.min and Math.max do not take.

export const MAX_INT64 = 0x7fff_ffff_ffff_ffffn;
export const MAX_INT32 = 0x7fff_ffff;

export function leastOf(values: Iterable<bigint>, atMost: bigint): bigint {
  let least = atMost;
  for (const value of values) if (value < least) least = value;
  return least;
}

export function greatestOf(values: Iterable<bigint>, atLeast: bigint): bigint {
  let greatest = atLeast;
  for (const value of values) if (value > greatest) greatest = value;
  return greatest;
}

export const lower = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const higher = (a: bigint, b: bigint): bigint => (a > b ? a : b);
