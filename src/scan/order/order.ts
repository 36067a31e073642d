import { FLAG_IMPOSSIBLE, FLAG_UNOPENED } from "../../../assembly/abi.js";
import { MAX_INT32, MAX_INT64 } from "../../base/longs.js";
import { BatchTable } from "../../kernel/batch-table.js";
import { ORDER_HORIZON_BYTES } from "../limits.js";
import type { OffsetBounds } from "../resync/span-profile.js";
import type { Fault } from "../summary.js";
import { highestOffsetOf, OrderConflict, type SegmentRange } from "./order-conflict.js";

export type ScanItem = BatchTable | Fault;

interface Waiting {
  item: ScanItem;
  /** Each of its batches starts right after the one before, the first included. */
  follows: boolean;
  gapless: boolean;
}

export interface OrderOptions extends SegmentRange {
  /** Whether batches must still have their bytes once they are settled. */
  keepBytes: boolean;
  /** Finds the first offsets of legacy wrappers. */
  openWrappers(table: BatchTable, from?: number, to?: number): void;
}

const sizeOf = (item: ScanItem): number => (item instanceof BatchTable ? item.end - item.position : 0);

/**
 * Holds batches back until their offsets are certain. One that follows a settled batch exactly is settled at once. One
 * after a gap waits, since only later batches can tell compaction from a damaged offset.
 */
export class OffsetOrder {
  private waiting: Waiting[] = [];
  private head = 0;
  private waitingBytes = 0;
  private hasConflict = false;
  private settledLast: bigint | null = null;
  /** The last offset of the latest batch, settled or not. */
  latestOffset: bigint | null = null;
  private readonly highestOffset: bigint | null;

  constructor(private readonly options: OrderOptions) {
    this.highestOffset = highestOffsetOf(options);
  }

  /** The offsets that a batch after the latest could have. */
  get bounds(): OffsetBounds {
    const { latestOffset, highestOffset, settledLast } = this;
    const base = this.options.baseOffset ?? 0n;
    const lowest = latestOffset !== null && latestOffset < base ? 0n : base;
    const isPastRange = highestOffset === null || (latestOffset !== null && latestOffset > highestOffset);
    return {
      minOffset: settledLast === null ? lowest : settledLast + 1n,
      maxOffset: isPastRange ? MAX_INT64 : highestOffset,
    };
  }

  /** Takes the next batch table or fault, and returns the items that are now settled, in order. */
  push(item: ScanItem): ScanItem[] {
    if (item instanceof BatchTable && this.latestOffset === null) this.options.openWrappers(item, 0, 1);
    this.enqueue(item, false);
    return this.settle(false);
  }

  finish(): ScanItem[] {
    // No later batch can confirm the last wrapper's offset, so check it against the wrapper's contents.
    const last = this.waiting.slice(this.head).findLast(({ item }) => item instanceof BatchTable)?.item;
    if (last instanceof BatchTable && last.flags(last.count - 1) & FLAG_UNOPENED) {
      this.options.openWrappers(last, last.count - 1);
      this.hasConflict ||= last.count === 1 || last.gapBefore(last.count - 1) < 0;
    }
    return this.settle(true);
  }

  private enqueue(item: ScanItem, isCopy: boolean): void {
    if (!(item instanceof BatchTable)) {
      // A batch with a valid CRC keeps its offsets, even though its header is damaged.
      const { proven, claimedFirst, claimedLast } = item;
      const expected = this.settledLast === null ? this.options.baseOffset : this.settledLast + 1n;
      if (
        proven &&
        this.head === this.waiting.length &&
        claimedFirst === expected &&
        (claimedLast ?? -1n) >= (expected ?? 0n)
      ) {
        this.settledLast = claimedLast;
        this.latestOffset = claimedLast;
      }
      this.waiting.push({ item, follows: true, gapless: true });
      return;
    }
    const { leastGap, greatestGap, flags } = item.overview;
    const [first, last] = [item.firstOffset(0), item.lastOffset(item.count - 1)];
    const expected = this.latestOffset === null ? this.options.baseOffset : this.latestOffset + 1n;
    const gapless = leastGap === 0 && greatestGap === 0 && first >= 0n && last >= first;
    const follows = gapless && first === expected;
    const isNext = this.head === this.waiting.length && follows;
    const leap = Math.max(greatestGap, expected === null ? 0 : Number(first - expected));
    const isOutside = this.highestOffset === null ? leap > MAX_INT32 : last > this.highestOffset;
    if (!isNext && (leastGap < 0 || first < (expected ?? 0n) || last < first || isOutside)) this.hasConflict = true;

    const keepBytes = this.options.keepBytes || (flags & (FLAG_UNOPENED | FLAG_IMPOSSIBLE)) !== 0;
    this.waiting.push({ item: isNext || isCopy ? item : item.copy(keepBytes), follows, gapless });
    this.waitingBytes += sizeOf(item);
    this.latestOffset = last;
  }

  /** If the file name gives no base offset, the first two batches are accepted when they are consecutive. */
  private opensLog({ item, gapless }: Waiting): boolean {
    if (this.settledLast !== null || this.options.baseOffset !== null || !gapless || !(item instanceof BatchTable))
      return false;
    const next = this.waiting[this.head + 1];
    return item.count > 1 || (next?.item instanceof BatchTable && next.follows);
  }

  private settle(isEnd: boolean): ScanItem[] {
    if (this.hasConflict && !isEnd && this.waitingBytes < 2 * ORDER_HORIZON_BYTES) return [];
    if (this.hasConflict) return this.resolve(isEnd);
    const settled: ScanItem[] = [];
    for (let next = this.waiting[this.head]; next !== undefined; next = this.waiting[++this.head]) {
      const isOutranked = this.waitingBytes - sizeOf(next.item) >= ORDER_HORIZON_BYTES;
      if (!(next.follows || isEnd || isOutranked || this.opensLog(next))) break;
      this.waitingBytes -= sizeOf(next.item);
      this.accept(next.item, settled);
    }
    if (this.head * 2 >= this.waiting.length) {
      this.waiting = this.waiting.slice(this.head);
      this.head = 0;
    }
    return settled;
  }

  private accept(item: ScanItem, settled: ScanItem[]): void {
    if (item instanceof BatchTable) this.settledLast = item.lastOffset(item.count - 1);
    settled.push(item);
  }

  /** Settles the items older than `ORDER_HORIZON_BYTES`. The rest are queued again, to be judged with later batches. */
  private resolve(isEnd: boolean): ScanItem[] {
    const items = this.waiting.slice(this.head).map(({ item }) => item);
    const tables = items.filter((item) => item instanceof BatchTable);
    for (const table of tables) this.options.openWrappers(table);
    const verdicts = new OrderConflict(tables, this.settledLast, this.options).verdicts();

    const settled: ScanItem[] = [];
    let laterBytes = this.waitingBytes;
    let count = 0;
    for (const item of items) {
      laterBytes -= sizeOf(item);
      if (!isEnd && count > 0 && laterBytes < ORDER_HORIZON_BYTES) break;
      for (const part of item instanceof BatchTable ? (verdicts.get(item) ?? []) : [item]) this.accept(part, settled);
      count++;
    }
    this.waiting = [];
    this.head = 0;
    this.waitingBytes = 0;
    this.hasConflict = false;
    this.latestOffset = this.settledLast;
    for (const item of items.slice(count)) this.enqueue(item, true);
    return settled.concat(this.settle(isEnd));
  }
}
