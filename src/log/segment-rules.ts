import { endOf } from "../base/span.js";
import type { Fact, GapEvidence } from "../findings/facts.js";
import { type Observation, observe } from "../findings/observation.js";
import { METADATA_TOPIC } from "../format/files/names.js";
import { MAX_FINDINGS, SAMPLE_GAPS } from "../scan/limits.js";
import type { Damage, Extent, Gap } from "../scan/summary.js";
import { joinClosedTail, observeDamage } from "./damage-rules.js";
import type { PartitionPlace, ScannedSegment } from "./places.js";

/** Where a consumer can resume, and how many intact records it skips to get there. */
export interface SeekPoint {
  offset: bigint;
  skippedRecords: number;
}

/** What a segment's findings need to know about the segments on either side. */
export interface Neighbours {
  timestampBefore: bigint | null;
  timestampAfter: bigint | null;
  /** The first offset after this segment that a broker can serve. */
  nextSeek: SeekPoint | null;
}

function seekPointOf(
  damage: Damage,
  segment: ScannedSegment,
  resumeOffset: bigint | null,
  next: SeekPoint | null,
): SeekPoint | null {
  const { seek, recordsBefore } = damage;
  if (seek !== null) return { offset: seek.offset, skippedRecords: seek.recordsBefore - recordsBefore };
  const restRecords = segment.scan.records - recordsBefore;
  const chainsToEnd = damage.highestOffset !== null && restRecords === 0;
  if (segment.endOffset === null)
    return chainsToEnd && resumeOffset !== null ? { offset: resumeOffset, skippedRecords: 0 } : null;
  if (next === null || !(segment.hasIndex || chainsToEnd) || segment.scan.stoppedAt !== null) return null;
  return { offset: next.offset, skippedRecords: restRecords + next.skippedRecords };
}

function observeDamages(segment: ScannedSegment, partition: PartitionPlace, neighbours: Neighbours): Observation[] {
  const { stoppedAt } = segment.scan;
  return joinClosedTail(segment.scan.damage, segment, partition).map((found) => {
    const timestampBefore = found.timestampBefore ?? neighbours.timestampBefore;
    const timestampAfter =
      found.timestampAfter ?? (endOf(found) === segment.scan.sizeBytes ? neighbours.timestampAfter : null);
    // The next segment does not bound damage at which the scan stopped.
    const bounds = stoppedAt !== null ? { ...segment, endOffset: null } : segment;
    const observation = observeDamage({ ...found, timestampBefore, timestampAfter }, bounds, partition);
    const seek =
      observation.severity === "error"
        ? seekPointOf(found, segment, observation.resumeOffset, neighbours.nextSeek)
        : null;
    const { doubts, severity, resumeOffset } = observation;
    if (doubts && seek === null && severity === "error" && resumeOffset !== null && !segment.hasIndex)
      doubts.needsIndex = true;
    return { ...observation, seekOffset: seek?.offset ?? null, skippedRecords: seek?.skippedRecords ?? null };
  });
}

export function observeRange({ file, scan, baseOffset, endOffset }: ScannedSegment): Observation[] {
  const about = (
    extent: Extent | null,
    fact: (offsets: Pick<Extent, "firstOffset" | "lastOffset">) => Fact,
  ): Observation[] => {
    if (extent === null) return [];
    const { position, sizeBytes, firstOffset, lastOffset } = extent;
    return [observe(fact({ firstOffset, lastOffset }), "error", { file, position, sizeBytes })];
  };
  return [
    ...about(scan.belowBase, (offsets) => ({ code: "offset-below-base", baseOffset: baseOffset ?? 0n, ...offsets })),
    ...about(scan.overflow, (offsets) => ({ code: "offset-overflow", baseOffset: baseOffset ?? 0n, ...offsets })),
    ...about(scan.overlap, (offsets) => ({ code: "segment-overlap", nextBaseOffset: endOffset ?? 0n, ...offsets })),
  ];
}

/** Every gap matters where compaction cannot explain it. */
export function maxGapsOf({ name }: PartitionPlace, isNeverCompacted = false): number {
  return isNeverCompacted || name?.topic === METADATA_TOPIC ? MAX_FINDINGS : SAMPLE_GAPS;
}

/** Offsets that no batch of the segment holds, with no damaged bytes in their place. */
export function gapsOf({ scan, baseOffset, endOffset }: ScannedSegment): Gap[] {
  const lastDamage = scan.damage.at(-1);
  const endsIntact = scan.stoppedAt === null && (lastDamage === undefined || endOf(lastDamage) < scan.sizeBytes);
  const fromOffset = scan.ends === null ? baseOffset : scan.ends.lastOffset + 1n;
  if (!endsIntact || fromOffset === null || endOffset === null || fromOffset >= endOffset) return scan.gaps;
  return [...scan.gaps, { position: scan.sizeBytes, fromOffset, toOffset: endOffset }];
}

