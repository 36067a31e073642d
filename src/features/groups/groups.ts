// The consumer groups in some logs, with their offsets and their lag.

import { ascending } from "../../base/collections.js";
import { mapConcurrently } from "../../base/tasks.js";
import { findingOf } from "../../findings/finding.js";
import { worstVerdict } from "../../findings/verdict.js";
import { OFFSETS_TOPIC } from "../../format/files/names.js";
import { type Logs, nothingToRead } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import type { ClusterImage } from "../../state/metadata/image.js";
import { MetadataLogs } from "../../state/metadata/read-log.js";
import type { ReplayOptions } from "../../state/shard-replay.js";
import { absentShards, DEFAULT_SHARDS, inferShardCount, shardOf } from "../../state/shards.js";
import { type CheckLogsOptions, checkPartitions } from "../check/check-logs.js";
import { LogEnds } from "./log-ends.js";
import { observeRanges } from "./out-of-range.js";
import { longestReplicas, type ReplayedShard, replayShard } from "./replay-shards.js";
import type { CoordinatorShard, GroupReport, GroupsReport } from "./result.js";
import { encountersOf } from "./skip-damage.js";

export interface GroupsOptions extends CheckLogsOptions, Omit<ReplayOptions, "logStartOffset"> {
  /** If any are given, other groups are left out. */
  groups?: readonly string[] | undefined;
  skipDamage?: boolean | undefined;
  resetOutOfRange?: boolean | undefined;
}

type Topics = ClusterImage["topics"];
type ShardLayout = Pick<GroupsReport, "shardCount" | "isShardCountGuessed" | "absentShards">;

/** A directory that has been renamed or set aside counts only if its own path was given. */
function isShard({ name, isGiven }: Partition): boolean {
  return name === null ? isGiven : name.topic === OFFSETS_TOPIC && (name.state === null || isGiven);
}

function layoutOf(used: readonly ReplayedShard[], topics: Topics | null): ShardLayout {
  const idsByShard = new Map<number, string[]>();
  for (const { partition, groups } of used)
    if (partition.name !== null)
      idsByShard.set(
        partition.name.partition,
        groups.map(({ id }) => id),
      );
  const recorded = topics?.get(OFFSETS_TOPIC)?.partitions;
  const shardCount = recorded ?? inferShardCount(idsByShard);
  return {
    shardCount,
    isShardCountGuessed: recorded === undefined && shardCount !== DEFAULT_SHARDS,
    absentShards: absentShards(idsByShard, shardCount),
  };
}

function whereItWouldBe(id: string, layout: ShardLayout): GroupsReport["notFound"][number] {
  const shard = layout.shardCount === null || layout.isShardCountGuessed ? null : shardOf(id, layout.shardCount);
  return { id, shard, isShardAbsent: shard === null || layout.absentShards.includes(shard) };
}

/** Also names the topics that members know only by id. */
async function addLag(groups: readonly GroupReport[], logEnds: LogEnds, topics: Topics | null): Promise<void> {
  const names = new Map<string | null, string>(Array.from(topics?.values() ?? [], ({ id, name }) => [id, name]));
  for (const group of groups) {
    for (const entry of group.offsets) {
      entry.logEndOffset = await logEnds.of(entry);
      entry.lag = entry.logEndOffset === null || entry.offset < 0n ? null : entry.logEndOffset - entry.offset;
    }
    for (const assigned of group.members.flatMap(({ assignment }) => assignment))
      assigned.topic ??= names.get(assigned.topicId) ?? null;
  }
}

function shardReport(
  { partition: { name, path }, state, logEndOffset, observations }: ReplayedShard,
  isUsed: boolean,
): CoordinatorShard {
  return {
    partition: name?.partition ?? null,
    path,
    state,
    isUsed,
    logEndOffset,
    findings: observations.map(findingOf),
  };
}

export async function replayGroups(logs: Logs, options: GroupsOptions = {}): Promise<GroupsReport> {
  const partitions = logs.partitions.filter(isShard);
  if (partitions[0] === undefined)
    throw nothingToRead(
      logs,
      `No partition of ${OFFSETS_TOPIC} could be read under ${logs.paths.join(", ")}, so nothing is known of any group.`,
    );
  const metadata = new MetadataLogs(options);
  const replayed = await mapConcurrently(await checkPartitions(partitions, { ...options, metadata }), 1, (checked) =>
    replayShard(checked, options),
  );
  const used = longestReplicas(replayed);
  const image = await metadata.imageFor(partitions[0]);
  const topics = image?.topics ?? null;
  const layout = layoutOf(used, topics);

  const wanted = new Set(options.groups);
  const groups = used
    .flatMap((shard) => shard.groups)
    .filter(({ id }) => wanted.size === 0 || wanted.has(id))
    .sort((a, b) => ascending(a.id, b.id));
  const notFound = [...wanted].filter((id) => !groups.some((group) => group.id === id));
  const logEnds = new LogEnds(logs, options);
  await addLag(groups, logEnds, topics);
  const { encounters, unchecked = [] } = options.skipDamage ? await encountersOf(groups, logEnds, options) : {};

  const outOfRange = await observeRanges(groups, logEnds, image, options);
  const unread = [...logs.unread, ...unchecked, ...logEnds.failures];
  const isStuck = encounters?.some(({ outcome }) => outcome === "no-way-past");
  const isIncomplete = notFound.length > 0 || unread.length > 0;
  return {
    schemaVersion: 1,
    verdict: worstVerdict([
      ...replayed.map(({ verdict }) => verdict),
      isStuck ? "damaged" : isIncomplete ? "incomplete" : "healthy",
    ]),
    ...layout,
    notFound: notFound.map((id) => whereItWouldBe(id, layout)),
    findings: unread.map(findingOf),
    shards: replayed.map((shard) => shardReport(shard, used.includes(shard))),
    groups,
    outOfRange: outOfRange.map(findingOf),
    ...(encounters && { encounters }),
    ...(options.resetOutOfRange && {
      resets: outOfRange.flatMap(({ fact }) =>
        fact.code === "offset-out-of-range"
          ? { group: fact.group, topic: fact.topic, partition: fact.partition, offset: fact.resetOffset }
          : [],
      ),
    }),
  };
}
