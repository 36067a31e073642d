// The end offsets of the partitions that groups consume, for their lag.

import { groupBy } from "../../base/collections.js";
import { greatestOf, MAX_INT64 } from "../../base/longs.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type PartitionName, partitionKey } from "../../format/files/names.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import type { Logs } from "../../log/open-logs.js";
import { isServed, listFiles, type Partition } from "../../log/partition.js";
import { readLog } from "../../log/record-stream.js";
import { logOfPartition } from "../../log/seek.js";
import { replayLog } from "../../state/replay-log.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";

type TopicPartition = Pick<PartitionName, "topic" | "partition">;

export class LogEnds {
  private readonly replicas: Map<string, Partition[]>;
  private readonly ends = new Map<string, bigint | null>();

  constructor(
    { partitions }: Logs,
    private readonly controls: ReadControls,
  ) {
    this.replicas = groupBy(partitions.filter(isServed), ({ name }) => partitionKey(name as PartitionName));
  }

  replicasOf(name: TopicPartition): Partition[] {
    return this.replicas.get(partitionKey(name)) ?? [];
  }

  /** The highest end offset of any replica. Only the end of each log is read. */
  async of(name: TopicPartition): Promise<bigint | null> {
    const key = partitionKey(name);
    if (!this.ends.has(key)) {
      const ends = await mapConcurrently(this.replicasOf(name), 1, (replica) =>
        this.endOf(replica).catch(nullIfUnreadable),
      );
      const known = ends.filter((end) => end !== null);
      this.ends.set(key, known.length === 0 ? null : greatestOf(known, 0n));
    }
    return this.ends.get(key) ?? null;
  }

  /** Null if its last bytes cannot be read. */
  private async endOf(partition: Partition): Promise<bigint | null> {
    const { signal, maxBatchBytes } = this.controls;
    const baseOffset = (await listFiles(partition)).segments.at(-1)?.baseOffset ?? null;
    if (baseOffset === null || partition.mayLackFiles) return null;
    // Try from the last index entry first. After a crash that can be past the last batch, so then read the whole
    // segment.
    for (const fromOffset of [MAX_INT64, baseOffset]) {
      let end = null as bigint | null;
      const log = await logOfPartition(partition, { ...NO_BOUNDS, fromOffset });
      const skipped = await replayLog(
        readLog(log, { signal, maxBatchBytes }),
        ({ lastOffset }) => (end = lastOffset + 1n),
      );
      if (skipped.some(({ resumeOffset }) => resumeOffset === null || end === null || resumeOffset >= end)) return null;
      if (end !== null) return end;
    }
    return baseOffset;
  }
}
