import { FLAG_UNOPENED } from "../../../assembly/abi.js";
import { endOf } from "../../base/span.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import type { Damage } from "../summary.js";

/**
 * Finds the first offset after each damaged span that a broker can serve. A broker walks headers from the last index
 * entry at or below the wanted offset. It throws at a broken header, and stops at one whose offset is too high.
 */
export class SeekPoints {
  private waiting: Damage[] = [];
  private blocked = false;
  private entry = 0;
  /** The offset of an index entry that lies past whatever blocks the walk. */
  private entryOffset: bigint | null = null;

  constructor(private readonly index: OffsetIndex | null) {}

  get isWaiting(): boolean {
    return this.waiting.length > 0;
  }

  pass(damage: Damage): void {
    const { highestOffset, toOffset } = damage;
    const blocks = highestOffset === null || (toOffset !== null && highestOffset >= toOffset);
    const entryOffset = this.takeEntries(damage.position, endOf(damage));
    this.entryOffset = blocks ? null : (this.entryOffset ?? entryOffset);
    this.blocked ||= blocks;
    // With no index, nothing later can unblock the walk.
    if (this.index !== null || !this.blocked) this.waiting.push(damage);
    else this.waiting = [];
  }

  /** Visits an intact batch, which has `records` data records and follows `recordsBefore` others. */
  visit(table: BatchTable, row: number, records: number, recordsBefore: number): void {
    // An unopened legacy wrapper shows only its last offset.
    const first =
      table.flags(row) & FLAG_UNOPENED ? table.lastOffset(row) - BigInt(records - 1) : table.firstOffset(row);
    let offset = first;
    if (this.blocked) {
      this.entryOffset ??= this.takeEntries(table.positionOf(row), table.positionOf(row) + 1);
      if (this.entryOffset === null || this.entryOffset > table.lastOffset(row)) return;
      if (this.entryOffset > first) offset = this.entryOffset;
    }
    const seek = { offset, recordsBefore: recordsBefore + Math.min(records, Number(offset - first)) };
    for (const damage of this.waiting) damage.seek = seek;
    this.waiting = [];
    this.blocked = false;
    this.entryOffset = null;
  }

  /**
   * Skips the entries that point before `to`. Returns the offset of the first of them that points at or after `from`.
   */
  private takeEntries(from: number, to: number): bigint | null {
    const { index } = this;
    let offset: bigint | null = null;
    for (; index !== null && this.entry < index.count && index.positionOf(this.entry) < to; this.entry++) {
      if (index.positionOf(this.entry) >= from) offset ??= index.offsetOf(this.entry);
    }
    return offset;
  }
}
