// Groups log directories into nodes. A tree may hold a node and backups of it, which must not be taken for one node.

import { groupBy } from "../base/collections.js";
import { mapConcurrently } from "../base/tasks.js";
import { parseOffsetCheckpoint } from "../format/files/checkpoint.js";
import { partitionKey } from "../format/files/names.js";
import type { MetaProperties } from "../format/files/text-files.js";
import { type KafkaNode, type LogDirectory, RECOVERY_POINTS } from "./log-directory.js";
import type { Partition } from "./partition.js";

interface Member {
  directory: LogDirectory;
  meta: MetaProperties;
  parent: string;
  /** The partitions that it holds, or that its checkpoint says that it held. */
  names: Set<string>;
  hasCheckpoint: boolean;
}

function areCopies(a: Member, b: Member): boolean {
  if (a.meta.directoryId !== b.meta.directoryId) return false;
  const [fewer, more] = a.names.size < b.names.size ? [a.names, b.names] : [b.names, a.names];
  const shared = [...fewer].filter((name) => more.has(name)).length;
  const overlaps = 2 * shared > fewer.size;
  if (a.meta.directoryId === null) return overlaps && shared > 1;
  // Two disks with one id hold different partitions. So can two partial copies of one disk, but not by its checkpoint.
  return overlaps || !(a.hasCheckpoint || b.hasCheckpoint) || (fewer.size === 0 && a.parent !== b.parent);
}

const hasCopies = (members: readonly Member[]): boolean =>
  members.some((member, at) => members.slice(0, at).some((earlier) => areCopies(earlier, member)));

/** Where there are copies, only siblings that are none are known to belong together. */
function withoutCopies(members: Member[]): Member[][] {
  if (!hasCopies(members)) return [members];
  return [...groupBy(members, ({ parent }) => parent).values()].flatMap((siblings) =>
    hasCopies(siblings) ? siblings.map((member) => [member]) : [siblings],
  );
}

export function joinNode(logDirectories: LogDirectory[], clusterId: string | null, nodeId: number | null): KafkaNode {
  const node = { clusterId, nodeId, logDirectories };
  for (const directory of logDirectories) directory.node = node;
  return node;
}

/** By the ids in their `meta.properties`. */
export async function findNodes(
  directories: readonly LogDirectory[],
  partitions: readonly Partition[],
): Promise<KafkaNode[]> {
  const held = groupBy(partitions, ({ logDirectory }) => logDirectory);
  const read = await mapConcurrently(
    directories,
    directories[0]?.storage.maxRequests ?? 1,
    async (directory): Promise<Member[]> => {
      const meta = await directory.meta();
      if (meta === null) return [];
      const checkpoint = directories.length > 1 ? await directory.read(RECOVERY_POINTS, parseOffsetCheckpoint) : null;
      const recorded = checkpoint instanceof Map ? [...checkpoint.keys()] : [];
      const names = (held.get(directory) ?? []).flatMap(({ name }) => (name?.state === null ? partitionKey(name) : []));
      const { directory: parent } = directory.storage.split(directory.path);
      return [{ directory, meta, parent, names: new Set([...names, ...recorded]), hasCheckpoint: recorded.length > 0 }];
    },
  );
  const byIds = groupBy(read.flat(), ({ meta }) => `${meta.clusterId} ${Number(meta.nodeId)}`);
  return [...byIds.values()].flatMap(withoutCopies).map((members) => {
    const { clusterId, nodeId } = (members[0] as Member).meta;
    return joinNode(
      members.map(({ directory }) => directory),
      clusterId,
      Number(nodeId),
    );
  });
}
