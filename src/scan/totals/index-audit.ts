// Compares a segment's indexes with its batches as they pass. It validates rather than rebuilds, since each
// version of Kafka spaces its entries differently.
import { ENTRY_OFFSET, ENTRY_ORDER, ENTRY_POSITION, ENTRY_TIMESTAMP } from "../../../assembly/abi.js";
import { OFFSET_INDEX_ENTRY_BYTES, TIME_INDEX_ENTRY_BYTES } from "../../../assembly/kafka-format.js";
import { higher } from "../../base/longs.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import type { TimeIndex } from "../../format/files/side-indexes.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import type { Kernel } from "../../kernel/instance.js";
import { lastOffsetIn } from "../order/evidence.js";

/** The first wrong entry of an index. */
export interface EntryFault {
  entry: number;
  problem: "order" | "position" | "offset" | "timestamp";
}

export interface IndexFindings {
  offsetIndex: EntryFault | null;
  timeIndex: EntryFault | null;
  /** The highest offset that an entry names past the segment's last batch. */
  indexedBeyond: bigint | null;
  /** The greatest timestamp of any batch, as a double. */
  maxTimestamp: number;
}

const PROBLEMS: Readonly<Partial<Record<number, EntryFault["problem"]>>> = {
  [ENTRY_ORDER]: "order",
  [ENTRY_POSITION]: "position",
  [ENTRY_OFFSET]: "offset",
  [ENTRY_TIMESTAMP]: "timestamp",
};

/** How far one index has been audited. */
class Progress {
  entry = 0;
  fault: EntryFault | null = null;

  constructor(
    private readonly index: OffsetIndex | TimeIndex | null,
    private readonly entryBytes: number,
  ) {}

  /** Gives the kernel the next entries until it stops short. `audit` returns how many of them it has passed. */
  advance(kernel: Kernel, rows: number, audit: (entries: number, isFirst: boolean) => number): void {
    const { index, entryBytes } = this;
    while (index !== null && this.fault === null && this.entry < index.count) {
      const [entries, isFirst] = [Math.min(index.count - this.entry, rows + 1), this.entry === 0];
      const bytes = index.bytes.subarray(Math.max(this.entry - 1, 0) * entryBytes, (this.entry + entries) * entryBytes);
      kernel.heap.bytes.set(bytes, kernel.passAt + (isFirst ? entryBytes : 0));
      const passed = audit(entries, isFirst);
      const problem = PROBLEMS[kernel.result(0)];
      this.entry += passed;
      if (problem !== undefined) this.fault = { entry: this.entry, problem };
      if (passed < entries) return;
    }
  }
}

export class IndexAudit {
  private readonly inOffsets: Progress;
  private readonly inTimes: Progress;
  private lastOffset: bigint;
  private maxTimestamp = -1n;

  constructor(
    private readonly baseOffset: bigint,
    private readonly offsets: OffsetIndex | null,
    private readonly times: TimeIndex | null,
    /** A scan that starts in the middle cannot judge the entries, but still sees those past its end. */
    private readonly isWhole: boolean,
  ) {
    this.inOffsets = new Progress(isWhole ? offsets : null, OFFSET_INDEX_ENTRY_BYTES);
    this.inTimes = new Progress(isWhole ? times : null, TIME_INDEX_ENTRY_BYTES);
    this.lastOffset = baseOffset - 1n;
  }

  add(table: BatchTable): void {
    if (!this.offsets?.count && !this.times?.count) return;
    const [{ baseOffset, lastOffset, maxTimestamp }, rows] = [this, table.count];
    this.maxTimestamp = higher(maxTimestamp, table.overview.maxTimestamp);
    this.lastOffset = table.lastOffset(rows - 1);
    const { kernel, at, origin } = table.inKernel();
    this.inOffsets.advance(kernel, rows, (entries, isFirst) =>
      kernel.exports.auditOffsetIndex(at, rows, entries, isFirst, baseOffset, BigInt(origin), lastOffset),
    );
    this.inTimes.advance(kernel, rows, (entries, isFirst) =>
      kernel.exports.auditTimeIndex(at, rows, entries, isFirst, baseOffset, maxTimestamp),
    );
  }

  /** @param intactEnd Where the last intact batch ends. */
  finish(intactEnd: number): IndexFindings {
    const { offsets, times, inOffsets, inTimes } = this;
    const [offsetEntry, timeEntry] = [inOffsets.entry, inTimes.entry];
    const previousLast = Number(this.lastOffset - this.baseOffset);
    if (!this.isWhole) {
      const highest = higher(lastOffsetIn(offsets) ?? -1n, lastOffsetIn(times) ?? -1n);
      const indexedBeyond = highest > this.lastOffset ? highest : null;
      return { offsetIndex: null, timeIndex: null, indexedBeyond, maxTimestamp: -1 };
    }
    let beyond = -1;
    if (offsets !== null && inOffsets.fault === null && offsets.count > 0) {
      const lastOffset = offsets.relativeOffsetOf(offsets.count - 1);
      if (
        offsetEntry < offsets.count &&
        (offsets.positionOf(offsetEntry) < intactEnd || offsets.relativeOffsetOf(offsetEntry) <= previousLast)
      ) {
        inOffsets.fault = { entry: offsetEntry, problem: "position" };
      } else if (lastOffset > previousLast && offsetEntry === offsets.count)
        inOffsets.fault = { entry: offsets.count - 1, problem: "offset" };
      else if (lastOffset > previousLast) beyond = lastOffset;
    }
    if (times !== null && inTimes.fault === null && timeEntry < times.count) {
      const lastOffset = times.relativeOffsetOf(times.count - 1);
      if (lastOffset < times.relativeOffsetOf(timeEntry)) inTimes.fault = { entry: timeEntry, problem: "order" };
      else beyond = Math.max(beyond, lastOffset);
    }
    const indexedBeyond = beyond < 0 ? null : this.baseOffset + BigInt(beyond);
    return {
      offsetIndex: inOffsets.fault,
      timeIndex: inTimes.fault,
      indexedBeyond,
      maxTimestamp: Number(this.maxTimestamp),
    };
  }
}
