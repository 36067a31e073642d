// The nodes of a rebuild: their directories, their configs, and where each keeps its metadata log.

import { ByteWriter } from "../../base/byte-writer.js";
import { encodeBase64 } from "../../base/bytes.js";
import { groupBy } from "../../base/collections.js";
import { mapConcurrently } from "../../base/tasks.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { directoriesOf, type ServerConfig } from "../../format/files/server-config.js";
import { crc32c } from "../../kernel/checksums.js";
import { type LogDirectory, RECOVERY_POINTS } from "../../log/log-directory.js";
import type { Logs } from "../../log/open-logs.js";
import type { ClusterImage } from "../../state/metadata/image.js";
import type { ReadCopy } from "../survivors/metadata-copies.js";
import { identityOf } from "../survivors/survivors.js";
import type { Notes } from "./wording.js";

export const METADATA_LOG = `${METADATA_TOPIC}-0`;

export interface NodeDirectory {
  directory: LogDirectory;
  id: string | null;
  /** Whether a broker has loaded partitions from it. */
  isData: boolean;
  hasMetadataLog: boolean;
  identity: string | null;
}

export interface RebuildNode {
  id: number;
  config: ServerConfig | null;
  directories: NodeDirectory[];
  /** Whether replicas can be placed on it. */
  isBroker: boolean;
  /** Null if there is no telling, or the node was not given. */
  metadata: { path: string; directoryId: string | null; isNew: boolean } | null;
}

/** Not random, so that a second run plans the same files. It starts with "f", which no reserved id does. */
function newDirectoryId(seed: string): string {
  const out = new ByteWriter().int8(0x7c);
  const bytes = new TextEncoder().encode(seed);
  for (let word = 1; word <= 4; word++) out.int32(Math.imul(crc32c(bytes, word), 2 * word + 0x9e3779b1));
  return encodeBase64(out.written().subarray(0, 16)).replaceAll("+", "-").replaceAll("/", "_").slice(0, 22);
}

const only = <T>(items: readonly T[]): T | undefined => (items.length === 1 ? items[0] : undefined);

/** A config's paths are those of the node's own host, and its disks may be mounted elsewhere here. */
async function findMetadataDirectory(
  { storage }: Logs,
  directories: readonly NodeDirectory[],
  config: ServerConfig | null,
): Promise<NodeDirectory | "lost" | undefined> {
  const path = config?.metadataLogDir ?? null;
  const identity = path === null ? null : await identityOf(storage, path);
  const known =
    directories.find((found) => identity !== null && found.identity === identity) ??
    only(directories.filter(({ hasMetadataLog }) => hasMetadataLog));
  if (known !== undefined) return known;
  const bare = directories.filter(({ isData }) => !isData);
  if (config === null || path === null) return only(directories) ?? only(bare);
  if (!config.isBroker || !config.logDirs.includes(path)) return bare.length === 0 ? "lost" : only(bare);
  if (directories.length === 0) return "lost";
  const nameOf = (whole: string): string => storage.split(whole).name;
  if (directoriesOf(config).length === 1) return only(directories);
  if (config.logDirs.filter((other) => nameOf(other) === nameOf(path)).length > 1) return undefined;
  return only(directories.filter(({ directory }) => nameOf(directory.path) === nameOf(path)));
}

async function describeDirectory(
  directory: LogDirectory,
  held: ReadonlySet<LogDirectory | null>,
): Promise<NodeDirectory> {
  return {
    directory,
    id: (await directory.meta())?.directoryId ?? null,
    isData: held.has(directory) || (await directory.statusOf(RECOVERY_POINTS)) !== null,
    hasMetadataLog: (await directory.statusOf(METADATA_LOG)) !== null,
    identity: await identityOf(directory.storage, directory.path),
  };
}

/** Only whole, formatted directories of KRaft nodes will do, each node once. */
async function refuseOtherInput(logs: Logs, configs: readonly ServerConfig[], notes: Notes): Promise<void> {
  const listed = new Set(logs.logDirectories);
  const outside = logs.partitions.filter(({ logDirectory }) => logDirectory === null || !listed.has(logDirectory));
  for (const { path } of outside.slice(0, 1)) notes.obstacle("not-a-node", { path });
  for (const directory of listed)
    if (!(await directory.meta())?.isKraft) notes.obstacle("not-formatted", { path: directory.path });
  for (const [nodeId, same] of groupBy(logs.nodes, (node) => node.nodeId))
    if (same.length > 1 && new Set(same.map(({ clusterId }) => clusterId)).size === 1)
      notes.obstacle("node-twice", { nodeId, paths: same.map(({ logDirectories }) => logDirectories[0]?.path ?? "") });
  for (const [nodeId, same] of groupBy(configs, (config) => config.nodeId))
    if (same.length > 1 && nodeId !== null)
      notes.obstacle("node-twice", { nodeId, paths: same.map(({ path }) => path) });
  for (const { path, faults, metadataLogDir } of configs) {
    const [fault = metadataLogDir === null ? "it sets no process.roles" : null] = faults;
    if (fault !== null) notes.obstacle("bad-config", { path, fault });
  }
}

