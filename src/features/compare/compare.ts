// Checks each replica, and then walks each pair of them side by side.

import { groupBy } from "../../base/collections.js";
import { lower } from "../../base/longs.js";
import type { OffsetRange, Offsets } from "../../base/ranges.js";
import { mapConcurrently } from "../../base/tasks.js";
import { findingOf } from "../../findings/finding.js";
import { isUnread } from "../../findings/verdict.js";
import { baseOffsetInName, partitionKey } from "../../format/files/names.js";
import { type Logs, nothingToRead } from "../../log/open-logs.js";
import { intactBatches, readPartition } from "../../log/record-stream.js";
import { type CheckLogsOptions, checkLogs } from "../check/check-logs.js";
import { decodeDigest } from "../check/digest-string.js";
import { type CheckedPartition, lastOffsetOf, observationsByPath } from "../check/result.js";
import { type ReplicaBatches, walkPair } from "./replica-pair.js";
import {
  COMPARISON_VERDICTS,
  type Comparison,
  type ComparisonVerdict,
  type Difference,
  type PartitionComparison,
} from "./result.js";

/** One replica, with the offsets that it spans and those that it is known to lack. */
interface Replica extends CheckedPartition {
  path: string;
  first: bigint | null;
  last: bigint | null;
  lost: OffsetRange[];
  missing: Offsets[];
}

type Pair = PartitionComparison["pairs"][number];

const overlaps = (a: OffsetRange, b: OffsetRange): boolean =>
  (a.first ?? 0n) <= (b.last ?? a.first ?? 0n) && (b.first ?? 0n) <= (a.last ?? b.first ?? 0n);

const worstOf = (verdicts: readonly ComparisonVerdict[]): ComparisonVerdict =>
  COMPARISON_VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? "agree";

function replicaOf(checked: CheckedPartition): Replica {
  const { partition, segments, observations } = checked;
  const first =
    baseOffsetInName(segments[0]?.file ?? "") ?? segments.find(({ firstOffset }) => firstOffset !== null)?.firstOffset;
  return {
    ...checked,
    path: partition.path,
    first: first ?? null,
    last: lastOffsetOf(checked),
    lost: observations.flatMap(({ lostOffsets }) => lostOffsets ?? []),
    missing: observations.flatMap(({ fact }) =>
      fact.code === "offset-gap" ? { first: fact.firstOffset, last: fact.lastOffset } : [],
    ),
  };
}

/** Whether the replica has the whole range, with no loss or gap in it. */
function holds(replica: Replica, range: OffsetRange): boolean {
  if (range.first === null || replica.first === null || replica.last === null || replica.verdict === "incomplete")
    return false;
  return (
    replica.first <= range.first &&
    replica.last >= (range.last ?? range.first) &&
    ![...replica.lost, ...replica.missing].some((gap) => overlaps(gap, range))
  );
}

function differencesOf(own: Replica, other: Replica, absentRecords: number, hasDiverged: boolean): Difference[] {
  const replica = own.path;
  const found: Difference[] = own.missing
    .filter((offsets) => holds(other, offsets))
    .map((offsets) => ({ replica, kind: "missing", offsets }));
  if (own.first !== null && other.first !== null && own.first > other.first)
    found.push({ replica, kind: "retention", offsets: { first: other.first, last: own.first - 1n } });
  const behind = { first: own.last === null ? (own.first ?? 0n) : own.last + 1n, last: other.last };
  if (
    !hasDiverged &&
    behind.last !== null &&
    behind.first <= behind.last &&
    !own.lost.some((loss) => overlaps(loss, behind))
  )
    found.push({ replica, kind: "lag", offsets: behind });
  if (absentRecords > 0) found.push({ replica, kind: "compaction", records: absentRecords });
  return found;
}

/** Where a replica has rolled segments, among the offsets that both hold. */
function rollsOf(own: Replica, other: Replica): string {
  const bases = own.segments.slice(1).map(({ file }) => baseOffsetInName(file ?? "") ?? 0n);
  return bases.filter((base) => base > (other.first ?? 0n) && base <= lower(other.last ?? 0n, own.last ?? 0n)).join();
}