/** The evidence that records were in the gap at a segment's end. */
function evidenceOfEndGap({ scan, orphanOffset }: ScannedSegment, { fromOffset, toOffset }: Gap): GapEvidence | null {
  const isInGap = (offset: bigint | null | undefined): boolean =>
    offset != null && offset >= fromOffset && offset < toOffset;
  return isInGap(scan.indexes.indexedBeyond) || isInGap(orphanOffset) ? "index" : null;
}

export function hasLostEnd(segment: ScannedSegment): boolean {
  const gap = gapsOf(segment).at(-1);
  return gap?.position === segment.scan.sizeBytes && evidenceOfEndGap(segment, gap) !== null;
}

/** The gaps in which records are known to have been. Any other may be the work of compaction, or of a repair. */
export function observeLostGaps(segment: ScannedSegment, partition: PartitionPlace): Observation[] {
  const { file, scan, baseOffset, endOffset } = segment;
  const lost = new Map<number, [Gap, GapEvidence]>();
  for (const gap of scan.unconfirmed.flatMap(({ gaps }) => gaps)) lost.set(gap.position, [gap, "misplaced-batches"]);
  for (const gap of gapsOf(segment)) {
    const isOverwritten =
      scan.belowBase !== null && gap.fromOffset <= (baseOffset ?? 0n) && gap.toOffset > (baseOffset ?? 0n);
    const atEnd = gap.position === scan.sizeBytes ? evidenceOfEndGap(segment, gap) : null;
    if (isOverwritten) lost.set(gap.position, [{ ...gap, fromOffset: baseOffset ?? 0n }, "misplaced-batches"]);
    else if (atEnd !== null) lost.set(gap.position, [gap, atEnd]);
    else if (partition.name?.topic === METADATA_TOPIC) lost.set(gap.position, [gap, "metadata-log"]);
  }
  // A segment that is all another's has none of its own offsets.
  if (
    baseOffset !== null &&
    endOffset !== null &&
    scan.overlap?.position === 0 &&
    scan.overlap.firstOffset >= endOffset
  )
    lost.set(0, [{ position: 0, fromOffset: baseOffset, toOffset: endOffset }, "misplaced-batches"]);
  return Array.from(lost.values(), ([{ position, fromOffset: first, toOffset }, evidence]) => {
    const last = toOffset - 1n;
    const place = { file, position, sizeBytes: 0, lostOffsets: { first, last }, resumeOffset: toOffset };
    return observe({ code: "offset-gap", firstOffset: first, lastOffset: last, evidence }, "error", place);
  });
}

/** One warning for all of a segment's batches that may have come from another log. */
export function observeUnconfirmed({ file, scan }: ScannedSegment): Observation[] {
  const suspects = scan.unconfirmed.filter(({ isSuspect }) => isSuspect);
  const ranges = suspects.map(({ firstOffset: first, lastOffset: last }) => ({ first, last }));
  const [first] = suspects;
  return first === undefined
    ? []
    : [observe({ code: "unconfirmed-batches", ranges }, "warning", { file, position: first.position })];
}

/** Whether to report the file as not being a segment, rather than as a segment with no intact batch. */
function isOtherKind({ scan, baseOffset }: ScannedSegment, partition: PartitionPlace): boolean {
  if (scan.otherKind === null) return false;
  return baseOffset === null || (partition.isLoneFile && !["zeros", "empty", "unknown"].includes(scan.otherKind));
}

/** Why some or all of a file was not checked. */
export function observeUnchecked(segment: ScannedSegment, partition: PartitionPlace): Observation[] {
  const {
    file,
    scan: { otherKind, stoppedAt },
  } = segment;
  if (isOtherKind(segment, partition))
    return [observe({ code: "not-a-segment", kind: otherKind ?? "unknown" }, "warning", { file })];
  return stoppedAt === null
    ? []
    : [observe({ code: "limit-reached", limit: stoppedAt.limit }, "warning", { file, position: stoppedAt.position })];
}

export function observeSegment(
  segment: ScannedSegment,
  partition: PartitionPlace,
  neighbours: Neighbours,
): Observation[] {
  const unchecked = observeUnchecked(segment, partition);
  if (isOtherKind(segment, partition)) return unchecked;
  return [
    ...observeDamages(segment, partition, neighbours),
    ...observeRange(segment),
    ...observeLostGaps(segment, partition),
    ...observeUnconfirmed(segment),
    ...unchecked,
  ];
}
