// Finds the logs under some paths in a storage. Every command, the page and the library start here.

import { SegscanError } from "../base/errors.js";
import { mapConcurrently, unlessAborted } from "../base/tasks.js";
import { findingOf } from "../findings/finding.js";
import { type Observation, observe, observeFailure } from "../findings/observation.js";
import { METADATA_TOPIC, type PartitionName, partitionKey } from "../format/files/names.js";
import { directoriesOf, type ServerConfig } from "../format/files/server-config.js";
import type { Archive } from "../storage/archive/contents.js";
import { type ArchiveHost, type Mounted, mountArchives } from "../storage/archive/mount.js";
import type { ScanControls } from "../storage/options.js";
import { overlapped } from "../storage/overlapped-storage.js";
import { normalPath, type Storage } from "../storage/storage.js";
import { AivenStorage, type Keyring } from "../storage/tiered/aiven-storage.js";
import { type Discovery, discover, type FoundPartition } from "./discover.js";
import { type KafkaNode, LogDirectory } from "./log-directory.js";
import { findNodes, joinNode } from "./nodes.js";
import { barePartition, type Partition } from "./partition.js";
import { isRemote, type RemotePartition } from "./remote/place.js";

export interface Logs {
  /** The storage that was given, with each archive shown as a directory. */
  storage: Storage;
  /** The paths as they were given. */
  paths: readonly string[];
  /** Empty unless `onlyTopics` has left others out. */
  topics: readonly string[];
  config: ServerConfig | null;
  nodes: KafkaNode[];
  /** The log directories under the paths. A partition's own log directory may be above them, and so not listed here. */
  logDirectories: LogDirectory[];
  partitions: Partition[];
  archives: Archive[];
  /**
   * Paths that could not be read or held nothing, excluding files inside a partition. Every result must report these.
   */
  unread: Observation[];
  /** The bucket that was given beside the paths. `withBucket` joins it to the partitions. */
  bucket?: {
    storage: AivenStorage;
    path: string;
    find(): Promise<{ partitions: RemotePartition[]; unread: Observation[] }>;
  };
}

export interface OpenLogsOptions extends Pick<ScanControls, "signal" | "onProgress"> {
  /** Without it an archive is a file like any other, and is reported as not being a segment. */
  archives?: ArchiveHost | undefined;
  /** In place of `archives`, for a caller that has read them already. */
  mounted?: Mounted | undefined;
  /** The config whose directories the paths are. */
  config?: ServerConfig | undefined;
  /** Set by a job that reads tiered storage. For any other, a note says that its directories were passed over. */
  tiered?: { keyring?: Keyring | null; bucket?: string | undefined } | undefined;
}

const METADATA_NAME: PartitionName = { topic: METADATA_TOPIC, partition: 0, state: null };

function observeArchive({ root, failures, cut }: Archive): Observation[] {
  return [
    ...Array.from(failures, ([path, failure]) => observeFailure(path, failure)),
    ...(cut === null ? [] : [observe({ code: "cut-archive", ...cut }, "warning", { file: root })]),
  ];
}

function archiveHolding(path: string, archives: readonly Archive[]): Archive | undefined {
  return archives.find(({ root }) => path.startsWith(root) && /^$|^[\\/]/.test(path.slice(root.length)));
}

/** A config says which directories are its node's, whatever their own files say. */
async function configuredNode(config: ServerConfig, directoryOf: (path: string) => LogDirectory): Promise<KafkaNode> {
  const directories = [...new Set(directoriesOf(config).map(directoryOf))];
  const loaded = new Set(config.isBroker ? config.logDirs.map(directoryOf) : []);
  for (const directory of directories) directory.isInLogDirs = loaded.has(directory);
  const meta = await directoryOf(config.metadataLogDir ?? config.logDirs[0] ?? "").meta();
  return joinNode(directories, meta?.clusterId ?? null, config.nodeId);
}

function ownLogOf(directory: LogDirectory, found: readonly Partition[]): Partition | null {
  return found.find(({ logDirectory, name }) => logDirectory === directory && name?.state === null) ?? null;
}

/**
 * The directory's own metadata log, even if it is not under the paths. Failing that, one under the paths from the same
 * node.
 */
async function metadataLogOf(directory: LogDirectory, found: readonly Partition[]): Promise<Partition | null> {
  const { storage, node } = directory;
  const own = ownLogOf(directory, found);
  if (own !== null) return own;
  if ((await directory.statusOf(partitionKey(METADATA_NAME)))?.kind !== "directory")
    return found.find(({ logDirectory }) => node !== null && logDirectory?.node === node) ?? null;
  const path = storage.join(directory.path, partitionKey(METADATA_NAME));
  return { ...barePartition(storage, path, METADATA_NAME), logDirectory: directory };
}

