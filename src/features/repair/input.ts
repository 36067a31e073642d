// A partition directory as a deep check found it. The planner and the account both start from this.

import { ascending, firstIndex, groupBy } from "../../base/collections.js";
import type { Span } from "../../base/span.js";
import { endOf } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import type { DamagedSpan } from "../../findings/verdict.js";
import { isDamagedSpan } from "../../findings/verdict.js";
import { orphanOffsets } from "../../log/partition.js";
import type { ScannedSegment } from "../../log/places.js";
import type { Misplaced, SegmentScan } from "../../scan/summary.js";
import type { PartitionFacts, SideFiles } from "../check/facts.js";
import { scannedSegments } from "../check/facts.js";
import type { CheckedPartition } from "../check/result.js";
import type { RemoteHistory } from "./remote-history.js";

/** Valid batches that are out of place, and the damaged span that they lie in. */
export interface MisplacedSpan extends Span, Misplaced {
  damage: DamagedSpan;
}

export interface RepairInput {
  /** The directory's own name. */
  name: string;
  facts: PartitionFacts;
  segments: readonly ScannedSegment[];
  side: SideFiles;
  observations: readonly Observation[];
  /** By file. */
  misplaced: ReadonlyMap<string | null, MisplacedSpan[]>;
  /** The spans that follow damage which cost no offset. The batches between may have been moved, and these sizes with them. */
  shiftedSpans: ReadonlySet<Observation>;
  /** Set if a bucket was given. Null if that does not show the epochs of its remote segments. */
  remoteHistory?: RemoteHistory | null;
  pathOf(file: string): string;
}

function misplacedIn({ conflictingBatches }: SegmentScan, spans: readonly DamagedSpan[]): MisplacedSpan[] {
  return conflictingBatches.flatMap((found) => {
    const damage = spans[firstIndex(spans.length, (at) => endOf(spans[at] as DamagedSpan) > found.position)];
    // Batches that have overwritten nothing may be another history of this log, so they are not dropped unasked.
    return damage === undefined ? [] : { ...found, damage, isStray: found.isStray && damage.lostOffsets !== null };
  });
}

export function repairInputOf(
  { partition: { storage, path }, observations }: CheckedPartition,
  facts: PartitionFacts,
  side: SideFiles,
): RepairInput {
  const segments = scannedSegments(facts);
  const spans = groupBy(observations.filter(isDamagedSpan), ({ file }) => file);
  const misplaced = new Map(segments.map(({ file, scan }) => [file, misplacedIn(scan, spans.get(file) ?? [])]));
  const shiftedSpans = new Set(
    [...spans.values()].flatMap((inFile) => inFile.filter((_, at) => inFile[at - 1]?.lostOffsets === null)),
  );
  const pathOf = (file: string): string => storage.join(path, file);
  return { name: storage.split(path).name, facts, segments, side, observations, misplaced, shiftedSpans, pathOf };
}

/** The offsets that indexes name past the last intact batch of a segment, or for a segment that is gone. In order. */
export function indexedOffsetsOf({ segments, side }: RepairInput): bigint[] {
  return [...orphanOffsets(side.names), ...segments.flatMap(({ scan }) => scan.indexes.indexedBeyond ?? [])].sort(
    ascending,
  );
}
