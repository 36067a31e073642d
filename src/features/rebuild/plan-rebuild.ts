// Plans new metadata logs for a cluster, from its nodes' directories. It only reads.

import { sameBytes } from "../../base/bytes.js";
import { groupBy } from "../../base/collections.js";
import { greatestOf, higher, MAX_INT32 } from "../../base/longs.js";
import { parseOffsetCheckpoint } from "../../format/files/checkpoint.js";
import { kraftSnapshotName, parsePartitionName, REMOTE_LOG_TOPIC } from "../../format/files/names.js";
import type { ServerConfig } from "../../format/files/server-config.js";
import { RECOVERY_POINTS } from "../../log/log-directory.js";
import { type Logs, nothingToRead } from "../../log/open-logs.js";
import type { ClusterImage } from "../../state/metadata/image.js";
import { replaySnapshotFile } from "../../state/metadata/read-log.js";
import { encodeSnapshot } from "../../state/metadata/write-snapshot.js";
import { MemoryStorage } from "../../storage/memory-storage.js";
import { clusterStateOf } from "../metadata/cluster-state.js";
import { copyReport } from "../survivors/metadata-copies.js";
import { isBlocked, newNotices } from "../survivors/notices.js";
import { MAX_PARTITIONS, partitionCountOf } from "../survivors/partition-counts.js";
import { highestProducerIdOf } from "../survivors/replicas.js";
import { findSurvivors, type SurvivorOptions, type Survivors } from "../survivors/survivors.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import { noteAccess } from "./access.js";
import { type DirectoryChange, planDirectories, planRenames, type Seated } from "./directories.js";
import { type InternalFacts, readInternalTopics } from "./internal-topics.js";
import { addPlannedTopic, readBootstrap, startImage } from "./new-image.js";
import { describeNodes, missingNodesOf, noteMissingDirectories, type RebuildNode } from "./nodes.js";
import { type Placing, placePartitions } from "./partitions.js";
import { planQuorum, type VoterChoice } from "./quorum.js";
import type { Move, RebuildPlan, TopicPlan } from "./result.js";
import { type ConfigContext, INTERNAL, settingOf, TopicConfigs } from "./topic-configs.js";
import { type Notes, REBUILD_WORDING } from "./wording.js";

export interface RebuildOptions extends SurvivorOptions {
  configs?: readonly ServerConfig[] | undefined;
  voters?: readonly VoterChoice[] | undefined;
  releaseVersion?: string | undefined;
  acceptLoss?: boolean | undefined;
  /** Gives recorded topics unlimited retention too. */
  keepAll?: boolean | undefined;
}

export interface PlannedRebuild {
  plan: RebuildPlan;
  directories: DirectoryChange[];
  moves: Move[];
}

// Running clients, and brokers that were not given, can know epochs and hold producer ids that no disk here shows.
const LEADER_EPOCH_MARGIN = 1000;
const PRODUCER_ID_MARGIN = 1_000_000n;
/** A controller writes twice a second, so a record this much later than a copy's end shows that the copy is older. */
const CLOCK_SLACK_MS = 60_000n;

/** By node, the highest partition of each topic that a checkpoint names, whether or not its directory is there. */
async function checkpointedPartitions(nodes: readonly RebuildNode[]): Promise<Map<string, number>> {
  const highest = new Map<string, number>();
  for (const { id, directories } of nodes)
    for (const { directory } of directories) {
      const checkpoint = await directory.read(RECOVERY_POINTS, parseOffsetCheckpoint);
      for (const name of checkpoint instanceof Map ? checkpoint.keys() : []) {
        const { topic = "", partition = 0 } = parsePartitionName(name) ?? {};
        highest.set(`${id} ${topic}`, Math.max(highest.get(`${id} ${topic}`) ?? 0, partition));
      }
    }
  return highest;
}

function leaderEpochFor({ name, recorded, replicas }: SurvivingTopic, { commits }: InternalFacts): number {
  const epochs = [
    ...replicas.map(({ highestEpoch }) => highestEpoch),
    ...Array.from(recorded?.states.values() ?? [], ({ leaderEpoch }) => leaderEpoch),
    commits.get(name)?.leaderEpoch ?? 0,
  ];
  // No CRC covers an epoch, and one this high is a flipped bit.
  return (
    epochs.reduce((highest, epoch) => (epoch < MAX_INT32 / 4 ? Math.max(highest, epoch) : highest), 0) +
    LEADER_EPOCH_MARGIN
  );
}

