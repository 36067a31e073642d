// Compares a segment's indexes with its batches as they pass. It validates rather than rebuilds, since each
// version of Kafka spaces its entries differently.
import { higher } from "../../base/longs.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import type { TimeIndex } from "../../format/files/side-indexes.js";
import type { BatchTable } from "../../kernel/batch-table.js";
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

export class IndexAudit {
  private offsetFault: EntryFault | null = null;
  private timeFault: EntryFault | null = null;
  private offsetEntry = 0;
  private timeEntry = 0;
  /** The previous batch's last offset, relative to the base offset. */
  private previousLast = -1;
  private maxTimestamp = -1;

  constructor(
    private readonly baseOffset: bigint,
    private readonly offsets: OffsetIndex | null,
    private readonly times: TimeIndex | null,
    /** A scan that starts in the middle cannot judge the entries, but still sees those past its end. */
    private readonly isWhole: boolean,
  ) {}

  add(table: BatchTable): void {
    const { offsets, times } = this;
    if (!offsets?.count && !times?.count) return;
    if (!this.isWhole) {
      this.previousLast = Number(table.lastOffset(table.count - 1) - this.baseOffset);
      return;
    }
    const origin = Number(table.firstOffset(0) - this.baseOffset);
    for (let row = 0; row < table.count; row++) {
      const last = origin + table.offsetsUpTo(row);
      if (offsets !== null && this.offsetFault === null) this.auditOffsets(offsets, table.positionOf(row));
      const timestamp = table.roughTimestamp(row);
      if (times !== null && this.timeFault === null) this.auditTimes(times, last, timestamp);
      this.previousLast = last;
      if (timestamp > this.maxTimestamp) this.maxTimestamp = timestamp;
    }
  }

  /** An entry must point at a batch, and every earlier batch must end below its offset. */
  private auditOffsets(index: OffsetIndex, position: number): void {
    for (
      let entry = this.offsetEntry;
      entry < index.count && index.positionOf(entry) <= position;
      entry = ++this.offsetEntry
    ) {
      const offset = index.relativeOffsetOf(entry);
      const rises =
        entry === 0 ||
        (offset > index.relativeOffsetOf(entry - 1) && index.positionOf(entry) > index.positionOf(entry - 1));
      const problem = !rises
        ? "order"
        : index.positionOf(entry) !== position
          ? "position"
          : offset <= this.previousLast
            ? "offset"
            : null;
      if (problem === null) continue;
      this.offsetFault = { entry, problem };
      return;
    }
  }

  /** No batch before an entry's offset may have a greater timestamp, and some batch up to it must have that one. */
  private auditTimes(index: TimeIndex, last: number, timestamp: number): void {
    for (
      let entry = this.timeEntry;
      entry < index.count && index.relativeOffsetOf(entry) <= last;
      entry = ++this.timeEntry
    ) {
      const stated = index.roughTimestampOf(entry);
      const rises =
        entry === 0 ||
        (stated >= index.roughTimestampOf(entry - 1) &&
          index.relativeOffsetOf(entry) >= index.relativeOffsetOf(entry - 1));
      const problem = !rises
        ? "order"
        : stated < this.maxTimestamp || stated > Math.max(this.maxTimestamp, timestamp)
          ? "timestamp"
          : null;
      if (problem === null) continue;
      this.timeFault = { entry, problem };
      return;
    }
  }

  /** @param intactEnd Where the last intact batch ends. */
  finish(intactEnd: number): IndexFindings {
    const { offsets, times, previousLast, offsetEntry, timeEntry } = this;
    if (!this.isWhole) {
      const highest = higher(lastOffsetIn(offsets) ?? -1n, lastOffsetIn(times) ?? -1n);
      const indexedBeyond = highest > this.baseOffset + BigInt(previousLast) ? highest : null;
      return { offsetIndex: null, timeIndex: null, indexedBeyond, maxTimestamp: -1 };
    }
    let beyond = -1;
    if (offsets !== null && this.offsetFault === null && offsets.count > 0) {
      const lastOffset = offsets.relativeOffsetOf(offsets.count - 1);
      if (
        offsetEntry < offsets.count &&
        (offsets.positionOf(offsetEntry) < intactEnd || offsets.relativeOffsetOf(offsetEntry) <= previousLast)
      ) {
        this.offsetFault = { entry: offsetEntry, problem: "position" };
      } else if (lastOffset > previousLast && offsetEntry === offsets.count)
        this.offsetFault = { entry: offsets.count - 1, problem: "offset" };
      else if (lastOffset > previousLast) beyond = lastOffset;
    }
    if (times !== null && this.timeFault === null && timeEntry < times.count) {
      const lastOffset = times.relativeOffsetOf(times.count - 1);
      if (lastOffset < times.relativeOffsetOf(timeEntry)) this.timeFault = { entry: timeEntry, problem: "order" };
      else beyond = Math.max(beyond, lastOffset);
    }
    const indexedBeyond = beyond < 0 ? null : this.baseOffset + BigInt(beyond);
    return { offsetIndex: this.offsetFault, timeIndex: this.timeFault, indexedBeyond, maxTimestamp: this.maxTimestamp };
  }
}