/** Finds everything under the paths. It reads no segment, but it does read each archive to its end. */
export async function openLogs(base: Storage, paths: readonly string[], options: OpenLogsOptions = {}): Promise<Logs> {
  options.signal?.throwIfAborted();
  const { bucket } = options.tiered ?? {};
  const plain = { storage: overlapped(base), paths: paths.concat(bucket ?? []), archives: [] };
  const mounted = options.archives
    ? await mountArchives(plain.storage, plain.paths, options.archives, options)
    : (options.mounted ?? plain);
  const { archives } = mounted;
  const aiven = options.tiered && new AivenStorage(mounted.storage, options.tiered.keyring);
  const storage = aiven ?? mounted.storage;
  const find = (some: readonly string[]): Promise<Discovery> => unlessAborted(discover(storage, some), options.signal);
  const found = await find(mounted.paths.slice(0, paths.length));

  const directories = new Map<string, LogDirectory>();
  const directoryAt = (path: string): LogDirectory => {
    if (!directories.has(path)) directories.set(path, new LogDirectory(storage, path));
    return directories.get(path) as LogDirectory;
  };
  const directoryOf = (path: string): LogDirectory => directoryAt(normalPath(storage, path));
  const listed = found.logDirectories.map(directoryOf);
  const given = new Set(mounted.paths);
  const partitionOf = (partition: FoundPartition): Partition => {
    const { path, name, directory, file, loneSegment, segmentNames, remote } = partition;
    const archive = archiveHolding(path, archives);
    return {
      storage,
      path,
      name,
      directory,
      file,
      loneSegment,
      segmentNames,
      logDirectory: directory === null ? null : directoryAt(storage.split(directory).directory),
      isGiven: given.has(path),
      archive: archive?.root ?? null,
      // The objects of a partition need not lie together in an archive.
      mayLackFiles: remote ? Boolean(archive?.cut) : (archive?.partial.has(directory ?? "") ?? false),
      remote: remote && aiven && { ...remote, storage: aiven, owner: null },
    };
  };
  const partitions = found.partitions
    .filter(({ remote }) => remote === undefined || aiven !== undefined)
    .map(partitionOf);

  const { config = null } = options;
  const nodes = config
    ? [await configuredNode(config, directoryOf)]
    : await findNodes([...directories.values()], partitions);
  const metadataLogs = partitions.filter(({ name, file }) => name?.topic === METADATA_TOPIC && file === null);
  await mapConcurrently([...directories.values()], storage.maxRequests, async (directory) => {
    if (config === null) directory.metadataLog = await metadataLogOf(directory, metadataLogs);
    else if (config.metadataLogDir !== null)
      directory.metadataLog = ownLogOf(directoryOf(config.metadataLogDir), metadataLogs);
  });
  // An archive that is cut short before its first segment must not also be reported as empty.
  const isExplained = ({ fact, file }: Observation): boolean =>
    fact.code === "nothing-to-check" &&
    archives.some((archive) => archive.path === file && observeArchive(archive).length > 0);
  const unread = [
    ...archives.flatMap(observeArchive),
    ...found.unread.filter((observation) => !isExplained(observation)),
    ...found.partitions
      .filter(({ remote }) => remote !== undefined && aiven === undefined)
      .slice(0, 1)
      .map(({ path }) => observe({ code: "skipped-file", kind: "remote" }, "info", { file: path })),
  ];
  const logDirectories = config ? (nodes[0] as KafkaNode).logDirectories : listed;
  const logs = { storage, paths, topics: [], config, nodes, logDirectories, partitions, archives, unread };
  if (bucket === undefined || aiven === undefined) return logs;
  const [path = bucket] = mounted.paths.slice(paths.length);
  const findInBucket = async (): Promise<{ partitions: RemotePartition[]; unread: Observation[] }> => {
    const inBucket = await find([path]);
    return { partitions: inBucket.partitions.map(partitionOf).filter(isRemote), unread: inBucket.unread };
  };
  return { ...logs, bucket: { storage: aiven, path, find: findInBucket } };
}

/** Keeps only the partitions of these topics. An empty list keeps everything. */
export function onlyTopics(logs: Logs, topics: readonly string[] = []): Logs {
  if (topics.length === 0) return logs;
  const partitions = logs.partitions.filter(({ name }) => name !== null && topics.includes(name.topic));
  const absent = topics.filter((topic) => !partitions.some(({ name }) => name?.topic === topic));
  const notFound = observe({ code: "nothing-to-check", topics: absent }, "warning", { file: logs.paths.join(", ") });
  const isNotFound = absent.length > 0 && logs.partitions.length > 0;
  return { ...logs, topics, partitions, unread: isNotFound ? [...logs.unread, notFound] : logs.unread };
}

/** The error for paths that hold nothing to work on, which is a mistake in the call rather than a result. */
export function nothingToRead({ unread }: Logs, conclusion?: string): SegscanError {
  const lines = unread.map((observation) => `${observation.file}: ${findingOf(observation).message}`);
  const message = lines.concat(conclusion ?? []).join("\n");
  return new SegscanError("nothing-to-check", message || "No path was given, so nothing was checked.");
}

/** Throws unless there is a partition, or a damaged archive, which is a result even with nothing in it. */
export function requirePartitions(logs: Logs): void {
  if (logs.partitions.length === 0 && logs.archives.flatMap(observeArchive).length === 0) throw nothingToRead(logs);
}

/** For a reader of records: a remote part that has a local one is read with it, and not by itself. */
export function wholeLogsOf({ partitions }: Logs): Partition[] {
  return partitions.filter(({ remote }) => !remote?.owner?.local);
}
