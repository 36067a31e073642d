// Valid batches that are out of place. Where nothing shows whether they belong to the log, the user chooses.

import { sameBytes } from "../../base/bytes.js";
import { lower } from "../../base/longs.js";
import type { Span } from "../../base/span.js";
import { offsetFileName } from "../../format/files/names.js";
import { spanKey } from "./account/ledger.js";
import { type BatchRange, byOffset, indexFrom, readRanges, unreadableIn } from "./batch-ranges.js";
import { sizeOfParts, sliceParts } from "./file-parts.js";
import { intactRangesOf } from "./holes.js";
import type { MisplacedSpan } from "./input.js";
import { type Subject, stepOf } from "./steps.js";
import { offsetsOf, type WorkingLog } from "./working-log.js";

/** The most choices between rival batches. Each can require reading a whole segment. */
export const MAX_CONFLICTS = 200;
const COMPARED_BYTES = 1024 * 1024;

export interface Conflict {
  range: BatchRange;
  /** Null for intact batches of a segment that overlaps an earlier one. */
  misplaced: MisplacedSpan | null;
  /** Whether the log has other batches at its offsets. */
  isContested: boolean;
}

/** The file and span of a range that has not been changed. */
export function placeOf({ segmentBase, parts: [part], sizeBytes }: BatchRange): { file: string } & Span {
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

function subjectOfConflict({ range, misplaced }: Conflict): Subject {
  return { finding: misplaced === null ? "segment-overlap" : "offset-regression", ...placeOf(range) };
}

/** The range, in the segment that its offsets belong in. */
function rehomed(log: WorkingLog, range: BatchRange): BatchRange {
  const segmentBase =
    log.holeAt(range.firstOffset)?.segmentBase ?? log.neighboursOf(range.firstOffset).before?.segmentBase;
  return { ...range, segmentBase: segmentBase ?? range.segmentBase };
}

/** The scan does not open out-of-order batches, so some may have bad records. Those are dropped, and never chosen. */
async function readableRangesOf(log: WorkingLog, file: string | null, span: MisplacedSpan): Promise<BatchRange[]> {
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
    const lostOffsets = span.isStray ? null : { first, last: claimedLast };
    log.steps.push(stepOf({ action: "drop", wouldHelp: null }, subject, { lostOffsets }));
  }
  await take(from, span.sizeBytes);
  return ranges;
}

/** Splits a range where the log's own batches start or stop sharing its offsets. */
async function conflictsIn(log: WorkingLog, whole: BatchRange, misplaced: MisplacedSpan | null): Promise<Conflict[]> {
  const isContested = (first: bigint, last: bigint): boolean =>
    (log.neighboursOf(first).after?.firstOffset ?? last + 1n) <= last;
  const groupOf = (first: bigint, last: bigint): number =>
    isContested(first, last) ? -1 : indexFrom(log.ranges, first);
  const ranges = await readRanges(log.reader, whole, groupOf);
  return ranges.map((range) => ({ range, misplaced, isContested: isContested(range.firstOffset, range.lastOffset) }));
}

/** Drops the batches that the log holds byte for byte, and returns the other conflicts. */
async function dropRepeats(log: WorkingLog, conflicts: readonly Conflict[]): Promise<Conflict[]> {
  await log.splitAt(
    conflicts.flatMap(({ range, isContested }) => (isContested ? [range.firstOffset, range.lastOffset + 1n] : [])),
  );
  const rest: Conflict[] = [];
  for (const conflict of conflicts) {
    const { range, misplaced } = conflict;
    if (await haveSameBytes(log, log.rangesIn(offsetsOf(range)), range)) {
      if (misplaced === null) log.setAside(placeOf(range).file, placeOf(range));
      log.steps.push(stepOf({ action: "drop-repeat" }, subjectOfConflict(conflict)));
    } else rest.push(conflict);
  }
  return rest;
}

