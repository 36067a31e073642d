// Feeds a partition's batches to a replay.
import { type Observation, verdictFor } from "../findings/observation.js";
import type { Batch } from "../format/batch/batch.js";
import { EVERYTHING } from "../log/bounds.js";
import type { Target } from "../log/discover.js";
import type { LogDirectories } from "../log/log-directory.js";
import { readLog } from "../log/record-stream.js";
import { PartitionLog } from "../log/seek.js";
import type { ScanControls } from "../storage/options.js";
import type { Storage } from "../storage/storage.js";
import { observeReplay } from "./replay-failure.js";
import { type ReplayOptions, ShardReplay } from "./shard-replay.js";

export interface ReplayContext extends Pick<ScanControls, "signal" | "maxBatchBytes"> {
  tree: Storage;
  logDirectories: LogDirectories;
}

/** Returns what could not be read. */
export async function replayLog(
  { tree, logDirectories, signal, maxBatchBytes }: ReplayContext,
  target: Target,
  add: (batch: Batch, file: string | null) => void,
  fromOffset: bigint | null = null,
): Promise<Observation[]> {
  const log = await (await PartitionLog.open(tree, target, logDirectories)).logFor(
    { ...EVERYTHING, fromOffset },
    false,
  );
  const skipped: Observation[] = [];
  const onBadRecords = (observation: Observation): void => void skipped.push(observation);
  for await (const item of readLog(log, { copy: false, signal, maxBatchBytes, onBadRecords })) {
    if ("observation" in item) skipped.push(item.observation);
    else for (const batch of item.batches) add(batch, log.segments[item.segment]?.file ?? null);
  }
  return skipped.filter(({ fact, severity }) => verdictFor(fact.code, severity) !== "healthy");
}

export interface ReplayedShard {
  replay: ShardReplay;
  skipped: Observation[];
  failures: Observation[];
}

export async function replayShard(
  context: ReplayContext,
  target: Target,
  options: ReplayOptions = {},
): Promise<ReplayedShard> {
  const { logStartOffset } = await context.logDirectories.evidenceFor(target);
  const replay = new ShardReplay({ ...options, logStartOffset });
  let failedIn: string | null = null;
  const skipped = await replayLog(context, target, (batch, file) => {
    if (replay.failure === null) failedIn = file;
    replay.add(batch);
  });
  const followsLoss = skipped.some(({ lostOffsets }) => (lostOffsets?.first ?? 0n) < (replay.failure?.offset ?? 0n));
  return { replay, skipped, failures: observeReplay(replay, failedIn, followsLoss) };
}
