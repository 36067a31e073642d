// Splits the scan of one large file: all workers verify its ranges, a little ahead of the one scan that uses the
// results.

import type { Span } from "../../base/span.js";
import { rowsFrom, type VerifiedRange } from "./verify-range.js";

export const SPLIT_RANGE_BYTES = 16 * 1024 * 1024;

const AHEAD_BYTES = 16 * 1024 * 1024;
const MAX_RANGES_AHEAD = 24;

export class SplitScan {
  private readonly ranges = new Map<number, Promise<VerifiedRange | null>>();
  private wanted = 0;
  private nextRange = 0;
  /** The most memory that one range's rows have needed: up to 40% of its size, for the smallest batches. */
  private rowBytes = 0;

  /** @param verify Returns null if a range cannot be read. The scan then hits that failure itself. */
  constructor(
    private readonly fileBytes: number,
    private readonly verify: (range: Span) => Promise<VerifiedRange | null>,
    private readonly workers: number,
    private readonly rangeBytes = SPLIT_RANGE_BYTES,
  ) {}

  readonly rowsAt = async (position: number): Promise<Int32Array | null> => {
    this.wanted = Math.floor(position / this.rangeBytes);
    for (const passed of this.ranges.keys()) if (passed < this.wanted) this.ranges.delete(passed);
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
      const verified = this.verify({ position: this.nextRange * rangeBytes, sizeBytes: rangeBytes });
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
