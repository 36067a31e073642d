// The parts of a scan that open batches.
import { CODEC_MASK, FLAG_IMPOSSIBLE, FLAG_UNOPENED } from "../../assembly/layout.js";
import { type BatchFailure, type OpenOptions, openBatch } from "../format/open-batch.js";
import type { Run } from "../kernel/run.js";
import type { Piece } from "./order.js";
import { type Fault, faultOf } from "./summary.js";

function open(run: Run, row: number, options: OpenOptions): BatchFailure | null {
  if (!run.hasBytes) return { code: "batch-too-large", limitBytes: options.maxBatchBytes };
  const opened = openBatch(run.bytesOf(row), options, false);
  if ("code" in opened) return opened;
  if (run.flags(row) & FLAG_UNOPENED) run.setContents(row, opened.firstOffset, opened.walk.count);
  return null;
}

/** Fills in the first offset and count of each legacy wrapper from row `from` up to `to`, or marks it as bad. */
export function openWrappers(run: Run, options: OpenOptions, from = 0, to = run.count): void {
  if (!(run.overview.flags & FLAG_UNOPENED)) return;
  for (let row = from; row < to; row++) {
    const isUntried = (run.flags(row) & (FLAG_UNOPENED | FLAG_IMPOSSIBLE)) === FLAG_UNOPENED;
    if (isUntried && open(run, row, options) !== null) run.setImpossible(row);
  }
}

function contentsFault(run: Run, row: number, failure: BatchFailure): Fault {
  const isKnown = !(run.flags(row) & FLAG_UNOPENED) || run.firstOffset(row) !== run.lastOffset(row);
  return faultOf({ position: run.positionOf(row), sizeBytes: run.sizeOf(row) }, failure, {
    batches: 1,
    highestOffset: run.firstOffset(row),
    claimedFirst: isKnown ? run.firstOffset(row) : null,
    claimedLast: run.lastOffset(row),
    proven: failure.code !== "bad-base-offset",
  });
}

export interface ContentOptions extends OpenOptions {
  deep: boolean;
}

/**
 * Cuts the batches that cannot be read out of a run. Unless the scan is deep, it opens only those whose header is
 * impossible, and a legacy wrapper whose first offset bounds the loss before it.
 */
export function withoutBadContents(run: Run, options: ContentOptions, followsFault: boolean): Piece[] {
  if (!options.deep && !(run.overview.flags & (FLAG_IMPOSSIBLE | FLAG_UNOPENED))) return [run];
  const pieces: Piece[] = [];
  let intactFrom = 0;
  for (let row = 0; row < run.count; row++) {
    const flags = run.flags(row);
    const boundsLoss = row === intactFrom && (row > 0 || followsFault) && (flags & FLAG_UNOPENED) !== 0;
    const wasOpened = run.magic(row) < 2 && (flags & CODEC_MASK) !== 0 && !(flags & FLAG_UNOPENED);
    if (wasOpened || !(options.deep || boundsLoss || flags & FLAG_IMPOSSIBLE)) continue;
    const failure = open(run, row, options);
    if (failure === null) continue;
    if (row > intactFrom) pieces.push(run.slice(intactFrom, row));
    pieces.push(contentsFault(run, row, failure));
    intactFrom = row + 1;
  }
  if (intactFrom < run.count) pieces.push(run.slice(intactFrom));
  return pieces;
}
