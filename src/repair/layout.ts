// Deals parts out to segments. Each keeps its name unless its offsets rule that out.
import { MAX_INT32 } from "../arguments.js";
import { MAX_RELATIVE_OFFSET } from "../scan/order-conflict.js";
import type { Draft } from "./draft.js";
import { indexFrom, type Part, readParts } from "./parts.js";

export interface NewSegment {
  baseOffset: bigint;
  parts: Part[];
}

/** Cuts a part wherever its offsets leave the reach of a segment that starts at `base`, or at the cut before. */
function cutAtOverflow(draft: Draft, part: Part, base: bigint): Promise<Part[]> | Part[] {
  if (part.lastOffset - base <= MAX_RELATIVE_OFFSET) return [part];
  let from = base;
  return readParts(draft.reader, part, (firstOffset, lastOffset) => {
    if (lastOffset - from > MAX_RELATIVE_OFFSET) from = firstOffset;
    return from;
  });
}

/** @param extraBase The base offset of an empty segment to end with. */
export async function layOut(draft: Draft, extraBase: bigint | null): Promise<NewSegment[]> {
  const segments: NewSegment[] = [];
  let [home, end, sizeBytes]: [bigint | null, bigint, number] = [null, 0n, 0];
  const start = (baseOffset: bigint): void => {
    segments.push({ baseOffset, parts: [] });
    sizeBytes = 0;
  };
  const baseOffset = (): bigint => segments.at(-1)?.baseOffset ?? 0n;
  for (const whole of draft.parts) {
    if (whole.home !== home)
      start(whole.home >= end && whole.home <= whole.firstOffset ? whole.home : whole.firstOffset);
    home = whole.home;
    for (const part of await cutAtOverflow(draft, whole, baseOffset())) {
      if (part.lastOffset - baseOffset() > MAX_RELATIVE_OFFSET || sizeBytes + part.sizeBytes > MAX_INT32)
        start(part.firstOffset);
      segments.at(-1)?.parts.push(part);
      sizeBytes += part.sizeBytes;
      end = part.lastOffset + 1n;
    }
  }

  // A segment with nothing left in it stays: it may mark the log's start or its end.
  const filled = [...segments];
  const homes = new Set(draft.parts.map((part) => part.home));
  const bases = new Set(segments.map((segment) => segment.baseOffset));
  for (const base of [...draft.partition.segments.map((segment) => segment.baseOffset), extraBase]) {
    if (base === null || homes.has(base) || bases.has(base)) continue;
    const holder = filled.findLast((segment) => segment.baseOffset < base);
    if (holder === undefined || indexFrom(holder.parts, base) === holder.parts.length) start(base);
  }
  return segments.sort((a, b) => Number(a.baseOffset - b.baseOffset));
}
