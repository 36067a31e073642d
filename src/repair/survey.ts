// Divides a checked partition into the parts that stand and the holes between them.
import { type FindingCode, type Observation, verdictFor } from "../check/observation.js";
import type { ScannedSegment } from "../check/partition-facts.js";
import { endOf, type Span } from "../scan/summary.js";
import type { Draft, Hole, Loss } from "./draft.js";
import { type Part, partOfStretch, readParts } from "./parts.js";
import { subjectOf } from "./steps.js";

/** A transaction marker has 78 bytes, and up to 9 more under a delete horizon. */
const MAX_MARKER_BYTES = 87;
/** These have lost bytes, so their size is not that of the batches that they held. */
const CUT: readonly FindingCode[] = ["torn-tail", "torn-write"];

export type DamagedSpan = Observation & Span;

export function isDamagedSpan(observation: Observation): observation is DamagedSpan {
  return observation.doubts !== undefined && verdictFor(observation.fact.code, observation.severity) === "damaged";
}

/** The intact batches of a segment, in the file's order. */
export async function intactPartsOf(draft: Draft, { file, scan }: ScannedSegment): Promise<Part[]> {
  const [pieces, home] = [draft.piecesOf(file, { position: 0, sizeBytes: scan.sizeBytes }), draft.homeOf(file)];
  const parts = scan.stretches.map((stretch) => partOfStretch(stretch, pieces, home));
  // Side files can show that the last batch is damaged, after the scan has counted it.
  const last = scan.stretches.at(-1);
  if (last === undefined || !scan.damage.some(({ position }) => position === last.lastBatchPosition)) return parts;
  const rest = draft.piecesOf(file, { position: last.position, sizeBytes: last.lastBatchPosition - last.position });
  return [...parts.slice(0, -1), ...(await readParts(draft.reader, { pieces: rest, home }))];
}

function lossOf(observation: Observation): Loss {
  const { fact, severity, sizeBytes, doubts } = observation;
  const isOneLargeBatch = doubts?.batches === 1 && (sizeBytes ?? 0) > MAX_MARKER_BYTES;
  return {
    subject: subjectOf(observation),
    missingBytes: doubts === undefined || CUT.includes(fact.code) ? null : sizeBytes,
    isDamage: severity === "error",
    mayHoldMarker: !isOneLargeBatch,
    wouldHelp: doubts?.undecided ? "keep-undecided" : null,
  };
}

function holeOf(draft: Draft, observation: Observation, previous: Hole | undefined): Hole | null {
  const { fact, file, lostOffsets } = observation;
  const loss = lossOf(observation);
  // A gap at the end of a segment is most likely a missing one, which gets its own name back.
  if (fact.code === "offset-gap")
    return { from: fact.firstOffset, to: fact.lastOffset + 1n, home: fact.firstOffset, loss };
  if (!isDamagedSpan(observation) || lostOffsets === null) return null;
  if (previous?.to === null && endOf(previous.loss.subject as Span) === observation.position) {
    Object.assign(previous.loss, { missingBytes: null, mayHoldMarker: true });
    return null;
  }
  const from = lostOffsets.first ?? previous?.to ?? draft.homeOf(file);
  return { from, to: lostOffsets.last === null ? null : lostOffsets.last + 1n, home: draft.homeOf(file), loss };
}

/** Returns the hole that each observation leaves, for those that leave one. */
export function findHoles(draft: Draft): Map<Observation, Hole> {
  const holes = new Map<Observation, Hole>();
  let previous: Hole | undefined;
  for (const observation of draft.partition.observations) {
    const hole = holeOf(draft, observation, previous);
    if (hole === null) continue;
    holes.set(observation, hole);
    previous = hole;
  }
  draft.holes = [...holes.values()].sort((a, b) => Number(a.from - b.from));
  return holes;
}
