// Whether the log holds all the offsets that other files say it should.

import { type Observation, observe, type Severity } from "../../../findings/observation.js";
import { baseOffsetInName, isOffsetFile, METADATA_TOPIC, offsetsNaming } from "../../../format/files/names.js";
import type { ScannedSegment } from "../../../log/places.js";
import { gapsOf } from "../../../log/segment-rules.js";
import { type Damage, faultOf } from "../../../scan/summary.js";
import type { PartitionFacts, SideFiles } from "../facts.js";
import { isDamaged } from "./indexes.js";

const snapshotOffsets = ({ names }: SideFiles): bigint[] => offsetsNaming(names, ".snapshot");

/**
 * No later batch confirms the offset of a log's last one. It is damaged if it follows a gap, and another file records
 * the log's end exactly where the batch would have ended without that gap.
 */
export function withLastOffsetJudged(
  segment: ScannedSegment,
  partition: PartitionFacts,
  side: SideFiles,
): ScannedSegment {
  const { scan, indexFiles } = segment;
  const last = scan.lastBatch;
  if (
    last === null ||
    last.expectedOffset === null ||
    last.firstOffset <= last.expectedOffset ||
    segment.endOffset !== null ||
    isDamaged(segment)
  )
    return segment;
  const [claimedFirst, claimedLast] = [last.expectedOffset, last.expectedOffset + last.lastOffset - last.firstOffset];
  const recordedEnds = [
    partition.recoveryPoint,
    side.highWatermark,
    ...snapshotOffsets(side),
    indexFiles?.times?.endOffset,
  ];
  if (claimedLast >= last.firstOffset || !recordedEnds.includes(claimedLast + 1n)) return segment;
  const fault = faultOf(
    last,
    { code: "bad-base-offset", restoredOffset: last.magic === 2 ? claimedFirst : claimedLast },
    { batches: 1, claimedFirst, claimedLast },
  );
  const damage: Damage = {
    ...fault,
    fromOffset: claimedFirst,
    toOffset: null,
    timestampBefore: null,
    timestampAfter: null,
    recordsBefore: scan.records,
    seek: null,
  };
  const ends = scan.batches > 1 && scan.ends !== null ? { ...scan.ends, lastOffset: claimedFirst - 1n } : null;
  const gaps = scan.gaps.filter(({ position }) => position !== last.position);
  return { ...segment, scan: { ...scan, ends, gaps, batches: scan.batches - 1, damage: [damage, ...scan.damage] } };
}

export function showsCompaction(segments: readonly ScannedSegment[], side: SideFiles): boolean {
  return side.cleanerOffset !== null || segments.some(({ scan }) => scan.hasThinnedBatch);
}

/** Whether the log has been compacted, here or on the leader that it was copied from. */
export function isCompacted(segments: readonly ScannedSegment[], side: SideFiles): boolean {
  const hasSigns = showsCompaction(segments, side);
  if (hasSigns || side.topic?.wasCompacted === false) return hasSigns;
  return segments.some(({ scan }) => scan.gaps.length > 0);
}

export function observeMissing(
  segments: readonly ScannedSegment[],
  partition: PartitionFacts,
  side: SideFiles,
): Observation[] {
  const orphans = [...side.names]
    .filter((name) => isOffsetFile(name, ".index") && !side.names.has(name.replace(/index$/, "log")))
    .sort();
  // Retention deletes from the front, and a copy can catch it half-way.
  const missing = orphans.filter(
    (name) =>
      (baseOffsetInName(name) ?? 0n) > (partition.segments[0]?.baseOffset ?? -1n) &&
      !side.names.has(name.replace(/index$/, "log.deleted")),
  );
  const found = missing.map((file) =>
    observe({ code: "missing-segment", baseOffset: baseOffsetInName(file) ?? 0n }, "warning", { file }),
  );
  if (partition.name?.topic === METADATA_TOPIC) return found;
  const compacted = isCompacted(segments, side);
  for (const segment of segments) {
    const isNeverCompacted = !compacted && side.topic?.wasCompacted === false;
    for (const { position, fromOffset: firstOffset, toOffset } of gapsOf(segment)) {
      const endsSegment = position === segment.scan.sizeBytes;
      const isSuspect = endsSegment ? !compacted || segment.scan.indexes.indexedBeyond !== null : isNeverCompacted;
      const fact = { code: "offset-gap", firstOffset, lastOffset: toOffset - 1n, isNeverCompacted } as const;
      if (isSuspect) found.push(observe(fact, "warning", { file: segment.file, position, sizeBytes: 0 }));
    }
  }
  return found;
}

/** Reports that another file records a later log end than the real one. Only the strongest evidence is reported. */
export function observeLogEnd(last: ScannedSegment, partition: PartitionFacts, side: SideFiles): Observation[] {
  const { scan, baseOffset, file } = last;
  const logEndOffset = scan.ends === null ? baseOffset : scan.ends.lastOffset + 1n;
  if (logEndOffset === null || last.endOffset !== null || isDamaged(last)) return [];
  // After a crash, any of these but the recovery point can be ahead of what reached the disk.
  const afterStop: Severity = partition.cleanShutdown ? "error" : "warning";
  const indexed = scan.indexes.indexedBeyond;
  const records: [string, bigint | null | undefined, Severity][] = [
    ["the log start offset", side.logStartOffset, "error"],
    ["the recovery point", partition.recoveryPoint, afterStop],
    ["the high watermark", side.highWatermark, "warning"],
    ["a producer snapshot", snapshotOffsets(side).at(-1), "warning"],
    [
      "an index",
      indexed === null || (scan.damage.at(-1)?.shape.code === "torn-tail" && !partition.cleanShutdown)
        ? null
        : indexed + 1n,
      "warning",
    ],
  ];
  const [source, recordedOffset, severity] = records.find(([, offset]) => (offset ?? 0n) > logEndOffset) ?? [];
  if (source === undefined || severity === undefined || recordedOffset === undefined || recordedOffset === null)
    return [];
  const loss =
    severity === "error" && source === "the recovery point"
      ? { lostOffsets: { first: logEndOffset, last: recordedOffset - 1n }, resumeOffset: recordedOffset }
      : {};
  return [observe({ code: "log-too-short", source, recordedOffset, logEndOffset }, severity, { file, ...loss })];
}
