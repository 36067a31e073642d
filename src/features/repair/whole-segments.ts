// Misplaced batches that are kept take one hole's bytes and another's offsets. Then no single hole adds up once a
// replica has filled it, but the segment as a whole does.

import { sum } from "../../base/collections.js";
import { MAX_INT64 } from "../../base/longs.js";
import { type Offsets, overlapping, without } from "../../base/ranges.js";
import { endOf } from "../../base/span.js";
import { isDamagedSpan } from "../../findings/verdict.js";
import type { ScannedSegment } from "../../log/places.js";
import { isTail } from "../../scan/summary.js";
import { spanKey } from "./account/ledger.js";
import { offsetsIn, type ReplicaPass } from "./replica-pass.js";
import type { Hole, WorkingLog } from "./working-log.js";

/** The offsets whose batches have the file's size. They end with its last intact batch, or before the next segment. */
function wholeOffsetsOf(log: WorkingLog, { scan, baseOffset, endOffset }: ScannedSegment): Offsets | undefined {
  const first = baseOffset ?? 0n;
  const endsInDamage = scan.damage.some((span) => endOf(span) === scan.sizeBytes);
  // A last segment that may have been cut has no size to go by.
  const highest = endOffset !== null ? endOffset - 1n : scan.damage.some(isTail) ? [] : MAX_INT64;
  return [highest, endsInDamage ? [] : (scan.ends?.lastOffset ?? [])]
    .flat()
    .map((last) => ({ first, last }))
    .find((offsets) => sum(log.rangesIn(offsets), ({ sizeBytes }) => sizeBytes) === scan.sizeBytes);
}

/** Closes the holes that are left in such segments, and returns their files. */
export function closeWholeSegments(log: WorkingLog, pass: ReplicaPass): Set<string | null> {
  const [files, whole] = [new Set<string | null>(), [] as Offsets[]];
  // Sizes can agree by chance where the replica has a loss of its own.
  const unreadable = log.holes.filter((hole) => hole.to !== null && !pass.isReadable(hole)).map(offsetsIn);
  for (const segment of log.partition.segments) {
    const offsets = segment.scan.unconfirmed.length === 0 ? undefined : wholeOffsetsOf(log, segment);
    if (offsets === undefined || overlapping(unreadable, offsets).length > 0) continue;
    whole.push(offsets);
    files.add(segment.file);
  }
  for (const span of log.partition.observations.filter(isDamagedSpan))
    if (files.has(span.file)) log.testimony.settledSpans.add(spanKey(span.file, span));

  log.holes = log.holes.flatMap((hole): Hole[] => {
    const offsets = offsetsIn(hole);
    const [segment] = overlapping(whole, offsets);
    const isInside = segment !== undefined && segment.first <= offsets.first && segment.last >= offsets.last;
    if (!isInside || hole.loss.spans.length === 0) return [hole];
    const rest = log.remainderOf({ ...hole, loss: { ...hole.loss, missingBytes: 0, isCut: false } });
    log.testimony.excused.push(...without([offsets], rest.filter(({ loss }) => loss.isDamage).map(offsetsIn)));
    return rest;
  });
  return files;
}
