// What a start after a clean stop makes of damage near the end of a log.

import { firstIndex } from "../../../base/collections.js";
import { endOf } from "../../../base/span.js";
import { isAboutBytes, type Observation, type StartEffect } from "../../../findings/observation.js";
import type { ScannedSegment } from "../../../log/places.js";
import type { EndOutcome } from "../../../scan/end-search.js";

function outcomeOf(observation: Observation, { indexFiles, scan }: ScannedSegment): EndOutcome | undefined {
  const searches = indexFiles?.endSearches ?? [];
  if (!isAboutBytes(observation)) {
    // A log that was cut between two batches can leave its last index entry past the end.
    const { fact, file } = observation;
    if (fact.code === "bad-index") {
      if (!file?.endsWith(".index") || observation.severity !== "error") return undefined;
      const isLastEntry = fact.entry === (indexFiles?.offsets?.entries ?? 0) - 1;
      return searches[0]?.outcome ?? (isLastEntry ? { kind: "unknown" } : undefined);
    }
    const isCut = fact.code === "log-too-short" && scan.damage.length === 0 && fact.source !== "the log start offset";
    return isCut ? searches[0]?.outcome : undefined;
  }
  if (!indexFiles?.offsets) {
    // The search may start anywhere, so only damage whose headers still lead through it is known to be harmless.
    const span =
      scan.damage[firstIndex(scan.damage.length, (at) => (scan.damage[at]?.position ?? 0) >= observation.position)];
    return span?.highestOffset === null ? { kind: "unknown" } : undefined;
  }
  const search = searches[firstIndex(searches.length, (at) => (searches[at]?.position ?? 0) >= observation.position)];
  return search !== undefined && search.position < endOf(observation) ? search.outcome : undefined;
}

/** @param segment The last segment of a log, which no index forces a clean start to recover. */
export function cleanStartEffect(
  observation: Observation,
  segment: ScannedSegment,
  logStartOffset: bigint,
): StartEffect | undefined {
  const outcome = outcomeOf(observation, segment);
  if (outcome === undefined) return undefined;
  const baseOffset = segment.baseOffset ?? 0n;
  if (outcome.kind === "base")
    return baseOffset < logStartOffset ? { kind: "deletes-log" } : { kind: "falls-to-base", baseOffset };
  if (outcome.kind !== "ends") return { kind: outcome.kind === "fails" ? "fails" : "may-fail" };
  const { offset, isBlocked, isOpened } = outcome;
  if (offset !== null && offset < logStartOffset) return { kind: "deletes-log" };
  const isLast = (observation.position ?? 0) + (observation.sizeBytes ?? 0) >= segment.scan.sizeBytes;
  const trueEnd = (isLast ? observation.resumeOffset : (segment.scan.ends?.lastOffset ?? -1n) + 1n) ?? offset;
  if (!isBlocked && offset === trueEnd) return undefined;
  // No producer snapshot fits a wrong end, so the broker replays the log up to there.
  if (isOpened) return { kind: "may-fail" };
  return { kind: offset !== null && trueEnd !== null && offset > trueEnd ? "ends-late" : "ends-early", offset };
}
