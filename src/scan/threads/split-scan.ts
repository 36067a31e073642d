// Splits the scan of one large file: all workers verify its ranges, a little ahead of the one scan that uses the
// results.

import { BATCH_WORDS } from "../../../assembly/abi.js";
import { HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { type RangeToVerify, rowsFrom, type VerifiedRange } from "./verify-range.js";

export const SPLIT_RANGE_BYTES = 16 * 1024 * 1024;

const AHEAD_BYTES = 16 * 1024 * 1024;
const MAX_RANGES_AHEAD = 24;

export class SplitScan {
  private readonly ranges = new Map<number, Promise<VerifiedRange | null>>();
  private readonly spareRows: Int32Array[] = [];
  private wanted = 0;
  private nextRange = 0;
  /** The most memory that one range's rows have needed: as much as its own size, for the smallest batches. */
  private rowBytes = 0;

  /** @param verify Returns null if a range cannot be read. The scan then hits that failure itself. */
  constructor(
    private readonly fileBytes: number,
    private readonly verify: (range: RangeToVerify) => Promise<VerifiedRange | null>,
    private readonly workers: number,
    private readonly rangeBytes = SPLIT_RANGE_BYTES,
  ) {}

  readonly rowsAt = async (position: number): Promise<Int32Array | null> => {
    this.wanted = Math.floor(position / this.rangeBytes);
    for (const [passed, verified] of this.ranges) {
      if (passed >= this.wanted) break;
      this.ranges.delete(passed);
      verified.then(
        (range) => range && this.spareRows.push(new Int32Array(range.rows.buffer)),
        () => undefined,
      );
    }
    this.request();
    const range = await this.ranges.get(this.wanted);
    return range ? rowsFrom(range, position) : null;
  };

  private request(): void {
    const { ranges, rangeBytes, wanted } = this;
    // Far enough ahead that no worker waits for a slower one, or for one that is still starting.
    const rangesAhead = Math.max(
      2 * this.workers,
      Math.min(MAX_RANGES_AHEAD, Math.floor(AHEAD_BYTES / (this.rowBytes || AHEAD_BYTES))),
    );
    this.nextRange = Math.max(this.nextRange, wanted);
    for (; this.nextRange <= wanted + rangesAhead && this.nextRange * rangeBytes < this.fileBytes; this.nextRange++) {
      // Only the pages that are written cost memory.
      const rows =
        this.spareRows.pop() ??
        new Int32Array(new SharedArrayBuffer(4 * BATCH_WORDS * Math.ceil(rangeBytes / HEADER_BYTES)));
      const verified = this.verify({ position: this.nextRange * rangeBytes, sizeBytes: rangeBytes, rows });
      // The scan may end, or jump, and never ask for it.
      verified.then(
        (range) => {
          this.rowBytes = Math.max(this.rowBytes, range?.rows.byteLength ?? 0);
          this.request();
        },
        () => undefined,
      );
      ranges.set(this.nextRange, verified);
    }
  }
}
