import { FLAG_THINNED, FLAG_UNOPENED } from "../../../assembly/abi.js";
import type { Offsets } from "../../base/ranges.js";
import type { BatchTable } from "../../kernel/batch-table.js";

const MAY_LACK_RECORDS = FLAG_THINNED | FLAG_UNOPENED;
/**
 * After this many ranges in a segment, the last one just grows, to avoid a loop over every batch of a compacted log.
 */
const MAX_EXACT = 64;

/** Follows a segment's intact batches, and notes the ranges in which an offset may have no record. */
export class SparseRanges {
  readonly ranges: Offsets[] = [];
  private noted = 0;
  private expected: bigint | null = null;

  add(table: BatchTable): void {
    const { flags, greatestGap } = table.overview;
    if (!(flags & MAY_LACK_RECORDS) && greatestGap <= 0 && this.follows(table, 0)) {
      this.expected = table.lastOffset(table.count - 1) + 1n;
      return;
    }
    for (let row = 0; row < table.count; row++) {
      const isThin = (table.flags(row) & MAY_LACK_RECORDS) !== 0;
      if (!isThin && this.follows(table, row)) continue;
      const first = (row === 0 ? this.expected : table.lastOffset(row - 1) + 1n) ?? table.firstOffset(0);
      const isExact = this.noted++ < MAX_EXACT;
      const last = !isExact
        ? table.lastOffset(table.count - 1)
        : isThin
          ? table.lastOffset(row)
          : table.firstOffset(row) - 1n;
      const latest = this.ranges.at(-1);
      if (latest !== undefined && (!isExact || latest.last + 1n >= first)) latest.last = last;
      else this.ranges.push({ first, last });
      if (!isExact) break;
    }
    this.expected = table.lastOffset(table.count - 1) + 1n;
  }

  private follows(table: BatchTable, row: number): boolean {
    return row > 0 ? table.gapBefore(row) <= 0 : this.expected === null || table.firstOffset(0) <= this.expected;
  }
}
