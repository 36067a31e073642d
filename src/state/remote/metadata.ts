// The remote metadata that some logs hold. Each data partition's events lie in one partition of the metadata topic.

import { mapConcurrently } from "../../base/tasks.js";
import type { Unusable } from "../../format/files/checkpoint.js";
import { REMOTE_LOG_TOPIC } from "../../format/files/names.js";
import { listFiles, type Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import type { RecordedPartition } from "../../log/remote/place.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import { replayLog } from "../replay-log.js";
import { RemoteLogReplay } from "./replay.js";

export interface ReplayedShard {
  partition: Partition;
  replay: RemoteLogReplay;
}

/** Changes whenever the log does. */
async function stampOf(partition: Partition): Promise<string> {
  const last = (await listFiles(partition).catch(nullIfUnreadable))?.segments.at(-1);
  const status = last && (await partition.storage.status(last.path).catch(nullIfUnreadable));
  return `${last?.file} ${status?.stamp}`;
}

async function replayShard(partition: Partition, controls: ReadControls): Promise<RemoteLogReplay> {
  const replay = new RemoteLogReplay();
  const spoil = (): void => {
    replay.flaw ??= "it is damaged, or could not be read";
  };
  const items = readPartition(partition, { ...controls, onBadRecords: spoil });
  const skipped = await replayLog(items, (batch) => replay.add(batch)).catch(nullIfUnreadable);
  if (skipped?.length !== 0 || partition.mayLackFiles) spoil();
  return replay;
}

export class RemoteMetadata {
  private readonly replays = new Map<Partition, { stamp: string; replay: Promise<RemoteLogReplay> }>();

  constructor(
    private readonly partitions: readonly Partition[],
    private readonly controls: ReadControls,
  ) {}

  shards(isFresh = false): Promise<ReplayedShard[]> {
    return mapConcurrently(this.partitions, this.partitions[0]?.storage.maxRequests ?? 1, async (partition) => {
      const stamp = isFresh || !this.replays.has(partition) ? await stampOf(partition) : null;
      if (stamp !== null && stamp !== this.replays.get(partition)?.stamp)
        this.replays.set(partition, { stamp, replay: replayShard(partition, this.controls) });
      return { partition, replay: (await this.replays.get(partition)?.replay) as RemoteLogReplay };
    });
  }

  /** Of several replicas of the metadata, the newest that is whole counts. */
  async recorded(key: string, isFresh: boolean): Promise<RecordedPartition | Unusable> {
    const shards = await this.shards(isFresh);
    const holders = shards.filter(({ replay }) => replay.partitions.has(key));
    const [whole] = holders
      .filter(({ replay }) => replay.flaw === null)
      .sort((a, b) => b.replay.newestMs - a.replay.newestMs);
    const segments = whole?.replay.partitions.get(key)?.segments;
    if (whole !== undefined && segments !== undefined) return { segments, newestMs: whole.replay.newestMs };
    const flawed = holders[0] ?? shards.find(({ replay }) => replay.flaw !== null);
    if (flawed !== undefined)
      return { reason: `${flawed.partition.path} cannot be trusted, since ${flawed.replay.flaw}` };
    return { reason: `no partition of ${REMOTE_LOG_TOPIC} here has a record of this one` };
  }
}
