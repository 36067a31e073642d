// The batches that could be restored from the damaged bytes, and when each kind is used.

import { sameBytes } from "../../base/bytes.js";
import type { Observation } from "../../findings/observation.js";
import { isDamagedSpan } from "../../findings/verdict.js";
import type { RawHeader } from "../../format/batch/raw-header.js";
import { isDamagedFormOf, isExplainedOffset } from "../../scan/order/damaged-offset.js";
import { type BatchRange, indexFrom, tablesOf } from "./batch-ranges.js";
import { type RestoredBatch, restoreSpan } from "./restore-batches.js";
import { stepOf } from "./steps.js";
import { type Hole, offsetsOf, type WorkingLog } from "./working-log.js";

type Candidate = RestoredBatch & { hole: Hole };

/** A second copy of one of the log's batches must not be given the offsets of the batch that it has overwritten. */
async function withoutStrayCopies(log: WorkingLog, candidates: readonly Candidate[]): Promise<Candidate[]> {
  const claims = new Map<BatchRange, Map<bigint, RawHeader[]>>();
  for (const { formerHeader } of candidates) {
    const offset = formerHeader?.lastOffset() ?? -1n;
    const range = log.ranges[indexFrom(log.ranges, offset)];
    if (formerHeader === null || range === undefined || range.firstOffset > offset) continue;
    const byOffset = claims.get(range) ?? new Map<bigint, RawHeader[]>();
    claims.set(range, byOffset.set(offset, [...(byOffset.get(offset) ?? []), formerHeader]));
  }
  const copies = new Set<RawHeader | null>();
  for (const [range, byOffset] of claims) {
    for await (const table of tablesOf(log.reader, range.parts)) {
      for (let row = 0; row < table.count; row++) {
        for (const header of byOffset.get(table.lastOffset(row)) ?? [])
          if (sameBytes(header.bytes, table.bytesOf(row).subarray(0, header.bytes.length))) copies.add(header);
      }
    }
  }
  return candidates.filter(({ formerHeader }) => !copies.has(formerHeader));
}

const storedOffsetFor = ({ magic, firstOffset, lastOffset }: BatchRange): bigint =>
  magic === 2 ? firstOffset : lastOffset;

/** A whole batch from elsewhere looks just like the log's own with a damaged offset. */
function mayBeForeign(log: WorkingLog, { formerHeader, range, action, hole }: Candidate): boolean {
  if (formerHeader === null || action.action !== "restore-header") return false;
  if (action.fields.includes("length") || action.fields.includes("magic")) return false;
  const claimed = log.holeAt(formerHeader.offset);
  const isMissedElsewhere =
    claimed !== undefined && claimed !== hole && claimed.loss.isDamage && formerHeader.offset > 0n;
  return (isMissedElsewhere && claimed.to !== null) || !isExplainedOffset(formerHeader.offset, storedOffsetFor(range));
}

export async function findCandidates(log: WorkingLog, holes: ReadonlyMap<Observation, Hole>): Promise<Candidate[]> {
  const misplaced = new Set<Observation>([...log.partition.misplaced.values()].flat().map(({ damage }) => damage));
  const open = new Set(log.holes);
  const candidates: Candidate[] = [];
  for (const [damage, hole] of holes) {
    if (!isDamagedSpan(damage) || !open.has(hole)) continue;
    // Valid batches that confirm each other's offsets are never renumbered.
    if (misplaced.has(damage)) continue;
    for (const restored of await restoreSpan(log, damage, hole)) candidates.push({ ...restored, hole });
  }
  const distinct = await withoutStrayCopies(log, candidates);
  return distinct.map((found) =>
    mayBeForeign(log, found) ? { ...found, action: { action: "keep-undecided" } } : found,
  );
}

/**
 * A batch whose offset is far off could also be a valid one from another log, so replicas are tried first for those.
 */
export function isCertainMatch({ formerHeader, range }: Candidate): boolean {
  return formerHeader === null || isDamagedFormOf(formerHeader.offset, storedOffsetFor(range));
}

/** Uses the candidates of one kind whose offsets are still free, if the user allows that kind. */
export function useCandidates(
  log: WorkingLog,
  candidates: readonly Candidate[],
  kind: RestoredBatch["action"]["action"],
): void {
  const usable = candidates.filter(({ action, range }) => {
    const next = log.ranges[indexFrom(log.ranges, range.firstOffset)];
    return action.action === kind && (next === undefined || next.firstOffset > range.lastOffset);
  });
  const isAllowed = kind === "restore-header" || log.choices[kind === "fix-bit" ? "fixBits" : "keepUndecided"];
  for (const { range, action, hole } of usable) {
    if (isAllowed) log.steps.push(stepOf(action, hole.loss.subject, { restoredOffsets: offsetsOf(range) }));
    else hole.loss.wouldHelp = kind === "fix-bit" ? "fix-bits" : "keep-undecided";
  }
  if (isAllowed) log.fill(usable.map(({ range }) => range));
}
