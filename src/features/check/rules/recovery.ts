// What a broker's start deletes. Its recovery cuts a segment at the first batch that fails, and searches no further.

import type { Deletion, Observation } from "../../../findings/observation.js";
import { TRAITS } from "../../../findings/traits.js";
import { METADATA_TOPIC } from "../../../format/files/names.js";
import type { ScannedSegment } from "../../../log/places.js";
import type { PartitionFacts } from "../facts.js";

/** Recovery checks sizes and CRCs only, and reads any magic above 2 as 2. */
function stopsRecovery({ fact, severity }: Observation): boolean {
  if (fact.code === "bad-magic") return fact.restoredMagic !== 2 || fact.storedMagic < 2 || fact.storedMagic > 0x7f;
  return severity === "error" && TRAITS[fact.code].start === "cuts";
}

/** Adds to each finding what a broker's start would delete because of it, ignoring any earlier damage. */
export function withDeletions(
  observations: readonly Observation[],
  segments: readonly ScannedSegment[],
  partition: PartitionFacts,
): Observation[] {
  const isMetadata = partition.name?.topic === METADATA_TOPIC;
  const recoveryPoint = isMetadata ? 0n : (partition.recoveryPoint ?? 0n);
  const logLast = segments.findLast(({ scan }) => scan.ends !== null)?.scan.ends?.lastOffset ?? null;
  let laterBytes = 0;
  const byFile = new Map(
    segments.toReversed().map((segment) => {
      laterBytes += segment.scan.sizeBytes;
      return [segment.file, { segment, restBytes: laterBytes }];
    }),
  );
  return observations.map((observation) => {
    const { segment, restBytes = 0 } = byFile.get(observation.file) ?? {};
    const { position, lostOffsets, resumeOffset } = observation;
    if (segment === undefined || position === null || !stopsRecovery(observation)) return observation;
    const { endOffset, scan, hasIndex } = segment;
    const firstOffset = lostOffsets === null ? resumeOffset : lostOffsets.first;
    const upTo = (last: bigint | null, sizeBytes: number): Deletion => ({
      firstOffset,
      lastOffset: last !== null && last >= (firstOffset ?? 0n) ? last : (lostOffsets?.last ?? null),
      sizeBytes,
    });
    const restOfLog = upTo(logLast, restBytes - position);
    // A segment with no index is recovered by itself at any start. In a partial copy the index may just have been left
    // out.
    const restOfSegment =
      hasIndex || !partition.side?.isWholeCopy
        ? null
        : upTo(endOffset === null ? logLast : endOffset - 1n, scan.sizeBytes - position);
    const isUnflushed = endOffset === null || endOffset > recoveryPoint;
    return {
      ...observation,
      deletedAtStart: {
        clean: restOfSegment ?? (isMetadata ? restOfLog : null),
        unclean: restOfSegment ?? (isUnflushed ? restOfLog : null),
      },
    };
  });
}
