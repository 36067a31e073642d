// One replica, with the offsets that it spans and those that it is known to lack.

import { higher, MAX_INT64 } from "../../base/longs.js";
import { type OffsetRange, type Offsets, overlapping, unionOf } from "../../base/ranges.js";
import { baseOffsetInName, METADATA_FILE, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { topicIdIn } from "../../format/files/text-files.js";
import { checkpointsOf } from "../../log/log-directory.js";
import type { Partition } from "../../log/partition.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";
import { decodeDigest } from "../check/digest-string.js";
import { type PartitionFacts, scannedSegments } from "../check/facts.js";
import { type CheckedPartition, lastOffsetOf } from "../check/result.js";
import { showsCompaction } from "../check/rules/missing-offsets.js";

export interface Replica extends CheckedPartition {
  path: string;
  topicId: string | null;
  /** Where its files start, and its last intact offset. */
  first: bigint | null;
  last: bigint | null;
  /** The first offset that a broker would serve. Deleted records can still be in the first segment. */
  start: bigint;
  /** The offset that its next record would get. An empty last segment puts it past `last + 1`. */
  end: bigint;
  /** This and the next two are in order. */
  lost: Offsets[];
  missing: Offsets[];
  /** Where an offset may have no record. */
  sparse: Offsets[];
  isOfCompactedTopic: boolean;
}

/** A gap alone is no sign of compaction, since a loss leaves one too. */
export function isOfCompactedTopic(facts: PartitionFacts): boolean {
  const [segments, { side, name }] = [scannedSegments(facts), facts];
  if (name?.topic === OFFSETS_TOPIC || name?.topic === TRANSACTIONS_TOPIC || side?.topic?.wasCompacted) return true;
  return side === undefined ? segments.some(({ scan }) => scan.hasThinnedBatch) : showsCompaction(segments, side);
}

/** An unknown end may be anywhere. */
export const widest = ({ first, last }: OffsetRange): Offsets => ({ first: first ?? 0n, last: last ?? MAX_INT64 });

async function topicIdOf({ storage, directory }: Partition): Promise<string | null> {
  if (directory === null) return null;
  return topicIdIn(await readFile(storage, storage.join(directory, METADATA_FILE)).catch(nullIfUnreadable));
}

/** @param checked With its facts kept only if `isOfCompactedTopic`. */
export async function replicaOf(checked: CheckedPartition): Promise<Replica> {
  const { partition, segments, observations } = checked;
  const first =
    baseOffsetInName(segments[0]?.file ?? "") ?? segments.find(({ firstOffset }) => firstOffset !== null)?.firstOffset;
  const last = lastOffsetOf(checked);
  const { logStartOffset } = await checkpointsOf(partition);
  const missing = observations.flatMap(({ fact }) =>
    fact.code === "offset-gap" ? { first: fact.firstOffset, last: fact.lastOffset } : [],
  );
  return {
    ...checked,
    path: partition.path,
    topicId: await topicIdOf(partition),
    first: first ?? null,
    last,
    start: higher(first ?? 0n, logStartOffset ?? 0n),
    end: higher((last ?? -1n) + 1n, baseOffsetInName(segments.at(-1)?.file ?? "") ?? 0n),
    lost: unionOf(observations.flatMap(({ lostOffsets }) => (lostOffsets === null ? [] : widest(lostOffsets)))),
    missing: unionOf(missing),
    sparse: decodeDigest(checked.digest)?.sparse ?? [widest({ first: null, last: null })],
    isOfCompactedTopic: checked.facts !== null,
  };
}

export const touches = (ranges: readonly Offsets[], range: Offsets): boolean => overlapping(ranges, range).length > 0;

/** Whether the replica has the whole range, with no known loss or gap in it. */
export function holds(replica: Replica, range: OffsetRange): boolean {
  if (range.first === null || replica.first === null || replica.last === null || replica.verdict === "incomplete")
    return false;
  return (
    replica.first <= range.first &&
    replica.last >= (range.last ?? range.first) &&
    ![replica.lost, replica.missing].some((gaps) => touches(gaps, widest(range)))
  );
}
