// Removes individual intact records on request, as compaction would: their batch keeps its offsets.

import { concatBytes } from "../../base/bytes.js";
import { appendOffsets, type Offsets } from "../../base/ranges.js";
import { withRecords } from "../../format/batch/encode-batch.js";
import { HIGHEST_MAX_BATCH_BYTES, openBatch } from "../../format/batch/open-batch.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import { recordPlacesOf } from "../../format/batch/records.js";
import { offsetFileName } from "../../format/files/names.js";
import { type BatchRange, rangeOfBatch, readRanges } from "./batch-ranges.js";
import { aboutFile, stepOf } from "./steps.js";
import type { WorkingLog } from "./working-log.js";

/** A one-batch range without the named records, or the same range if it has none of them. */
async function thinned(log: WorkingLog, range: BatchRange, isNamed: (offset: bigint) => boolean): Promise<BatchRange> {
  const bytes = await log.reader.bytesOf(range.parts);
  const opened = openBatch(bytes, { maxBatchBytes: HIGHEST_MAX_BATCH_BYTES, checkOffsets: true }, true);
  const places = "code" in opened ? [] : recordPlacesOf(opened);
  const dropped = places.filter(({ offset }) => isNamed(offset));
  // The offsets inside a legacy wrapper may be relative, so there any batch that is asked about counts.
  if ("code" in opened || (dropped.length === 0 && range.magic === 2)) return range;
  if (range.magic < 2 || new RawHeader(0, bytes).isControl) {
    log.obstacles.add("cannot-drop-records");
    return range;
  }
  const payload = opened.workspace.stablePayload();
  const kept = places.flatMap(({ offset, start }, at) =>
    isNamed(offset) ? [] : [payload.subarray(start, places[at + 1]?.start)],
  );
  const file = offsetFileName(range.segmentBase, ".log");
  const lost: Offsets[] = [];
  for (const { offset } of dropped) appendOffsets(lost, offset);
  for (const lostOffsets of lost) log.steps.push(stepOf({ action: "drop-records" }, aboutFile(file), { lostOffsets }));
  for (const offsets of lost) log.testimony.removed.push(offsets);
  log.quarantine.set(`${file}.batch-${range.firstOffset}.bin`, range.parts);
  return rangeOfBatch(withRecords(bytes, concatBytes(kept), kept.length), range.firstOffset, range.segmentBase);
}

export async function dropRecords(log: WorkingLog): Promise<void> {
  const { dropOffsets = [] } = log.choices;
  const touches = (from: bigint, to: bigint): boolean =>
    dropOffsets.some(({ first, last }) => first <= to && last >= from);
  const ranges: BatchRange[] = [];
  for (const whole of log.ranges) {
    const cut = touches(whole.firstOffset, whole.lastOffset)
      ? await readRanges(log.reader, whole, (first, last) => (touches(first, last) ? first : null))
      : [whole];
    for (const range of cut) {
      const isTouched = range.batches === 1 && touches(range.firstOffset, range.lastOffset);
      ranges.push(isTouched ? await thinned(log, range, (offset) => touches(offset, offset)) : range);
    }
  }
  log.ranges = ranges;
}
