// Plans the copy of a cluster's records and group offsets into another. It reads both, and changes neither.

import { groupBy } from "../../base/collections.js";
import { higher, lower } from "../../base/longs.js";
import { mapConcurrently, once } from "../../base/tasks.js";
import { INTERNAL_TOPICS, METADATA_TOPIC, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { type Logs, requirePartitions } from "../../log/open-logs.js";
import type { Decision } from "../repair/steps.js";
import { copyReport } from "../survivors/metadata-copies.js";
import { isBlocked, newNotices } from "../survivors/notices.js";
import { MAX_PARTITIONS, partitionCountOf } from "../survivors/partition-counts.js";
import { findSurvivors, type SurvivorOptions, type Survivors } from "../survivors/survivors.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import { readCoordinators } from "../transactions/coordinators.js";
import { type GroupOffset, readGroupOffsets } from "./groups.js";
import type { MapHeader, MapStore } from "./offset-map.js";
import { type PartitionContext, type PartitionJob, planPartition } from "./plan-partition.js";
import type { RestorePlan, TopicRestore } from "./result.js";
import type { Producer, Target, TargetTopic } from "./target.js";
import {
  configsOfNewTopic,
  type Extremes,
  finalConfigs,
  judgeExisting,
  liftTimeLimits,
  type RestoredConfigs,
} from "./topic-configs.js";
import { type Notes, RESTORE_WORDING } from "./wording.js";

export interface RestoreOptions extends SurvivorOptions {
  /** If any are given, only these are copied. */
  topics?: readonly string[] | undefined;
  /** The target's name for each source topic. */
  renames?: ReadonlyMap<string, string> | undefined;
  until?: bigint | undefined;
  outcomes?: ReadonlyMap<string, Decision> | undefined;
  replicationFactor?: number | undefined;
  acceptLoss?: boolean | undefined;
}

export interface TopicJob {
  plan: TopicRestore;
  exists: boolean;
  /** Null for a topic that somebody else has made. */
  configs: RestoredConfigs | null;
  partitions: PartitionJob[];
}

export interface PlannedRestore {
  plan: RestorePlan;
  topics: TopicJob[];
  /** Null unless the map is being written. */
  producer: Producer | null;
  notes: Notes;
}

interface Pairing {
  topic: SurvivingTopic;
  name: string;
  existing: TargetTopic | null;
  isCreated: boolean;
}

const REQUESTS = 8;

async function pairTopics(
  topics: readonly SurvivingTopic[],
  target: Target | null,
  map: MapStore | null,
  options: RestoreOptions,
  notes: Notes,
): Promise<Pairing[]> {
  const { topics: wanted = [], renames = new Map<string, string>() } = options;
  const absent = [...new Set([...wanted, ...renames.keys()])].filter(
    (name) => !topics.some((topic) => topic.name === name),
  );
  if (absent.length > 0 || topics.length === 0) notes.obstacle("no-such-topic", { topics: absent });
  const pairs = await mapConcurrently(topics, REQUESTS, async (topic) => {
    const name = renames.get(topic.name) ?? topic.name;
    const existing = (await target?.describeTopic(name)) ?? null;
    return {
      topic,
      name,
      existing,
      isCreated:
        existing === null || (map?.earlier?.topics.some((known) => known.target === name && known.isCreated) ?? false),
    };
  });
  for (const [name, same] of groupBy(pairs, (pair) => pair.name))
    if (same.length > 1 || INTERNAL_TOPICS.includes(name)) notes.obstacle("bad-target-name", { topic: name });
  const isPaired = (known: MapHeader["topics"][number]): boolean =>
    pairs.some(({ topic, name }) => topic.name === known.source && name === known.target);
  if (map?.earlier && (map.earlier.targetClusterId !== target?.clusterId || !map.earlier.topics.every(isPaired)))
    notes.obstacle("other-map", { path: map.path });
  return pairs;
}

async function startMap(
  map: MapStore,
  target: Target,
  sourceClusterId: string | null,
  pairs: readonly Pairing[],
): Promise<Producer> {
  const { earlier } = map;
  const producer =
    earlier === null ? await target.newProducer() : { id: BigInt(earlier.producerId), epoch: earlier.producerEpoch };
  const header: MapHeader = {
    offsetMapVersion: 1,
    sourceClusterId,
    targetClusterId: target.clusterId,
    producerId: String(producer.id),
    producerEpoch: producer.epoch,
    topics: pairs.map(({ topic, name, isCreated }) => ({ source: topic.name, target: name, isCreated })),
  };
  map.draft?.write(`${JSON.stringify(header)}\n`);
  return producer;
}

function extremesOf(partitions: readonly PartitionJob[]): Extremes {
  const extremes: Extremes = { sizeBytes: 0, largestBatchBytes: 0, times: null, hasKeyless: false };
  for (const { sizeBytes, largestBatchBytes, times, hasKeyless } of partitions.flatMap(
    ({ measures }) => measures ?? [],
  )) {
    extremes.sizeBytes = Math.max(extremes.sizeBytes, sizeBytes);
    extremes.largestBatchBytes = Math.max(extremes.largestBatchBytes, largestBatchBytes);
    extremes.hasKeyless ||= hasKeyless;
    const known = extremes.times ?? times;
    if (times !== null && known !== null)
      extremes.times = { oldest: lower(known.oldest, times.oldest), newest: higher(known.newest, times.newest) };
  }
  return extremes;
}

async function planTopic(
  pair: Pairing,
  offsets: readonly GroupOffset[],
  { copy }: Survivors,
  options: RestoreOptions,
  context: PartitionContext,
): Promise<TopicJob> {
  const [{ topic, name, existing, isCreated }, { target, notes }] = [pair, context];
  const highestNamed =
    topic.recorded === null && topic.committedAs !== null
      ? offsets.reduce((highest, { partition }) => Math.max(highest, partition), -1)
      : -1;
  const { count } = partitionCountOf(topic, { highestNamed });
  if (count > MAX_PARTITIONS) notes.obstacle("too-many-partitions", { topic: topic.name, count });
  else if (existing !== null && existing.partitions !== count)
    notes.obstacle("other-partition-count", { topic: name, count, found: existing.partitions });
  const [replicas, commits] = [
    groupBy(topic.replicas, ({ partition }) => partition.name.partition),
    groupBy(offsets, ({ partition }) => partition),
  ];
  const partitions: PartitionJob[] = [];
  for (let partition = 0; partition < (count > MAX_PARTITIONS ? 0 : count); partition++) {
    const place = { topic: name, partition, exists: partition < (existing?.partitions ?? 0) };
    partitions.push(
      await planPartition(topic, replicas.get(partition) ?? [], commits.get(partition) ?? [], place, context),
    );
  }

  const recordedFactor = topic.recorded?.states.get(0)?.replicas.length;
  const replicationFactor =
    options.replicationFactor ??
    (recordedFactor === undefined ? -1 : Math.min(recordedFactor, target?.brokers ?? recordedFactor));
  const recorded = (topic.recorded && copy?.image.topicConfigs(topic.recorded.name)) ?? null;
  const facts = { topic: name, recorded, replicationFactor, extremes: extremesOf(partitions), nowMs: Date.now() };
  const configs = isCreated ? configsOfNewTopic(facts, notes) : null;
  if (recorded === null && isCreated)
    notes.caution("unknown-configs", {
      topic: name,
      isCompacted: topic.replicas.some(({ isCompacted }) => isCompacted),
    });
  if (existing !== null && !isCreated && partitions.some(({ plan }) => plan.recordsBefore < plan.records))
    judgeExisting(existing, facts, notes);
  if (target !== null && configs !== null && count <= MAX_PARTITIONS) {
    const refused = (error: Error): undefined =>
      void notes.obstacle("cannot-create", { topic: name, reason: error.message });
    const trial = existing
      ? undefined
      : await target
          .createTopic({ name, partitions: count, replicationFactor, configs: configs.during }, true)
          .catch(refused);
    liftTimeLimits(configs, existing ?? { configs: trial ?? new Map(), ownKeys: new Set() }, facts);
  }
  const plan = {
    source: topic.name,
    target: name,
    isCreated: target && isCreated,
    replicationFactor,
    configs: configs === null ? {} : finalConfigs(configs),
    partitions: partitions.map((job) => job.plan),
  };
  return { plan, exists: existing !== null, configs, partitions };
}

/** @param target Without one, the plan is only about the disks. */
export async function planRestore(
  logs: Logs,
  target: Target | null,
  map: MapStore | null,
  options: RestoreOptions = {},
): Promise<PlannedRestore> {
  requirePartitions(logs);
  const notes = newNotices(RESTORE_WORDING);
  const { topics: wanted = [], until = null } = options;
  for (const { path, name, file, remote } of logs.partitions)
    if ((name === null || file !== null) && remote === undefined && name?.topic !== METADATA_TOPIC)
      notes.obstacle("not-a-partition", { path });
  const isCopied = (name: string): boolean =>
    !INTERNAL_TOPICS.includes(name) && (wanted.length === 0 || wanted.includes(name));
  const isWanted = (name: string): boolean => isCopied(name) || name === OFFSETS_TOPIC || name === TRANSACTIONS_TOPIC;
  const survivors = await findSurvivors(logs, { ...options, isWanted, goesByName: true }, notes);
  const { clusterId, copy } = survivors;
  const topicNamed = (name: string): SurvivingTopic | undefined =>
    survivors.topics.find((topic) => topic.name === name);

  const pairs = await pairTopics(
    survivors.topics.filter(({ name }) => isCopied(name)),
    target,
    map,
    options,
    notes,
  );
  const producer = target && map?.draft ? await startMap(map, target, clusterId, pairs) : null;
  const stateShards = topicNamed(TRANSACTIONS_TOPIC)?.replicas.map(({ partition }) => partition) ?? [];
  const context: PartitionContext = {
    options,
    notes,
    target,
    map,
    until,
    outcomes: { given: options.outcomes ?? new Map(), used: new Set() },
    coordinators: once(() => readCoordinators({ ...logs, partitions: stateShards }, options)),
    isTiered: ({ recorded }) => recorded && (copy?.image.isTiered(recorded.name) ?? null),
  };
  const offsets = groupBy(
    await readGroupOffsets(topicNamed(OFFSETS_TOPIC), context.outcomes, context),
    ({ topic }) => topic,
  );
  const topics = await mapConcurrently(pairs, 1, (pair) =>
    planTopic(pair, offsets.get(pair.topic.committedAs ?? pair.topic.name) ?? [], survivors, options, context),
  );

  const known = new Set([
    ...survivors.topics.map(({ name }) => name),
    ...survivors.replicas.map(({ partition }) => partition.name.topic),
  ]);
  const unknown = wanted.length > 0 ? [] : [...offsets.keys()].filter((name) => isCopied(name) && !known.has(name));
  if (unknown.length > 0) notes.caution("unknown-topics", { topics: unknown });
  for (const key of context.outcomes.given.keys())
    if (key !== "" && !context.outcomes.used.has(key)) notes.obstacle("no-such-transaction", { key });
  const positions = groupBy(
    topics.flatMap(({ partitions }) => partitions.flatMap((job) => job.positions)),
    ({ group }) => group,
  );
  const plan: RestorePlan = {
    schemaVersion: 1,
    status: isBlocked(notes.lists, options.acceptLoss) ? "blocked" : "ready",
    sourceClusterId: clusterId,
    targetClusterId: target?.clusterId ?? null,
    copy: copy && copyReport(copy),
    topics: topics.map((topic) => topic.plan),
    groups: [...positions.keys()]
      .sort()
      .map((id) => ({ id, offsets: (positions.get(id) ?? []).map(({ position }) => position) })),
    ...notes.lists,
  };
  return { plan, topics, producer, notes };
}
