// Coordinators spread their keys over the partitions of an internal topic.

/** Kafka's default for both `__consumer_offsets` and `__transaction_state`. */
export const DEFAULT_SHARDS = 50;
const MAX_SHARDS = 10_000;

function hashOf(key: string): number {
  let hash = 0;
  for (let at = 0; at < key.length; at++) hash = (Math.imul(hash, 31) + key.charCodeAt(at)) | 0;
  return hash === -(2 ** 31) ? 0 : Math.abs(hash);
}

/** The partition that holds a group or a transactional id. */
export function shardOf(key: string, shards: number): number {
  return hashOf(key) % shards;
}

/**
 * Infers the topic's partition count from the keys found in some partitions: the first of `likely` that fits, else the
 * default, else the smallest count that does. Null if none does.
 */
export function inferShardCount(
  keysByShard: ReadonlyMap<number, Iterable<string>>,
  likely: readonly number[] = [],
): number | null {
  if (keysByShard.size === 0) return null;
  const placed = [...keysByShard].flatMap(([shard, keys]) => Array.from(keys, (key) => [hashOf(key), shard] as const));
  const least = Math.max(...keysByShard.keys(), 0) + 1;
  const fits = (count: number): boolean => count >= least && placed.every(([hash, shard]) => hash % count === shard);
  for (const count of [...likely, DEFAULT_SHARDS]) if (fits(count)) return count;
  for (let count = least; count <= MAX_SHARDS; count++) if (fits(count)) return count;
  return null;
}

export function absentShards(present: ReadonlyMap<number, unknown>, count: number | null): number[] {
  return Array.from({ length: count ?? 0 }, (_, shard) => shard).filter((shard) => !present.has(shard));
}
