import { FLAG_THINNED, FLAG_UNOPENED } from "../../../assembly/abi.js";
import { CONTROL } from "../../../assembly/kafka-format.js";
import { endOf } from "../../base/span.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { MAX_FINDINGS } from "../limits.js";
import { MAX_RELATIVE_OFFSET, type SegmentRange } from "../order/evidence.js";
import type { EpochRange, Extent, SegmentScan } from "../summary.js";
import type { SeekPoints } from "./seek.js";

/** Widens `extent` to cover the rows for which `isOutside` is true. */
function widen(extent: Extent | null, table: BatchTable, isOutside: (row: number) => boolean): Extent | null {
  // Offsets rise through a table, so one of its ends is outside if any row is.
  if (!isOutside(0) && !isOutside(table.count - 1)) return extent;
  let [from, last] = [0, table.count - 1];
  while (!isOutside(from)) from++;
  while (!isOutside(last)) last--;
  const { position, firstOffset } = extent ?? {
    position: table.positionOf(from),
    firstOffset: table.firstOffset(from),
  };
  return {
    position,
    sizeBytes: table.positionOf(last) + table.sizeOf(last) - position,
    firstOffset,
    lastOffset: table.lastOffset(last),
  };
}

/** Sums up the intact batches of a segment in `scan`. Its loops make no object for a healthy batch. */
export class BatchTotals {
  /** Set once the limit on epoch ranges is reached. */
  isFull = false;

  constructor(
    private readonly scan: SegmentScan,
    private readonly range: SegmentRange,
    private readonly seekPoints: SeekPoints,
    private readonly maxGaps: number,
  ) {}

  /** @param expected The offset after the batch just before the table, if that batch is intact. */
  add(table: BatchTable, expected: bigint | null): void {
    const { scan } = this;
    const last = table.count - 1;
    const firstGap = expected === null ? 0 : Number(table.firstOffset(0) - expected);
    this.addRecords(table, firstGap);
    this.addEpochRanges(table);
    scan.batches += table.count;
    scan.hasThinnedBatch ||= (table.overview.flags & FLAG_THINNED) !== 0;
    let lastData = last;
    while (lastData >= 0 && table.flags(lastData) & CONTROL) lastData--;
    if (lastData >= 0) scan.lastDataTimestamp = table.maxTimestamp(lastData);
    const magic = table.magic(last);
    scan.lastBatch = {
      position: table.positionOf(last),
      sizeBytes: table.sizeOf(last),
      firstOffset: table.firstOffset(last),
      lastOffset: table.lastOffset(last),
      expectedOffset: last === 0 ? expected : table.lastOffset(last - 1) + 1n,
      magic,
      controlType: magic === 2 ? table.controlType(last) : -1,
    };
    scan.ends ??= {
      firstOffset: table.firstOffset(0),
      firstTimestamp: table.maxTimestamp(0),
      lastOffset: 0n,
      lastTimestamp: 0n,
    };
    scan.ends.lastOffset = table.lastOffset(last);
    scan.ends.lastTimestamp = table.maxTimestamp(last);

    const { baseOffset, endOffset } = this.range;
    if (endOffset !== null) scan.overlap = widen(scan.overlap, table, (row) => table.lastOffset(row) >= endOffset);
    if (baseOffset === null) return;
    scan.belowBase = widen(scan.belowBase, table, (row) => table.firstOffset(row) < baseOffset);
    scan.overflow = widen(scan.overflow, table, (row) => table.lastOffset(row) - baseOffset > MAX_RELATIVE_OFFSET);
  }

  private addRecords(table: BatchTable, firstGap: number): void {
    const { scan, seekPoints } = this;
    const { overview } = table;
    const hasNewGap = Math.max(firstGap, overview.greatestGap) > 0 && !scan.hasMoreGaps;
    if (!(hasNewGap || seekPoints.isWaiting || overview.flags & FLAG_UNOPENED)) {
      scan.records += overview.records;
      return;
    }
    let total = scan.records;
    for (let row = 0; row < table.count; row++) {
      const flags = table.flags(row);
      const gap = row === 0 ? firstGap : table.gapBefore(row);
      const records = flags & FLAG_UNOPENED ? gap + 1 : flags & CONTROL ? 0 : table.recordCount(row);
      if (gap > 0 && !(flags & FLAG_UNOPENED) && !scan.hasMoreGaps) {
        const toOffset = table.firstOffset(row);
        scan.hasMoreGaps = scan.gaps.length === this.maxGaps;
        if (!scan.hasMoreGaps)
          scan.gaps.push({ position: table.positionOf(row), fromOffset: toOffset - BigInt(gap), toOffset });
      }
      if (seekPoints.isWaiting) seekPoints.visit(table, row, records, total);
      total += records;
    }
    scan.records = total;
  }

  private addEpochRanges(table: BatchTable): void {
    for (let from = 0, to = 1; from < table.count; from = to++) {
      const [magic, leaderEpoch] = [table.magic(from), table.leaderEpoch(from)];
      if (table.overview.isUniform) to = table.count;
      while (to < table.count && table.leaderEpoch(to) === leaderEpoch && table.magic(to) === magic) to++;
      const epochRange = this.epochRangeFor(magic, leaderEpoch, table.positionOf(from), table.firstOffset(from));
      if (epochRange === null) return;
      epochRange.batches += to - from;
      epochRange.lastOffset = table.lastOffset(to - 1);
      epochRange.lastBatchPosition = table.positionOf(to - 1);
      epochRange.sizeBytes = epochRange.lastBatchPosition + table.sizeOf(to - 1) - epochRange.position;
    }
  }

  private epochRangeFor(magic: number, leaderEpoch: number, position: number, firstOffset: bigint): EpochRange | null {
    const { epochRanges } = this.scan;
    const latest = epochRanges.at(-1);
    if (latest?.magic === magic && latest.leaderEpoch === leaderEpoch && endOf(latest) === position) return latest;
    this.isFull = epochRanges.length >= MAX_FINDINGS;
    if (this.isFull) return null;
    const epochRange = {
      position,
      sizeBytes: 0,
      firstOffset,
      lastOffset: firstOffset,
      magic,
      leaderEpoch,
      batches: 0,
      lastBatchPosition: position,
    };
    epochRanges.push(epochRange);
    return epochRange;
  }
}
