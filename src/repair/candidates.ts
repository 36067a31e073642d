// The batches that could be brought back from the damaged bytes, and when each kind is used.
import type { Observation } from "../check/observation.js";
import { sameBytes } from "../codec/bytes.js";
import type { RawHeader } from "../format/raw-header.js";
import { differByOneBit } from "../scan/order-conflict.js";
import { endOf } from "../scan/summary.js";
import { type Draft, type Hole, rangeOf } from "./draft.js";
import { type Mended, mendSpan } from "./mend.js";
import { indexFrom, type Part, runsOf } from "./parts.js";
import { stepOf } from "./steps.js";
import { isDamagedSpan } from "./survey.js";

type Candidate = Mended & { hole: Hole };

/** A second copy of one of the log's batches must not be given the offsets of the batch that it has overwritten. */
async function withoutStrayCopies(draft: Draft, candidates: readonly Candidate[]): Promise<Candidate[]> {
  const claims = new Map<Part, Map<bigint, RawHeader[]>>();
  for (const { formerHeader } of candidates) {
    const offset = formerHeader?.lastOffset() ?? -1n;
    const part = draft.parts[indexFrom(draft.parts, offset)];
    if (formerHeader === null || part === undefined || part.firstOffset > offset) continue;
    const byOffset = claims.get(part) ?? new Map<bigint, RawHeader[]>();
    claims.set(part, byOffset.set(offset, [...(byOffset.get(offset) ?? []), formerHeader]));
  }
  const copies = new Set<RawHeader | null>();
  for (const [part, byOffset] of claims) {
    for await (const run of runsOf(draft.reader, part.pieces)) {
      for (let row = 0; row < run.count; row++) {
        for (const header of byOffset.get(run.lastOffset(row)) ?? [])
          if (sameBytes(header.bytes, run.bytesOf(row).subarray(0, header.bytes.length))) copies.add(header);
      }
    }
  }
  return candidates.filter(({ formerHeader }) => !copies.has(formerHeader));
}

export async function findCandidates(draft: Draft, holes: ReadonlyMap<Observation, Hole>): Promise<Candidate[]> {
  const rivals = new Map(draft.partition.segments.map(({ file, scan }) => [file, scan.rivals]));
  const candidates: Candidate[] = [];
  for (const [damage, hole] of holes) {
    if (!isDamagedSpan(damage)) continue;
    // Valid batches that vouch for each other's offsets are never renumbered.
    if (rivals.get(damage.file)?.some((span) => span.position < endOf(damage) && endOf(span) > damage.position))
      continue;
    for (const mended of await mendSpan(draft, damage, hole)) candidates.push({ ...mended, hole });
  }
  return withoutStrayCopies(draft, candidates);
}

/** An offset that is far off could also be that of a valid batch from another log, so a replica has the first word. */
export function isBeyondDoubt({ formerHeader, part }: Candidate): boolean {
  return (
    formerHeader === null || differByOneBit(formerHeader.offset, part.magic === 2 ? part.firstOffset : part.lastOffset)
  );
}

/** Uses the candidates of one kind whose offsets are still free, if the user allows that kind. */
export function useCandidates(draft: Draft, candidates: readonly Candidate[], kind: Mended["action"]["action"]): void {
  const usable = candidates.filter(({ action, part }) => {
    const next = draft.parts[indexFrom(draft.parts, part.firstOffset)];
    return action.action === kind && (next === undefined || next.firstOffset > part.lastOffset);
  });
  const isAllowed = kind === "restore-header" || draft.choices[kind === "fix-bit" ? "fixBits" : "keepUndecided"];
  for (const { part, action, hole } of usable) {
    if (isAllowed) draft.steps.push(stepOf(action, hole.loss.subject, { restoredOffsets: rangeOf(part) }));
    else hole.loss.wouldHelp = kind === "fix-bit" ? "fix-bits" : "keep-undecided";
  }
  if (isAllowed) draft.fill(usable.map(({ part }) => part));
}
