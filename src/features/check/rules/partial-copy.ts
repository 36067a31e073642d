// What still holds of a directory that may lack some of its files.
import { type FindingCode, type Observation, observe } from "../../../findings/observation.js";
import type { PartitionFacts } from "../../../log/partition-facts.js";

/** A file that is merely absent can cause these. */
const NEED_ALL_FILES: readonly FindingCode[] = [
  "missing-segment",
  "missing-index",
  "missing-partition-metadata",
  "missing-kraft-snapshot",
  "offset-gap",
  "log-too-short",
  "sequence-break",
  "open-transaction",
  "bad-transaction-index",
  "bad-epoch-checkpoint",
  "replay-failure",
  "nothing-to-check",
];

export function observePartialCopy({ segments }: PartitionFacts, observations: readonly Observation[]): Observation[] {
  const sizeOf = new Map(segments.map((segment) => [segment.file, "scan" in segment ? segment.scan.sizeBytes : 0]));
  const kept = observations.flatMap((observation): Observation[] => {
    const { fact, file, position, sizeBytes, lostOffsets } = observation;
    if (NEED_ALL_FILES.includes(fact.code)) return [];
    // The next segment at hand may not be the next one, so it bounds no loss and is nowhere to resume.
    const reachesEnd = lostOffsets !== null && (position ?? 0) + (sizeBytes ?? 0) >= (sizeOf.get(file) ?? 0);
    const unbounded = reachesEnd
      ? { lostOffsets: { ...lostOffsets, last: null }, resumeOffset: null, seekOffset: null }
      : {};
    return [{ ...observation, ...unbounded, deletedAtStart: null }];
  });
  return [...kept, observe({ code: "partial-copy" }, "warning")];
}
