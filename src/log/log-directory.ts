// A broker's log directory, and the files that all its partitions share.

import { parseOffsetCheckpoint, type Unusable } from "../format/files/checkpoint.js";
import { CLEAN_SHUTDOWN, META_PROPERTIES, type PartitionName, partitionKey } from "../format/files/names.js";
import { type MetaProperties, parseMetaProperties } from "../format/files/text-files.js";
import { failureOf, NOT_A_FILE, nullIfUnreadable, type ReadFailure } from "../storage/failures.js";
import { readFile } from "../storage/read-file.js";
import type { FileStatus, Storage } from "../storage/storage.js";
import type { Partition } from "./partition.js";
import type { LogDirectoryEvidence } from "./places.js";

export const RECOVERY_POINTS = "recovery-point-offset-checkpoint";
export const CHECKPOINTS = [
  RECOVERY_POINTS,
  "replication-offset-checkpoint",
  "log-start-offset-checkpoint",
  "cleaner-offset-checkpoint",
];

const NO_EVIDENCE: LogDirectoryEvidence = {
  cleanShutdown: false,
  recoveryPoint: null,
  highWatermark: null,
  logStartOffset: null,
  cleanerOffset: null,
  isWholeCopy: false,
  isKraft: false,
  brokerId: null,
};

/** The log directories that one broker or controller has formatted. */
export interface KafkaNode {
  clusterId: string | null;
  /** Null only where a config gives none. */
  nodeId: number | null;
  logDirectories: LogDirectory[];
}

/** Null for a file that is absent. */
export type Parsed<T> = T | Unusable | { failure: ReadFailure } | null;

export class LogDirectory {
  /** Null unless it has a usable `meta.properties`. This and the next two are set by `openLogs`. */
  node: KafkaNode | null = null;
  /** Its node's copy of `__cluster_metadata`, which may lie in another directory. */
  metadataLog: Partition | null = null;
  /** Whether a broker loads partitions from it. Null unless a config says. */
  isInLogDirs: boolean | null = null;
  private readonly parsed = new Map<string, { stamp: string; result: Promise<unknown> }>();
  private evidence: Promise<(name: PartitionName) => LogDirectoryEvidence> | undefined;

  constructor(
    readonly storage: Storage,
    readonly path: string,
  ) {}

  statusOf(file: string): Promise<FileStatus | null> {
    return this.storage.status(this.storage.join(this.path, file)).catch(nullIfUnreadable);
  }

  /** False if there is such an entry, even one that cannot be read. */
  async isAbsent(name: string): Promise<boolean> {
    const status = await this.storage.status(this.storage.join(this.path, name)).catch(failureOf);
    return "errorCode" in status && status.errorCode === "ENOENT";
  }

  /** Each file is parsed again only when it has changed. */
  async read<T>(file: string, parse: (bytes: Uint8Array) => T | Unusable): Promise<Parsed<T>> {
    const status = await this.storage.status(this.storage.join(this.path, file)).catch(failureOf);
    if ("errorCode" in status) return status.errorCode === "ENOENT" ? null : { failure: status };
    if (status.kind !== "file") return { failure: NOT_A_FILE };
    if (this.parsed.get(file)?.stamp !== status.stamp) {
      const bytes = readFile(this.storage, this.storage.join(this.path, file));
      const result = bytes.then(parse, (error: unknown) => ({ failure: failureOf(error) }));
      this.parsed.set(file, { stamp: status.stamp, result });
    }
    return this.parsed.get(file)?.result as Promise<Parsed<T>>;
  }

  /** Null unless the file is there and usable. */
  async meta(): Promise<MetaProperties | null> {
    const meta = await this.read(META_PROPERTIES, parseMetaProperties);
    return meta !== null && "isKraft" in meta ? meta : null;
  }

  /** @param isFresh Read the files again, instead of reusing what was read for the directory's first partition. */
  async evidenceFor(name: PartitionName, isFresh: boolean): Promise<LogDirectoryEvidence> {
    if (isFresh || this.evidence === undefined) this.evidence = this.readEvidence();
    return (await this.evidence)(name);
  }

  private async readEvidence(): Promise<(name: PartitionName) => LogDirectoryEvidence> {
    const cleanShutdown = (await this.statusOf(CLEAN_SHUTDOWN)) !== null;
    const [meta, ...checkpoints] = await Promise.all([
      this.read(META_PROPERTIES, parseMetaProperties),
      ...CHECKPOINTS.map((file) => this.read(file, parseOffsetCheckpoint)),
    ]);
    const { isKraft = false, nodeId = null } = meta !== null && "isKraft" in meta ? meta : {};
    const ofBroker = {
      cleanShutdown,
      isWholeCopy: meta !== null,
      isKraft,
      brokerId: nodeId === null ? null : Number(nodeId),
    };
    return (name) => {
      const [recoveryPoint = null, highWatermark = null, logStartOffset = null, cleanerOffset = null] = checkpoints.map(
        (offsets) => (offsets instanceof Map ? offsets.get(partitionKey(name)) : null),
      );
      return { recoveryPoint, highWatermark, logStartOffset, cleanerOffset, ...ofBroker };
    };
  }
}

/** Call it before reading the log, so that a live broker cannot make a checkpoint appear to be ahead of it. */
export async function checkpointsOf({ name, logDirectory }: Partition, isFresh = false): Promise<LogDirectoryEvidence> {
  // A broker neither closes nor checkpoints a directory that it has set aside.
  return (name?.state === null ? await logDirectory?.evidenceFor(name, isFresh) : undefined) ?? NO_EVIDENCE;
}
