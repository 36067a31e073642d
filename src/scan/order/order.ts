import { FLAG_IMPOSSIBLE, FLAG_UNOPENED } from "../../../assembly/abi.js";
import { higher, MAX_INT32, MAX_INT64 } from "../../base/longs.js";
import { endOf } from "../../base/span.js";
import { BatchTable } from "../../kernel/batch-table.js";
import { ORDER_HORIZON_BYTES } from "../limits.js";
import type { OffsetBounds } from "../resync/span-profile.js";
import { type Fault, isTail, type Unconfirmed } from "../summary.js";
import type { Settled } from "./anchors.js";
import { Belonging, refutingEnd } from "./belonging.js";
import { highestOffsetOf, knownEndOf, type SegmentEvidence } from "./evidence.js";
import { Run, runsOf } from "./runs.js";
import { unconfirmedOf, verdictsOf } from "./verdicts.js";
import { askLastEntry } from "./witnesses.js";

export type ScanItem = BatchTable | Fault;

interface Waiting {
  item: ScanItem;
  /** Each of its batches starts right after the one before, the first included. */
  follows: boolean;
  gapless: boolean;
}

export interface OrderOptions extends SegmentEvidence {
  /** Where the scan starts. */
  position: number;
  /** Whether batches must still have their bytes once they are settled. */
  keepBytes: boolean;
  /** Finds the first offsets of legacy wrappers. */
  openWrappers(table: BatchTable, from?: number, to?: number): void;
}

const sizeOf = (item: ScanItem): number => (item instanceof BatchTable ? item.end - item.position : 0);
const wholeRun = (table: BatchTable): Run => new Run([{ table, from: 0, to: table.count }]);

/**
 * Holds batches back until it is known whether they belong. One that follows a settled batch exactly is settled at
 * once. One after a gap or after damage waits, since later batches may contradict it.
 */
export class OffsetOrder {
  private waiting: Waiting[] = [];
  private head = 0;
  private waitingBytes = 0;
  /** Set when the waiting batches cannot simply be accepted. */
  private needsWeighing = false;
  /** Set while the first batches of a log wait, because another log's would start at offset 0 too. */
  private holdsStart: boolean;
  private readonly settled: Settled;
  /** The offset after the batches that follow the settled ones exactly. */
  private floor: bigint | null = null;
  private followsDamage = false;
  /** The last offset of the latest batch, settled or not. */
  latestOffset: bigint | null = null;
  readonly unconfirmed: Unconfirmed[] = [];
  private readonly highestOffset: bigint | null;
  private readonly knownEnd: bigint | null;

  constructor(private readonly options: OrderOptions) {
    const { baseOffset: nextOffset, position, log } = options;
    this.highestOffset = highestOffsetOf(options);
    this.knownEnd = knownEndOf(options);
    this.holdsStart = nextOffset === 0n && log !== null;
    this.settled = { run: undefined, nextOffset, end: position, fault: null, hasGaps: false, indexSays: null };
  }

  /** The offsets that a batch after the latest could have. */
  get bounds(): OffsetBounds {
    const { latestOffset, highestOffset } = this;
    const base = this.options.baseOffset ?? 0n;
    const lowest = latestOffset !== null && latestOffset < base ? 0n : base;
    const isPastRange = highestOffset === null || (latestOffset !== null && latestOffset > highestOffset);
    return { minOffset: this.floor ?? lowest, maxOffset: isPastRange ? MAX_INT64 : highestOffset };
  }

  /** Takes the next batch table or fault, and returns the items that are now settled, in order. */
  push(item: ScanItem): ScanItem[] {
    if (item instanceof BatchTable && this.latestOffset === null) this.options.openWrappers(item, 0, 1);
    const releasesStart =
      item instanceof BatchTable ? this.waitingBytes + sizeOf(item) >= ORDER_HORIZON_BYTES : item.proven;
    if (releasesStart) this.holdsStart = false;
    const earlier = releasesStart ? this.settle(null) : [];
    this.enqueue(item, false);
    return earlier.concat(this.settle(null));
  }

  /** @param fileEnd Where the scan ended. */
  finish(fileEnd: number): ScanItem[] {
    const tables = this.waiting.slice(this.head).flatMap(({ item }) => (item instanceof BatchTable ? item : []));
    const last = tables.at(-1);
    if (last !== undefined) {
      const row = last.count - 1;
      // No later batch can confirm the last one's offset, so check it against its contents and the recorded log ends.
      const wasUnopened = (last.flags(row) & FLAG_UNOPENED) !== 0;
      this.options.openWrappers(last, row);
      const before =
        row > 0
          ? last.lastOffset(row - 1)
          : (tables.at(-2)?.lastOffset((tables.at(-2)?.count ?? 0) - 1) ?? this.settled.run?.last);
      const offsets = { first: last.firstOffset(row), last: last.lastOffset(row) };
      this.needsWeighing ||=
        (wasUnopened && (row === 0 || last.gapBefore(row) < 0)) ||
        (before !== undefined && refutingEnd(this.options, before + 1n, offsets) !== null);
    }
    this.holdsStart = false;
    return this.settle(fileEnd);
  }

  private enqueue(item: ScanItem, isCopy: boolean): void {
    if (item instanceof BatchTable) this.enqueueTable(item, isCopy);
    else this.enqueueFault(item);
  }