async function comparePair(a: Replica, b: Replica): Promise<Pair> {
  const open = (replica: Replica): ReplicaBatches => ({
    batches: intactBatches(readPartition(replica.partition)),
    reaches: (offset) => holds(replica, { first: offset, last: offset }),
  });
  const [left, right] = [open(a), open(b)];
  try {
    const { divergence, absentRecords } = await walkPair(left, right);
    const differences = [
      ...differencesOf(a, b, absentRecords[0], divergence !== null),
      ...differencesOf(b, a, absentRecords[1], divergence !== null),
    ];
    if (divergence === null && rollsOf(a, b) !== rollsOf(b, a)) differences.push({ replica: a.path, kind: "segments" });
    return { replicas: [a.path, b.path], divergence, differences };
  } finally {
    await Promise.all([left, right].map(({ batches }) => batches.return?.()));
  }
}

/** Each loss of one replica, with the others that hold those offsets. */
function damageOf(own: Replica, replicas: readonly Replica[], pairs: readonly Pair[]): PartitionComparison["damage"] {
  return own.observations.flatMap(({ fact: { code }, lostOffsets }) => {
    if (lostOffsets === null) return [];
    // If two replicas diverge by the first offset after the loss, the lost range may well differ too.
    const mayDiffer = (other: Replica): boolean => {
      const { divergence } = pairs.find(
        (pair) => pair.replicas.includes(own.path) && pair.replicas.includes(other.path),
      ) as Pair;
      return divergence !== null && divergence.offset <= (lostOffsets.last ?? divergence.offset) + 1n;
    };
    const holders = replicas.filter((other) => other !== own && holds(other, lostOffsets) && !mayDiffer(other));
    const isSparse = ({ digest }: Replica): boolean =>
      decodeDigest(digest)?.sparse.some((range) => overlaps(range, lostOffsets)) ?? false;
    const intactOn = holders.filter((other) => !isSparse(other)).map(({ path }) => path);
    return {
      replica: own.path,
      code,
      lostOffsets,
      intactOn,
      possiblyOn: holders.filter(isSparse).map(({ path }) => path),
    };
  });
}

async function comparePartition(replicas: readonly Replica[]): Promise<PartitionComparison> {
  const pairs: Pair[] = [];
  for (const [at, a] of replicas.entries()) for (const b of replicas.slice(at + 1)) pairs.push(await comparePair(a, b));
  const verdicts = replicas.map(({ verdict }): ComparisonVerdict => (verdict === "healthy" ? "agree" : verdict));
  const { topic = null, partition = null } = replicas[0]?.partition.name ?? {};
  return {
    topic,
    partition,
    verdict: pairs.some(({ divergence }) => divergence !== null) ? "diverged" : worstOf(verdicts),
    replicas: replicas.map(({ path, first, last }) => ({ path, firstOffset: first, lastOffset: last })),
    pairs,
    damage: replicas.flatMap((replica) => damageOf(replica, replicas, pairs)),
  };
}

/**
 * Copies are often renamed, so partitions that are each given explicitly count as replicas, unless their names
 * disagree.
 */
function byPartition(replicas: readonly Replica[]): Replica[][] {
  const names = new Set(replicas.flatMap(({ partition: { name } }) => (name === null ? [] : partitionKey(name))));
  if (names.size <= 1 && replicas.every(({ partition }) => partition.isGiven)) return [[...replicas]];
  return [
    ...groupBy(replicas, ({ partition: { name, path } }) => (name === null ? path : partitionKey(name))).values(),
  ];
}

export async function compareLogs(logs: Logs, options: CheckLogsOptions = {}): Promise<Comparison> {
  const checked = await checkLogs(logs, { ...options, digest: true });
  const groups = byPartition(checked.partitions.filter(({ partition }) => !partition.name?.state).map(replicaOf));
  const partitions = await mapConcurrently(
    groups.filter((group) => group.length > 1),
    1,
    comparePartition,
  );
  if (partitions.length === 0)
    throw nothingToRead(
      logs,
      "No partition is in two of these paths, so nothing was compared. Replicas must have the same directory name.",
    );
  const unchecked = observationsByPath(checked).filter(({ observation }) => isUnread(observation));
  return {
    schemaVersion: 1,
    verdict: worstOf([...partitions.map(({ verdict }) => verdict), unchecked.length > 0 ? "incomplete" : "agree"]),
    partitions,
    unpaired: groups.flatMap((group) => (group.length === 1 ? group.map(({ path }) => path) : [])),
    unchecked: unchecked.map(({ path, observation }) => ({ path, message: findingOf(observation).message })),
  };
}
