import { overlapping, unionOf, without } from "../../../base/ranges.js";
import { type Observation, observe, observeFailure } from "../../../findings/observation.js";
import type { ScannedSegment } from "../../../log/places.js";
import { observeSegment, type SeekPoint } from "../../../log/segment-rules.js";
import { type PartitionFacts, scannedSegments } from "../facts.js";
import { observeEpochs } from "./epochs.js";
import { observeLegacyFormat } from "./legacy-format.js";
import { withPredictions } from "./recovery.js";

/** Joins the scans of a partition's segments. The result is in log order. */
function observeInLogOrder(partition: PartitionFacts): Observation[] {
  const { segments } = partition;
  const endsOf = (at: number) => {
    const segment = segments[at];
    return segment !== undefined && "scan" in segment ? segment.scan.ends : null;
  };

  // Work backwards, because the seek offset for damage at a segment's end depends on the next segment.
  const bySegment = new Map<string | null, Observation[]>();
  let laterSeek: SeekPoint | null | undefined;
  for (const [at, segment] of [...segments.entries()].reverse()) {
    const { file, endOffset } = segment;
    const nextSeek =
      laterSeek === undefined && endOffset !== null ? { offset: endOffset, skippedRecords: 0 } : (laterSeek ?? null);
    const neighbours = {
      timestampBefore: endsOf(at - 1)?.lastTimestamp ?? null,
      timestampAfter: endsOf(at + 1)?.firstTimestamp ?? null,
      nextSeek,
    };
    let observations: Observation[];
    if ("scan" in segment) observations = observeSegment(segment, partition, neighbours);
    // Retention and the cleaner delete segments at any time.
    else if (segment.failure.errorCode === "ENOENT" && !partition.isLoneFile)
      observations = [observe({ code: "file-vanished" }, "info", { file })];
    else observations = [observeFailure(file, segment.failure)];
    bySegment.set(file, observations);

    const opening = observations.find(
      ({ position, severity, doubts }) => position === 0 && severity === "error" && doubts !== undefined,
    );
    if (opening === undefined) laterSeek = undefined;
    else
      laterSeek =
        opening.seekOffset === null
          ? null
          : { offset: opening.seekOffset, skippedRecords: opening.skippedRecords ?? 0 };
  }

  for (const observation of observeEpochs(scannedSegments(partition), partition.side))
    bySegment.get(observation.file)?.push(observation);
  return [...bySegment.values()]
    .reverse()
    .flatMap((observations) => observations.sort((a, b) => (a.position ?? 0) - (b.position ?? 0)));
}

/** Offsets are not lost if a file with the wrong name holds them. */
function withoutHeldGaps(observations: readonly Observation[], segments: readonly ScannedSegment[]): Observation[] {
  const strays = segments.flatMap(({ scan }) => [scan.belowBase ?? [], scan.overlap ?? []].flat());
  const held = unionOf(strays.map(({ firstOffset: first, lastOffset: last }) => ({ first, last })));
  return observations.filter(({ fact }) => {
    const gap = fact.code === "offset-gap" ? { first: fact.firstOffset, last: fact.lastOffset } : null;
    return gap === null || without([gap], overlapping(held, gap)).length > 0;
  });
}

/** The year 2001 in each wrong unit. From there to four times as much (2096), a timestamp is taken to be in that unit. */
const UNITS = [
  ["seconds", 10n ** 9n],
  ["microseconds", 10n ** 15n],
  ["nanoseconds", 10n ** 18n],
] as const;

/** Looks at each segment's first and last batch. */
function observeTimestamps(segments: readonly ScannedSegment[]): Observation[] {
  for (const { file, scan } of segments) {
    for (const timestamp of scan.ends === null ? [] : [scan.ends.firstTimestamp, scan.ends.lastTimestamp]) {
      const [unit = null] = UNITS.find(([, from]) => timestamp >= from && timestamp < 4n * from) ?? [];
      if (unit !== null || timestamp < -1n)
        return [observe({ code: "implausible-timestamp", timestamp, unit }, "warning", { file })];
    }
  }
  return [];
}

/**
 * All observations about the segments. Every check of a file, a stream or a directory goes through here.
 * @param ofSideFiles Adds the observations about side files, given the damage found so far.
 */
export function observeSegments(
  facts: PartitionFacts,
  ofSideFiles: (known: readonly Observation[]) => Observation[] = () => [],
): Observation[] {
  const segments = scannedSegments(facts);
  const damage = withoutHeldGaps(observeInLogOrder(facts), segments);
  const predicted = withPredictions([...damage, ...withoutHeldGaps(ofSideFiles(damage), segments)], segments, facts);
  return [...predicted, ...observeTimestamps(segments), ...observeLegacyFormat(segments)];
}
