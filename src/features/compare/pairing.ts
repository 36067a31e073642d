// Decides which partitions are replicas of each other.

import { groupBy } from "../../base/collections.js";
import { partitionKey } from "../../format/files/names.js";
import type { Logs } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { normalPath } from "../../storage/storage.js";
import type { CheckedPartition } from "../check/result.js";

/** For each partition, the nearest of the given paths that holds it. */
function rootsOf({ storage, paths }: Logs, partitions: readonly Partition[]): string[] {
  const given = new Map(paths.map((path) => [normalPath(storage, path), path]));
  return partitions.map((partition) => {
    const seen = new Set<string>();
    let path = normalPath(storage, partition.path);
    for (; !given.has(path) && !seen.has(path); path = storage.split(path).directory) seen.add(path);
    return given.get(path) ?? partition.path;
  });
}

const partitionsOf = (checked: readonly CheckedPartition[]): Partition[] => checked.map(({ partition }) => partition);

/**
 * Copies are often renamed. So if each path holds one partition, they all count as replicas, unless their names
 * disagree. A directory that a broker has set aside counts only if its own path was given.
 */
export function groupReplicas(logs: Logs, checked: readonly CheckedPartition[]): CheckedPartition[][] {
  const replicas = checked.filter(({ partition }) => partition.isGiven || !partition.name?.state);
  const names = new Set(replicas.flatMap(({ partition: { name } }) => (name === null ? [] : partitionKey(name))));
  if (names.size <= 1 && new Set(rootsOf(logs, partitionsOf(replicas))).size === replicas.length) return [replicas];
  return [
    ...groupBy(replicas, ({ partition: { name, path } }) => (name === null ? path : partitionKey(name))).values(),
  ];
}

/** The given paths that hold partitions, of which none was compared. */
export function unpairedPaths(logs: Logs, paired: readonly CheckedPartition[]): string[] {
  const used = new Set(rootsOf(logs, partitionsOf(paired)));
  return [...new Set(rootsOf(logs, logs.partitions))].filter((path) => !used.has(path));
}
