// Turns the decisions about runs back into batch tables and faults.

import { higher } from "../../base/longs.js";
import { endOf } from "../../base/span.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { type Fault, faultOf, type Unconfirmed } from "../summary.js";
import { LONG_RUN_BYTES } from "./anchors.js";
import { type Belonging, storedOffsetOf } from "./belonging.js";
import { isDamagedFormOf, isExplainedOffset } from "./damaged-offset.js";
import type { ScanItem } from "./order.js";
import { type Rows, Run } from "./runs.js";

/** The offsets between the kept runs on either side. */
interface Room {
  from: bigint | null;
  to: bigint | null;
  /** Whether the kept run before it, and the one after it, are adjacent. */
  touchesBefore: boolean;
  touchesAfter: boolean;
}

/** Where one batch really belongs, if its neighbours leave no doubt. */
function realFirstOffset(run: Run, { from, to, touchesBefore, touchesAfter }: Room): bigint | null {
  const offsets = higher(run.last - run.first + 1n, 1n);
  const stored = storedOffsetOf(run);
  const explains = (first: bigint): boolean => isDamagedFormOf(stored, stored - run.first + first);
  if (from !== null && to !== null && to - from === offsets) return from;
  if (from !== null && to === null) return touchesBefore && explains(from) ? from : null;
  const isShown = to !== null && touchesAfter && !run.isUndecided && run.faultBefore !== null && stored > 0n;
  return isShown && explains(to - offsets) ? to - offsets : null;
}

/** The fault for the part of a run that lies in one table. */
function faultFor(belonging: Belonging, run: Run, rows: Rows, room: Room): Fault {
  const { batches, objection, isUndecided: undecided } = run;
  const part = new Run([rows]);
  const { first, last } = part;
  const known = { batches: part.batches, highestOffset: rows.table.firstOffset(rows.to - 1), undecided };
  const offsets = higher(last - first + 1n, 1n);
  const hasRoom = room.to === null || room.to - (room.from ?? 0n) >= offsets;
  const real = batches === 1 && hasRoom ? realFirstOffset(run, room) : null;
  const mayBeRepeat =
    room.to === null && real === null && !undecided && first >= belonging.lowest && last <= belonging.highest;
  if (batches > 1 || !hasRoom || mayBeRepeat || (undecided && objection !== null)) {
    const isBesideDamage = (run.faultBefore ?? run.faultAfter) !== null && run.isFloating;
    const isStray = objection === null ? isBesideDamage : objection !== "order";
    return faultOf(
      part,
      { code: "offset-regression", foundOffset: first },
      { ...known, misplaced: { first, last, isStray } },
    );
  }
  if (real === null) return faultOf(run, { code: "bad-base-offset", restoredOffset: null }, known);
  const restoredOffset = storedOffsetOf(run) - first + real;
  const claims = {
    claimedFirst: real,
    claimedLast: real + offsets - 1n,
    proven: run.faultBefore !== null && room.touchesAfter,
  };
  return faultOf(
    run,
    { code: "bad-base-offset", restoredOffset },
    { ...known, ...claims, undecided: undecided || !isExplainedOffset(storedOffsetOf(run), restoredOffset) },
  );
}

/** Splits each table into the batches that are kept, and a fault for each run that is not. */
export function verdictsOf(belonging: Belonging): Map<BatchTable, ScanItem[]> {
  const { runs, settled, knownEnd } = belonging;
  const verdicts = new Map<BatchTable, (Rows | Fault)[]>();
  let before: Run | undefined;
  let afterAt = 0;
  for (const [at, run] of runs.entries()) {
    for (afterAt = Math.max(afterAt, at); runs[afterAt]?.isKept === false; ) afterAt++;
    const after = runs[afterAt];
    const room = {
      from: before === undefined ? settled.nextOffset : before.last + 1n,
      to: after?.first ?? knownEnd,
      touchesBefore: (before?.end ?? settled.end) === run.position,
      touchesAfter: after === undefined ? run === runs.at(-1) && run.faultAfter === null : after.position === run.end,
    };
    for (const rows of run.parts) {
      const parts = verdicts.get(rows.table) ?? [];
      verdicts.set(rows.table, parts);
      const latest = parts.at(-1);
      if (!run.isKept) parts.push(faultFor(belonging, run, rows, room));
      else if (latest !== undefined && "table" in latest) latest.to = rows.to;
      else parts.push({ ...rows });
    }
    if (run.isKept) before = run;
  }
  const itemOf = (part: Rows | Fault): ScanItem => ("table" in part ? part.table.slice(part.from, part.to) : part);
  return new Map(Array.from(verdicts, ([table, parts]) => [table, parts.map(itemOf)]));
}

const ZEROS: readonly Fault["shape"]["code"][] = ["zero-hole", "preallocated-tail"];

/** The kept batches whose place nothing confirms, joined where they are adjacent. */
export function unconfirmedOf({ runs, settled, isCompacted }: Belonging): Unconfirmed[] {
  const found: Unconfirmed[] = [];
  const kept = runs.filter(({ isKept }) => isKept);
  const hasMisplaced = runs.some(({ isKept, batches }) => !isKept && batches > 1);
  for (const [at, run] of kept.entries()) {
    const { anchors, link, faultBefore, faultAfter, position, first, last } = run;
    const mayBeMoved = hasMisplaced && (run.opensByGap || (run.endsInCopy && !anchors.start));
    const opensLog = anchors.start && first === 0n && faultAfter?.batches === null;
    if (
      anchors.knownEnd ||
      anchors.index ||
      run.sizeBytes >= LONG_RUN_BYTES ||
      ((anchors.start || link !== null) && !opensLog && !mayBeMoved)
    )
      continue;
    const [before, after] = [kept[at - 1], kept[at + 1]];
    let latest = found.at(-1);
    if (latest === undefined || endOf(latest) !== position) {
      const from = before === undefined ? settled.nextOffset : before.last + 1n;
      const isAfterGap = (before?.end ?? settled.end) === position && from !== null && from < first;
      const gaps = isAfterGap ? [{ position, fromOffset: from, toOffset: first }] : [];
      latest = {
        position,
        sizeBytes: 0,
        firstOffset: first,
        lastOffset: last,
        gaps,
        mayBeForeign: false,
        isSuspect: false,
      };
      found.push(latest);
    }
    latest.sizeBytes += run.sizeBytes;
    latest.lastOffset = last;
    latest.mayBeForeign ||=
      run.isFloating || [faultBefore, faultAfter].some((fault) => fault !== null && !ZEROS.includes(fault.shape.code));
    latest.isSuspect ||=
      run.isFloating && [faultBefore, faultAfter].some((fault) => fault?.shape.code === "foreign-bytes");
    if (after?.position === run.end && !(after.isFloating && isCompacted) && after.first > last + 1n)
      latest.gaps.push({ position: run.end, fromOffset: last + 1n, toOffset: after.first });
  }
  // With no sign of a misplaced block, a gap is only a gap.
  for (const range of found) if (!hasMisplaced && !range.isSuspect) range.gaps = [];
  return found;
}
