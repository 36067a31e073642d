// Sets of offsets, as ranges in order.

/** From `first` to `last`, both included. */
export interface Offsets {
  first: bigint;
  last: bigint;
}

export const lower = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const higher = (a: bigint, b: bigint): bigint => (a > b ? a : b);

export function within(ranges: readonly Offsets[], bounds: Offsets): Offsets[] {
  return ranges
    .map(({ first, last }) => ({ first: higher(first, bounds.first), last: lower(last, bounds.last) }))
    .filter(({ first, last }) => first <= last);
}

/** @param removed In any order. */
export function without(ranges: readonly Offsets[], removed: readonly Offsets[]): Offsets[] {
  const holes = removed.toSorted((a, b) => Number(b.first - a.first));
  const rest: Offsets[] = [];
  for (let { first, last } of ranges) {
    for (let hole = holes.at(-1); hole !== undefined && hole.first <= last; hole = holes.at(-1)) {
      if (hole.first > first) rest.push({ first, last: hole.first - 1n });
      first = higher(first, hole.last + 1n);
      if (hole.last > last) break;
      holes.pop();
    }
    if (first <= last) rest.push({ first, last });
  }
  return rest;
}
