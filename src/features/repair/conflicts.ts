// Valid batches that claim the same offsets. Nothing in the data shows which belongs to the log, so the user chooses.

import { sameBytes } from "../../base/bytes.js";
import { leastOf } from "../../base/longs.js";
import type { Span } from "../../base/span.js";
import { offsetFileName } from "../../format/files/names.js";
import { type BatchRange, indexFrom, readRanges, unreadableIn } from "./batch-ranges.js";
import { sizeOfParts, sliceParts } from "./file-parts.js";
import { intactRangesOf } from "./holes.js";
import { type Subject, stepOf } from "./steps.js";
import { offsetsOf, type WorkingLog } from "./working-log.js";

/** Each conflict can require reading a whole segment. */
export const MAX_CONFLICTS = 200;
const COMPARED_BYTES = 1024 * 1024;

interface Conflict {
  range: BatchRange;
  finding: "offset-regression" | "segment-overlap";
}

/** The file and span of a range that has not been changed. */
function placeOf({ segmentBase, parts: [part], sizeBytes }: BatchRange): { file: string } & Span {
  const position = part !== undefined && "path" in part ? part.position : 0;
  return { file: offsetFileName(segmentBase, ".log"), position, sizeBytes };
}

async function haveSameBytes(log: WorkingLog, ranges: readonly BatchRange[], other: BatchRange): Promise<boolean> {
  const parts = ranges.flatMap((range) => range.parts);
  if (sizeOfParts(parts) !== other.sizeBytes) return false;
  for (let at = 0; at < other.sizeBytes; at += COMPARED_BYTES) {
    const ours = await log.reader.bytesOf(sliceParts(parts, at, at + COMPARED_BYTES));
    if (!sameBytes(ours, await log.reader.bytesOf(sliceParts(other.parts, at, at + COMPARED_BYTES)))) return false;
  }
  return true;
}

/** Splits the log's ranges at the ends of the given range, and returns the ones that share offsets with it. */
async function existingRangesOf(log: WorkingLog, { firstOffset, lastOffset }: BatchRange): Promise<BatchRange[]> {
  const sideOf = (first: bigint, last: bigint): number => (last < firstOffset ? -1 : first > lastOffset ? 1 : 0);
  const from = indexFrom(log.ranges, firstOffset);
  const touched = log.ranges.slice(from).filter((range) => range.firstOffset <= lastOffset);
  const cut: BatchRange[] = [];
  for (const range of touched) cut.push(...(await readRanges(log.reader, range, sideOf)));
  log.ranges.splice(from, touched.length, ...cut);
  return cut.filter((range) => sideOf(range.firstOffset, range.lastOffset) === 0);
}

function admit(log: WorkingLog, range: BatchRange): void {
  log.fill([{ ...range, segmentBase: log.neighboursOf(range.firstOffset).before?.segmentBase ?? range.segmentBase }]);
}

async function settle(log: WorkingLog, { range, finding }: Conflict): Promise<void> {
  const place = placeOf(range);
  const subject: Subject = { finding, ...place };
  const existing = await existingRangesOf(log, range);
  const [firstExisting] = existing;
  const { keep = null, keepUndecided } = log.choices;
  if (firstExisting === undefined) {
    if (finding === "segment-overlap") return log.fill([range]);
    if (keepUndecided) admit(log, range);
    return void log.steps.push(
      keepUndecided
        ? stepOf({ action: "keep-undecided" }, subject, { restoredOffsets: offsetsOf(range) })
        : stepOf({ action: "drop", wouldHelp: "keep-undecided" }, subject, { lostOffsets: offsetsOf(range) }),
    );
  }
  if (await haveSameBytes(log, existing, range)) {
    if (finding === "segment-overlap") log.setAside(place.file, place);
    return void log.steps.push(stepOf({ action: "drop-repeat" }, subject));
  }

  const other = placeOf(firstExisting);
  const isFirst =
    range.segmentBase === firstExisting.segmentBase
      ? place.position < other.position
      : range.segmentBase < firstExisting.segmentBase;
  const [first, last] = isFirst ? [place, other] : [other, place];
  const wins = keep === (isFirst ? "first" : "last");
  const losers = wins ? existing : [range];
  const lostOffsets = { first: losers[0]?.firstOffset ?? null, last: losers.at(-1)?.lastOffset ?? null };
  log.steps.push(stepOf({ action: "choose", first, last, kept: keep }, subject, { lostOffsets }));
  if (keep === null) log.obstacles.add("needs-keep");
  log.sideFilesStaleFrom = leastOf([range.firstOffset], log.sideFilesStaleFrom ?? range.firstOffset);
  for (const loser of wins || finding === "segment-overlap" ? losers.map(placeOf) : []) log.setAside(loser.file, loser);
  if (!wins) return;
  log.ranges = log.ranges.filter((existingRange) => !existing.includes(existingRange));
  admit(log, range);
}

/** The scan does not open out-of-order batches, so some may have bad records. Those are dropped, and never chosen. */
async function readableRangesOf(log: WorkingLog, file: string | null, span: Span): Promise<BatchRange[]> {
  const [parts, segmentBase] = [log.partsOf(file, span), log.segmentBaseOf(file)];
  const ranges: BatchRange[] = [];
  const take = async (from: number, to: number): Promise<void> => {
    for (const range of await readRanges(log.reader, { parts: sliceParts(parts, from, to), segmentBase }))
      ranges.push(range);
  };
  let from = 0;
  for (const { position, sizeBytes, shape, claimedFirst, claimedLast } of await unreadableIn(log.reader, parts)) {
    await take(from, position);
    from = position + sizeBytes;
    const subject = { finding: shape.code, file, position: span.position + position, sizeBytes };
    const first = claimedFirst !== null && claimedFirst <= (claimedLast ?? claimedFirst) ? claimedFirst : null;
    const lostOffsets = { first, last: claimedLast };
    log.steps.push(stepOf({ action: "drop", wouldHelp: null }, subject, { lostOffsets }));
  }
  await take(from, span.sizeBytes);
  return ranges;
}

/** Gathers the partition's valid batches into the working log, so that no two share an offset. */
export async function gatherRanges(log: WorkingLog): Promise<void> {
  const conflicts: Conflict[] = [];
  for (const segment of log.partition.segments) {
    const highest = log.ranges.at(-1)?.lastOffset ?? -1n;
    for (const whole of await intactRangesOf(log, segment)) {
      const cut =
        whole.firstOffset > highest ? [whole] : await readRanges(log.reader, whole, (first) => first > highest);
      for (const range of cut) {
        if (range.firstOffset > highest) log.ranges.push(range);
        else conflicts.push({ range, finding: "segment-overlap" });
      }
    }
    for (const span of segment.scan.conflictingBatches) {
      for (const range of await readableRangesOf(log, segment.file, span))
        conflicts.push({ range, finding: "offset-regression" });
    }
  }
  if (conflicts.length > MAX_CONFLICTS) log.obstacles.add("too-many-conflicts");
  else for (const conflict of conflicts) await settle(log, conflict);
}
