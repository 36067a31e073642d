// What Kafka's internal topics say about the cluster around them.

import { groupBy } from "../../base/collections.js";
import { greatestOf, higher } from "../../base/longs.js";
import { OFFSETS_TOPIC, REMOTE_LOG_TOPIC, SHARE_STATE_TOPIC, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { readPartition } from "../../log/record-stream.js";
import { loadShard } from "../../state/load-shard.js";
import { RemoteMetadata } from "../../state/remote/metadata.js";
import { replayLog } from "../../state/replay-log.js";
import { TransactionStateReplay } from "../../state/transaction-state.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import { byProgress, type Replica } from "../survivors/replicas.js";
import type { SurvivingTopic } from "../survivors/topics.js";

export interface InternalFacts {
  /** For each coordinator's topic, the keys in each partition. */
  keys: Map<string, Map<number, string[]>>;
  /** By topic: the highest partition and leader epoch that a group has committed, and each partition's highest offset. */
  commits: Map<string, { partition: number; leaderEpoch: number; offsets: Map<number, bigint> }>;
  highestProducerId: bigint;
  /** The oldest release that could have written these records. Null if they need none after 3.9. */
  release: "4.0" | "4.2" | null;
  /** The ids of the topics that have segments in tiered storage. */
  tieredIds: Set<string>;
  /** Whether a partition of the remote metadata could not be replayed whole. */
  hasRemoteFlaw: boolean;
}

/** The replica that has the most of each partition. */
function longestOf(topics: readonly SurvivingTopic[], name: string): Replica["partition"][] {
  const replicas = topics.find((topic) => topic.name === name)?.replicas ?? [];
  const byShard = groupBy(replicas.toSorted(byProgress), ({ partition }) => partition.name.partition);
  return Array.from(byShard.values(), ([longest]) => (longest as Replica).partition);
}

export async function readInternalTopics(
  topics: readonly SurvivingTopic[],
  { signal, maxBatchBytes }: ReadControls,
): Promise<InternalFacts> {
  const controls = { signal, maxBatchBytes };
  const [groups, transactionalIds] = [new Map<number, string[]>(), new Map<number, string[]>()];
  const commits: InternalFacts["commits"] = new Map();
  const kinds = new Set<string>(topics.some(({ name }) => name === SHARE_STATE_TOPIC) ? ["share"] : []);
  let highestProducerId = -1n;

  for (const shard of longestOf(topics, OFFSETS_TOPIC)) {
    const { replay } = (await loadShard(shard, controls).catch(nullIfUnreadable)) ?? {};
    groups.set(shard.name.partition, [...(replay?.groups.groups.keys() ?? [])]);
    for (const { kind } of replay?.groups.groups.values() ?? []) kinds.add(kind);
    for (const { topic, partition, value } of replay?.committed() ?? []) {
      const known = commits.get(topic) ?? { partition, leaderEpoch: -1, offsets: new Map<number, bigint>() };
      commits.set(topic, {
        offsets: known.offsets.set(partition, higher(known.offsets.get(partition) ?? 0n, value.offset)),
        partition: Math.max(known.partition, partition),
        leaderEpoch: Math.max(known.leaderEpoch, value.leaderEpoch),
      });
    }
  }
  for (const shard of longestOf(topics, TRANSACTIONS_TOPIC)) {
    const replay = new TransactionStateReplay(new Set());
    await replayLog(readPartition(shard, controls), (batch) => replay.add(batch)).catch(nullIfUnreadable);
    transactionalIds.set(shard.name.partition, [...replay.entries.keys()]);
    for (const { producerIds, raisesEpoch } of replay.entries.values()) {
      highestProducerId = higher(highestProducerId, greatestOf(producerIds, -1n));
      if (raisesEpoch) kinds.add("transaction-v2");
    }
  }
  const remote = await new RemoteMetadata(longestOf(topics, REMOTE_LOG_TOPIC), controls).shards();
  const tiered = remote.flatMap(({ replay }) => [...replay.partitions.values()]);
  const uses = (...wanted: string[]): boolean => wanted.some((kind) => kinds.has(kind));
  return {
    keys: new Map([
      [OFFSETS_TOPIC, groups],
      [TRANSACTIONS_TOPIC, transactionalIds],
    ]),
    commits,
    highestProducerId,
    release: uses("share", "streams") ? "4.2" : uses("consumer", "transaction-v2") ? "4.0" : null,
    tieredIds: new Set(
      tiered.flatMap(({ topicId, segments }) =>
        [...segments.values()].some(({ state }) => state === "finished") ? topicId : [],
      ),
    ),
    hasRemoteFlaw: remote.some(({ replay }) => replay.flaw !== null),
  };
}
