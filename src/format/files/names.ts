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
/** Graylog's journal is a log directory with this file, and this one partition. */
export const READ_OFFSET_FILE = "graylog2-committed-read-offset";
export const JOURNAL_PARTITION = "messagejournal-0";

/** Whether a file of this name is found only in log directories. */
export function marksLogDirectory(name: string): boolean {
  return name === META_PROPERTIES || name === READ_OFFSET_FILE || name.endsWith("-offset-checkpoint");
}

export interface PartitionName {
  topic: string;
  partition: number;
  /** The suffix that a broker puts on a directory it does not serve. */
  state: "delete" | "future" | "stray" | null;
}

/** Reads `orders-0`, or `orders-0.<32 hex digits>-delete`. Like a broker, it takes any id, and leading zeros. */
export function parsePartitionName(name: string): PartitionName | null {
  const [, topic, digits, state] = /^(.+)-\+?(\d+)(?:\.[^.\s]+-(delete|future|stray))?$/s.exec(name) ?? [];
  if (topic === undefined || Number(digits) > MAX_INT32) return null;
  // A broker allows white space only in a name with no suffix.
  if (state !== undefined && /[ \t-\r]/.test(topic)) return null;
  return { topic, partition: Number(digits), state: (state as PartitionName["state"] | undefined) ?? null };
}

export const isTopicName = (name: string): boolean => /^(?!\.\.?$)[\w.-]{1,249}$/.test(name);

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

export function kraftSnapshotName(endOffset: bigint, epoch: number): string {
  return `${String(endOffset).padStart(20, "0")}-${String(epoch).padStart(10, "0")}.checkpoint`;
}

/** Whether a file of this name holds metadata records, in batches numbered from 0. */
export function isKraftSnapshot(name: string): boolean {
  return name === BOOTSTRAP_SNAPSHOT || parseKraftSnapshotName(name) !== null;
}

export const EPOCH_FILE = "leader-epoch-checkpoint";
export const METADATA_FILE = "partition.metadata";
export const QUORUM_FILE = "quorum-state";

const OF_SEGMENT = /^\d{20}(\.(log|index|timeindex|txnindex|snapshot)|-\d{10}\.checkpoint)$/;

/** Whether it is the name of a segment, or of a side file that is named by an offset. */
export function isNamedByOffset(name: string): boolean {
  return OF_SEGMENT.test(name) && baseOffsetInName(name) !== null;
}

const FIXED_NAMES = [EPOCH_FILE, METADATA_FILE, QUORUM_FILE, BOOTSTRAP_SNAPSHOT];

/** Whether a broker gives this name to one of the files that segscan reads. */
export function isBrokerFileName(name: string): boolean {
  return FIXED_NAMES.includes(name) || marksLogDirectory(name) || isNamedByOffset(name);
}

/** Whether it is a file of an unfinished deletion, compaction or snapshot. */
export function isLeftover(name: string): boolean {
  return /\.(deleted|cleaned|swap|part)$/.test(name);
}

const COMPRESSED = /\.(gz|zst|zstd|xz|bz2|lz4|lzo|lzma|sz|snappy|br|z|zip|7z|rar)$/i;
const TAR = /\.(tar(\.\w+)?|tgz|tzst|txz|tbz2?)$/i;
const OTHER_ARCHIVE = /\.(zip|7z|rar|cpio)$/i;
/** As in `server.log.1.zip`. */
const ROTATED_TEXT = /\.(log|out)[.-]/i;
/** A segment's name with more after it, or with a copy's suffix in place of its own. */
const SEGMENT_COPY = /\d{20}.*\.log[^a-z]|^\d{20}(\.(bak|old|orig))?$/i;

/**
 * What a file is, if its name says that it may hold records which a walk does not read.
 * @param isInPartition Elsewhere, other `.log` and compressed files are usually text logs.
 */
export function skippedKindOf(name: string, isInPartition = false): "segment" | "archive" | null {
  // A repair's quarantine names damaged bytes after their segment, and ends the name in `.bin`.
  if (isSegmentName(name) || isLeftover(name) || name.endsWith(".bin")) return null;
  if (TAR.test(name)) return "archive";
  if (SEGMENT_COPY.test(name) || (COMPRESSED.test(name) && /^\d{20}\.\w+$/.test(name))) return "segment";
  if (OTHER_ARCHIVE.test(name) && !ROTATED_TEXT.test(name)) return "archive";
  if (!isInPartition) return null;
  return /\.log($|[^a-z])/i.test(name) ? "segment" : COMPRESSED.test(name) ? "archive" : null;
}

/** A cleaned segment that the next start puts in place. */
export const isSwapSegment = (name: string): boolean => /^\d{20}\.log\.swap$/.test(name);

/** Whether a start deletes the swap segment instead, since the cleaner had not finished writing at or before it. */
export function isAbandonedSwap(name: string, names: Iterable<string>): boolean {
  return (
    isSwapSegment(name) &&
    [...names].some((other) => other.endsWith(".cleaned") && other.slice(0, 20) <= name.slice(0, 20))
  );
}

/** Such as `orders-0`. It is the same for all replicas of a partition. */
export function partitionKey({ topic, partition }: Pick<PartitionName, "topic" | "partition">): string {
  return `${topic}-${partition}`;
}
