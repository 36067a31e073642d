// Whether the log holds all the offsets that other files say it should.

import { type Observation, observe } from "../../../findings/observation.js";
import { METADATA_TOPIC, offsetFileName } from "../../../format/files/names.js";
import { orphanOffsets } from "../../../log/partition.js";
import type { ScannedSegment } from "../../../log/places.js";
import { gapsOf } from "../../../log/segment-rules.js";
import type { PartitionFacts, SideFiles } from "../facts.js";

export function showsCompaction(segments: readonly ScannedSegment[], side: SideFiles): boolean {
  return side.cleanerOffset !== null || segments.some(({ scan }) => scan.hasThinnedBatch);
}

/** Whether this log's own cleaner cannot have made the gaps in a segment. */
export function hasDirtyGaps(
  { baseOffset, scan }: ScannedSegment,
  isCleaned: boolean,
  { cleanerOffset }: SideFiles,
): boolean {
  const isDirty = !isCleaned || (cleanerOffset !== null && (baseOffset ?? 0n) >= cleanerOffset);
  return isDirty && !scan.hasMoreGaps && !scan.hasThinnedBatch;
}

/** Whether the log has been compacted, here or on the leader that it was copied from. */
export function isCompacted(segments: readonly ScannedSegment[], side: SideFiles): boolean {
  const hasSigns = showsCompaction(segments, side);
  if (hasSigns || side.topic?.wasCompacted === false) return hasSigns;
  return segments.some(({ scan }) => scan.gaps.length > 0);
}

/** The gaps that are suspicious, but may be legal. Those that are known to be losses are in `known` already. */
export function observeMissing(
  segments: readonly ScannedSegment[],
  partition: PartitionFacts,
  side: SideFiles,
  known: readonly Observation[],
): Observation[] {
  // Retention deletes from the front, and a copy of a running broker can catch it half-way.
  const from = partition.cleanShutdown ? -1n : (partition.segments[0]?.baseOffset ?? -1n);
  const found = orphanOffsets(side.names)
    .filter((baseOffset) => baseOffset > from)
    .map((baseOffset) =>
      observe({ code: "missing-segment", baseOffset }, "warning", { file: offsetFileName(baseOffset, ".index") }),
    );
  const compacted = isCompacted(segments, side);
  const isNeverCompacted = !compacted && side.topic?.wasCompacted === false;
  const reported = new Set(known.flatMap(({ fact }) => (fact.code === "offset-gap" ? fact.lastOffset : [])));
  for (const segment of segments) {
    const { file, scan } = segment;
    for (const { position, fromOffset: firstOffset, toOffset } of gapsOf(segment)) {
      const isSuspect = position === scan.sizeBytes ? !compacted : isNeverCompacted;
      const fact = { code: "offset-gap", firstOffset, lastOffset: toOffset - 1n, isNeverCompacted } as const;
      if (isSuspect && !reported.has(fact.lastOffset))
        found.push(observe(fact, "warning", { file, position, sizeBytes: 0 }));
    }
    if (scan.hasMoreGaps && (isNeverCompacted || partition.name?.topic === METADATA_TOPIC))
      found.push(
        observe({ code: "limit-reached", limit: "gaps" }, "warning", {
          file,
          position: scan.gaps.at(-1)?.position ?? 0,
        }),
      );
  }
  return found;
}
