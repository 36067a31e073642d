// A segment's context: what its name, its neighbours and its log directory imply about it.

import { optionalInt64 } from "../base/arguments.js";
import type { Severity } from "../findings/observation.js";
import type { PartitionName } from "../format/files/names.js";
import type { LogEvidence, SegmentRange } from "../scan/order/evidence.js";
import type { IndexFiles } from "../scan/scan-file.js";
import type { SegmentScan } from "../scan/summary.js";

/** What a directory listing shows about a segment. */
export interface SegmentPlace extends SegmentRange {
  file: string | null;
  hasIndex: boolean;
  /** Set where the caller says that nothing more will be written to it. */
  isComplete?: boolean | undefined;
  /** The offset of the next index that has no `.log`. */
  orphanOffset?: bigint | undefined;
}

export interface ScannedSegment extends SegmentPlace {
  scan: SegmentScan;
  indexFiles?: IndexFiles;
}

/** Evidence from the log directory about how a partition's last segment should end. */
export interface ShutdownEvidence {
  cleanShutdown: boolean;
  recoveryPoint: bigint | null;
}

/** Everything that a log directory records about one partition. */
export interface LogDirectoryEvidence extends ShutdownEvidence {
  highWatermark: bigint | null;
  logStartOffset: bigint | null;
  cleanerOffset: bigint | null;
  /** It has a `meta.properties`, so a file that is absent was absent on the broker too. */
  isWholeCopy: boolean;
  isKraft: boolean;
  brokerId: number | null;
}

export interface PartitionPlace extends ShutdownEvidence {
  name: PartitionName | null;
  /** A file that was named by itself, and so may be anything. */
  isLoneFile: boolean;
  /** Null for a file that is not in a partition. */
  log: LogEvidence | null;
  /** The strongest evidence first. */
  recordedEnds: readonly RecordedEnd[];
}

/** An offset that the log has reached, according to another file. */
export interface RecordedEnd {
  source: string;
  offset: bigint;
  /** How serious it is if the log is shorter. After a crash, most files can be ahead of what reached the disk. */
  severity: Severity;
}

export const LONE_INPUT: PartitionPlace = {
  name: null,
  isLoneFile: true,
  log: null,
  recordedEnds: [],
  cleanShutdown: false,
  recoveryPoint: null,
};

/** The offset range and sealed state implied by a segment's name and the next one's. */
export interface SegmentOptions {
  /** The offset in the segment's file name. It bounds a loss at the segment's start. */
  baseOffset?: bigint | number | undefined;
  /** The base offset of the next segment. It bounds a loss at the end, and makes an unfinished tail an error. */
  nextBaseOffset?: bigint | number | undefined;
}

export function rangeOf({ baseOffset, nextBaseOffset }: SegmentOptions): SegmentRange {
  const base = optionalInt64("baseOffset", baseOffset);
  return { baseOffset: base, endOffset: optionalInt64("nextBaseOffset", nextBaseOffset, (base ?? -1n) + 1n) };
}
