import { FLAG_THINNED, FLAG_UNOPENED } from "../../assembly/layout.js";
import type { Run } from "../kernel/run.js";

const MAY_LACK_RECORDS = FLAG_THINNED | FLAG_UNOPENED;
/** After this many in a segment, the last range just grows, so that a compacted log costs no loop over its batches. */
const MAX_EXACT = 64;

/** Follows a segment's intact batches, and notes the ranges in which an offset may have no record. */
export class SparseRanges {
  readonly ranges: { first: bigint; last: bigint }[] = [];
  private noted = 0;
  private expected: bigint | null = null;

  add(run: Run): void {
    const { flags, greatestGap } = run.overview;
    if (!(flags & MAY_LACK_RECORDS) && greatestGap <= 0 && this.follows(run, 0)) {
      this.expected = run.lastOffset(run.count - 1) + 1n;
      return;
    }
    for (let row = 0; row < run.count; row++) {
      const isThin = (run.flags(row) & MAY_LACK_RECORDS) !== 0;
      if (!isThin && this.follows(run, row)) continue;
      const first = (row === 0 ? this.expected : run.lastOffset(row - 1) + 1n) ?? run.firstOffset(0);
      const isExact = this.noted++ < MAX_EXACT;
      const last = !isExact ? run.lastOffset(run.count - 1) : isThin ? run.lastOffset(row) : run.firstOffset(row) - 1n;
      const latest = this.ranges.at(-1);
      if (latest !== undefined && (!isExact || latest.last + 1n >= first)) latest.last = last;
      else this.ranges.push({ first, last });
      if (!isExact) break;
    }
    this.expected = run.lastOffset(run.count - 1) + 1n;
  }

  private follows(run: Run, row: number): boolean {
    return row > 0 ? run.gapBefore(row) <= 0 : this.expected === null || run.firstOffset(0) <= this.expected;
  }
}
