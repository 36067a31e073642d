// Replays every partition of `__consumer_offsets` under some paths.

import { groupBy } from "../../base/collections.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import {
  type FindingCode,
  type Observation,
  showsAbsence,
  type Verdict,
  verdictFor,
  worstVerdict,
} from "../../findings/observation.js";
import { baseOffsetInName, OFFSETS_TOPIC } from "../../format/files/names.js";
import { discover, type Target } from "../../log/discover.js";
import { LogDirectories } from "../../log/log-directory.js";
import { MetadataIndex } from "../../state/cluster-topics.js";
import { replayShard } from "../../state/replay-log.js";
import type { ReplayOptions, ShardReplay } from "../../state/shard-replay.js";
import { absentShards, DEFAULT_SHARDS, inferShardCount, shardOf } from "../../state/shards.js";
import type { Storage } from "../../storage/storage.js";
import { checkTree, requireTargets, type TreeOptions } from "../check/check-logs.js";
import { lastOffsetOf, type PartitionReport } from "../check/report.js";
import { LogEnds } from "./log-ends.js";
import type { CoordinatorShard, GroupOffset, GroupReport, GroupsReport, ShardState } from "./result.js";
import { encountersOf } from "./skip-damage.js";

export interface GroupsOptions extends TreeOptions, Omit<ReplayOptions, "logStartOffset"> {
  /** If any are given, other groups are left out. */
  groups?: readonly string[] | undefined;
  skipDamage?: boolean | undefined;
}

/** A coordinator checks no CRC, but it cannot get past these. */
const UNLOADABLE: readonly FindingCode[] = ["replay-failure", "bad-records", "bad-compression", "bad-magic"];
const STATES: readonly ShardState[] = ["loaded", "gap", "failed"];

function stateOf(findings: readonly Finding[], skipped: readonly Observation[], isPartial: boolean): ShardState {
  // It follows lengths, so it stops at zeros and foreign bytes unless the lengths lead through them.
  const breaksLengths = ({ code, details }: Finding): boolean =>
    ["zero-hole", "foreign-bytes"].includes(code) && details.batches === null;
  if (findings.some((finding) => UNLOADABLE.includes(finding.code) || breaksLengths(finding))) return "failed";
  return isPartial || skipped.length > 0 || findings.some(({ code }) => showsAbsence(code)) ? "gap" : "loaded";
}

function groupsOf(replay: ShardReplay, { partition: shard, state: shardState }: CoordinatorShard): GroupReport[] {
  const entries = groupBy(replay.committed(), ({ group }) => group);
  const ids = new Set([...replay.groups.groups.keys(), ...entries.keys()]);
  return Array.from(ids, (id) => {
    const { kind = null, protocolType = "", members = [] } = replay.groups.groups.get(id) ?? {};
    const offsets = (entries.get(id) ?? []).map(({ topic, partition, value, isDeleted }) => {
      const { offset, leaderEpoch = -1, metadata, commitTimestamp } = value;
      return {
        topic,
        partition,
        offset,
        leaderEpoch,
        metadata,
        commitTimestamp,
        isExpired: isDeleted,
        logEndOffset: null,
        lag: null,
      } as GroupOffset;
    });
    offsets.sort((a, b) => (a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1));
    return {
      id,
      kind,
      protocolType,
      shard,
      shardState,
      members: Array.from(members.values(), ({ epoch: _, held: __, ...member }) => member),
      offsets,
    };
  });
}

/** One replica of each shard. A shorter one would give stale offsets however sound it is. */
function longest<T extends { shard: CoordinatorShard }>(replayed: readonly T[]): T[] {
  const order = ({ shard: a }: T, { shard: b }: T): number =>
    Number((b.logEndOffset ?? 0n) - (a.logEndOffset ?? 0n)) || STATES.indexOf(a.state) - STATES.indexOf(b.state);
  return Array.from(
    groupBy(replayed, ({ shard }) => shard.partition ?? shard.path).values(),
    (replicas) => replicas.toSorted(order)[0] as T,
  );
}

function verdictOfShard({ state, findings }: CoordinatorShard): Verdict {
  const verdict = worstVerdict(findings.map(({ code, severity }) => verdictFor(code, severity)));
  return state === "loaded" ? "healthy" : verdict === "healthy" ? "incomplete" : verdict;
}

