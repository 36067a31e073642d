// Assigns batch ranges to segments. Each segment keeps its name unless its offsets rule that out.

import { firstIndex } from "../../base/collections.js";
import { MAX_INT32 } from "../../base/longs.js";
import { MAX_RELATIVE_OFFSET } from "../../scan/order/evidence.js";
import { type BatchRange, indexFrom, readRanges } from "./batch-ranges.js";
import type { WorkingLog } from "./working-log.js";

export interface NewSegment {
  baseOffset: bigint;
  ranges: BatchRange[];
}

/** Splits a range wherever its offsets would overflow a segment that starts at `base`, or at the previous split. */
function cutAtOverflow(log: WorkingLog, range: BatchRange, base: bigint): Promise<BatchRange[]> | BatchRange[] {
  if (range.lastOffset - base <= MAX_RELATIVE_OFFSET) return [range];
  let from = base;
  return readRanges(log.reader, range, (firstOffset, lastOffset) => {
    if (lastOffset - from > MAX_RELATIVE_OFFSET) from = firstOffset;
    return from;
  });
}

/** @param extraBase The base offset of an empty segment to end with. */
export async function layOut(log: WorkingLog, extraBase: bigint | null): Promise<NewSegment[]> {
  const segments: NewSegment[] = [];
  let [segmentBase, end, sizeBytes]: [bigint | null, bigint, number] = [null, 0n, 0];
  const start = (baseOffset: bigint): void => {
    segments.push({ baseOffset, ranges: [] });
    sizeBytes = 0;
  };
  const baseOffset = (): bigint => segments.at(-1)?.baseOffset ?? 0n;
  for (const whole of log.ranges) {
    if (whole.segmentBase !== segmentBase)
      start(whole.segmentBase >= end && whole.segmentBase <= whole.firstOffset ? whole.segmentBase : whole.firstOffset);
    segmentBase = whole.segmentBase;
    for (const range of await cutAtOverflow(log, whole, baseOffset())) {
      if (range.lastOffset - baseOffset() > MAX_RELATIVE_OFFSET || sizeBytes + range.sizeBytes > MAX_INT32)
        start(range.firstOffset);
      segments.at(-1)?.ranges.push(range);
      sizeBytes += range.sizeBytes;
      end = range.lastOffset + 1n;
    }
  }

  // Keep a segment even if it is now empty: it may mark the log's start or its end.
  const filled = [...segments];
  const usedBases = new Set(log.ranges.map((range) => range.segmentBase));
  const bases = new Set(segments.map((segment) => segment.baseOffset));
  for (const base of [...log.partition.segments.map((segment) => segment.baseOffset), extraBase]) {
    if (base === null || base < log.startOffset || usedBases.has(base) || bases.has(base)) continue;
    bases.add(base);
    const holder = filled[firstIndex(filled.length, (at) => (filled[at] as NewSegment).baseOffset >= base) - 1];
    if (holder === undefined || indexFrom(holder.ranges, base) === holder.ranges.length) start(base);
  }
  return segments.sort((a, b) => Number(a.baseOffset - b.baseOffset));
}
