// What changes in each log directory: which directories are renamed, and which files are written.

import { groupBy } from "../../base/collections.js";
import { encodeCheckpoint, salvageOffsetEntries } from "../../format/files/checkpoint.js";
import { META_PROPERTIES, offsetFileName, partitionKey, siblingName } from "../../format/files/names.js";
import { encodeMetaProperties } from "../../format/files/text-files.js";
import { crc32c } from "../../kernel/checksums.js";
import { CHECKPOINTS, type LogDirectory } from "../../log/log-directory.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";
import type { Storage } from "../../storage/storage.js";
import type { Changes } from "../repair/files.js";
import type { Replica } from "../survivors/replicas.js";
import { METADATA_LOG, type RebuildNode } from "./nodes.js";
import type { Move } from "./result.js";

export interface DirectoryChange {
  nodeId: number;
  path: string;
  /** Its place below `--out`. */
  name: string;
  /** True for a metadata log, and false for a log directory's own files. */
  isPartition: boolean;
  changes: Changes;
  /** Of a log directory that has one. */
  directoryId?: string | null | undefined;
}

/** A directory that is to be served, under this topic's name. */
export type Seated = { replica: Replica; topic: string };

const MAX_NAME_LENGTH = 255;

/** As a broker names one, but the same on every run. */
function strayName({ partition: { name, path }, topicId, end }: Replica): string {
  const digits = crc32c(new TextEncoder().encode(`${path} ${topicId} ${end}`))
    .toString(16)
    .padStart(32, "0");
  const suffix = `-${name.partition}.${digits}-stray`;
  return name.topic.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
}

/**
 * A broker never closes a stray log, so the indexes of its last segment are still padded with zeros. After a clean stop
 * it would trust them, and take the segment for one from 1970. Without them, it builds them anew.
 */
async function dropOpenIndexes({ found: { storage, path }, lastSegment, nodeId, sizeBytes }: Replica): Promise<Move[]> {
  const names = new Set((await storage.list(path).catch(nullIfUnreadable))?.map(({ name }) => name));
  return (lastSegment === null || sizeBytes === 0 ? [] : [".index", ".timeindex"])
    .map((suffix) => siblingName(lastSegment ?? "", suffix))
    .filter((name) => names.has(name) && !names.has(`${name}.deleted`))
    .map((name) => ({
      nodeId: nodeId as number,
      from: storage.join(path, name),
      to: storage.join(path, `${name}.deleted`),
    }));
}

export interface Renames {
  /** Of directories, for the plan. */
  renames: Move[];
  /** Those, after the renames of files inside them. */
  moves: Move[];
  /** The names, as `topic partition`, that pass to another directory on each node. */
  reused: Map<number, Set<string>>;
}

/** A served directory that is not used makes way, so that no two of a node have one name. */
export async function planRenames(all: readonly Replica[], seated: readonly Seated[]): Promise<Renames> {
  const moveOf = ({ found: { storage, path }, nodeId }: Replica, name: string, from = path): Move => ({
    nodeId: nodeId as number,
    from,
    to: storage.join(storage.split(path).directory, name),
  });
  const used = new Set(seated.map(({ replica }) => replica));
  const renamed = seated.filter(({ replica, topic }) => replica.isStray || replica.partition.name.topic !== topic);
  const leaving = all.filter((replica) => !replica.isStray && replica.nodeId !== null && !used.has(replica));
  // Two topics may swap names, so a served directory steps aside before it takes its new one.
  const aside = new Map(
    [...leaving, ...renamed.flatMap(({ replica }) => (replica.isStray ? [] : replica))].map((replica) => [
      replica,
      moveOf(replica, strayName(replica)),
    ]),
  );
  const arriving = renamed.map(({ replica, topic }) =>
    moveOf(replica, partitionKey({ ...replica.partition.name, topic }), aside.get(replica)?.to),
  );
  const indexes: Move[] = [];
  for (const { replica } of renamed) if (replica.isStray) indexes.push(...(await dropOpenIndexes(replica)));
  const renames = [...aside.values(), ...arriving];
  const reused = Array.from(
    groupBy(renamed, ({ replica }) => replica.nodeId as number),
    ([nodeId, own]) =>
      [nodeId, new Set(own.map(({ replica, topic }) => `${topic} ${replica.partition.name.partition}`))] as const,
  );
  return { renames, moves: [...indexes, ...renames], reused: new Map(reused) };
}

