// Checks and replays the replicas of `__consumer_offsets`, and picks one for each shard.

import { ascending, groupBy } from "../../base/collections.js";
import type { Observation } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { isNotable, type Verdict, verdictOf, worstVerdict } from "../../findings/verdict.js";
import { baseOffsetInName } from "../../format/files/names.js";
import { checkpointsOf } from "../../log/log-directory.js";
import type { Partition } from "../../log/partition.js";
import { loadShard } from "../../state/load-shard.js";
import type { ReplayOptions, ShardReplay } from "../../state/shard-replay.js";
import type { ReadControls } from "../../storage/options.js";
import { type CheckedPartition, lacksOffsets, lastOffsetOf } from "../check/result.js";
import type { GroupOffset, GroupReport, ShardState } from "./result.js";

/** One replica of a coordinator's shard. */
export interface ReplayedShard {
  partition: Partition;
  state: ShardState;
  verdict: Verdict;
  logEndOffset: bigint | null;
  observations: Observation[];
  groups: GroupReport[];
}

/** Best first. */
const STATES: readonly ShardState[] = ["loaded", "gap", "failed"];

/** A coordinator checks no CRC. It follows lengths, and stops only where they or the records make no sense. */
function stopsLoad(observation: Observation): boolean {
  const { load } = traitsOf(observation);
  return load === "fails" || (load === "by-length" && observation.doubts?.batches === null);
}

/** Compaction keeps the name of a log's first segment, so one that starts late has lost its start. */
async function isPartialCopy({ partition, segments }: CheckedPartition): Promise<boolean> {
  const { logStartOffset, isWholeCopy } = await checkpointsOf(partition);
  const startsLate = (baseOffsetInName(segments[0]?.file ?? "") ?? 0n) > (logStartOffset ?? 0n);
  return partition.file !== null || partition.mayLackFiles || (!isWholeCopy && startsLate);
}

function groupsOf(replay: ShardReplay, shard: number | null, shardState: ShardState): GroupReport[] {
  const entries = groupBy(replay.committed(), ({ group }) => group);
  const ids = new Set([...replay.groups.groups.keys(), ...entries.keys()]);
  return Array.from(ids, (id) => {
    const { kind = null, protocolType = "", members = [] } = replay.groups.groups.get(id) ?? {};
    const offsets = (entries.get(id) ?? []).map(({ topic, partition, value, isDeleted }): GroupOffset => {
      const { offset, leaderEpoch, metadata, commitTimestamp } = value;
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
      };
    });
    offsets.sort((a, b) => ascending(a.topic, b.topic) || a.partition - b.partition);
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

export async function replayShard(
  checked: CheckedPartition,
  options: ReadControls & ReplayOptions,
): Promise<ReplayedShard> {
  const { partition } = checked;
  const { replay, skipped, failures } = await loadShard(partition, options);
  const known = new Set(checked.observations.map(({ file, position }) => `${file} ${position}`));
  const unopened = skipped.filter(({ file, position }) => !known.has(`${file} ${position}`));
  const observations = [...checked.observations.filter(isNotable), ...unopened, ...failures];
  const hasGap = skipped.length > 0 || lacksOffsets(checked) || (await isPartialCopy(checked));
  const state = observations.some(stopsLoad) ? "failed" : hasGap ? "gap" : "loaded";
  const last = lastOffsetOf(checked);
  return {
    partition,
    state,
    verdict: state === "loaded" ? "healthy" : worstVerdict([verdictOf(observations), "incomplete"]),
    logEndOffset: last === null ? null : last + 1n,
    observations,
    groups: groupsOf(replay, partition.name?.partition ?? null, state),
  };
}

/** Picks the longest replica of each shard. A shorter one would give stale offsets even if it is intact. */
export function longestReplicas(replayed: readonly ReplayedShard[]): ReplayedShard[] {
  const order = (a: ReplayedShard, b: ReplayedShard): number =>
    ascending(b.logEndOffset ?? 0n, a.logEndOffset ?? 0n) || STATES.indexOf(a.state) - STATES.indexOf(b.state);
  const byShard = groupBy(replayed, ({ partition }) => partition.name?.partition ?? partition.path);
  return Array.from(byShard.values(), (replicas) => replicas.toSorted(order)[0] as ReplayedShard);
}
