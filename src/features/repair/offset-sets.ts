import { firstIndex } from "../../base/collections.js";
import type { Offsets } from "../../base/ranges.js";

/** Whether any of some ranges, which are in order and apart, shares an offset with this one. */
export function touches(ranges: readonly Offsets[], { first, last }: Offsets): boolean {
  return (ranges[firstIndex(ranges.length, (at) => (ranges[at] as Offsets).last >= first)]?.first ?? last + 1n) <= last;
}
