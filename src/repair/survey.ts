// Divides a checked partition into the parts that stand and the holes between them.

import { type FindingCode, type Observation, verdictFor } from "../check/observation.js";
import type { ScannedSegment } from "../check/partition-facts.js";
import { gapsOf } from "../check/segment-rules.js";
import { greatestOf } from "../format/longs.js";
import { endOf, type Span } from "../scan/summary.js";
import { type Draft, type Hole, type Loss, lossOf } from "./draft.js";
import { type Part, partOfStretch, readParts } from "./parts.js";
import { slicePieces } from "./pieces.js";
import { type Subject, subjectOf } from "./steps.js";

/** A transaction marker has 78 bytes, and up to 9 more under a delete horizon. */
const MAX_MARKER_BYTES = 87;
const CUT: readonly FindingCode[] = ["torn-tail", "torn-write"];

export type DamagedSpan = Observation & Span;

export function isDamagedSpan(observation: Observation): observation is DamagedSpan {
  return observation.doubts !== undefined && verdictFor(observation.fact.code, observation.severity) === "damaged";
}

/** The intact batches of a segment, in the file's order. */
export async function intactPartsOf(draft: Draft, { file, scan }: ScannedSegment): Promise<Part[]> {
  const [pieces, home] = [draft.piecesOf(file, { position: 0, sizeBytes: scan.sizeBytes }), draft.homeOf(file)];
  const gapEnds = scan.gaps.map(({ toOffset }) => toOffset);
  const parts: Part[] = [];
  for (const part of scan.stretches.map((stretch) => partOfStretch(stretch, pieces, home))) {
    // A gap that is a hole must lie between parts, where it can be filled.
    const cuts = gapEnds.filter(
      (end) => end > part.firstOffset && end <= part.lastOffset && draft.holes.some(({ to }) => to === end),
    );
    parts.push(
      ...(cuts.length === 0
        ? [part]
        : await readParts(draft.reader, part, (first) => cuts.findLast((end) => end <= first))),
    );
  }
  // Side files can show that the last batch is damaged, after the scan has counted it.
  const last = parts.at(-1);
  if (last === undefined || !scan.damage.some(({ position }) => position === scan.lastBatch?.position)) return parts;
  const rest = slicePieces(last.pieces, 0, last.lastBatchPosition);
  return [...parts.slice(0, -1), ...(await readParts(draft.reader, { pieces: rest, home }))];
}

function lossIn({ fact, sizeBytes, doubts, lostOffsets }: DamagedSpan, subject: Subject): Loss {
  // A cut has lost bytes too, so its size says nothing. A log's torn end is one batch, which any batch makes good.
  const cutBytes = fact.code === "torn-tail" && lostOffsets?.last === null ? 1 : null;
  return {
    ...lossOf(subject, true),
    missingBytes: CUT.includes(fact.code) ? cutBytes : sizeBytes,
    mayHoldMarker: doubts?.batches !== 1 || sizeBytes <= MAX_MARKER_BYTES,
    wouldHelp: doubts?.undecided ? "keep-undecided" : null,
  };
}

/** A segment that holds an earlier one's batches may have lost its own to them. */
function overwrittenHoleOf(draft: Draft, observation: Observation): Hole | null {
  const segment = draft.partition.segments.find(({ file }) => file === observation.file) as ScannedSegment;
  const gap = gapsOf(segment).find(({ position }) => position === segment.scan.sizeBytes);
  if (gap === undefined) return null;
  const home = draft.homeOf(segment.file);
  return {
    from: greatestOf([home], gap.fromOffset),
    to: gap.toOffset,
    home,
    loss: lossOf(subjectOf(observation), true),
  };
}

function holeOf(draft: Draft, observation: Observation, previous: Hole | undefined): Hole | null {
  const { fact, file, lostOffsets, severity } = observation;
  const subject = subjectOf(observation);
  if (fact.code === "offset-below-base") return overwrittenHoleOf(draft, observation);
  if (fact.code === "offset-gap") {
    const { scan } = draft.partition.segments.find((segment) => segment.file === file) as ScannedSegment;
    // A gap at the end of a segment is most likely a missing one, which gets its own name back.
    const home = observation.position === scan.sizeBytes ? fact.firstOffset : draft.homeOf(file);
    const hole = {
      from: fact.firstOffset,
      to: fact.lastOffset + 1n,
      home,
      loss: lossOf(subject, severity === "error"),
    };
    return scan.belowBase === null ? hole : null;
  }
  if (!isDamagedSpan(observation) || lostOffsets === null) return null;
  const loss = lossIn(observation, subject);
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