/** In the order of their ids. */
export async function describeNodes(
  logs: Logs,
  configs: readonly ServerConfig[],
  notes: Notes,
): Promise<RebuildNode[]> {
  await refuseOtherInput(logs, configs, notes);
  const held = new Set(
    logs.partitions.flatMap(({ name, logDirectory }) => (name?.topic === METADATA_TOPIC ? [] : logDirectory)),
  );
  const ids = new Set([...logs.nodes, ...configs].flatMap(({ nodeId }) => nodeId ?? []));
  return mapConcurrently(
    [...ids].sort((a, b) => a - b),
    1,
    async (id): Promise<RebuildNode> => {
      const config = configs.find(({ nodeId }) => nodeId === id) ?? null;
      const given = logs.nodes.find(({ nodeId }) => nodeId === id)?.logDirectories ?? [];
      const directories = await mapConcurrently(given, 1, (directory) => describeDirectory(directory, held));
      const hasData = directories.some(({ isData }) => isData);
      const node = { id, config, directories, isBroker: hasData || (given.length > 0 && config?.isBroker === true) };
      if (hasData && config?.isBroker === false)
        notes.obstacle("bad-config", {
          path: config.path,
          fault: "its node has partitions, and it gives it no broker role",
        });
      if (given.length === 0 && !config?.isController) return { ...node, metadata: null };

      const found = await findMetadataDirectory(logs, directories, config);
      if (found === undefined) {
        notes.obstacle("no-metadata-directory", { nodeId: id });
        return { ...node, metadata: null };
      }
      if (found === "lost") {
        const path = config?.metadataLogDir as string;
        const directoryId = newDirectoryId(`${logs.nodes[0]?.clusterId} ${id} ${path}`);
        return { ...node, metadata: { path, directoryId, isNew: true } };
      }
      const { path } = found.directory;
      if (config === null && !found.hasMetadataLog) notes.caution("assumed-metadata-directory", { nodeId: id, path });

      return { ...node, metadata: { path, directoryId: found.id, isNew: false } };
    },
  );
}

/** The nodes that a config or any copy of the metadata names, and of which no directory was given. */
export function missingNodesOf(nodes: readonly RebuildNode[], copies: readonly ReadCopy[]): number[] {
  const known = new Set(nodes.flatMap(({ id, config }) => [id, ...(config?.staticVoters ?? [])]));
  const brokers = new Set(nodes.flatMap(({ id, config }) => (config?.isBroker ? id : [])));
  for (const image of copies.flatMap((copy) => copy.image ?? [])) {
    for (const { id } of image.quorum.voters) known.add(id);
    for (const id of image.brokers.keys()) brokers.add(id);
    for (const { states } of image.topics.values())
      for (const { replicas } of states.values()) for (const id of replicas) brokers.add(id);
  }
  // A controller that is no broker has no data to miss, and a broker's metadata directory is not its data.
  const isHere = ({ id, directories, config, isBroker }: RebuildNode): boolean =>
    isBroker || config?.isBroker === false || (directories.length > 0 && !brokers.has(id));
  return [...new Set([...known, ...brokers])]
    .filter((id) => !nodes.some((node) => node.id === id && isHere(node)))
    .sort((a, b) => a - b);
}

export function noteMissingDirectories(nodes: readonly RebuildNode[], image: ClusterImage | null, notes: Notes): void {
  for (const { id, config, directories, isBroker } of nodes) {
    const registered = image?.brokers.get(id)?.logDirs ?? [];
    const absent = registered.filter((directoryId) => !directories.some((given) => given.id === directoryId));
    const count = Math.max(
      absent.length,
      (config?.logDirs.length ?? 0) - directories.filter((given) => given.isData || !given.hasMetadataLog).length,
    );
    if (isBroker && count > 0) notes.caution("missing-directories", { nodeId: id, count });
  }
}
