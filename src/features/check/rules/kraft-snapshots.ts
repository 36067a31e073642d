// Rules about the snapshots of the metadata log. A node loads the newest, and tries no other.

import type { SnapshotUse } from "../../../findings/facts.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { CONTROL_TYPES } from "../../../format/batch/control-records.js";
import { METADATA_TOPIC, parseKraftSnapshotName, QUORUM_FILE } from "../../../format/files/names.js";
import { gapsOf } from "../../../log/segment-rules.js";
import type { SegmentScan } from "../../../scan/summary.js";
import { type PartitionFacts, type SideFiles, scannedSegments } from "../facts.js";
import { isDamaged } from "./indexes.js";

export function kraftSnapshotFault({ damage, lastBatch }: SegmentScan): string | null {
  const [first] = damage;
  if (first !== undefined) return `it is damaged at position ${first.position} (${first.shape.code})`;
  return CONTROL_TYPES[lastBatch?.controlType ?? -1] === "snapshot-footer"
    ? null
    : "it has no footer, so it is incomplete";
}

/** Oldest first. */
export function kraftSnapshotsOf({ names }: SideFiles): { file: string; endOffset: bigint }[] {
  return [...names].sort().flatMap((file) => {
    const endOffset = parseKraftSnapshotName(file)?.endOffset;
    return endOffset === undefined ? [] : { file, endOffset };
  });
}

function useOf(file: string, partition: PartitionFacts, side: SideFiles): SnapshotUse {
  const [newest, older] = kraftSnapshotsOf(side).reverse();
  if (newest?.file !== file) return "older";
  const segments = scannedSegments(partition);
  const logEnd = (segments.findLast(({ scan }) => scan.ends !== null)?.scan.ends?.lastOffset ?? -1n) + 1n;
  const isLogWhole =
    segments.length === partition.segments.length &&
    segments.every((segment) => !isDamaged(segment) && gapsOf(segment).length === 0);
  const olderScan = older && side.kraftSnapshots.get(older.file);
  const isOlderSound = older === undefined || (olderScan !== undefined && kraftSnapshotFault(olderScan) === null);
  const reachesLog = (older?.endOffset ?? 0n) >= (segments[0]?.baseOffset ?? 0n);
  // The snapshot at offset 0 holds the quorum's first voters, which no record of the log repeats.
  const isCovered = newest.endOffset > 0n && isLogWhole && logEnd >= newest.endOffset && isOlderSound && reachesLog;
  return isCovered ? "replaceable" : "needed";
}

export function observeKraftSnapshots(partition: PartitionFacts, side: SideFiles): Observation[] {
  const found: Observation[] = [];
  for (const [file, scan] of side.kraftSnapshots) {
    const reason = kraftSnapshotFault(scan);
    const use = useOf(file, partition, side);
    if (reason !== null)
      found.push(observe({ code: "bad-kraft-snapshot", reason, use }, use === "older" ? "warning" : "error", { file }));
  }
  const logStartOffset = partition.segments[0]?.baseOffset ?? 0n;
  if (partition.name?.topic !== METADATA_TOPIC || logStartOffset <= (kraftSnapshotsOf(side).at(-1)?.endOffset ?? 0n))
    return found;
  const severity = side.isWholeCopy || side.names.has(QUORUM_FILE) ? "error" : "warning";
  return [...found, observe({ code: "missing-kraft-snapshot", logStartOffset }, severity)];
}
