import { observeFailure } from "../features/check/rules/segments.js";
import { kraftSnapshotFault } from "../features/check/rules/side-files.js";
import { type Observation, observe } from "../findings/observation.js";
import { parseOffsetCheckpoint, type Unusable } from "../format/files/checkpoint.js";
import { BOOTSTRAP_SNAPSHOT, CLEAN_SHUTDOWN, META_PROPERTIES, parsePartitionName } from "../format/files/names.js";
import { type MetaProperties, parseMetaProperties } from "../format/files/text-files.js";
import { scanFile } from "../scan/scan-file.js";
import { attempt, failureOf, readSideFile, type Storage } from "../storage/storage.js";
import type { Target } from "./discover.js";
import type { LogDirectoryEvidence } from "./partition-facts.js";

const CHECKPOINTS = [
  "recovery-point-offset-checkpoint",
  "replication-offset-checkpoint",
  "log-start-offset-checkpoint",
  "cleaner-offset-checkpoint",
];
export const MAX_SIDE_FILE_BYTES = 64 * 1024 * 1024;
export const TOO_LARGE = { errorCode: "EFBIG", reason: "It is larger than the 64 MiB that are read of such a file." };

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

/** Null for a file that is absent; an observation for one that cannot be read. */
type Parsed<T> = T | Unusable | Observation | null;

/** Reads the files that a log directory has for all its partitions. Each is parsed again only when it changes. */
export class LogDirectories {
  private readonly parsed = new Map<string, { stamp: string; result: Promise<unknown> }>();
  private readonly evidence = new Map<string, Promise<(key: string) => LogDirectoryEvidence>>();

  constructor(private readonly tree: Storage) {}

  /**
   * Call it before reading the log, so that a live broker cannot make a checkpoint look ahead of it.
   * @param isFresh Looks at the files again, rather than as they were for the directory's first partition.
   */
  async evidenceFor({ directory, name }: Target, isFresh = false): Promise<LogDirectoryEvidence> {
    // A broker neither closes nor checkpoints a directory that it has set aside.
    if (directory === null || name === null || name.state !== null) return NO_EVIDENCE;
    const logDirectory = this.tree.split(directory).directory;
    const known = (isFresh ? undefined : this.evidence.get(logDirectory)) ?? this.readEvidence(logDirectory);
    this.evidence.set(logDirectory, known);
    return (await known)(`${name.topic}-${name.partition}`);
  }

  /** The same for all directories of one node, and null where nothing says. */
  async nodeOf(directory: string): Promise<string | null> {
    const meta = await this.read(directory, META_PROPERTIES, parseMetaProperties);
    return meta !== null && "isKraft" in meta ? `${meta.clusterId} ${meta.nodeId}` : null;
  }

  private async readEvidence(directory: string): Promise<(key: string) => LogDirectoryEvidence> {
    const cleanShutdown = attempt(() => this.tree.status(this.tree.join(directory, CLEAN_SHUTDOWN))) !== null;
    const meta = await this.read(directory, META_PROPERTIES, parseMetaProperties);
    const checkpoints = await Promise.all(CHECKPOINTS.map((file) => this.read(directory, file, parseOffsetCheckpoint)));
    return (key) => {
      const [recoveryPoint = null, highWatermark = null, logStartOffset = null, cleanerOffset = null] = checkpoints.map(
        (offsets) => (offsets instanceof Map ? offsets.get(key) : null),
      );
      return {
        cleanShutdown,
        recoveryPoint,
        highWatermark,
        logStartOffset,
        cleanerOffset,
        isWholeCopy: meta !== null,
        isKraft: meta !== null && "isKraft" in meta && meta.isKraft,
        brokerId: meta !== null && "isKraft" in meta ? Number(meta.nodeId) : null,
      };
    };
  }

  private read<T>(directory: string, file: string, parse: (bytes: Uint8Array) => T | Unusable): Promise<Parsed<T>> {
    const path = this.tree.join(directory, file);
    const status = attempt(() => this.tree.status(path));
    if (status?.kind !== "file") return Promise.resolve(null);
    if (status.sizeBytes > MAX_SIDE_FILE_BYTES) return Promise.resolve(observeFailure(path, TOO_LARGE));
    const known = this.parsed.get(path);
    if (known?.stamp === status.stamp) return known.result as Promise<Parsed<T>>;
    const result = readSideFile(this.tree, path, MAX_SIDE_FILE_BYTES).then(
      ({ bytes }) => parse(bytes),
      (error: unknown) => observeFailure(path, failureOf(error)),
    );
    this.parsed.set(path, { stamp: status.stamp, result });
    return result;
  }

  private async observeFiles(directory: string): Promise<{ meta: MetaProperties | null; found: Observation[] }> {
    const { tree } = this;
    const found: Observation[] = [];
    const note = <T extends object>(
      parsed: Parsed<T>,
      file: string,
      code: "bad-checkpoint" | "bad-meta-properties",
    ): void => {
      if (parsed !== null && "fact" in parsed) found.push(parsed);
      else if (parsed !== null && "reason" in parsed)
        found.push(observe({ code, reason: parsed.reason }, "error", { file: tree.join(directory, file) }));
    };
    const meta = await this.read(directory, META_PROPERTIES, parseMetaProperties);
    note(meta, META_PROPERTIES, "bad-meta-properties");
    for (const file of CHECKPOINTS)
      note(await this.read(directory, file, parseOffsetCheckpoint), file, "bad-checkpoint");

    const path = tree.join(directory, BOOTSTRAP_SNAPSHOT);
    if (attempt(() => tree.status(path))?.kind === "file") {
      const outcome = await scanFile(
        tree,
        { path, baseOffset: 0n, endOffset: null, sizeBytes: 0, hasIndex: false, deep: true, maxBatchBytes: undefined },
        {},
      );
      const reason = "scan" in outcome ? kraftSnapshotFault(outcome.scan) : null;
      if ("failure" in outcome) found.push(observeFailure(path, outcome.failure));
      if (reason !== null) found.push(observe({ code: "bad-kraft-snapshot", reason }, "error", { file: path }));
    }
    return { meta: meta !== null && "isKraft" in meta ? meta : null, found };
  }

  /** The findings about whole log directories, alone and against those of the same broker. */
  async observe(directories: readonly string[]): Promise<Observation[]> {
    const { tree } = this;
    const found: Observation[] = [];
    const seen = new Map<string, string>();
    for (const directory of directories) {
      const { meta, found: ofFiles } = await this.observeFiles(directory);
      found.push(...ofFiles);
      if (meta === null) continue;
      // Directories of several brokers may be checked together, and those share partitions by design.
      const firstWith = (key: string, path: string): string | undefined => {
        const fullKey = `${meta.clusterId} ${meta.nodeId} ${key}`;
        const earlier = seen.get(fullKey);
        if (earlier === undefined) seen.set(fullKey, path);
        return earlier;
      };
      // The same id twice is one directory and a copy of it.
      const isCopy = meta.directoryId !== null && firstWith(`/${meta.directoryId}`, directory) !== undefined;
      for (const { name } of (attempt(() => tree.list(directory)) ?? []).filter(({ isDirectory }) => isDirectory)) {
        const [file, parsed] = [tree.join(directory, name), parsePartitionName(name)];
        if (parsed === null && name !== "remote-log-index-cache")
          found.push(observe({ code: "stray-directory" }, "error", { file }));
        const otherPath = parsed?.state === null && !isCopy ? firstWith(name, file) : undefined;
        if (otherPath !== undefined) found.push(observe({ code: "duplicate-partition", otherPath }, "error", { file }));
      }
    }
    return found;
  }
}
