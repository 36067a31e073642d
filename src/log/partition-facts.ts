import type { PartitionName } from "../format/files/names.js";
import type { SegmentRange } from "../scan/order/order-conflict.js";
import type { SegmentScan } from "../scan/summary.js";
import type { TopicFacts } from "../state/metadata-replay.js";

export interface ReadFailure {
  errorCode: string | null;
  reason: string;
}

/** A segment as its directory shows it. */
export interface SegmentPlace extends SegmentRange {
  file: string | null;
  hasIndex: boolean;
}

/** What a segment's indexes are like in themselves; null for one that is absent. */
export interface IndexFiles {
  offsets: { sizeBytes: number; entries: number } | null;
  times: { sizeBytes: number; entries: number; lastTimestamp: number; endOffset: bigint | null } | null;
}

export interface ScannedSegment extends SegmentPlace {
  scan: SegmentScan;
  indexFiles?: IndexFiles;
}

/** What the log directory says of how a partition's last segment must end. */
export interface ShutdownEvidence {
  cleanShutdown: boolean;
  recoveryPoint: bigint | null;
}

/** All that a log directory says about one partition. */
export interface LogDirectoryEvidence extends ShutdownEvidence {
  highWatermark: bigint | null;
  logStartOffset: bigint | null;
  cleanerOffset: bigint | null;
  /** It has a `meta.properties`, so a file that is absent was absent on the broker too. */
  isWholeCopy: boolean;
  isKraft: boolean;
  brokerId: number | null;
}

export interface SideFiles extends LogDirectoryEvidence {
  names: ReadonlySet<string>;
  /** What a whole metadata log at hand says of a topic of this name. */
  topic: TopicFacts | null;
  /** The bytes of the small files that could be read. */
  contents: ReadonlyMap<string, Uint8Array>;
  kraftSnapshots: ReadonlyMap<string, SegmentScan>;
}

export interface PartitionPlace extends ShutdownEvidence {
  name: PartitionName | null;
  /** A file that was named by itself, and so may be anything. */
  isLoneFile: boolean;
}

export const LONE_INPUT: PartitionPlace = { name: null, isLoneFile: true, cleanShutdown: false, recoveryPoint: null };

export interface PartitionFacts extends PartitionPlace {
  /** Absent for a file that is checked by itself. */
  side?: SideFiles | undefined;
  /** In offset order. */
  segments: (ScannedSegment | (SegmentPlace & { failure: ReadFailure }))[];
}
