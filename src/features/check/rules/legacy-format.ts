import type { Offsets } from "../../../base/ranges.js";
import { type Observation, observe } from "../../../findings/observation.js";
import type { ScannedSegment } from "../../../log/places.js";

/** The offsets that are still in magic 0 or 1. */
export function observeLegacyFormat(segments: readonly ScannedSegment[]): Observation[] {
  const ranges: (Offsets & { magic: number })[] = [];
  let previousMagic: number | null = null;
  for (const { scan } of segments) {
    for (const [at, { magic, firstOffset, lastOffset }] of scan.epochRanges.entries()) {
      const range = ranges.at(-1);
      const before = scan.epochRanges[at - 1];
      if (range !== undefined && magic < 2 && magic === previousMagic) range.last = lastOffset;
      // A wrapper that was not opened shows only its last offset.
      else if (magic < 2)
        ranges.push({ magic, first: before === undefined ? firstOffset : before.lastOffset + 1n, last: lastOffset });
      previousMagic = magic;
    }
  }
  return ranges.length === 0 ? [] : [observe({ code: "legacy-format", ranges }, "info")];
}
