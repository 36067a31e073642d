// The committed offsets of the source cluster's groups.

import { ascending, groupBy } from "../../base/collections.js";
import { OFFSETS_TOPIC } from "../../format/files/names.js";
import { ShardReplay } from "../../state/shard-replay.js";
import { absentShards } from "../../state/shards.js";
import { partitionCountOf } from "../survivors/partition-counts.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import { select } from "./selection.js";
import { type SourceContext, sourceOf } from "./source.js";
import type { CommittedOffset } from "./target.js";
import { type Outcomes, settleTransactions } from "./transactions.js";

export type GroupOffset = CommittedOffset & { group: string };

/** Each shard is read like any other partition: from its best replica, with its holes filled. */
export async function readGroupOffsets(
  topic: SurvivingTopic | undefined,
  outcomes: Outcomes,
  context: SourceContext,
): Promise<GroupOffset[]> {
  const { notes, options } = context;
  if (topic === undefined || topic.replicas.length === 0) {
    notes.caution("no-groups");
    return [];
  }
  const [offsets, keysByShard] = [[] as GroupOffset[], new Map<number, string[]>()];
  for (const [shard, replicas] of groupBy(topic.replicas, ({ partition }) => partition.name.partition)) {
    const source = await sourceOf(topic, replicas, context);
    const leftOut = await settleTransactions(source, outcomes, context);
    const replay = new ShardReplay();
    for await (const item of select({
      source,
      leftOut,
      until: null,
      signal: options.signal,
      maxBatchBytes: options.maxBatchBytes,
    }))
      for (const { batch } of Array.isArray(item) ? item : []) {
        replay.add(batch);
        if (batch.transactional) replay.commitTransaction(batch.producerId);
      }
    keysByShard.set(shard, [...replay.groups.groups.keys()]);
    const shareGroups = [...replay.groups.groups].flatMap(([id, { kind }]) => (kind === "share" ? id : []));
    if (shareGroups.length > 0) notes.caution("share-groups", { groups: shareGroups });
    for (const { group, topic: name, partition, value } of replay.committed())
      if (value.offset >= 0n)
        offsets.push({ group, topic: name, partition, offset: value.offset, metadata: value.metadata });
  }
  const { count, isGuessed } = partitionCountOf(topic, { keysByShard });
  if (isGuessed) notes.caution("guessed-shards", { topic: OFFSETS_TOPIC, count });
  const shards = absentShards(keysByShard, count);
  if (shards.length > 0) notes.loss("no-shard", { shards });
  return offsets.sort(
    (a, b) => ascending(a.group, b.group) || ascending(a.topic, b.topic) || a.partition - b.partition,
  );
}
