import type { PartitionName } from "../format/names.js";
import type { SegmentRange } from "../scan/order-conflict.js";
import type { SegmentScan } from "../scan/summary.js";

export interface ReadFailure {
  errorCode: string | null;
  reason: string;
}

/** A segment as its directory shows it. */
export interface SegmentPlace extends SegmentRange {
  file: string | null;
  hasIndex: boolean;
}

export interface ScannedSegment extends SegmentPlace {
  scan: SegmentScan;
}

/** What the log directory says of how a partition's last segment must end. */
export interface ShutdownEvidence {
  cleanShutdown: boolean;
  recoveryPoint: bigint | null;
}

export interface PartitionPlace extends ShutdownEvidence {
  name: PartitionName | null;
  /** A file that was named by itself, and so may be anything. */
  isLoneFile: boolean;
}

export const LONE_INPUT: PartitionPlace = { name: null, isLoneFile: true, cleanShutdown: false, recoveryPoint: null };

export interface PartitionFacts extends PartitionPlace {
  /** In offset order. */
  segments: (ScannedSegment | (SegmentPlace & { failure: ReadFailure }))[];
}
