// Ranges of offsets, and sets of offsets as lists of ranges in order.

import { ascending, firstIndex } from "./collections.js";
import { higher, lower } from "./longs.js";

/** Offsets from `first` to `last`, both included. An unknown end is null. */
export interface OffsetRange {
  first: bigint | null;
  last: bigint | null;
}

/** A range whose ends are both known. */
export interface Offsets extends OffsetRange {
  first: bigint;
  last: bigint;
}

/** Adds offsets that lie above all of `ranges`. They join the last range if they touch it. */
export function appendOffsets(ranges: Offsets[], first: bigint, last = first): void {
  const latest = ranges.at(-1);
  if (latest !== undefined && first <= latest.last + 1n) latest.last = higher(latest.last, last);
  else ranges.push({ first, last });
}

/** The same offsets in order, with ranges that touch or overlap joined. */
export function unionOf(ranges: readonly Offsets[]): Offsets[] {
  const union: Offsets[] = [];
  for (const { first, last } of ranges.toSorted((a, b) => ascending(a.first, b.first)))
    appendOffsets(union, first, last);
  return union;
}

/** The ranges that share an offset with `bounds`, by binary search. They must be in order, and not overlap. */
export function overlapping(ranges: readonly Offsets[], bounds: Offsets): Offsets[] {
  const from = firstIndex(ranges.length, (at) => (ranges[at] as Offsets).last >= bounds.first);
  const to = firstIndex(ranges.length, (at) => (ranges[at] as Offsets).first > bounds.last);
  return ranges.slice(from, to);
}

/** The parts of the ranges that lie in `bounds`. They must be as for `overlapping`. */
export function within(ranges: readonly Offsets[], bounds: Offsets): Offsets[] {
  return overlapping(ranges, bounds)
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
