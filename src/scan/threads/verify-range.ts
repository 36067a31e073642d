// The part of a scan that another thread can do: verifying the CRCs of the batches in one range of a file. It reports
// nothing. The scan uses a row only if its own walk lands exactly on that batch, so its findings cannot depend on where
// the file is split.

import { BATCH_START, BATCH_WORDS } from "../../../assembly/abi.js";
import { HEADER_BYTES, MAGIC_AT } from "../../../assembly/kafka-format.js";
import { firstIndex } from "../../base/collections.js";
import { MAX_INT64 } from "../../base/longs.js";
import { endOf, type Span } from "../../base/span.js";
import { Walker } from "../../kernel/walker.js";
import type { Sieve } from "../sieve.js";
import { BatchWalk } from "../walk.js";
import { MAX_WINDOWED_BYTES, type Reading, Window } from "../window.js";

/** Adjacent batches with good CRCs, as rows of the kernel's table. Their starts count from `position`. */
export interface VerifiedRange {
  position: number;
  rows: Int32Array;
}

/** A part of a file to verify. */
export interface RangeToVerify extends Span {
  /** Memory for its rows, which threads share and reuse. New memory for each range would cost more than the CRCs. */
  rows: Int32Array;
}

const SEARCH_BUDGET_BYTES = 4 * MAX_WINDOWED_BYTES;

/** The first batch near the range's start. If a long batch spans that start, the range is left to the main scan. */
function* firstBatchFrom(window: Window, position: number): Reading<number | null> {
  for (const wantedBytes of [64 * 1024, MAX_WINDOWED_BYTES]) {
    const loadedBytes = yield* window.load(position, wantedBytes);
    if (loadedBytes < HEADER_BYTES) break;
    const from = window.indexOf(position);
    const limits = {
      roomBytes: loadedBytes,
      mustFill: false,
      minOffset: 0n,
      maxOffset: MAX_INT64,
      budgetBytes: SEARCH_BUDGET_BYTES,
    };
    const { outcome, distanceBytes } = window.walker.search(
      from,
      from + loadedBytes - MAGIC_AT,
      from + loadedBytes,
      limits,
    );
    if (outcome === "found") return position + distanceBytes;
  }
  return null;
}

/** Walks the batches that start in the range, up to the first that is invalid, needs opening or has no room. */
export function* verifyRange(
  range: RangeToVerify,
  fileBytes: number,
  chainsCrcs = false,
  sieve?: Sieve,
): Reading<VerifiedRange> {
  const window = new Window(Walker.acquire(), fileBytes, Number.POSITIVE_INFINITY);
  const position = (yield* firstBatchFrom(window, range.position)) ?? endOf(range);
  const walk = new BatchWalk(window, chainsCrcs, sieve);
  let words = 0;
  for (let at = position; at < endOf(range); ) {
    const count = yield* walk.fillTable(at, endOf(range));
    if (count === 0 || words + count * BATCH_WORDS > range.rows.length) break;
    const shift = at - position;
    at += window.walker.bytesOfRows(count);
    range.rows.set(window.walker.shiftedRows(count, shift), words);
    words += count * BATCH_WORDS;
  }
  window.walker.release();
  return { position, rows: range.rows.subarray(0, words) };
}

/** The range's rows from the batch at `position` on, or null if it has no such batch. */
export function rowsFrom({ position: origin, rows }: VerifiedRange, position: number): Int32Array | null {
  const startOf = (row: number): number => origin + (rows[row * BATCH_WORDS + BATCH_START] ?? Number.NaN);
  const row = firstIndex(rows.length / BATCH_WORDS, (at) => startOf(at) >= position);
  return startOf(row) === position ? rows.subarray(row * BATCH_WORDS) : null;
}
