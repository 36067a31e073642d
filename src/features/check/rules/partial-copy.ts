// Keeps the observations that are still true if the directory lacks some of its files.

import { type Observation, observe } from "../../../findings/observation.js";
import { traitsOf } from "../../../findings/traits.js";
import type { PartitionFacts } from "../facts.js";

export function observePartialCopy({ segments }: PartitionFacts, observations: readonly Observation[]): Observation[] {
  const sizeOf = new Map(segments.map((segment) => [segment.file, "scan" in segment ? segment.scan.sizeBytes : 0]));
  const kept = observations.flatMap((observation): Observation[] => {
    const { file, position, sizeBytes, lostOffsets } = observation;
    if (traitsOf(observation).partialCopy === "void") return [];
    // The real next segment may be missing, so neither the end of the loss nor the resume offset is known.
    const reachesEnd = lostOffsets !== null && (position ?? 0) + (sizeBytes ?? 0) >= (sizeOf.get(file) ?? 0);
    const unbounded = reachesEnd
      ? { lostOffsets: { ...lostOffsets, last: null }, resumeOffset: null, seekOffset: null }
      : {};
    return [{ ...observation, ...unbounded, deletedAtStart: null, atStart: undefined }];
  });
  return [...kept, observe({ code: "partial-copy" }, "warning")];
}
