// All the rules for one partition directory, or one file.

import type { Observation } from "../../../findings/observation.js";
import type { ScannedSegment } from "../../../log/places.js";
import { gapsOf } from "../../../log/segment-rules.js";
import { type PartitionFacts, type SideFiles, scannedSegments } from "../facts.js";
import { isDamaged, observeIndexes } from "./indexes.js";
import { isCompacted, observeLogEnd, observeMissing, withLastOffsetJudged } from "./missing-offsets.js";
import { observeSequences, observeTransactions } from "./producers.js";
import { observeSegments } from "./segments.js";
import { observeEpochCheckpoint, observeKraftSnapshots, observeSmallFiles } from "./side-files.js";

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
  const tailIsError = known.some(({ file, severity }) => file === last?.file && severity === "error");
  return [
    ...segments.flatMap((segment) => observeIndexes(segment, side.isWholeCopy)),
    ...observeMissing(segments, facts, side),
    ...(last === undefined || tailIsError ? [] : observeLogEnd(last, facts, side)),
    ...observeEpochCheckpoint(hasValidEpochs ? segments.filter((segment) => !isDamaged(segment)) : [], facts, side),
    ...observeTransactions(segments, side, compacted),
    // Coordinators write their topics with no regard to sequences.
    ...(isComplete && !compacted && !facts.name?.topic.startsWith("__") ? observeSequences(segments) : []),
    ...observeSmallFiles(segments, facts, side),
    ...observeKraftSnapshots(facts, side),
  ];
}

/** Side files can change what counts as intact, so this also returns updated facts. */
export function observeDirectory(listed: PartitionFacts): { facts: PartitionFacts; observations: Observation[] } {
  const { side } = listed;
  const facts = {
    ...listed,
    segments: listed.segments.map((segment) =>
      "scan" in segment && side !== undefined ? withLastOffsetJudged(segment, listed, side) : segment,
    ),
  };
  const ofSideFiles = (known: readonly Observation[]): Observation[] =>
    side === undefined ? [] : observeAgainstSideFiles(scannedSegments(facts), facts, side, known);
  return { facts, observations: observeSegments(facts, ofSideFiles) };
}
