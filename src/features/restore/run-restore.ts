// Carries out a planned restore. Every step can be done twice, so a run that was killed is simply made again.

import { sum } from "../../base/collections.js";
import { UsageError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import { partitionKey } from "../../format/files/names.js";
import type { ScanControls } from "../../storage/options.js";
import { copyPartition } from "./copy-partition.js";
import type { PlannedRestore, TopicJob } from "./plan-restore.js";
import type { GroupRestore, RestorePlan } from "./result.js";
import type { Producer, Target } from "./target.js";
import { limitBytesOf } from "./topic-configs.js";
import type { Notes } from "./wording.js";

const PARTITIONS_AT_ONCE = 8;
const REQUESTS = 8;
const SETTLE_MS = 100;

/** Returns the largest batch that the topic takes. */
async function prepareTopic(target: Target, { plan, exists, configs }: TopicJob): Promise<number> {
  const { target: name, replicationFactor, partitions } = plan;
  const isDone = partitions.every(({ records, recordsBefore }) => records === recordsBefore);
  if (!exists)
    await target.createTopic(
      { name, partitions: partitions.length, replicationFactor, configs: configs?.during ?? {} },
      false,
    );
  else if (configs !== null && !isDone) await target.setConfigs(name, configs.during);
  // Brokers learn of a change a moment after the controller has made it.
  for (const deadline = Date.now() + target.timeoutMs; Date.now() < deadline; ) {
    const topic = await target.describeTopic(name);
    const keepsTimes = topic?.configs.get("message.timestamp.type") !== "LogAppendTime";
    if (topic !== null && (isDone || keepsTimes)) return limitBytesOf(topic);
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  }
  throw new UsageError(`The cluster does not show the topic ${name} as it was made.`);
}

/** A group that has a position in the target keeps it: its consumers may have gone on since an earlier run. */
async function commitGroup(target: Target, { id, offsets }: GroupRestore, notes: Notes): Promise<void> {
  const held = new Map(
    (await target.committedOffsets(id, offsets)).map((found) => [partitionKey(found), found.offset]),
  );
  const moved = offsets.filter((own) => (held.get(partitionKey(own)) ?? own.targetOffset) !== own.targetOffset);
  if (moved.length > 0) notes.caution("group-has-offsets", { group: id, partitions: moved.map(partitionKey) });
  const missing = offsets.filter((own) => !held.has(partitionKey(own)));
  if (missing.length > 0)
    await target.commitOffsets(
      id,
      missing.map((own) => ({ ...own, offset: own.targetOffset })),
    );
}

export async function runRestore(
  { plan, topics, producer, notes }: PlannedRestore,
  target: Target,
  onProgress?: ScanControls["onProgress"],
): Promise<RestorePlan> {
  const limits = await mapConcurrently(topics, REQUESTS, (topic) => prepareTopic(target, topic));
  const jobs = topics
    .flatMap(({ plan: { target: topic }, partitions }, at) =>
      partitions.map((job) => ({ ...job, topic, limitBytes: limits[at] as number })),
    )
    .filter((job) => job.plan.recordsBefore < job.plan.records);
  const totalBytes = sum(jobs, (job) => job.plan.sizeBytes);
  let doneBytes = 0;
  await mapConcurrently(
    jobs,
    PARTITIONS_AT_ONCE,
    async ({ plan: { partition, records }, selection, measures, topic, limitBytes, producer: earlier }) => {
      if (selection === null || measures === null) return;
      let ownBytes = 0;
      await copyPartition(target, {
        place: { topic, partition },
        selection,
        records,
        limitBytes,
        producer: earlier ?? (producer as Producer),
        troubles: measures.troubles.length,
        onProgress(bytes) {
          [doneBytes, ownBytes] = [doneBytes + bytes - ownBytes, bytes];
          onProgress?.({ doneBytes, totalBytes });
        },
      });
    },
  );
  await mapConcurrently(plan.groups, REQUESTS, (group) => commitGroup(target, group, notes));
  await mapConcurrently(topics, REQUESTS, async ({ plan: { target: name }, configs }) => {
    if (configs !== null && Object.keys(configs.after).length > 0) await target.setConfigs(name, configs.after);
  });

  return { ...plan, status: "restored" };
}
