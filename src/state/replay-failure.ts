import { type Observation, observe } from "../findings/observation.js";
import type { ShardReplay } from "./shard-replay.js";

const MAX_NAMED_GROUPS = 1000;

/** @param file The segment that holds the record at which the load fails. */
export function observeReplay(
  { failure, groups }: ShardReplay,
  file: string | null,
  followsLoss: boolean,
): Observation[] {
  if (failure === null) return [];
  const { position, groupKind, failing, ...first } = failure;
  const isDowngraded = groupKind === "classic" && first.kafkaMessage?.endsWith("is not a consumer group") === true;
  const fact = {
    code: "replay-failure",
    ...first,
    isDowngraded,
    followsLoss,
    failingOffsets: failing,
    groupCount: groups.groups.size,
    groups: [...groups.groups.keys()].sort().slice(0, MAX_NAMED_GROUPS),
  } as const;
  return [observe(fact, "error", { file, position })];
}
