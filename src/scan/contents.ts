// The parts of a scan that open batches.

import { FLAG_IMPOSSIBLE, FLAG_UNOPENED } from "../../assembly/abi.js";
import { CODEC_MASK } from "../../assembly/kafka-format.js";
import { type BatchFailure, type OpenOptions, openBatch } from "../format/batch/open-batch.js";
import type { BatchTable } from "../kernel/batch-table.js";
import type { ScanItem } from "./order/order.js";
import { type Fault, faultOf } from "./summary.js";

function open(table: BatchTable, row: number, options: OpenOptions): BatchFailure | null {
  if (!table.hasBytes) return { code: "batch-too-large", limitBytes: options.maxBatchBytes };
  const opened = openBatch(table.bytesOf(row), options, false);
  if ("code" in opened) return opened;
  if (table.flags(row) & FLAG_UNOPENED) table.setContents(row, opened.firstOffset, opened.walk.count);
  return null;
}

/** Fills in the first offset and count of each legacy wrapper from row `from` up to `to`, or marks it as bad. */
export function openWrappers(table: BatchTable, options: OpenOptions, from = 0, to = table.count): void {
  if (!(table.overview.flags & FLAG_UNOPENED)) return;
  for (let row = from; row < to; row++) {
    const isUntried = (table.flags(row) & (FLAG_UNOPENED | FLAG_IMPOSSIBLE)) === FLAG_UNOPENED;
    if (isUntried && open(table, row, options) !== null) table.setImpossible(row);
  }
}

function contentsFault(table: BatchTable, row: number, failure: BatchFailure): Fault {
  const isKnown = !(table.flags(row) & FLAG_UNOPENED) || table.firstOffset(row) !== table.lastOffset(row);
  return faultOf({ position: table.positionOf(row), sizeBytes: table.sizeOf(row) }, failure, {
    batches: 1,
    highestOffset: table.firstOffset(row),
    claimedFirst: isKnown ? table.firstOffset(row) : null,
    claimedLast: table.lastOffset(row),
    proven: failure.code !== "bad-base-offset",
  });
}

export interface ContentOptions extends OpenOptions {
  deep: boolean;
}

/**
 * Replaces the unreadable batches of a table with faults. Unless the scan is deep, it opens only batches with an
 * impossible header, and a legacy wrapper whose first offset is needed to bound the loss before it.
 */
export function withoutBadContents(table: BatchTable, options: ContentOptions, followsFault: boolean): ScanItem[] {
  if (!options.deep && !(table.overview.flags & (FLAG_IMPOSSIBLE | FLAG_UNOPENED))) return [table];
  const items: ScanItem[] = [];
  let intactFrom = 0;
  for (let row = 0; row < table.count; row++) {
    const flags = table.flags(row);
    const boundsLoss = row === intactFrom && (row > 0 || followsFault) && (flags & FLAG_UNOPENED) !== 0;
    const wasOpened = table.magic(row) < 2 && (flags & CODEC_MASK) !== 0 && !(flags & FLAG_UNOPENED);
    if (wasOpened || !(options.deep || boundsLoss || flags & FLAG_IMPOSSIBLE)) continue;
    const failure = open(table, row, options);
    if (failure === null) continue;
    if (row > intactFrom) items.push(table.slice(intactFrom, row));
    items.push(contentsFault(table, row, failure));
    intactFrom = row + 1;
  }
  if (intactFrom < table.count) items.push(table.slice(intactFrom));
  return items;
}
