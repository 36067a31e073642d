import {
  BATCH_FLAGS,
  BATCH_SIZE,
  BATCH_START,
  BATCH_WORDS,
  FLAG_IMPOSSIBLE,
  FLAG_SIFTED,
  FLAG_UNOPENED,
  MAX_ROWS,
  SEARCH_FOUND,
  SEARCH_NEEDS_BYTES,
} from "../../assembly/abi.js";
import { CODEC_MASK, HEADER_BYTES } from "../../assembly/kafka-format.js";
import { BatchTable } from "./batch-table.js";
import { Kernel, registerKernel } from "./instance.js";

/** Holds a batch of Kafka's default largest size wherever it starts in a read. */
export const WINDOW_BYTES = 2 * 1024 * 1024;

const MAX_IDLE_WALKERS = 16;
const NEEDS_BYTES = FLAG_UNOPENED | FLAG_IMPOSSIBLE;

export interface SearchLimits {
  /** Bytes of input left from where the search starts. */
  roomBytes: number;
  /** Whether the batch must end exactly at `roomBytes`. */
  mustFill: boolean;
  minOffset: bigint;
  maxOffset: bigint;
  budgetBytes: number;
}

export interface SearchResult {
  outcome: "found" | "needs-bytes" | "nothing";
  distanceBytes: number;
  budgetBytes: number;
  untested: number;
}

export interface Hops {
  count: number;
  lastStart: number;
  lastEnd: number;
  highestOffset: bigint;
}

export interface Zeros {
  leadingBytes: number;
  longestStart: number;
  longestBytes: number;
  trailingBytes: number;
}

const idle: Walker[] = [];

/** A kernel with a window of input. Each scan has its own; `from` and `to` are indexes into `window`. */
export class Walker {
  /** Page-aligned, so direct I/O can fill it. */
  readonly window: Uint8Array;
  private readonly kernel = new Kernel();
  private readonly windowAt = this.kernel.freeAt;
  private readonly tableAt = this.windowAt + WINDOW_BYTES + this.kernel.slackBytes;
  private readonly headerAt = this.tableAt + MAX_ROWS * BATCH_WORDS * 4;

  private constructor() {
    this.kernel.heap.reserve(this.headerAt + HEADER_BYTES + this.kernel.slackBytes);
    registerKernel(this.kernel);
    this.window = this.kernel.heap.bytes.subarray(this.windowAt, this.windowAt + WINDOW_BYTES);
  }

  static acquire(): Walker {
    return idle.pop() ?? new Walker();
  }

  /** Call this only when no read is still writing to the window. */
  release(): void {
    if (idle.length < MAX_IDLE_WALKERS) idle.push(this);
  }

  private rows(count: number): Int32Array {
    return this.kernel.heap.words.subarray(this.tableAt / 4, this.tableAt / 4 + count * BATCH_WORDS);
  }

  /**
   * The leading valid batches. The table is overwritten by the next call. `position` is the file position of `from`.
   */
  walk(position: number, from: number, to: number, maxBatchBytes: number): BatchTable | null {
    const { windowAt, tableAt } = this;
    const count = this.kernel.exports.walkBatches(
      windowAt + from,
      windowAt + to,
      maxBatchBytes,
      0,
      0,
      tableAt,
      MAX_ROWS,
    );
    return count === 0 ? null : new BatchTable(position, this.rows(count), this.window.subarray(from, to));
  }

  /**
   * Appends rows for the leading valid batches after the first `rows` rows, and returns the new count. It stops at a
   * batch whose bytes will be needed. This lets one table span many windows.
   */
  walkMore(rows: number, from: number, to: number): number {
    const { windowAt } = this;
    const table = this.tableAt + rows * BATCH_WORDS * 4;

    return (
      rows +
      this.kernel.exports.walkBatches(
        windowAt + from,
        windowAt + to,
        WINDOW_BYTES,
        this.bytesOfRows(rows),
        NEEDS_BYTES,
        table,
        MAX_ROWS - rows,
      )
    );
  }

  /**
   * Like `walkMore`, with one CRC for all the magic 2 batches that start before `before`. It overwrites the headers of
   * those that it adds. If any is bad it adds none, and `chainedBytes` is their size.
   */
  chainMore(rows: number, from: number, before: number, to: number): number {
    const { windowAt: at, kernel } = this;
    const table = this.tableAt + rows * BATCH_WORDS * 4;
    const start = this.bytesOfRows(rows);
    return rows + kernel.exports.walkChain(at + from, at + before, at + to, start, NEEDS_BYTES, table, MAX_ROWS - rows);
  }