function isCopyOlder({ copy, topics }: Survivors, newestTime: bigint, highestProducerId: bigint): boolean {
  const isAhead = ({ recorded, replicas }: SurvivingTopic): boolean =>
    replicas.some(
      ({ partition, highestEpoch }) =>
        highestEpoch > (recorded?.states.get(partition.name.partition)?.leaderEpoch ?? -2),
    );
  return (
    copy !== null &&
    (copy.state === "cut" ||
      topics.some(isAhead) ||
      highestProducerId >= (copy.image.nextProducerId ?? 0n) ||
      newestTime > (copy.timestamp ?? 0n) + CLOCK_SLACK_MS)
  );
}

async function planTopics(
  { topics }: Survivors,
  image: ClusterImage,
  context: ConfigContext,
  placing: Placing,
): Promise<{ topics: TopicPlan[]; seated: Seated[] }> {
  const [{ internal, configs }, { nodes, notes }] = [context, placing];
  const [topicConfigs, checkpointed, seated] = [
    new TopicConfigs(context),
    await checkpointedPartitions(nodes),
    [] as Seated[],
  ];
  const plans = topics.map((topic): TopicPlan => {
    const { name, id, recorded, replicas } = topic;
    // Checkpoints go by name, so only those of a broker that serves this very topic count.
    const named = [
      internal.commits.get(topic.committedAs ?? "")?.partition ?? -1,
      ...replicas.map(({ isStray, nodeId, partition }) =>
        isStray ? -1 : (checkpointed.get(`${nodeId} ${partition.name.topic}`) ?? -1),
      ),
    ];
    if (topic.committedAs !== name && internal.commits.has(topic.committedAs ?? ""))
      notes.caution("offsets-stay", { topic: name, formerName: topic.committedAs ?? "" });
    const { count, isGuessed } = partitionCountOf(topic, {
      highestNamed: recorded !== null && context.ranUntil === null ? -1 : named.reduce((a, b) => Math.max(a, b)),
      keysByShard: internal.keys.get(name),
      configured: Number(settingOf(configs, `${INTERNAL[name]?.prefix}.num.partitions`)) || undefined,
    });
    if (isGuessed) notes.caution("guessed-shards", { topic: name, count });
    if (count > MAX_PARTITIONS) notes.obstacle("too-many-partitions", { topic: name, count });
    const placed = placePartitions(topic, count > MAX_PARTITIONS ? 0 : count, leaderEpochFor(topic, internal), placing);
    const partitions = placed.map(({ plan }) => plan);
    const own = topicConfigs.of(topic, partitions);
    addPlannedTopic(
      image,
      topic,
      placed,
      [...((recorded && context.image?.topicConfigs(recorded.name)) ?? []), ...Object.entries(own)],
      nodes,
    );
    for (const { used } of placed) for (const replica of used) seated.push({ replica, topic: name });
    return { name, id, isRecorded: recorded !== null, configs: own, partitions };
  });

  const remote = plans.find(({ name }) => name === REMOTE_LOG_TOPIC);
  topicConfigs.report(
    remote === undefined ? null : !internal.hasRemoteFlaw && remote.partitions.every(({ state }) => state !== "empty"),
    notes,
  );
  const waiting = plans.flatMap(({ name, partitions }) =>
    partitions.flatMap(({ state, partition, isr }) =>
      state === "waiting" ? { name: `${name}-${partition}`, isr } : [],
    ),
  );
  for (const alike of groupBy(waiting, ({ isr }) => isr.toSorted().join()).values())
    notes.caution("waiting", {
      partitions: alike.map(({ name }) => name),
      brokers: alike[0]?.isr.toSorted((a, b) => a - b) ?? [],
    });
  return { topics: plans, seated };
}

function noteSources(
  { copy, copies, replicas, topics }: Survivors,
  internal: InternalFacts,
  missingNodes: number[],
  notes: Notes,
): void {
  if (missingNodes.length > 0) notes.caution("missing-nodes", { nodeIds: missingNodes });
  if (!copies.some(({ image }) => (image?.brokers.size ?? 0) > 0)) notes.caution("unknown-nodes");
  if (copy !== null) notes.caution("copy-ends", { ...copyReport(copy) });
  const names = new Set([...topics.map(({ name }) => name), ...replicas.map(({ partition }) => partition.name.topic)]);
  const unknown = [...internal.commits.keys()].filter((name) => !names.has(name) && !copy?.image.topics.has(name));
  if (unknown.length > 0) notes.caution("unknown-topics", { topics: unknown.sort() });
}

