// Loads one partition of `__consumer_offsets`, and reports where a coordinator's load would fail.

import { type Observation, observe } from "../findings/observation.js";
import { checkpointsOf } from "../log/log-directory.js";
import type { Partition } from "../log/partition.js";
import { readPartition } from "../log/record-stream.js";
import type { ReadControls } from "../storage/options.js";
import { replayLog } from "./replay-log.js";
import { type ReplayOptions, ShardReplay } from "./shard-replay.js";

const MAX_NAMED_GROUPS = 1000;

/** @param file The segment that holds the record at which the load fails. */
function observeReplay({ failure, groups }: ShardReplay, file: string | null, followsLoss: boolean): Observation[] {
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

export interface LoadedShard {
  replay: ShardReplay;
  /** What could not be read. */
  skipped: Observation[];
  failures: Observation[];
}

export async function loadShard(partition: Partition, options: ReadControls & ReplayOptions): Promise<LoadedShard> {
  const { signal, maxBatchBytes } = options;
  const { logStartOffset } = await checkpointsOf(partition);
  const replay = new ShardReplay({ ...options, logStartOffset });
  let failedIn: string | null = null;
  const skipped = await replayLog(readPartition(partition, { signal, maxBatchBytes }), (batch, file) => {
    if (replay.failure === null) failedIn = file;
    replay.add(batch);
  });
  const followsLoss = skipped.some(({ lostOffsets }) => (lostOffsets?.first ?? 0n) < (replay.failure?.offset ?? 0n));
  return { replay, skipped, failures: observeReplay(replay, failedIn, followsLoss) };
}
