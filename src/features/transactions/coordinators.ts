// What the transaction coordinators know, from the partitions of `__transaction_state` that are available.

import { ascending } from "../../base/collections.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type Observation, observe } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { isTrouble } from "../../findings/verdict.js";
import type { Marker } from "../../format/batch/control-records.js";
import { TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import type { Logs } from "../../log/open-logs.js";
import { isServed, type Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import { MetadataLogs } from "../../state/metadata/read-log.js";
import { replayLog } from "../../state/replay-log.js";
import { absentShards, inferShardCount } from "../../state/shards.js";
import type { PastTransaction, ProducerHistory, TransactionEntry } from "../../state/transaction-history.js";
import { TransactionStateReplay } from "../../state/transaction-state.js";
import type { ReadControls } from "../../storage/options.js";
import { checkPartitions } from "../check/check-logs.js";
import { type CheckedPartition, lastOffsetOf } from "../check/result.js";

export interface Coordinators {
  byProducer: Map<bigint, TransactionEntry>;
  /** Each producer's history in each replica of its shard: intact ones first, and of those the longest. */
  histories: Map<bigint, ProducerHistory[]>;
  /** The shards that were read whole, and those that were not. */
  stateShards: { read: number[]; absent: number[] };
  isWhole: boolean;
  /** Whether, besides, compaction has removed nothing, so that every transaction there ever was is on record. */
  isUncompacted: boolean;
  /** Why some shards could not be used. */
  faults: { path: string; observation: Observation }[];
}

interface StateShard {
  partition: Partition;
  replay: TransactionStateReplay;
  lastOffset: bigint;
  faults: Observation[];
}

async function replayStateShard(
  checked: CheckedPartition,
  { signal, maxBatchBytes }: ReadControls,
  producerIds: ReadonlySet<bigint> | undefined,
): Promise<StateShard> {
  const { partition, observations } = checked;
  const replay = new TransactionStateReplay(producerIds);
  const skipped = await replayLog(readPartition(partition, { signal, maxBatchBytes }), (batch) => replay.add(batch));
  const found = observations.filter(
    (observation) => isTrouble(observation) || traitsOf(observation).records === "absent",
  );
  const undecodable = replay.undecodable.map((fault) => observe({ code: "undecodable-record", ...fault }, "warning"));
  return {
    partition,
    replay,
    lastOffset: lastOffsetOf(checked) ?? 0n,
    faults: [...(found.length > 0 ? found : skipped), ...undecodable],
  };
}

function historiesOf(replicas: readonly StateShard[]): Coordinators["histories"] {
  const isIntact = ({ faults }: StateShard): number => Number(faults.length === 0);
  const histories: Coordinators["histories"] = new Map();
  for (const { replay } of replicas.toSorted(
    (a, b) => isIntact(b) - isIntact(a) || ascending(b.lastOffset, a.lastOffset),
  ))
    for (const [id, history] of replay.history.byProducer) histories.set(id, [...(histories.get(id) ?? []), history]);
  return histories;
}

/** @param producerIds The producers whose outcomes will be asked for. Naming them saves memory. */
export async function readCoordinators(
  logs: Logs,
  controls: ReadControls,
  producerIds?: ReadonlySet<bigint>,
): Promise<Coordinators> {
  const partitions = logs.partitions.filter(
    (partition) => isServed(partition) && partition.name?.topic === TRANSACTIONS_TOPIC,
  );
  const replicas = await mapConcurrently(await checkPartitions(partitions), 1, (checked) =>
    replayStateShard(checked, controls, producerIds),
  );
  // For each shard, the longest intact replica.
  const intact = replicas
    .filter(({ faults }) => faults.length === 0)
    .sort((a, b) => ascending(a.lastOffset, b.lastOffset));
  const shards = new Map(intact.map(({ partition, replay }) => [partition.name?.partition ?? 0, replay]));

  const topics = partitions[0] && (await new MetadataLogs(controls).imageFor(partitions[0]))?.topics;
  const ids = new Map(Array.from(shards, ([shard, { entries }]) => [shard, entries.keys()]));
  const count = topics?.get(TRANSACTIONS_TOPIC)?.partitions ?? inferShardCount(ids);
  const absent = absentShards(shards, count);
  const entries = [...shards.values()].flatMap((shard) => [...shard.entries.values()]);
  const isWhole = count !== null && absent.length === 0;
  return {
    byProducer: new Map(entries.flatMap((entry) => entry.producerIds.map((id) => [id, entry] as const))),
    histories: historiesOf(replicas),
    stateShards: { read: [...shards.keys()].sort(ascending), absent },
    isWhole,
    isUncompacted: isWhole && [...shards.values()].every(({ history }) => !history.hasGap),
    faults: replicas.flatMap(({ partition: { path }, faults }) => faults.map((observation) => ({ path, observation }))),
  };
}

/** A transaction as its batches in a partition show it. */
export interface TransactionWrites {
  producerId: bigint;
  producerEpoch: number;
  lastTimestamp: bigint;
}

// A producer stamps its records as it likes, often with the time of an old event. So a timestamp only shows that a
// write was not much earlier. This is how far ahead of its own clock a broker lets one be by default, from Kafka 4.0.
const MAX_CLOCK_LEAD_MS = 3_600_000n;

/** The recorded transactions that the writes could belong to. */
function candidatesIn(history: ProducerHistory, writes: TransactionWrites, partitionKey: string): PastTransaction[] {
  return history.transactions.filter(
    ({ dataEpochs, hasOwnEpoch, partitions, end }) =>
      dataEpochs.includes(writes.producerEpoch) &&
      (partitions?.includes(partitionKey) ?? true) &&
      (hasOwnEpoch || end === null || writes.lastTimestamp <= end.timestamp + MAX_CLOCK_LEAD_MS),
  );
}

/** Whether the writes cannot belong to a transaction from before the history's start, or after its end. */
function covers({ wholeFrom, latestEpoch, transactions }: ProducerHistory, writes: TransactionWrites): boolean {
  const { producerEpoch, lastTimestamp } = writes;
  const hasStart = producerEpoch >= wholeFrom.epoch || lastTimestamp > wholeFrom.timestamp + MAX_CLOCK_LEAD_MS;
  const last = transactions.at(-1);
  const endTimestamp = last?.end?.timestamp ?? last?.startTimestamp ?? -1n;
  return hasStart && (producerEpoch < latestEpoch || lastTimestamp <= endTimestamp);
}

/** Whether the coordinator committed a transaction that could be this one. If so, an abort may hide committed records. */
export function mayHaveCommitted(
  { histories }: Coordinators,
  writes: TransactionWrites,
  partitionKey: string,
): boolean {
  return (histories.get(writes.producerId) ?? []).some((history) =>
    candidatesIn(history, writes, partitionKey).some(({ end }) => end?.outcome === "commit"),
  );
}

/**
 * The outcome that the coordinator's records prove, or null. Before `transaction.version` 2 one epoch serves many
 * transactions, and then all that the writes could belong to must have ended alike. Null does not make an abort safe:
 * ask `rulesOutCommit`.
 */
export function coordinatorOutcome(
  coordinators: Coordinators,
  writes: TransactionWrites,
  partitionKey: string,
): { outcome: Marker; markerEpoch: number } | null {
  const history = coordinators.histories.get(writes.producerId)?.[0];
  if (history === undefined) return null;
  const candidates = candidatesIn(history, writes, partitionKey);
  if (!candidates[0]?.end) return null;
  const { outcome, markerEpoch } = candidates[0].end;
  if (candidates.some(({ end }) => end?.outcome !== outcome)) return null;
  if (!candidates.some(({ hasOwnEpoch }) => hasOwnEpoch) && !covers(history, writes)) return null;
  if (outcome === "abort" && mayHaveCommitted(coordinators, writes, partitionKey)) return null;
  // Only an epoch's last marker can be raised. The first one's epoch fences none of the batches that may follow.
  return { outcome, markerEpoch };
}

/** Whether the coordinator's records show that the writes were never committed. Only then can an abort hide nothing. */
export function rulesOutCommit(coordinators: Coordinators, writes: TransactionWrites, partitionKey: string): boolean {
  if (mayHaveCommitted(coordinators, writes, partitionKey)) return false;
  if (coordinators.isUncompacted || coordinatorOutcome(coordinators, writes, partitionKey) !== null) return true;
  const history = coordinators.histories.get(writes.producerId)?.[0];
  return history !== undefined && covers(history, writes);
}
