// All the rules for one partition directory, or one file.

import { higher } from "../../../base/longs.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { observeLogEnd } from "../../../log/log-evidence.js";
import { orphanOffsets } from "../../../log/partition.js";
import type { ScannedSegment } from "../../../log/places.js";
import { gapsOf, observeRange } from "../../../log/segment-rules.js";
import { type PartitionFacts, type SideFiles, scannedSegments } from "../facts.js";
import { isDamaged, observeIndexes } from "./indexes.js";
import { observeKraftSnapshots } from "./kraft-snapshots.js";
import { isCompacted, observeMissing } from "./missing-offsets.js";
import { observeSequences, observeTransactions } from "./producers.js";
import { observeSegments } from "./segments.js";
import { observeEpochCheckpoint, observeSmallFiles } from "./side-files.js";

/** A broker always leaves a segment, so with none, all that a clean stop recorded is gone. */
function observeEmptied({ segments, log, name }: PartitionFacts, side: SideFiles): Observation[] {
  const end = log?.cleanEnd ?? 0n;
  const first = higher(side.logStartOffset ?? 0n, orphanOffsets(side.names)[0] ?? 0n);
  if (segments.length > 0 || name?.state !== null || end <= first) return [];
  const fact = {
    code: "log-too-short",
    source: "the recovery point",
    recordedOffset: end,
    logEndOffset: first,
  } as const;
  return [observe(fact, "error", { lostOffsets: { first, last: end - 1n }, resumeOffset: end })];
}

function observeAgainstSideFiles(
  segments: readonly ScannedSegment[],
  facts: PartitionFacts,
  side: SideFiles,
  known: readonly Observation[],
): Observation[] {
  const compacted = isCompacted(segments, side);
  const isComplete =
    segments.length === facts.segments.length &&
    !segments.some((segment) => isDamaged(segment) || gapsOf(segment).length > 0);
  const hasValidEpochs = !known.some(
    ({ fact }) => fact.code === "leader-epoch-falls" || fact.code === "segment-overlap",
  );
  const last = segments.at(-1);

  return [
    ...segments.flatMap((segment) => observeIndexes(segment, side.isWholeCopy)),
    ...observeMissing(segments, facts, side, known),
    ...(last === undefined ? observeEmptied(facts, side) : observeLogEnd(last, facts)),
    ...observeEpochCheckpoint(
      hasValidEpochs ? segments.filter((segment) => observeRange(segment).length === 0) : [],
      facts,
      side,
    ),
    ...observeTransactions(segments, side, compacted),
    // Coordinators write their topics with no regard to sequences.
    ...(isComplete && !compacted && !facts.name?.topic.startsWith("__") ? observeSequences(segments) : []),
    ...observeSmallFiles(segments, facts, side),
    ...observeKraftSnapshots(facts, side),
  ];
}

export function observeDirectory(facts: PartitionFacts): Observation[] {
  const { side } = facts;
  return observeSegments(facts, (known) =>
    side === undefined ? [] : observeAgainstSideFiles(scannedSegments(facts), facts, side, known),
  );
}