  /**
   * Flags the rows from `first` up to `rows` whose batches lack the needle. Their bytes start at `from`.
   * @param mayHold Asked about each compressed one, with its flags and its bytes.
   */
  sift(
    first: number,
    rows: number,
    from: number,
    needle: Uint8Array,
    keptFlags: number,
    mayHold: (flags: number, batch: Uint8Array) => boolean,
  ): void {
    const [table, at] = [this.tableAt + first * BATCH_WORDS * 4, this.windowAt + from];
    const to = at + this.bytesOfRows(rows) - this.bytesOfRows(first);
    if (this.kernel.withNeedle(needle).siftRows(table, rows - first, at, to, keptFlags) === 0) return;
    const words = this.rows(rows);
    for (let [word, start] = [first * BATCH_WORDS, from]; word < words.length; word += BATCH_WORDS) {
      const [flags, end] = [words[word + BATCH_FLAGS] as number, start + (words[word + BATCH_SIZE] as number)];
      if (flags & CODEC_MASK && !(flags & keptFlags) && !mayHold(flags, this.window.subarray(start, end)))
        words[word + BATCH_FLAGS] = flags | FLAG_SIFTED;
      start = end;
    }
  }

  get chainedBytes(): number {
    return this.kernel.result(0);
  }

  /** Like `walkMore`, with rows that another walker has made. */
  appendRows(rows: number, walked: Int32Array): number {
    const count = Math.min(rows + walked.length / BATCH_WORDS, MAX_ROWS);
    const shift = this.bytesOfRows(rows) - (walked[BATCH_START] as number);
    const table = this.rows(count).subarray(rows * BATCH_WORDS);
    table.set(walked.subarray(0, table.length));
    this.kernel.exports.shiftRows(table.byteOffset, count - rows, shift);
    return count;
  }

  /** The first `count` rows, with their starts counted from `shift` bytes earlier. */
  shiftedRows(count: number, shift: number): Int32Array {
    this.kernel.exports.shiftRows(this.tableAt, count, shift);
    return this.rows(count);
  }

  bytesOfRows(rows: number): number {
    const last = this.tableAt / 4 + (rows - 1) * BATCH_WORDS;
    const { words } = this.kernel.heap;
    return rows === 0 ? 0 : (words[last + BATCH_START] as number) + (words[last + BATCH_SIZE] as number);
  }

  tableOfRows(position: number, rows: number): BatchTable {
    return new BatchTable(position, this.rows(rows), null);
  }

  private loadHeader(header: Uint8Array): number {
    this.kernel.heap.bytes
      .fill(0, this.headerAt, this.headerAt + HEADER_BYTES + this.kernel.slackBytes)
      .set(header, this.headerAt);
    return this.headerAt;
  }

  /** The size that a header declares, or 0 if no batch of its magic can have that size. */
  declaredBytes(header: Uint8Array): number {
    return this.kernel.exports.declaredBytes(this.loadHeader(header)) >>> 0;
  }

  /** A table of one batch, built from its header alone. */
  describe(position: number, header: Uint8Array): BatchTable {
    this.kernel.exports.describeBatch(this.loadHeader(header), 0, this.tableAt);
    return new BatchTable(position, this.rows(1).slice(), null);
  }

  checksum(castagnoli: boolean, from: number, sizeBytes: number, previous: number): number {
    return this.kernel.exports[castagnoli ? "crc32c" : "crc32"](this.windowAt + from, sizeBytes, previous) >>> 0;
  }

  search(from: number, before: number, to: number, limits: SearchLimits): SearchResult {
    const { kernel, windowAt } = this;
    const outcome = kernel.exports.searchBatch(
      windowAt + from,
      windowAt + before,
      windowAt + to,
      BigInt(Math.min(limits.roomBytes, Number.MAX_SAFE_INTEGER)),
      limits.mustFill,
      limits.minOffset,
      limits.maxOffset,
      BigInt(limits.budgetBytes),
    );
    return {
      outcome: outcome === SEARCH_FOUND ? "found" : outcome === SEARCH_NEEDS_BYTES ? "needs-bytes" : "nothing",
      distanceBytes: kernel.result(0),
      budgetBytes: kernel.result(1),
      untested: kernel.result(2),
    };
  }

  /** Follows length fields with no CRC. Starts and ends count from `from`. */
  hop(from: number, before: number, to: number): Hops {
    const { kernel, windowAt } = this;
    const count = kernel.exports.hopHeaders(windowAt + from, windowAt + before, windowAt + to);
    return { count, lastStart: kernel.result(0), lastEnd: kernel.result(1), highestOffset: kernel.longResult(2) };
  }

  /** `longestStart` counts from `from`. */
  zeros(from: number, to: number): Zeros {
    const { kernel, windowAt } = this;
    const leadingBytes = kernel.exports.measureZeros(windowAt + from, windowAt + to);
    return {
      leadingBytes,
      longestStart: kernel.result(0),
      longestBytes: kernel.result(1),
      trailingBytes: kernel.result(2),
    };
  }

  /** The size of the record headers at `from`, or 0 if the bytes do not parse as headers. Overwrites the last table. */
  measureHeaders(from: number, to: number): number {
    return this.kernel.exports.measureHeaders(this.windowAt + from, this.windowAt + to, this.tableAt);
  }

  /** Whether a whole, well-formed record starts at `from`. Overwrites the last table. */
  startsWithRecord(from: number, to: number): boolean {
    const { kernel, windowAt, tableAt } = this;
    kernel.exports.walkRecords(windowAt + from, windowAt + to, 1, -1, 0n, 0n, tableAt, this.headerAt, false);
    return kernel.result(0) === 1;
  }
}
