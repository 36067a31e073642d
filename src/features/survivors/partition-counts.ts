// How many partitions a topic had. Its last ones may have left no directory.

import { INTERNAL_TOPICS } from "../../format/files/names.js";
import { DEFAULT_SHARDS, inferShardCount } from "../../state/shards.js";
import type { SurvivingTopic } from "./topics.js";

/** Of one topic. A higher number is a misnamed directory, and planning that many would take all memory. */
export const MAX_PARTITIONS = 100_000;

export interface CountEvidence {
  /** The highest partition that a group or a checkpoint names. */
  highestNamed?: number | undefined;
  /** For an internal topic: the keys found in each partition, and the count that a config gives. */
  keysByShard?: ReadonlyMap<number, Iterable<string>> | undefined;
  configured?: number | undefined;
}

export function partitionCountOf(
  { name, recorded, replicas }: SurvivingTopic,
  { highestNamed = -1, keysByShard, configured }: CountEvidence,
): { count: number; isGuessed: boolean } {
  const present = new Set(replicas.map(({ partition }) => partition.name.partition));
  const least = [...present].reduce((highest, partition) => Math.max(highest, partition), highestNamed) + 1;
  if (recorded !== null || !INTERNAL_TOPICS.includes(name))
    return { count: Math.max(least, recorded?.partitions ?? 0), isGuessed: false };
  // Keys are spread by the count, so a wrong one hides groups. Few keys fit many counts: a short run of directories
  // with none missing is then a small topic, and anything else what is left of the default.
  const isSmall = present.size === least && least <= DEFAULT_SHARDS / 2;
  const keys = new Map(Array.from([...present, least - 1], (shard) => [shard, keysByShard?.get(shard) ?? []]));
  const count = inferShardCount(keys, [configured ?? [], isSmall ? least : []].flat()) ?? least;
  return { count, isGuessed: count !== configured && count !== DEFAULT_SHARDS };
}
