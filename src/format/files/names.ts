import { MAX_INT32, MAX_INT64 } from "../../base/longs.js";

export const METADATA_TOPIC = "__cluster_metadata";
export const OFFSETS_TOPIC = "__consumer_offsets";
export const TRANSACTIONS_TOPIC = "__transaction_state";
export const SHARE_STATE_TOPIC = "__share_group_state";
export const REMOTE_LOG_TOPIC = "__remote_log_metadata";
export const INTERNAL_TOPICS = [METADATA_TOPIC, OFFSETS_TOPIC, TRANSACTIONS_TOPIC, SHARE_STATE_TOPIC, REMOTE_LOG_TOPIC];

export const META_PROPERTIES = "meta.properties";
export const BOOTSTRAP_SNAPSHOT = "bootstrap.checkpoint";
export const CLEAN_SHUTDOWN = ".kafka_cleanshutdown";

/** Whether a file of this name is found only in log directories. */
export function marksLogDirectory(name: string): boolean {
  return name === META_PROPERTIES || name.endsWith("-offset-checkpoint");
}

export interface PartitionName {
  topic: string;
  partition: number;
  /** The suffix that a broker puts on a directory it does not serve. */
  state: "delete" | "future" | "stray" | null;
}

/** Reads `orders-0`, or `orders-0.<32 hex digits>-delete`. */
export function parsePartitionName(name: string): PartitionName | null {
  const [, topic, digits, state] = /^(.+)-(\d{1,10})(?:\.[0-9a-zA-Z_]+-(delete|future|stray))?$/s.exec(name) ?? [];
  if (topic === undefined || Number(digits) > MAX_INT32) return null;
  return { topic, partition: Number(digits), state: (state as PartitionName["state"] | undefined) ?? null };
}

/** The offset that a file's name starts with. A copy such as `00000000000000000042 (1).log` keeps it. */
export function baseOffsetInName(name: string): bigint | null {
  const offset = /^\d{20}(?!\d)/.test(name) ? BigInt(name.slice(0, 20)) : null;
  return offset === null || offset > MAX_INT64 ? null : offset;
}

export type OffsetSuffix = ".log" | ".index" | ".timeindex" | ".txnindex" | ".snapshot";

export function offsetFileName(offset: bigint, suffix: OffsetSuffix): string {
  return String(offset).padStart(20, "0") + suffix;
}

export function isOffsetFile(name: string, suffix: OffsetSuffix): boolean {
  return name.length === 20 + suffix.length && name.endsWith(suffix) && baseOffsetInName(name) !== null;
}

/** The offsets in the names of the files with this suffix, in order. */
export function offsetsNaming(names: Iterable<string>, suffix: OffsetSuffix): bigint[] {
  return [...names]
    .filter((name) => isOffsetFile(name, suffix))
    .sort()
    .map((name) => baseOffsetInName(name) as bigint);
}

/** Whether a broker would load a file of this name as a segment. */
export function isSegmentName(name: string): boolean {
  return isOffsetFile(name, ".log");
}

export function siblingName(segmentName: string, suffix: string): string {
  return segmentName.replace(/\.log$/, suffix);
}

/** What macOS leaves in folders that it copies or shows. */
export function isDesktopLitter(name: string): boolean {
  return name.startsWith("._") || name === ".DS_Store";
}

/** Reads `00000000000000001200-0000000003.checkpoint`, a KRaft snapshot of everything below that offset. */
export function parseKraftSnapshotName(name: string): { endOffset: bigint; epoch: number } | null {
  const [, offset, epoch] = /^(\d{20})-(\d{10})\.checkpoint$/.exec(name) ?? [];
  return offset === undefined ? null : { endOffset: BigInt(offset), epoch: Number(epoch) };
}

/** Whether a file of this name holds metadata records, in batches numbered from 0. */
export function isKraftSnapshot(name: string): boolean {
  return name === BOOTSTRAP_SNAPSHOT || parseKraftSnapshotName(name) !== null;
}

export const EPOCH_FILE = "leader-epoch-checkpoint";
export const METADATA_FILE = "partition.metadata";
export const QUORUM_FILE = "quorum-state";

/** Such as `orders-0`. It is the same for all replicas of a partition. */
export function partitionKey({ topic, partition }: Pick<PartitionName, "topic" | "partition">): string {
  return `${topic}-${partition}`;
}
