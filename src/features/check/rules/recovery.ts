// What a broker's start deletes. Its recovery cuts a segment at the first batch that fails, and searches no further.

import { higher } from "../../../base/longs.js";
import type { Deletion, Observation } from "../../../findings/observation.js";
import { TRAITS, traitsOf } from "../../../findings/traits.js";
import { isNotable } from "../../../findings/verdict.js";
import { METADATA_TOPIC } from "../../../format/files/names.js";
import type { ScannedSegment } from "../../../log/places.js";
import type { PartitionFacts, SideFiles } from "../facts.js";
import { cleanStartEffect } from "./clean-start.js";
import { kraftSnapshotsOf } from "./kraft-snapshots.js";
import { isRecoveredForIndex } from "./transaction-index.js";

/** Recovery checks sizes and CRCs only, and reads any magic above 2 as 2. */
function stopsRecovery({ fact, severity }: Observation): boolean {
  if (fact.code === "bad-magic") return fact.restoredMagic !== 2 || fact.storedMagic < 2 || fact.storedMagic > 0x7f;
  return severity === "error" && TRAITS[fact.code].start === "cuts";
}

/** Whether any start recovers the segment by itself. In a partial copy, a missing index may just have been left out. */
function isAlwaysRecovered(segment: ScannedSegment, side: SideFiles | undefined): boolean {
  if (side === undefined) return false;
  // To a broker, a link that leads nowhere is no index.
  const isBrokenLink = segment.indexFiles?.failures?.some(
    ({ suffix, failure }) => suffix === ".index" && ["ENOLINK", "ELOOP"].includes(failure.errorCode ?? ""),
  );
  return (!segment.hasIndex && side.isWholeCopy) || isBrokenLink || isRecoveredForIndex(segment, side);
}

/** A segment, with what a start's treatment of it depends on. */
interface Place {
  segment: ScannedSegment;
  /** Its own size, and that of all later segments. */
  restBytes: number;
  isRecovered: boolean;
}

/** The whole log, which a cut may take with it. */
interface LogExtent extends Deletion {
  /** The end of the newest metadata snapshot. */
  snapshotEnd: bigint;
}

type Prediction = Partial<Pick<Observation, "deletedAtStart" | "atStart">>;

function cutBy(observation: Observation, place: Place, log: LogExtent, partition: PartitionFacts): Prediction {
  const { lostOffsets, resumeOffset } = observation;
  const position = observation.position ?? 0;
  const { endOffset, scan } = place.segment;
  const firstOffset = lostOffsets === null ? resumeOffset : lostOffsets.first;
  const upTo = (last: bigint | null, sizeBytes: number): Deletion => ({
    firstOffset,
    lastOffset: last !== null && last >= (firstOffset ?? 0n) ? last : (lostOffsets?.last ?? null),
    sizeBytes,
  });
  const restOfLog = upTo(log.lastOffset, place.restBytes - position);
  const restOfSegment = place.isRecovered
    ? upTo(endOffset === null ? log.lastOffset : endOffset - 1n, scan.sizeBytes - position)
    : null;
  if (partition.name?.topic !== METADATA_TOPIC) {
    const isUnflushed = endOffset === null || endOffset > (partition.recoveryPoint ?? 0n);
    return { deletedAtStart: { clean: restOfSegment, unclean: restOfSegment ?? (isUnflushed ? restOfLog : null) } };
  }
  // Every start recovers all of the metadata log.
  const { snapshotEnd } = log;
  const isDropped = firstOffset !== null && firstOffset < snapshotEnd && (restOfSegment === null || endOffset === null);
  const deletion = isDropped
    ? { ...restOfLog, firstOffset: log.firstOffset, sizeBytes: log.sizeBytes }
    : (restOfSegment ?? restOfLog);
  const atStart = isDropped ? ({ kind: "drops-log", snapshotEnd } as const) : ({ kind: "cuts-metadata" } as const);
  return { deletedAtStart: { clean: deletion, unclean: deletion }, atStart };
}

function predict(observation: Observation, place: Place, log: LogExtent, partition: PartitionFacts): Prediction {
  const { name, side, cleanShutdown } = partition;
  const { segment, isRecovered } = place;
  const isDeleted = name?.state === "delete";
  // In a directory that it is to delete, a broker recovers a segment only for the sake of its indexes.
  const isCut = observation.position !== null && stopsRecovery(observation) && (!isDeleted || isRecovered);
  const cut = isCut ? cutBy(observation, place, log, partition) : {};
  const isSearched = segment.endOffset === null && name?.topic !== METADATA_TOPIC && !isRecovered && !isDeleted;
  // With no clean stop, a warning may be about a write in progress.
  const isSettled = observation.severity === "error" || cleanShutdown;
  const atStart =
    isSearched && isSettled ? cleanStartEffect(observation, segment, side?.logStartOffset ?? 0n) : undefined;
  // A start loads a stray or future directory too, and can fail on it.
  if (name?.state && atStart?.kind !== "fails") return { ...cut, atStart: { kind: "set-aside", state: name.state } };
  if (atStart?.kind !== "deletes-log") return { ...cut, ...(atStart && { atStart }) };
  const lastOffset = higher(log.lastOffset ?? 0n, observation.lostOffsets?.last ?? 0n);
  const clean = { firstOffset: log.firstOffset, lastOffset, sizeBytes: log.sizeBytes };
  return { deletedAtStart: { clean, unclean: cut.deletedAtStart?.unclean ?? null }, atStart };
}

/** Adds to each finding what a broker's start would do because of it, ignoring any earlier damage. */
export function withPredictions(
  observations: Observation[],
  segments: readonly ScannedSegment[],
  partition: PartitionFacts,
): Observation[] {
  if (!observations.some(isNotable)) return observations;
  const { side } = partition;
  let restBytes = 0;
  const places = new Map<string | null, Place>();
  for (const segment of segments.toReversed()) {
    restBytes += segment.scan.sizeBytes;
    places.set(segment.file, { segment, restBytes, isRecovered: isAlwaysRecovered(segment, side) });
  }
  const log = {
    firstOffset: segments[0]?.baseOffset ?? null,
    lastOffset: segments.findLast(({ scan }) => scan.ends !== null)?.scan.ends?.lastOffset ?? null,
    sizeBytes: restBytes,
    snapshotEnd: (side && kraftSnapshotsOf(side).at(-1)?.endOffset) ?? 0n,
  };
  return observations.map((observation) => {
    const place = places.get(
      observation.fact.code === "bad-index"
        ? (observation.file?.replace(/\.index$/, ".log") ?? null)
        : observation.file,
    );
    const isSeen = place !== undefined && traitsOf(observation).records !== "unread" && isNotable(observation);
    return isSeen ? { ...observation, ...predict(observation, place, log, partition) } : observation;
  });
}
