// A partition's place in tiered storage, and what a broker's own files say of it.

import { type Observation, observe } from "../../findings/observation.js";
import type { Unusable } from "../../format/files/checkpoint.js";
import { areInOrder, type EpochEntry, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { EPOCH_FILE } from "../../format/files/names.js";
import type { Layout } from "../../format/files/remote-names.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";
import type { AivenStorage } from "../../storage/tiered/aiven-storage.js";
import { checkpointsOf } from "../log-directory.js";
import { isServed, type Listing, listFiles, type Partition } from "../partition.js";
import type { LogDirectoryEvidence } from "../places.js";

/** What `__remote_log_metadata` says of one copy of a segment. */
export interface RecordedSegment {
  id: string;
  baseOffset: bigint;
  lastOffset: bigint;
  /** Before any compression or encryption. */
  sizeBytes: number;
  maxTimestamp: bigint;
  epochs: EpochEntry[];
  /** Only a finished one is served. */
  state: "copying" | "finished" | "deleting" | "deleted";
  wasFinished: boolean;
  /** Null where the broker was too old to record it. */
  hasTransactionIndex: boolean | null;
  /** The `key.prefix` that Aiven's plugin wrote it under, if that was recorded. */
  prefix: string | null;
}

export interface RecordedPartition {
  /** By id. */
  segments: Map<string, RecordedSegment>;
  /** The time of the last record in the metadata partition that has this one's events. */
  newestMs: number;
}

/** Set when the bucket was given beside a broker's logs. */
export interface RemoteOwner {
  local: Partition | null;
  /** Whether anything of this cluster is in the bucket. If not, the path is probably wrong. */
  isBucketKnown: boolean;
  /** @param isFresh Read the metadata again if it has changed. */
  recorded(isFresh: boolean): Promise<RecordedPartition | Unusable>;
  /** The partition's directories as they are now. Its first copy may have been made since the bucket was opened. */
  findAgain(): Promise<string[]>;
}

export interface RemotePlace {
  storage: AivenStorage;
  /** This and the id are null if the directory's name does not give them. */
  layout: Layout | null;
  topicId: string | null;
  /** More than one after a change of `key.prefix`, and none if the bucket has nothing of this partition. */
  directories: readonly string[];
  owner: RemoteOwner | null;
}

export type RemotePartition = Partition & { remote: RemotePlace };

export const isRemote = (partition: Partition): partition is RemotePartition => partition.remote !== undefined;

/** The part of a local log that decides which remote segments count. */
export interface LocalLog {
  /** By the checkpoint, which lags on a running broker. */
  logStartOffset: bigint | null;
  /** The first segment's base offset. */
  firstOffset: bigint | null;
  cleanShutdown: boolean;
  /** Empty if the checkpoint is missing, and null if it is unreadable or invalid. */
  epochs: EpochEntry[] | null;
}

export function localLogOf(
  { segments, names }: Listing,
  { logStartOffset, cleanShutdown }: LogDirectoryEvidence,
  epochFile: Uint8Array | null,
): LocalLog {
  const parsed = epochFile === null ? (names.has(EPOCH_FILE) ? null : []) : parseEpochCheckpoint(epochFile);
  const epochs = Array.isArray(parsed) && areInOrder(parsed) ? parsed : null;
  return { logStartOffset, firstOffset: segments[0]?.baseOffset ?? null, cleanShutdown, epochs };
}

export async function readLocalLog(partition: Partition, isFresh: boolean): Promise<LocalLog | null> {
  const { storage, path } = partition;
  const checkpoints = await checkpointsOf(partition, isFresh);
  const listing = await listFiles(partition).catch(nullIfUnreadable);
  const epochFile = await readFile(storage, storage.join(path, EPOCH_FILE)).catch(nullIfUnreadable);
  return listing && localLogOf(listing, checkpoints, epochFile);
}

/** A note that a result covers only the local part of a log. */
export function observeRemoteOffsets(
  partition: Partition,
  { logStartOffset, firstOffset }: Pick<LocalLog, "logStartOffset" | "firstOffset">,
): Observation[] {
  if (partition.tier || !isServed(partition) || logStartOffset === null || logStartOffset >= (firstOffset ?? 0n))
    return [];
  return [
    observe({ code: "remote-offsets", firstOffset: logStartOffset, lastOffset: (firstOffset as bigint) - 1n }, "info"),
  ];
}
