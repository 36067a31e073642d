// The result of `segscan groups`. `--json` prints it, with each bigint as a decimal string.

import type { Finding } from "../../findings/finding.js";
import type { Verdict } from "../../findings/verdict.js";
import type { GroupKind, TopicPartitions } from "../../state/groups.js";

/**
 * `failed`: a coordinator cannot load it. `gap`: some of its records are damaged, missing or unread here, so groups
 * and offsets may be absent or old.
 */
export type ShardState = "loaded" | "failed" | "gap";

export interface CoordinatorShard {
  /** Null if the directory's name does not give one. */
  partition: number | null;
  path: string;
  state: ShardState;
  /** Whether the groups come from this replica, which is the longest of its shard. */
  isUsed: boolean;
  logEndOffset: bigint | null;
  findings: Finding[];
}

export interface GroupOffset {
  topic: string;
  partition: number;
  offset: bigint;
  /** -1 for none. */
  leaderEpoch: number;
  metadata: string;
  commitTimestamp: bigint;
  /** Only with `--include-expired`: a tombstone has deleted it since. */
  isExpired: boolean;
  /** Null unless the partition's log is among the inputs. */
  logEndOffset: bigint | null;
  lag: bigint | null;
}

export interface GroupReport {
  id: string;
  /** Null for a group of which only offsets are left. */
  kind: GroupKind | null;
  /** Empty for a classic group that only stores offsets. */
  protocolType: string;
  shard: number | null;
  shardState: ShardState;
  members: {
    id: string;
    instanceId: string | null;
    clientId: string;
    clientHost: string;
    assignment: TopicPartitions[];
  }[];
  offsets: GroupOffset[];
}

/** Where a group's offset is, relative to the damage in a partition. */
export interface Encounter {
  group: string;
  topic: string;
  partition: number;
  offset: bigint;
  /** `before`: it has intact records still to read. `no-way-past`: no offset after the damage can be served. */
  outcome: "moved" | "before" | "no-way-past";
  damagedFrom: bigint;
  seekOffset: bigint | null;
  /** Another replica among the inputs that has no damage. */
  intactReplica: string | null;
}

/** Consumer groups and their offsets. `segscan groups --json` prints it. */
export interface GroupsReport {
  schemaVersion: 1;
  verdict: Verdict;
  /** From the metadata log, or inferred from which shards the groups are in. */
  shardCount: number | null;
  /** Set if `shardCount` is only the smallest count that fits, so further shards may be missing. */
  isShardCountGuessed: boolean;
  /** Shards with no files here. Nothing is known about their groups. */
  absentShards: number[];
  /** Groups that were asked for and not found, with the shard that would hold each. */
  notFound: { id: string; shard: number | null; isShardAbsent: boolean }[];
  /** Paths that could not be read. */
  findings: Finding[];
  shards: CoordinatorShard[];
  groups: GroupReport[];
  /** A warning for each committed offset that is below its log's start, or past its end. */
  outOfRange: Finding[];
  /** Only with `--reset-out-of-range`: where each of those should go. */
  resets?: { group: string; topic: string; partition: number; offset: bigint }[];
  /** Only with `--skip-damage`. */
  encounters?: Encounter[];
}
