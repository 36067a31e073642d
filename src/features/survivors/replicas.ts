// What each surviving replica holds, and which of a partition's replicas has the most.

import { ascending, groupBy, sum } from "../../base/collections.js";
import { greatestOf, higher, lower } from "../../base/longs.js";
import { type OffsetRange, type Offsets, within, without } from "../../base/ranges.js";
import { mapConcurrently } from "../../base/tasks.js";
import { isDamage, type Verdict } from "../../findings/verdict.js";
import { epochAt, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { EPOCH_FILE, METADATA_FILE, type PartitionName } from "../../format/files/names.js";
import { topicIdIn } from "../../format/files/text-files.js";
import type { Partition } from "../../log/partition.js";
import { intactBatches, readPartition } from "../../log/record-stream.js";
import { gapsOf } from "../../log/segment-rules.js";
import { completeReplicas, type PartitionState } from "../../state/metadata/image.js";
import { MetadataLogs } from "../../state/metadata/read-log.js";
import { type CheckLogsOptions, checkPartitions } from "../check/check-logs.js";
import { type PartitionFacts, scannedSegments } from "../check/facts.js";
import { hasTransactions, recordedSnapshots } from "../check/recorded-transactions.js";
import type { CheckedPartition } from "../check/result.js";
import { hasDirtyGaps, showsCompaction } from "../check/rules/missing-offsets.js";
import { isOfCompactedTopic } from "../compare/replica.js";

/** What is kept of a replica's files. */
export interface Contents {
  topicId: string | null;
  /** The offset of its first segment, and the one that its next record would get. */
  start: bigint;
  end: bigint;
  /** From its log directory's checkpoints. */
  logStartOffset: bigint | null;
  cleanerOffset: bigint | null;
  highWatermark: bigint | null;
  /** Where its leader epoch checkpoint starts. A broker moves that up whenever it deletes records. */
  epochStart: bigint | null;
  /** The leader epoch of its last record, and the highest that any of its files has. -1 for none. */
  epoch: number;
  highestEpoch: number;
  /** The offsets that each leader epoch spans, in order. */
  epochs: (Offsets & { epoch: number })[];
  /** -1 for none. Null if it has more producers than a scan follows. */
  highestProducerId: bigint | null;
  sizeBytes: number;
  oldestSegmentBytes: number;
  /** The time at which its oldest segment ends, and that of its last batch. -1 for none. */
  oldestSegmentTime: bigint;
  newestTime: bigint;
  isCompacted: boolean;
  /** Offsets that no batch covers, where neither damage nor its own cleaner explains that. */
  gaps: Offsets[];
  hasTransactions: boolean;
  lastSegment: string | null;
}

export interface Replica extends Contents {
  /** As if a broker served it, even if it is a `-stray` directory. */
  partition: Partition & { name: PartitionName };
  /** As it was found. */
  found: Partition;
  isStray: boolean;
  nodeId: number | null;
  verdict: Verdict;
  /** The offset after the last that it is known to have had. Null if its end is lost, and nothing bounds that. */
  reach: bigint | null;
}

/** The metadata is what is in doubt, so no replica is judged by it. */
export class NoMetadata extends MetadataLogs {
  override imageFor(): Promise<null> {
    return Promise.resolve(null);
  }
}

function epochsOf(
  facts: PartitionFacts,
  end: bigint,
): Pick<Contents, "epoch" | "highestEpoch" | "epochs" | "epochStart"> {
  const epochs: Contents["epochs"] = [];
  for (const { scan } of scannedSegments(facts))
    for (const { firstOffset: first, lastOffset: last, leaderEpoch: epoch } of scan.epochRanges) {
      const before = epochs.at(-1);
      if (before?.epoch === epoch) before.last = last;
      else if (epoch >= 0) epochs.push({ first, last, epoch });
    }
  const parsed = parseEpochCheckpoint(facts.side?.contents.get(EPOCH_FILE) ?? new Uint8Array(0));
  const recorded = Array.isArray(parsed) ? parsed : [];
  // Retention can leave a log with no batch. One that never had any must not outrank those that do.
  const ofEmpty = end === 0n ? -1 : (epochAt(recorded, end - 1n) ?? recorded[0]?.epoch ?? -1);
  const highestEpoch = [...epochs, ...recorded].reduce((highest, { epoch }) => Math.max(highest, epoch), -1);
  return { epoch: epochs.at(-1)?.epoch ?? ofEmpty, highestEpoch, epochs, epochStart: recorded[0]?.startOffset ?? null };
}

export function contentsOf(facts: PartitionFacts): Contents {
  const { side } = facts;
  const segments = scannedSegments(facts);
  const ends = segments.flatMap(({ scan }) => scan.ends ?? []);
  const end = higher((ends.at(-1)?.lastOffset ?? -1n) + 1n, facts.segments.at(-1)?.baseOffset ?? 0n);
  const producers = [
    ...segments.flatMap(({ scan }) => scan.producers.traces),
    ...(side ? recordedSnapshots(side) : []).flatMap((snapshot) => snapshot.producers ?? []),
  ];
  const ids = producers.map(({ producerId }) => producerId);
  const isCompacted = isOfCompactedTopic(facts);
  const isCleaned = side !== undefined && showsCompaction(segments, side);
  const dirty = segments.filter(
    (segment) => !isCompacted || (side !== undefined && hasDirtyGaps(segment, isCleaned, side)),
  );
  return {
    topicId: topicIdIn(side?.contents.get(METADATA_FILE))?.slice(0, 22) ?? null,
    start: facts.segments[0]?.baseOffset ?? 0n,
    end,
    logStartOffset: side?.logStartOffset ?? null,
    cleanerOffset: side?.cleanerOffset ?? null,
    highWatermark: side?.highWatermark ?? null,
    ...epochsOf(facts, end),
    highestProducerId: segments.every(({ scan }) => scan.producers.isWhole) ? greatestOf(ids, -1n) : null,
    sizeBytes: sum(segments, ({ scan }) => scan.sizeBytes),
    oldestSegmentBytes: segments[0]?.scan.sizeBytes ?? 0,
    oldestSegmentTime: higher(ends[0]?.firstTimestamp ?? -1n, ends[0]?.lastTimestamp ?? -1n),
    newestTime: ends.at(-1)?.lastTimestamp ?? -1n,
    isCompacted,
    hasTransactions: side === undefined || hasTransactions({ segments, side }),
    gaps: dirty.flatMap(gapsOf).map((gap) => ({
      first: gap.fromOffset,
      last: gap.toOffset - 1n,
    })),
    lastSegment: facts.segments.at(-1)?.file ?? null,
  };
}

function reachOf({ observations }: CheckedPartition, { end, highWatermark }: Contents): bigint | null {
  const lost = observations.flatMap((observation) => (isDamage(observation) && observation.lostOffsets) || []);
  if (lost.some(({ last }) => last === null)) return null;
  return greatestOf([...lost.map(({ last }) => (last as bigint) + 1n), highWatermark ?? 0n], end);
}

/** Whether a directory can be a replica: a served one, or one that a broker has set aside for want of metadata. */
export const mayBeReplica = ({ name, file, remote }: Partition): boolean =>
  name !== null && file === null && remote === undefined && (name.state === null || name.state === "stray");

/** The checkpoints of a log directory are about the served directory of a name, and not about a stray one. */
function asServed(found: Partition): Replica["partition"] {
  const name = found.name as PartitionName;
  return { ...found, name: { ...name, state: null }, logDirectory: name.state === null ? found.logDirectory : null };
}

/** The offsets at which it has every record that was not lost, and none that a cleaner has thinned out. */
const spanOf = ({ start, end, cleanerOffset }: Replica): Offsets => ({
  first: higher(start, cleanerOffset ?? 0n),
  last: end - 1n,
});

/** Reads every byte of each directory. */
export async function surveyReplicas(directories: readonly Partition[], options: CheckLogsOptions): Promise<Replica[]> {
  const [partitions, contents] = [directories.map(asServed), new Map<Partition, Contents>()];
  const checked = await checkPartitions(partitions, {
    ...options,
    metadata: new NoMetadata(options),
    keepsFacts: (facts, _, partition) => !contents.set(partition, contentsOf(facts)),
  });
  const replicas = checked.map((result, at): Replica => {
    const [found, partition] = [directories[at] as Partition, partitions[at] as Replica["partition"]];
    const held = contents.get(partition) as Contents;
    const place = { partition, found, isStray: found.name?.state === "stray" };
    const nodeId = found.logDirectory?.node?.nodeId ?? null;
    return { ...held, ...place, nodeId, verdict: result.verdict, reach: reachOf(result, held) };
  });
  // A check takes a gap for legal. Beside a replica that has those offsets, it is damage.
  for (const same of groupBy(
    replicas,
    ({ topicId, partition }) => `${topicId ?? partition.name.topic} ${partition.name.partition}`,
  ).values())
    for (const replica of same)
      if (same.some((other) => without(within(replica.gaps, spanOf(other)), other.gaps).length > 0))
        replica.verdict = "damaged";
  return replicas;
}

export async function highestProducerIdOf(replicas: readonly Replica[]): Promise<bigint> {
  const ids = await mapConcurrently(replicas, 1, async ({ highestProducerId, partition }) => {
    let highest = highestProducerId ?? -1n;
    if (highestProducerId === null)
      for await (const { producerId } of intactBatches(readPartition(partition))) highest = higher(highest, producerId);
    return highest;
  });
  return greatestOf(ids, -1n);
}

export const isIntact = ({ verdict }: Replica): boolean => verdict === "healthy";

/** Comparators that put the better replica first. */
export const byProgress = (a: Replica, b: Replica): number => b.epoch - a.epoch || ascending(b.end, a.end);
export const byStart = (a: Replica, b: Replica): number => ascending(a.start, b.start);
export const byHealth = (a: Replica, b: Replica): number => Number(isIntact(b)) - Number(isIntact(a));

/** The brokers that had every committed record, by the metadata, if none of the replicas here is known to be one. */
export function betterBrokers(replicas: readonly Replica[], recorded: PartitionState | undefined): readonly number[] {
  const complete = completeOf(recorded);
  const isComplete = ({ nodeId, epoch }: Replica): boolean =>
    nodeId === null || complete.includes(nodeId) || epoch > (recorded?.leaderEpoch ?? -1);
  return replicas.some(isComplete) ? [] : complete;
}

/** After a stop of all of them, only the last leader is on record. */
function completeOf(recorded: PartitionState | undefined): readonly number[] {
  return recorded === undefined
    ? []
    : ([completeReplicas(recorded), recorded.lastKnownElr].find((ids) => ids.length > 0) ?? []);
}

/** The first offset to which the two give different leader epochs, and so different records. */
export function divergenceOf(a: Contents, b: Contents): bigint | null {
  for (let [atA, atB] = [0, 0]; ; ) {
    const [own, other] = [a.epochs[atA], b.epochs[atB]];
    if (own === undefined || other === undefined) return null;
    const first = higher(own.first, other.first);
    if (own.epoch !== other.epoch && first <= lower(own.last, other.last)) return first;
    if (own.last < other.last) atA++;
    else atB++;
  }
}

/**
 * The offsets that `other` has, or is known to have had, where `best` has none or other records. They are `uncommitted`
 * if they lie above its high watermark and a later leader has written since: Kafka itself would drop those.
 */
export function tailBeyond(best: Replica, other: Replica): { offsets: OffsetRange; isUncommitted: boolean } | null {
  const first = divergenceOf(best, other) ?? best.end;
  const { reach, epoch, highWatermark, end } = other;
  if (reach === null ? end < first : reach <= first) return null;
  const isUncommitted = epoch < best.epoch && highWatermark !== null && highWatermark <= first;
  return { offsets: { first, last: reach === null ? null : reach - 1n }, isUncommitted };
}

/**
 * The offsets below `best`'s first segment that `other` still has. They are `deleted` unless `best`'s own files say that
 * its log starts lower, in which case it has lost its first segments.
 */
export function headBefore(best: Replica, other: Replica): { offsets: Offsets; isDeleted: boolean } | null {
  const first = higher(other.start, other.logStartOffset ?? 0n);
  if (first >= lower(best.start, other.end)) return null;
  const ownStart = higher(best.epochStart ?? best.start, best.logStartOffset ?? 0n);
  const isDeleted = ownStart >= best.start;
  return {
    offsets: { first: isDeleted ? first : higher(first, ownStart), last: lower(best.start, other.end) - 1n },
    isDeleted,
  };
}

/** Offsets that were probably deleted, though no checkpoint of a log directory is there to say so. */
export function maybeDeleted({ partition, start, epochStart, epochs }: Replica): Offsets | null {
  const isUnchecked = !partition.logDirectory?.node;
  const first = epochs[0]?.first ?? start;
  return isUnchecked && epochStart !== null && epochStart > first ? { first, last: epochStart - 1n } : null;
}