/** Gathers the intact batches into the working log, so that no two share an offset. Returns the valid ones left over. */
export async function gatherRanges(log: WorkingLog): Promise<Conflict[]> {
  const outside: [BatchRange, MisplacedSpan | null][] = [];
  for (const segment of log.partition.segments) {
    const highest = log.ranges.at(-1)?.lastOffset ?? -1n;
    for (const whole of intactRangesOf(log, segment)) {
      const cut =
        whole.firstOffset > highest ? [whole] : await readRanges(log.reader, whole, (first) => first > highest);
      for (const range of cut) {
        if (range.firstOffset > highest) log.ranges.push(range);
        else outside.push([range, null]);
      }
    }
    for (const span of log.partition.misplaced.get(segment.file) ?? [])
      for (const range of await readableRangesOf(log, segment.file, span)) outside.push([range, span]);
  }
  // Every hole must lie between ranges, so that it can be filled.
  await log.splitAt(log.holes.flatMap(({ to }) => to ?? []));
  if (log.partition.segments.some(({ scan }) => (scan.overlap ?? scan.belowBase) !== null))
    log.takeFromHoles(log.ranges);
  const conflicts: Conflict[] = [];
  for (const [whole, misplaced] of outside) {
    for (const conflict of await conflictsIn(log, whole, misplaced)) {
      if (misplaced === null && !conflict.isContested) log.fill([conflict.range]);
      else conflicts.push(conflict);
    }
  }
  return dropRepeats(log, conflicts);
}

async function choose(log: WorkingLog, conflict: Conflict): Promise<void> {
  const { range, misplaced } = conflict;
  const { keep = null } = log.choices;
  await log.splitAt([range.firstOffset, range.lastOffset + 1n]);
  const existing = log.rangesIn(offsetsOf(range));
  const [rival = range] = existing;
  const [place, other] = [placeOf(range), placeOf(rival)];
  const isFirst =
    range.segmentBase === rival.segmentBase ? place.position < other.position : range.segmentBase < rival.segmentBase;
  const [first, last] = isFirst ? [place, other] : [other, place];
  const wins = keep === (isFirst ? "first" : "last");
  const losers = wins ? existing : [range];
  const lostOffsets =
    losers[0] === undefined ? null : { first: losers[0].firstOffset, last: losers.at(-1)?.lastOffset ?? null };
  log.steps.push(stepOf({ action: "choose", first, last, kept: keep }, subjectOfConflict(conflict), { lostOffsets }));
  if (keep === null) log.obstacles.add("needs-keep");
  log.sideFilesStaleFrom = lower(range.firstOffset, log.sideFilesStaleFrom ?? range.firstOffset);
  for (const loser of wins || misplaced === null ? losers.map(placeOf) : []) log.setAside(loser.file, loser);
  if (!wins) return;
  log.ranges = log.ranges.filter((kept) => !existing.includes(kept));
  log.fill([{ ...range, segmentBase: rival.segmentBase }]);
}

/** Batches whose offsets the log lacks. They may be its own, moved, or another log's. */
function keepOrDrop(log: WorkingLog, conflicts: readonly Conflict[]): void {
  const kept: BatchRange[] = [];
  for (const conflict of conflicts.toSorted((a, b) => byOffset(a.range, b.range))) {
    const { range, misplaced } = conflict;
    const [subject, offsets, hole] = [subjectOfConflict(conflict), offsetsOf(range), log.holeAt(range.firstOffset)];
    const isInHole = hole?.loss.isDamage === true && (hole.to === null || range.lastOffset < hole.to);
    const mayKeep = (isInHole || !misplaced?.isStray) && range.firstOffset > (kept.at(-1)?.lastOffset ?? -1n);
    if (mayKeep && log.choices.keepUndecided) {
      kept.push(rehomed(log, range));
      log.steps.push(stepOf({ action: "keep-undecided" }, subject, { restoredOffsets: offsets }));
    } else if (isInHole && !log.choices.keepUndecided) hole.loss.wouldHelp ??= "keep-undecided";
    else if (!misplaced?.isStray)
      log.steps.push(
        stepOf({ action: "drop", wouldHelp: mayKeep ? "keep-undecided" : null }, subject, { lostOffsets: offsets }),
      );
  }
  log.fill(kept);
}

/** Settles the conflicts that no replica has, once the holes are filled as far as they can be. */
export async function settleConflicts(log: WorkingLog, found: readonly Conflict[]): Promise<void> {
  const { settledSpans } = log.testimony;
  const open: Conflict[][] = [];
  for (const { range, misplaced } of found) {
    if (misplaced === null || !settledSpans.has(spanKey(misplaced.damage.file, misplaced.damage)))
      open.push(await conflictsIn(log, range, misplaced));
  }
  const conflicts = await dropRepeats(log, open.flat());
  const rivals = conflicts.filter(({ isContested, misplaced }) => isContested && !misplaced?.isStray);
  keepOrDrop(
    log,
    conflicts.filter(({ isContested }) => !isContested),
  );
  if (rivals.length > MAX_CONFLICTS) log.obstacles.add("too-many-conflicts");
  else for (const rival of rivals) await choose(log, rival);
}