/** Checkpoints go by name. The log start offset of a name's last holder would delete the records of its next. */
async function forgetCheckpoints({ storage, path }: LogDirectory, names: ReadonlySet<string>): Promise<Changes> {
  const changes: Changes = new Map();
  for (const file of names.size === 0 ? [] : CHECKPOINTS) {
    const bytes = await readFile(storage, storage.join(path, file)).catch(nullIfUnreadable);
    const entries = bytes === null ? [] : salvageOffsetEntries(bytes);
    const kept = entries.filter((entry) => !names.has(entry.slice(0, entry.lastIndexOf(" "))));
    if (kept.length < entries.length) changes.set(file, [{ bytes: encodeCheckpoint(kept) }]);
  }
  return changes;
}

export interface NewLog {
  clusterId: string;
  endOffset: bigint;
  snapshotName: string;
  snapshot: Uint8Array;
}

/** The snapshot, and an empty segment that starts where it ends. Every other file goes. */
async function metadataChanges(storage: Storage, path: string, log: NewLog): Promise<Changes> {
  const old = (await storage.list(path).catch(nullIfUnreadable)) ?? [];
  const changes: Changes = new Map(
    old.flatMap(({ name, isDirectory }) => (isDirectory || name.endsWith(".deleted") ? [] : [[name, null]])),
  );
  for (const suffix of [".log", ".index", ".timeindex"] as const)
    changes.set(offsetFileName(log.endOffset, suffix), []);
  return changes.set(log.snapshotName, [{ bytes: log.snapshot }]);
}

/** Every given directory is listed, changed or not, so that the guards against a running broker cover it. */
export async function planDirectories(
  storage: Storage,
  nodes: readonly RebuildNode[],
  reused: Renames["reused"],
  log: NewLog,
): Promise<DirectoryChange[]> {
  const planned: DirectoryChange[] = [];
  for (const { id: nodeId, directories, metadata } of nodes) {
    const paths = [...directories.map(({ directory }) => directory.path), ...(metadata?.isNew ? [metadata.path] : [])];
    const names = paths.map((path) => storage.split(path).name || "logs");
    const nameOf = (path: string): string => {
      const at = paths.indexOf(path);
      return `node-${nodeId}/${names[at]}${names.indexOf(names[at] as string) === at ? "" : `.${at}`}`;
    };
    const add = (path: string, changes: Changes): number =>
      planned.push({
        nodeId,
        path,
        name: nameOf(path),
        isPartition: false,
        changes,
        directoryId: directories.find(({ directory }) => directory.path === path)?.id,
      });
    for (const { directory } of directories)
      add(directory.path, await forgetCheckpoints(directory, reused.get(nodeId) ?? new Set()));
    if (metadata === null) continue;
    if (metadata.isNew)
      add(
        metadata.path,
        new Map([
          [META_PROPERTIES, [{ bytes: encodeMetaProperties(log.clusterId, nodeId, metadata.directoryId as string) }]],
        ]),
      );
    const path = storage.join(metadata.path, METADATA_LOG);
    // A new directory's path is that of another host, and whatever lies there on this one is not the node's.
    const changes = await metadataChanges(storage, path, log);
    if (metadata.isNew) for (const [name, parts] of changes) if (parts === null) changes.delete(name);
    planned.push({ nodeId, path, name: `${nameOf(metadata.path)}/${METADATA_LOG}`, isPartition: true, changes });
  }
  return planned;
}
