// Everything that was read from one partition. This is the input to the rules.

import type { LogDirectoryEvidence, PartitionPlace, ScannedSegment, SegmentPlace } from "../../log/places.js";
import type { SegmentScan } from "../../scan/summary.js";
import type { TopicFacts } from "../../state/metadata/image.js";
import type { ReadFailure } from "../../storage/failures.js";

export interface SideFiles extends LogDirectoryEvidence {
  names: ReadonlySet<string>;
  /** The topic of this name in the metadata log, if a complete one is available. */
  topic: TopicFacts | null;
  /** The bytes of the small files that could be read. */
  contents: ReadonlyMap<string, Uint8Array>;
  kraftSnapshots: ReadonlyMap<string, SegmentScan>;
}

export interface PartitionFacts extends PartitionPlace {
  /** Absent for a file that is checked by itself. */
  side?: SideFiles | undefined;
  /** In offset order. */
  segments: (ScannedSegment | (SegmentPlace & { failure: ReadFailure }))[];
}

/** The segments that could be read. */
export function scannedSegments({ segments }: PartitionFacts): ScannedSegment[] {
  return segments.filter((segment) => "scan" in segment);
}