/** Replays the snapshot as a controller would. What that gives must encode to the same bytes. */
async function verifiedSnapshot(image: ClusterImage, epoch: number, timestamp: bigint): Promise<Uint8Array> {
  const bytes = encodeSnapshot(image, epoch, timestamp);
  const replay = await replaySnapshotFile(
    { storage: new MemoryStorage(new Map([["log/new", bytes]])), path: "log" },
    "new",
    {},
  );
  if (replay?.failure !== null || !sameBytes(bytes, encodeSnapshot(replay.image, epoch, timestamp)))
    throw new Error(`the new metadata does not replay: ${replay?.failure?.reason ?? "it reads back otherwise"}`);
  return bytes;
}

export async function planRebuild(logs: Logs, options: RebuildOptions = {}): Promise<PlannedRebuild> {
  const { configs = [], acceptLoss = false } = options;
  if (logs.nodes.length === 0 && logs.partitions.length === 0)
    throw nothingToRead(logs, "No directory of a node is here: each has a meta.properties.");
  const notes = newNotices(REBUILD_WORDING);
  const nodes = await describeNodes(logs, configs, notes);
  const survivors = await findSurvivors(logs, options, notes);
  const { clusterId, copy, copies, replicas } = survivors;
  const internal = await readInternalTopics(survivors.topics, options);
  const missingNodes = missingNodesOf(nodes, copies);
  noteMissingDirectories(nodes, copy?.image ?? null, notes);
  noteSources(survivors, internal, missingNodes, notes);

  const nowMs = Date.now();
  const newestTime = greatestOf(
    replicas.flatMap((replica) => (replica.newestTime > nowMs ? [] : replica.newestTime)),
    0n,
  );
  const highestProducerId = higher(await highestProducerIdOf(replicas), internal.highestProducerId);
  const isOlder = isCopyOlder(survivors, newestTime, highestProducerId);
  const releases = { chosen: options.releaseVersion, needed: internal.release };
  const image = startImage(copy?.image ?? null, await readBootstrap(nodes, options), releases, notes);
  const context = {
    image: copy?.image ?? null,
    configs,
    internal,
    ranUntil: isOlder ? newestTime : null,
    nowMs,
    keepsAll: options.keepAll ?? false,
  };
  const { topics, seated } = await planTopics(survivors, image, context, {
    nodes,
    acceptLoss,
    notes,
    readUpTo: ({ committedAs }, partition) => internal.commits.get(committedAs ?? "")?.offsets.get(partition) ?? 0n,
  });
  const quorum = planQuorum(nodes, survivors, options.voters, notes);
  Object.assign(image.quorum, { isDynamic: quorum.isDynamic, voters: quorum.voters });
  image.nextProducerId = higher(highestProducerId + 1n, copy?.image.nextProducerId ?? 0n) + PRODUCER_ID_MARGIN;
  noteAccess(image, copy !== null, configs, notes);

  const { renames, moves, reused } = await planRenames(replicas, seated);
  const status = isBlocked(notes.lists, acceptLoss) ? "blocked" : "ready";
  const endOffset =
    greatestOf(
      copies.map(({ highestOffset }) => highestOffset),
      0n,
    ) + 1n;
  const directories =
    status === "blocked"
      ? []
      : await planDirectories(logs.storage, nodes, reused, {
          clusterId: clusterId as string,
          endOffset,
          snapshotName: kraftSnapshotName(endOffset, quorum.epoch),
          snapshot: await verifiedSnapshot(image, quorum.epoch, higher(newestTime, copy?.timestamp ?? 0n)),
        });
  const { acls, scramUsers, quotas } = clusterStateOf(image);
  const plan: RebuildPlan = {
    schemaVersion: 1,
    status,
    clusterId,
    copies: copies.map(copyReport),
    copy: copy && { ...copyReport(copy), isOlder },
    nodes: nodes.flatMap(({ id, metadata }) =>
      metadata === null ? [] : { id, metadataLogDir: metadata.path, isNew: metadata.isNew },
    ),
    missingNodes,
    quorum,
    features: Object.fromEntries(image.features),
    nextProducerId: image.nextProducerId,
    topics,
    renames,
    acls,
    scramUsers,
    quotas,
    ...notes.lists,
  };
  return { plan, directories, moves };
}
