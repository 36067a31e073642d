import { requireInteger } from "../../base/arguments.js";
import { partitionKey } from "../../format/files/names.js";
import { crc32c } from "../../kernel/checksums.js";
import type { Partition } from "../../log/partition.js";

export const MAX_SHARDS = 10_000;

export function requireShard(shard: Shard): Shard {
  const count = requireInteger("shard.count", shard.count, 1, MAX_SHARDS);
  return { index: requireInteger("shard.index", shard.index, 0, count - 1), count };
}

/**
 * Hashes only the partition's name, so it stays in its shard as others come and go, and all its replicas share one.
 * Stored schedules rely on this rule: it must never change.
 */
export function isInShard(
  { name, file, path }: Pick<Partition, "name" | "file" | "path">,
  { index, count }: Shard,
): boolean {
  const key = name === null ? (file ?? path) : partitionKey(name);
  // A CRC's low bits follow the digits of similar names; a multiplication spreads them.
  const hash = Math.imul(crc32c(new TextEncoder().encode(key)), 0x9e3779b1) >>> 0;
  return Math.floor((hash / 2 ** 32) * count) === index;
}

/** One of `count` stable shares of the partitions, counted from 0. */
export interface Shard {
  index: number;
  count: number;
}
