import { MAX_ROWS } from "../../assembly/abi.js";
import { HEADER_BYTES, LENGTH_AT, MAGIC_AT, PREFIX_BYTES } from "../../assembly/kafka-format.js";
import { int32At } from "../base/bytes.js";
import { crcLayout, type RawHeader } from "../format/batch/raw-header.js";
import type { BatchTable } from "../kernel/batch-table.js";
import { CRC_CREDIT_BYTES } from "./limits.js";
import { headerAt, isFollowedPlausibly } from "./resync/landing.js";
import { type Sieve, sift } from "./sieve.js";
import { MAX_WINDOWED_BYTES, type Reading, type RowsRequest, type Window } from "./window.js";

/** Batches this small are always tested: a failed CRC costs no more than handling the damage. */
const ALWAYS_TESTED_BYTES = 16 * 1024;
/** Each real failure is checksummed several times: by the walk, by its retry, and by a probe. */
const ALLOWANCE_PER_BYTE = 4;
const LONG_TABLE_BYTES = 32 * 1024 * 1024;

/** Finds the batches with good CRCs that start at a position. */
export class BatchWalk {
  // Each damaged length can claim the rest of the file, so the bytes wasted on failed CRCs have a budget. Batches that
  // are followed by something plausible have a separate budget, which the others cannot use up.
  private wastedBytes = 0;
  private wastedPlausibleBytes = 0;

  /** Before this position each batch gets its own CRC. It moves past a run that fails, so no byte is chained twice. */
  private chainsFrom: number;

  /** @param chainsCrcs Whether `fillTable` may verify a run of batches with one CRC. */
  constructor(
    private readonly window: Window,
    chainsCrcs = false,
    private readonly sieve?: Sieve,
  ) {
    this.chainsFrom = chainsCrcs ? 0 : Number.POSITIVE_INFINITY;
  }

  private isOverdrawn(position: number, wastedBytes = this.wastedBytes): boolean {
    return wastedBytes > position * ALLOWANCE_PER_BYTE + CRC_CREDIT_BYTES;
  }

  /**
   * Like `batchesAt`, for a scan that needs no bytes. Its table spans many reads, so a healthy log runs little
   * JavaScript beyond this loop. Compiling and running the rest for each read would double the scan time.
   */
  *manyBatchesAt(position: number, isHelped: boolean, before: number): Reading<BatchTable | null> {
    const end = Math.min(position + LONG_TABLE_BYTES, before);
    const rows = this.isOverdrawn(position) ? 0 : yield* this.fillTable(position, end, isHelped);
    return rows > 0 ? this.window.walker.tableOfRows(position, rows) : yield* this.batchesAt(position);
  }

  /**
   * Fills the table with the valid batches that need no opening and start from `position` up to `before`, and returns
   * their count.
   * The count does not depend on how the bytes arrive, or on whether other threads help.
   */
  *fillTable(position: number, before: number, isHelped = false): Reading<number> {
    const { window } = this;
    const { walker } = window;
    let [rows, end, wantedBytes] = [0, position, HEADER_BYTES];
    while (wantedBytes <= MAX_WINDOWED_BYTES && end < before && rows < MAX_ROWS) {
      const request: RowsRequest = { kind: "rows", position: end, rows: null };
      if (isHelped) yield request;
      if (request.rows !== null) {
        rows = walker.appendRows(rows, request.rows);
        [end, wantedBytes] = [position + walker.bytesOfRows(rows), HEADER_BYTES];
        continue;
      }
      const loadedBytes = yield* window.load(end, wantedBytes);
      if (loadedBytes < wantedBytes) break;
      const [to, rowsBefore] = [window.indexOf(end) + loadedBytes, rows];
      rows = this.walkMore(rows, end, Math.min(before - end, loadedBytes), loadedBytes);
      if (this.sieve !== undefined && rows > rowsBefore) sift(walker, rowsBefore, rows, to - loadedBytes, this.sieve);
      end = position + walker.bytesOfRows(rows);
      const next = window.indexOf(end);
      wantedBytes = to - next < HEADER_BYTES ? HEADER_BYTES : PREFIX_BYTES + int32At(walker.window, next + LENGTH_AT);
      if (wantedBytes <= to - next && rows === rowsBefore) break;
    }
    while (rows > 1 && position + walker.bytesOfRows(rows - 1) >= before) rows--;
    return rows;
  }

  /** Adds rows for loaded batches from `position` on. A chain takes only those that start in its first `startBytes`. */
  private walkMore(rows: number, position: number, startBytes: number, loadedBytes: number): number {
    const { window } = this;
    const { walker } = window;
    const from = window.indexOf(position);
    if (position >= this.chainsFrom) {
      const chained = walker.chainMore(rows, from, from + startBytes, from + loadedBytes);
      if (chained > rows) {
        window.spoil(position + walker.chainedBytes);
        return chained;
      }
      this.chainsFrom = position + walker.chainedBytes;
    }
    return walker.walkMore(rows, from, from + loadedBytes);
  }

  /** The table is valid until the walk is next used. A batch larger than the window comes alone, with no bytes. */
  *batchesAt(position: number): Reading<BatchTable | null> {
    const { window } = this;
    const loadedBytes = yield* window.load(position, HEADER_BYTES);
    if (loadedBytes <= MAGIC_AT) return null;
    const overdrawn = this.isOverdrawn(position);
    const testedBytes = overdrawn ? ALWAYS_TESTED_BYTES : MAX_WINDOWED_BYTES;
    const table = this.walkLoaded(position, loadedBytes, testedBytes);
    if (table !== null && this.sieve !== undefined)
      sift(window.walker, 0, table.count, window.indexOf(position), this.sieve);
    if (table !== null) return table;

    const header = yield* headerAt(window, position);
    const sizeBytes = window.walker.declaredBytes(header.bytes);
    if (sizeBytes === 0 || header.end > window.sizeBytes || sizeBytes > window.reachBytes) return null;
    if (sizeBytes <= Math.min(loadedBytes, testedBytes)) {
      this.wastedBytes += sizeBytes;
      return null;
    }
    const needsOwnBudget = overdrawn && sizeBytes > ALWAYS_TESTED_BYTES;
    if (needsOwnBudget && this.isOverdrawn(position, this.wastedPlausibleBytes)) return null;
    if (needsOwnBudget && !(yield* isFollowedPlausibly(window, header.end, header.lastOffset()))) return null;
    const tested = yield* this.test(header, sizeBytes);
    if (tested === null) this[needsOwnBudget ? "wastedPlausibleBytes" : "wastedBytes"] += sizeBytes;
    return tested;
  }

  /** Verifies this batch regardless of the budget, and returns the table that starts with it. */
  *test(header: RawHeader, sizeBytes: number): Reading<BatchTable | null> {
    const { window } = this;
    const { position } = header;
    if (sizeBytes <= MAX_WINDOWED_BYTES) {
      const loadedBytes = yield* window.load(position, sizeBytes);
      return this.walkLoaded(position, loadedBytes, Math.max(sizeBytes, ALWAYS_TESTED_BYTES));
    }
    const { castagnoli, coversFrom } = crcLayout(header.magic);
    const crc = yield* window.checksum(castagnoli, position + coversFrom, header.end);
    return crc === header.storedCrc() ? window.walker.describe(position, header.bytes) : null;
  }

  private walkLoaded(position: number, loadedBytes: number, maxBatchBytes: number): BatchTable | null {
    const from = this.window.indexOf(position);
    return this.window.walker.walk(position, from, from + loadedBytes, maxBatchBytes);
  }
}
