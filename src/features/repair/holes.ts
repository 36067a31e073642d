// Divides a checked partition into intact batch ranges and the holes between them.

import { endOf, type Span } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import { type DamagedSpan, isDamagedSpan } from "../../findings/verdict.js";
import type { ScannedSegment } from "../../log/places.js";
import { type BatchRange, rangeInFile } from "./batch-ranges.js";
import { type Subject, subjectOf } from "./steps.js";
import { type Hole, type Loss, lossOf, type WorkingLog } from "./working-log.js";

/** A transaction marker has 78 bytes, and up to 9 more under a delete horizon. */
const MAX_MARKER_BYTES = 87;

/** The intact batches of a segment, in the file's order. */
export function intactRangesOf(log: WorkingLog, { file, scan }: ScannedSegment): BatchRange[] {
  const [parts, segmentBase] = [log.partsOf(file, { position: 0, sizeBytes: scan.sizeBytes }), log.segmentBaseOf(file)];
  return scan.epochRanges.map((epochRange) => rangeInFile(epochRange, parts, segmentBase));
}

function lossIn(log: WorkingLog, span: DamagedSpan, subject: Subject): Loss {
  const { fact, sizeBytes, doubts, lostOffsets } = span;
  // A torn batch has lost bytes too, so its size is a lower bound. At the log's end, it shows that one batch was there.
  const isLastBatch = fact.code === "torn-tail" && lostOffsets?.last === null;
  return {
    ...lossOf(subject, true),
    spans: [span],
    isCut: "missingBytes" in fact || log.partition.shiftedSpans.has(span),
    missingBytes: isLastBatch ? 1 : sizeBytes,
    mayHoldMarker: doubts?.batches !== 1 || sizeBytes <= MAX_MARKER_BYTES,
    wouldHelp: doubts?.undecided ? "keep-undecided" : null,
  };
}

function holeOf(
  log: WorkingLog,
  observation: Observation,
  previous: Hole | undefined,
  sizes: ReadonlyMap<string | null, number>,
): Hole | null {
  const { fact, file, lostOffsets, severity } = observation;
  const subject = subjectOf(observation);

  if (fact.code === "offset-gap") {
    // A gap at the end of a segment is most likely a missing segment, so it gets that segment's name.
    const segmentBase = observation.position === sizes.get(file) ? fact.firstOffset : log.segmentBaseOf(file);
    return {
      from: fact.firstOffset,
      to: fact.lastOffset + 1n,
      segmentBase,
      loss: lossOf(subject, severity === "error"),
    };
  }
  if (!isDamagedSpan(observation) || lostOffsets === null) return null;
  const loss = lossIn(log, observation, subject);
  if (previous?.to === null && endOf(previous.loss.subject as Span) === observation.position) {
    Object.assign(previous.loss, { isCut: true, mayHoldMarker: true });
    return null;
  }
  const from = lostOffsets.first ?? previous?.to ?? log.segmentBaseOf(file);
  return {
    from,
    to: lostOffsets.last === null ? null : lostOffsets.last + 1n,
    segmentBase: log.segmentBaseOf(file),
    loss,
  };
}

/** Returns the hole that each observation leaves, for those that leave one. */
export function findHoles(log: WorkingLog): Map<Observation, Hole> {
  const holes = new Map<Observation, Hole>();
  const sizes = new Map(log.partition.segments.map(({ file, scan }) => [file, scan.sizeBytes]));
  let previous: Hole | undefined;
  for (const observation of log.partition.observations) {
    const hole = holeOf(log, observation, previous, sizes);
    if (hole === null) continue;
    holes.set(observation, hole);
    previous = hole;
  }
  log.holes = [...holes.values()].sort((a, b) => Number(a.from - b.from));
  return holes;
}
