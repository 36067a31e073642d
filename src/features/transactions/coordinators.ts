// What the transaction coordinators know, from the partitions of `__transaction_state` that are available.

import { ascending } from "../../base/collections.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type Observation, observe } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { isTrouble } from "../../findings/verdict.js";
import { TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import type { Logs } from "../../log/open-logs.js";
import { isServed, type Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import { ClusterTopics } from "../../state/cluster-metadata.js";
import { replayLog } from "../../state/replay-log.js";
import { absentShards, inferShardCount } from "../../state/shards.js";
import { type TransactionEntry, TransactionStateReplay } from "../../state/transaction-state.js";
import type { ReadControls } from "../../storage/options.js";
import { checkPartitions } from "../check/check-logs.js";
import { type CheckedPartition, lastOffsetOf } from "../check/result.js";

export interface Coordinators {
  byProducer: Map<bigint, TransactionEntry>;
  /** The shards that were read whole, and those that were not. */
  stateShards: { read: number[]; absent: number[] };
  isWhole: boolean;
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
): Promise<StateShard> {
  const { partition, observations } = checked;
  const replay = new TransactionStateReplay();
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

export async function readCoordinators(logs: Logs, controls: ReadControls): Promise<Coordinators> {
  const partitions = logs.partitions.filter(
    (partition) => isServed(partition) && partition.name?.topic === TRANSACTIONS_TOPIC,
  );
  const replicas = await mapConcurrently(await checkPartitions(partitions), 1, (checked) =>
    replayStateShard(checked, controls),
  );
  // For each shard, the longest intact replica.
  const intact = replicas
    .filter(({ faults }) => faults.length === 0)
    .sort((a, b) => ascending(a.lastOffset, b.lastOffset));
  const shards = new Map(intact.map(({ partition, replay }) => [partition.name?.partition ?? 0, replay.entries]));

  const topics = partitions[0] && (await new ClusterTopics(controls).of(partitions[0]));
  const ids = new Map(Array.from(shards, ([shard, entries]) => [shard, entries.keys()]));
  const count = topics?.get(TRANSACTIONS_TOPIC)?.partitions ?? inferShardCount(ids);
  const absent = absentShards(shards, count);
  const entries = [...shards.values()].flatMap((shard) => [...shard.values()]);
  return {
    byProducer: new Map(entries.flatMap((entry) => entry.producerIds.map((id) => [id, entry] as const))),
    stateShards: { read: [...shards.keys()].sort(ascending), absent },
    isWhole: count !== null && absent.length === 0,
    faults: replicas.flatMap(({ partition: { path }, faults }) => faults.map((observation) => ({ path, observation }))),
  };
}
