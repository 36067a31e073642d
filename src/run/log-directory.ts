import type { ShutdownEvidence } from "../check/partition-facts.js";
import { parseOffsetCheckpoint } from "../format/checkpoint.js";
import type { Target } from "./discover.js";
import { attempt, type FileTree, failureOf, readSideFile } from "./file-tree.js";

const CLEAN_SHUTDOWN = ".kafka_cleanshutdown";
const RECOVERY_POINTS = "recovery-point-offset-checkpoint";
const MAX_CHECKPOINT_BYTES = 64 * 1024 * 1024;

/** Reads what log directories say about their partitions. A checkpoint is parsed again only when it changes. */
export class LogDirectories {
  private readonly recoveryPoints = new Map<string, { stamp: string; offsets: Promise<Map<string, bigint> | null> }>();

  constructor(private readonly tree: FileTree) {}

  /** Call it before reading the log, so that a live broker cannot make the checkpoint look ahead of it. */
  async evidenceFor({ directory, name }: Target): Promise<ShutdownEvidence> {
    const { tree } = this;
    // A broker neither closes nor checkpoints a directory that it has set aside.
    if (directory === null || name === null || name.state !== null)
      return { cleanShutdown: false, recoveryPoint: null };
    const logDirectory = tree.split(directory).directory;
    const cleanShutdown = attempt(() => tree.status(tree.join(logDirectory, CLEAN_SHUTDOWN))) !== null;
    const offsets = await this.readCheckpoint(tree.join(logDirectory, RECOVERY_POINTS));
    return { cleanShutdown, recoveryPoint: offsets?.get(`${name.topic}-${name.partition}`) ?? null };
  }

  private async readCheckpoint(path: string): Promise<Map<string, bigint> | null> {
    const status = attempt(() => this.tree.status(path));
    if (status?.kind !== "file") return null;
    const known = this.recoveryPoints.get(path);
    if (known?.stamp === status.stamp) return known.offsets;
    const offsets = readSideFile(this.tree, path, MAX_CHECKPOINT_BYTES)
      .then(({ bytes }) => parseOffsetCheckpoint(bytes), failureOf)
      .then((parsed) => (parsed instanceof Map ? parsed : null));
    this.recoveryPoints.set(path, { stamp: status.stamp, offsets });
    return offsets;
  }
}