export async function replayGroups(
  tree: Storage,
  paths: readonly string[],
  options: GroupsOptions = {},
): Promise<GroupsReport> {
  const discovery = discover(tree, paths);
  const isShard = ({ name, path }: Target): boolean =>
    name === null
      ? paths.includes(path)
      : name.topic === OFFSETS_TOPIC && (name.state === null || paths.includes(path));
  const targets = discovery.targets.filter(isShard);
  requireTargets(
    { ...discovery, targets },
    `No partition of ${OFFSETS_TOPIC} could be read under ${paths.join(", ")}, so nothing is known of any group.`,
  );
  const context = { ...options, tree, logDirectories: new LogDirectories(tree) };
  const checked = await checkTree(
    tree,
    targets.map(({ path }) => path),
    options,
  );
  const reports = new Map(checked.partitions.map((partition) => [partition.path, partition]));

  const replayed: { shard: CoordinatorShard; groups: GroupReport[] }[] = [];
  for (const target of targets) {
    const { findings: found, segments } = reports.get(target.path) as PartitionReport;
    const { replay, skipped, failures } = await replayShard(context, target, options);
    const unopened = skipped.filter(
      ({ file, position }) => !found.some((known) => known.file === file && known.position === position),
    );
    const findings = [
      ...found.filter(({ severity }) => severity !== "info"),
      ...[...unopened, ...failures].map(findingOf),
    ];
    const last = lastOffsetOf({ segments });
    const shard = {
      partition: target.name?.partition ?? null,
      path: target.path,
      state: stateOf(findings, skipped, await isPartialCopy(context.logDirectories, target, segments)),
      isUsed: false,
      logEndOffset: last === null ? null : last + 1n,
      findings,
    };
    replayed.push({ shard, groups: groupsOf(replay, shard) });
  }
  const used = longest(replayed);
  for (const { shard } of used) shard.isUsed = true;

  const byShard = new Map(
    used.flatMap(({ shard, groups }) =>
      shard.partition === null ? [] : [[shard.partition, groups.map(({ id }) => id)] as const],
    ),
  );
  const topics = await new MetadataIndex(context, discovery.targets).topicsFor(targets[0] as Target);
  const shardCount = topics?.get(OFFSETS_TOPIC)?.partitions ?? (byShard.size === 0 ? null : inferShardCount(byShard));
  const isShardCountGuessed = !topics?.has(OFFSETS_TOPIC) && shardCount !== DEFAULT_SHARDS;
  const wanted = new Set(options.groups);
  const groups = used
    .flatMap((found) => found.groups)
    .filter(({ id }) => wanted.size === 0 || wanted.has(id))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const atHand = new LogEnds(context, discovery.targets);
  await addLag(groups, atHand, topics === null ? [] : [...topics.values()]);
  for (const { id } of groups) wanted.delete(id);
  const notFound = Array.from(wanted, (id) => {
    const shard = shardCount === null || isShardCountGuessed ? null : shardOf(id, shardCount);
    return { id, shard, isShardAbsent: shard === null || !byShard.has(shard) };
  });
  const { encounters, unchecked = [] } = options.skipDamage ? await encountersOf(groups, atHand, options) : {};
  const findings = [...discovery.observations.map(findingOf), ...unchecked];
  const isIncomplete = notFound.length > 0 || findings.length > 0;
  return {
    schemaVersion: 1,
    verdict: worstVerdict([
      ...replayed.map(({ shard }) => verdictOfShard(shard)),
      isIncomplete ? "incomplete" : "healthy",
    ]),
    shardCount,
    isShardCountGuessed,
    absentShards: absentShards(byShard, shardCount),
    notFound,
    findings,
    shards: replayed.map(({ shard }) => shard),
    groups,
    ...(encounters && { encounters }),
  };
}

/** Compaction keeps the name of a log's first segment, so one that starts late has lost its start. */
async function isPartialCopy(
  logDirectories: LogDirectories,
  target: Target,
  segments: PartitionReport["segments"],
): Promise<boolean> {
  const { logStartOffset, isWholeCopy } = await logDirectories.evidenceFor(target);
  return (
    target.file !== null || (!isWholeCopy && (baseOffsetInName(segments[0]?.file ?? "") ?? 0n) > (logStartOffset ?? 0n))
  );
}

/** Also names the topics that members know only by id. */
async function addLag(
  groups: readonly GroupReport[],
  atHand: LogEnds,
  topics: readonly { id: string; name: string }[],
): Promise<void> {
  const names = new Map<string | null, string>(topics.map(({ id, name }) => [id, name]));
  for (const group of groups) {
    for (const entry of group.offsets) {
      entry.logEndOffset = await atHand.logEndOf(entry);
      entry.lag = entry.logEndOffset === null || entry.offset < 0n ? null : entry.logEndOffset - entry.offset;
    }
    for (const assigned of group.members.flatMap(({ assignment }) => assignment))
      assigned.topic ??= names.get(assigned.topicId) ?? null;
  }
}
