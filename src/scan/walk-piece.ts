// The part of a scan that another thread can do: verifying the CRCs of the batches in one piece of a file. It decides
// nothing. The scan uses a row only if its own walk lands exactly on that batch, so its findings cannot depend on
// where the pieces are cut.
import { BATCH_START, BATCH_WORDS, HEADER_BYTES, MAGIC_AT } from "../../assembly/layout.js";
import { MAX_INT64 } from "../arguments.js";
import { Walker } from "../kernel/walker.js";
import { endOf, type Span } from "./summary.js";
import { BatchWalk } from "./walk.js";
import { MAX_WINDOWED_BYTES, type Reading, Window } from "./window.js";

/** Adjacent batches with good CRCs, as rows of the kernel's table. Their starts count from `position`. */
export interface WalkedPiece {
  position: number;
  rows: Int32Array;
}

const SEARCH_BUDGET_BYTES = 4 * MAX_WINDOWED_BYTES;

/** The first batch near the piece's start. If a long one lies across that, the piece is left to the scan. */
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

/** Walks the batches that start in the piece, up to the first that is not plainly sound. */
export function* walkPiece(piece: Span, fileBytes: number): Reading<WalkedPiece> {
  const window = new Window(Walker.acquire(), fileBytes, Number.POSITIVE_INFINITY);
  const position = yield* firstBatchFrom(window, piece.position);
  const walk = new BatchWalk(window);
  const tables: Int32Array[] = [];
  for (let at = position ?? endOf(piece); at < endOf(piece); ) {
    const count = yield* walk.fillTable(at, endOf(piece));
    if (count === 0) break;
    const table = window.walker.rows(count).slice();
    for (let word = BATCH_START; word < table.length; word += BATCH_WORDS)
      (table[word] as number) += at - (position ?? 0);
    tables.push(table);
    at += window.walker.bytesOfRows(count);
  }
  window.walker.release();
  const rows = new Int32Array(tables.reduce((length, table) => length + table.length, 0));
  let filled = 0;
  for (const table of tables) {
    rows.set(table, filled);
    filled += table.length;
  }
  return { position: position ?? piece.position, rows };
}

/** The piece's rows from the batch at `position` on, or null if it has no such batch. */
export function rowsFrom({ position: origin, rows }: WalkedPiece, position: number): Int32Array | null {
  let [low, high] = [0, rows.length / BATCH_WORDS];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (origin + (rows[middle * BATCH_WORDS + BATCH_START] as number) >= position) high = middle;
    else low = middle + 1;
  }
  return origin + (rows[low * BATCH_WORDS + BATCH_START] ?? -1 - origin) === position
    ? rows.subarray(low * BATCH_WORDS)
    : null;
}
