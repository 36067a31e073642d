import { CONTROL, FLAG_THINNED, FLAG_UNOPENED } from "../../assembly/layout.js";
import type { Run } from "../kernel/run.js";
import { MAX_FINDINGS } from "./limits.js";
import { MAX_RELATIVE_OFFSET, type SegmentRange } from "./order-conflict.js";
import type { SeekPoints } from "./seek.js";
import { type Extent, endOf, type SegmentScan, type Stretch } from "./summary.js";

const MAX_GAPS = 16;

/** Widens `extent` over the rows of the run that `isOutside` holds for. */
function widen(extent: Extent | null, run: Run, isOutside: (row: number) => boolean): Extent | null {
  // Offsets rise through a run, so one of its ends is outside if any row is.
  if (!isOutside(0) && !isOutside(run.count - 1)) return extent;
  let [from, last] = [0, run.count - 1];
  while (!isOutside(from)) from++;
  while (!isOutside(last)) last--;
  const { position, firstOffset } = extent ?? { position: run.positionOf(from), firstOffset: run.firstOffset(from) };
  return {
    position,
    sizeBytes: run.positionOf(last) + run.sizeOf(last) - position,
    firstOffset,
    lastOffset: run.lastOffset(last),
  };
}

/** Sums up the intact batches of a segment in `scan`. Its loops make no object for a healthy batch. */
export class Tally {
  /** Set once there are more stretches than are kept. */
  isFull = false;

  constructor(
    private readonly scan: SegmentScan,
    private readonly range: SegmentRange,
    private readonly seekPoints: SeekPoints,
  ) {}

  /** @param expected The offset that would follow the batch just before the run, if that one is intact. */
  add(run: Run, expected: bigint | null): void {
    const { scan } = this;
    const last = run.count - 1;
    const firstGap = expected === null ? 0 : Number(run.firstOffset(0) - expected);
    this.addRecords(run, firstGap);
    this.addStretches(run);
    scan.batches += run.count;
    scan.hasThinnedBatch ||= (run.overview.flags & FLAG_THINNED) !== 0;
    let lastData = last;
    while (lastData >= 0 && run.flags(lastData) & CONTROL) lastData--;
    if (lastData >= 0) scan.lastDataTimestamp = run.maxTimestamp(lastData);
    const magic = run.magic(last);
    scan.lastBatch = {
      position: run.positionOf(last),
      sizeBytes: run.sizeOf(last),
      firstOffset: run.firstOffset(last),
      lastOffset: run.lastOffset(last),
      expectedOffset: last === 0 ? expected : run.lastOffset(last - 1) + 1n,
      magic,
      controlType: magic === 2 ? run.controlType(last) : -1,
    };
    scan.ends ??= {
      firstOffset: run.firstOffset(0),
      firstTimestamp: run.maxTimestamp(0),
      lastOffset: 0n,
      lastTimestamp: 0n,
    };
    scan.ends.lastOffset = run.lastOffset(last);
    scan.ends.lastTimestamp = run.maxTimestamp(last);

    const { baseOffset, endOffset } = this.range;
    if (endOffset !== null) scan.overlap = widen(scan.overlap, run, (row) => run.lastOffset(row) >= endOffset);
    if (baseOffset === null) return;
    scan.belowBase = widen(scan.belowBase, run, (row) => run.firstOffset(row) < baseOffset);
    scan.overflow = widen(scan.overflow, run, (row) => run.lastOffset(row) - baseOffset > MAX_RELATIVE_OFFSET);
  }

  private addRecords(run: Run, firstGap: number): void {
    const { scan, seekPoints } = this;
    const { overview } = run;
    const hasNewGap = Math.max(firstGap, overview.greatestGap) > 0 && scan.gaps.length < MAX_GAPS;
    if (!(hasNewGap || seekPoints.isWaiting || overview.flags & FLAG_UNOPENED)) {
      scan.records += overview.records;
      return;
    }
    let total = scan.records;
    for (let row = 0; row < run.count; row++) {
      const flags = run.flags(row);
      const gap = row === 0 ? firstGap : run.gapBefore(row);
      const records = flags & FLAG_UNOPENED ? gap + 1 : flags & CONTROL ? 0 : run.recordCount(row);
      if (gap > 0 && !(flags & FLAG_UNOPENED) && scan.gaps.length < MAX_GAPS) {
        const toOffset = run.firstOffset(row);
        scan.gaps.push({ position: run.positionOf(row), fromOffset: toOffset - BigInt(gap), toOffset });
      }
      if (seekPoints.isWaiting) seekPoints.visit(run, row, records, total);
      total += records;
    }
    scan.records = total;
  }

  private addStretches(run: Run): void {
    for (let from = 0, to = 1; from < run.count; from = to++) {
      const [magic, leaderEpoch] = [run.magic(from), run.leaderEpoch(from)];
      if (run.overview.isUniform) to = run.count;
      while (to < run.count && run.leaderEpoch(to) === leaderEpoch && run.magic(to) === magic) to++;
      const stretch = this.stretchFor(magic, leaderEpoch, run.positionOf(from), run.firstOffset(from));
      if (stretch === null) return;
      stretch.batches += to - from;
      stretch.lastOffset = run.lastOffset(to - 1);
      stretch.lastBatchPosition = run.positionOf(to - 1);
      stretch.sizeBytes = stretch.lastBatchPosition + run.sizeOf(to - 1) - stretch.position;
    }
  }

  private stretchFor(magic: number, leaderEpoch: number, position: number, firstOffset: bigint): Stretch | null {
    const { stretches } = this.scan;
    const latest = stretches.at(-1);
    if (latest?.magic === magic && latest.leaderEpoch === leaderEpoch && endOf(latest) === position) return latest;
    this.isFull = stretches.length >= MAX_FINDINGS;
    if (this.isFull) return null;
    const extent = { position, sizeBytes: 0, firstOffset, lastOffset: firstOffset };
    const stretch = { ...extent, magic, leaderEpoch, batches: 0, lastBatchPosition: position };
    stretches.push(stretch);
    return stretch;
  }
}
