// Finds what fixes each run's place in the file.

import { FLAG_THINNED } from "../../../assembly/abi.js";
import { endOf } from "../../base/span.js";
import type { Fault } from "../summary.js";
import type { SegmentEvidence } from "./evidence.js";
import type { Landmark, Surroundings } from "./likelihood.js";
import type { Run } from "./runs.js";
import type { Testimony } from "./witnesses.js";

/** What the batches that are already accepted leave for the later ones. */
export interface Settled {
  /** The last accepted batch. */
  run: Run | undefined;
  /** The offset after the accepted batches, or the segment's base. */
  nextOffset: bigint | null;
  /** Where the accepted batches end. */
  end: number;
  /** The damage after them, if any. */
  fault: Fault | null;
  hasGaps: boolean;
  /** What the last index entry that points into them says. */
  indexSays: Testimony;
}

/** Misplaced data comes in blocks, so a run much longer than one is evidence in itself. */
export const LONG_RUN_BYTES = 256 * 1024;

/** Misplaced blocks leave a gap or two between adjacent batches. Compaction leaves more. */
const MAX_CHANCE_GAPS = 2;

export function looksCompacted(runs: readonly Run[], settled: Settled, { log }: SegmentEvidence): boolean {
  const gaps = runs.filter(
    (run, at) =>
      run.faultBefore === null &&
      run.first > (at === 0 ? (settled.nextOffset ?? run.first) : (runs[at - 1] as Run).last),
  );
  return (
    log?.isCompacted === true ||
    settled.hasGaps ||
    gaps.length > MAX_CHANCE_GAPS ||
    runs.some(({ head }) => head.table.overview.flags & FLAG_THINNED)
  );
}

/** Whether intact headers lead from a batch that ends at `end`, before offset `next`, to the run. */
function leadsTo(end: number, next: bigint | null, run: Run, isCompacted: boolean): boolean {
  const { faultBefore: fault, first, position } = run;
  if (next === null || first < next) return false;
  if (fault === null) return end === position && (first === next || isCompacted);
  const isFramed = fault.position === end && endOf(fault) === position && fault.batches !== null;
  return isFramed && (isCompacted || ((fault.claimedFirst ?? next) === next && fault.claimedLast === first - 1n));
}

/** Whether only the zeros of a running broker follow it. */
function endsFile({ faultAfter }: Run, knownEnd: bigint | null): boolean {
  return faultAfter === null || (faultAfter.shape.code === "preallocated-tail" && knownEnd === null);
}

/** @param isEnd False if more batches may follow the last run. */
export function anchorEnds(
  runs: readonly Run[],
  settled: Settled,
  knownEnd: bigint | null,
  isCompacted: boolean,
  isEnd: boolean,
): void {
  const [first, last] = [runs[0] as Run, runs.at(-1) as Run];
  const opensLog = settled.nextOffset === null && first.batches > 1;
  first.anchors.start = first.faultBefore === null && (first.first === settled.nextOffset || opensLog);
  if (!isEnd || !endsFile(last, knownEnd)) return;
  last.anchors.knownEnd = last.last + 1n === knownEnd;
  // One batch after intact ones is at the end of the file whatever its offset says.
  if (last.batches === 1 && last.faultBefore === null) last.link = "edge";
  else last.anchors.fileEnd = knownEnd === null || isCompacted || last.last >= knownEnd;
}

/** Links the runs that intact headers join to an anchored one, from either side. */
export function linkRuns(runs: readonly Run[], settled: Settled, isCompacted: boolean): void {
  const isFixed = (run: Run | undefined): boolean => run !== undefined && run.objection === null && !run.isFloating;
  const joins = runs.map((run, at) => {
    const before = runs[at - 1];
    return before === undefined
      ? leadsTo(settled.end, settled.nextOffset, run, isCompacted)
      : leadsTo(before.end, before.last + 1n, run, isCompacted);
  });
  for (let from = 0, to = 1; from < runs.length; from = to++) {
    while (joins[to]) to++;
    const [first, last] = [runs[from] as Run, runs[to - 1] as Run];
    if (last.end - first.position >= LONG_RUN_BYTES) first.link = "edge";
    else if (first.position === 0 && !first.anchors.start && to < runs.length)
      for (const run of runs.slice(from, to)) run.opensByGap = true;
  }
  for (const [at, run] of runs.entries()) if (joins[at] && (at === 0 || isFixed(runs[at - 1]))) run.link = "edge";
  for (let at = runs.length - 2; at >= 0; at--)
    if (joins[at + 1] && isFixed(runs[at + 1])) (runs[at] as Run).link = "edge";
  for (const [at, run] of runs.entries())
    if (run.link !== null && (run.batches > 1 || (joins[at] && joins[at + 1]))) run.link = "inner";
}

/** For each run, the nearest runs on either side whose places are fixed. */
export function surroundingsOf(runs: readonly Run[], settled: Settled, end: Landmark | null): Map<Run, Surroundings> {
  const isFixed = (run: Run): boolean => run.objection === null && !run.isFloating && run.link !== "edge";
  const found = new Map<Run, Surroundings>();
  let before = settled.run;
  let from = settled.nextOffset === null ? null : { position: settled.end, offset: settled.nextOffset };
  for (const run of runs) {
    found.set(run, { before, after: undefined, from, to: end });
    if (isFixed(run)) [before, from] = [run, { position: run.end, offset: run.last + 1n }];
  }
  let after: Run | undefined;
  for (const run of runs.toReversed()) {
    if (after !== undefined)
      Object.assign(found.get(run) as Surroundings, { after, to: { position: after.position, offset: after.first } });
    if (isFixed(run)) after = run;
  }
  return found;
}
