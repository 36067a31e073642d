// Divides a checked partition into intact batch ranges and the holes between them.

import { endOf, type Span } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import { type DamagedSpan, isDamagedSpan } from "../../findings/verdict.js";
import type { ScannedSegment } from "../../log/places.js";
import { type BatchRange, rangeInFile, readRanges } from "./batch-ranges.js";
import { type Subject, subjectOf } from "./steps.js";
import { type Hole, type Loss, lossOf, type WorkingLog } from "./working-log.js";

/** A transaction marker has 78 bytes, and up to 9 more under a delete horizon. */
const MAX_MARKER_BYTES = 87;

/** The intact batches of a segment, in the file's order. */
export async function intactRangesOf(log: WorkingLog, { file, scan }: ScannedSegment): Promise<BatchRange[]> {
  const [parts, segmentBase] = [log.partsOf(file, { position: 0, sizeBytes: scan.sizeBytes }), log.segmentBaseOf(file)];
  const gapEnds = scan.gaps.map(({ toOffset }) => toOffset);
  const ranges: BatchRange[] = [];
  for (const range of scan.epochRanges.map((epochRange) => rangeInFile(epochRange, parts, segmentBase))) {
    // Split at each gap that is a hole, so that it falls between ranges and can be filled.
    const cuts = gapEnds.filter(
      (end) => end > range.firstOffset && end <= range.lastOffset && log.holes.some(({ to }) => to === end),
    );
    ranges.push(
      ...(cuts.length === 0
        ? [range]
        : await readRanges(log.reader, range, (first) => cuts.findLast((end) => end <= first))),
    );
  }
  return ranges;
}

function lossIn({ fact, sizeBytes, doubts, lostOffsets }: DamagedSpan, subject: Subject): Loss {
  // A torn batch has lost bytes too, so its size means nothing. A log's torn end is one batch, so any batch replaces
  // it.
  const cutBytes = fact.code === "torn-tail" && lostOffsets?.last === null ? 1 : null;
  return {
    ...lossOf(subject, true),
    missingBytes: "missingBytes" in fact ? cutBytes : sizeBytes,
    mayHoldMarker: doubts?.batches !== 1 || sizeBytes <= MAX_MARKER_BYTES,
    wouldHelp: doubts?.undecided ? "keep-undecided" : null,
  };
}

function holeOf(log: WorkingLog, observation: Observation, previous: Hole | undefined): Hole | null {
  const { fact, file, lostOffsets, severity } = observation;
  const subject = subjectOf(observation);

  if (fact.code === "offset-gap") {
    const { scan } = log.partition.segments.find((segment) => segment.file === file) as ScannedSegment;
    // A gap at the end of a segment is most likely a missing segment, so it gets that segment's name.
    const segmentBase = observation.position === scan.sizeBytes ? fact.firstOffset : log.segmentBaseOf(file);
    return {
      from: fact.firstOffset,
      to: fact.lastOffset + 1n,
      segmentBase,
      loss: lossOf(subject, severity === "error"),
    };
  }
  if (!isDamagedSpan(observation) || lostOffsets === null) return null;
  const loss = lossIn(observation, subject);
  if (previous?.to === null && endOf(previous.loss.subject as Span) === observation.position) {
    Object.assign(previous.loss, { missingBytes: null, mayHoldMarker: true });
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
  let previous: Hole | undefined;
  for (const observation of log.partition.observations) {
    const hole = holeOf(log, observation, previous);
    if (hole === null) continue;
    holes.set(observation, hole);
    previous = hole;
  }
  log.holes = [...holes.values()].sort((a, b) => Number(a.from - b.from));
  return holes;
}