  private enqueueFault(fault: Fault): void {
    const { proven, claimedFirst, claimedLast } = fault;
    const { settled } = this;
    const isNext = this.head === this.waiting.length;
    // A batch with a valid CRC keeps its offsets, even though its header is damaged.
    if (
      proven &&
      isNext &&
      !this.followsDamage &&
      claimedFirst === settled.nextOffset &&
      claimedLast !== null &&
      claimedLast >= (claimedFirst ?? 0n)
    ) {
      settled.nextOffset = claimedLast + 1n;
      settled.end = endOf(fault);
      this.floor = settled.nextOffset;
      this.latestOffset = claimedLast;
    } else this.followsDamage = true;
    if (!isNext && !(isTail(fault) && this.knownEnd === null)) this.needsWeighing = true;
    this.waiting.push({ item: fault, follows: true, gapless: true });
  }

  private enqueueTable(table: BatchTable, isCopy: boolean): void {
    const { leastGap, greatestGap, flags } = table.overview;
    const [first, last] = [table.firstOffset(0), table.lastOffset(table.count - 1)];
    const expected = this.latestOffset === null ? this.options.baseOffset : this.latestOffset + 1n;
    const gapless = leastGap === 0 && greatestGap === 0 && first >= 0n && last >= first;
    const follows = gapless && first === expected && !this.followsDamage;
    const isCertain = follows && first === (this.floor ?? this.settled.nextOffset) && !this.needsWeighing;
    const isNext = this.head === this.waiting.length && follows && !this.holdsStart;
    const leap = Math.max(greatestGap, expected === null ? 0 : Number(first - expected));
    const highest = this.knownEnd === null ? this.highestOffset : this.knownEnd - 1n;
    const isOutside = highest === null ? leap > MAX_INT32 : last > highest;
    if (isCertain) this.floor = last + 1n;
    else if (this.followsDamage || leastGap < 0 || first < (expected ?? 0n) || last < first || isOutside)
      this.needsWeighing = true;

    const keepBytes = this.options.keepBytes || (flags & (FLAG_UNOPENED | FLAG_IMPOSSIBLE)) !== 0;
    this.waiting.push({ item: isNext || isCopy ? table : table.copy(keepBytes), follows, gapless });
    this.waitingBytes += sizeOf(table);
    this.latestOffset = last;
    this.followsDamage = false;
  }

  /** If the file name gives no base offset, the first two batches are accepted when they are consecutive. */
  private opensLog({ item, gapless }: Waiting): boolean {
    if (this.settled.nextOffset !== null || !gapless || !(item instanceof BatchTable)) return false;
    const next = this.waiting[this.head + 1];
    return item.count > 1 || (next?.item instanceof BatchTable && next.follows);
  }

  /** @param fileEnd Null until the scan has ended. */
  private settle(fileEnd: number | null): ScanItem[] {
    const isEnd = fileEnd !== null;
    if (this.needsWeighing) {
      const oldest = this.waiting[this.head];
      const laterBytes = this.waitingBytes - (oldest === undefined ? 0 : sizeOf(oldest.item));
      return isEnd || laterBytes >= 2 * ORDER_HORIZON_BYTES ? this.weigh(fileEnd) : [];
    }
    const accepted: ScanItem[] = [];
    for (let next = this.waiting[this.head]; next !== undefined; next = this.waiting[++this.head]) {
      const isOutranked = this.waitingBytes - sizeOf(next.item) >= ORDER_HORIZON_BYTES;
      const isHeld = this.holdsStart && next.item instanceof BatchTable;
      if (isHeld || !(next.follows || isEnd || isOutranked || this.opensLog(next))) break;
      this.waitingBytes -= sizeOf(next.item);
      accepted.push(this.accept(next.item));
    }
    if (this.head * 2 >= this.waiting.length) {
      this.waiting = this.waiting.slice(this.head);
      this.head = 0;
    }
    return accepted;
  }

  private accept(item: ScanItem): ScanItem {
    const { settled } = this;
    if (!(item instanceof BatchTable)) {
      if (endOf(item) > settled.end) settled.fault = item;
      return item;
    }
    settled.indexSays = askLastEntry(this.options.index, wholeRun(item)) ?? settled.indexSays;
    settled.hasGaps ||= item.overview.greatestGap > 0 && !(item.overview.flags & FLAG_UNOPENED);
    settled.run = wholeRun(item.slice(item.count - 1).copy(false));
    settled.nextOffset = settled.run.last + 1n;
    settled.end = item.end;
    settled.fault = null;
    this.floor = higher(this.floor ?? 0n, settled.nextOffset);
    return item;
  }

  /** Settles the items older than `ORDER_HORIZON_BYTES`. The rest are queued again, to be weighed with later batches. */
  private weigh(fileEnd: number | null): ScanItem[] {
    const items = this.waiting.slice(this.head).map(({ item }) => item);
    for (const item of items) if (item instanceof BatchTable) this.options.openWrappers(item);
    const belonging = new Belonging(runsOf(items, this.settled.fault), { ...this.settled }, this.options, fileEnd);
    const verdicts = verdictsOf(belonging);

    const accepted: ScanItem[] = [];
    let laterBytes = this.waitingBytes;
    let count = 0;
    this.floor = this.settled.run === undefined ? null : this.settled.nextOffset;
    for (const item of items) {
      laterBytes -= sizeOf(item);
      if (fileEnd === null && laterBytes < ORDER_HORIZON_BYTES) break;
      for (const part of item instanceof BatchTable ? (verdicts.get(item) ?? []) : [item])
        accepted.push(this.accept(part));
      count++;
    }
    for (const found of unconfirmedOf(belonging)) if (found.position < this.settled.end) this.unconfirmed.push(found);
    this.waiting = [];
    this.head = 0;
    this.waitingBytes = 0;
    this.needsWeighing = false;
    this.followsDamage = this.settled.fault !== null;
    this.latestOffset = this.floor === null ? null : this.floor - 1n;
    for (const item of items.slice(count)) this.enqueue(item, true);
    return accepted.concat(this.settle(fileEnd));
  }
}
