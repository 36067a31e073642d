// The end offsets of the partitions that groups consume, for their lag.

import { groupBy } from "../../base/collections.js";
import { greatestOf } from "../../base/longs.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type Observation, observeFailure } from "../../findings/observation.js";
import { type PartitionName, partitionKey } from "../../format/files/names.js";
import { endOffsetOf } from "../../log/log-end.js";
import type { Logs } from "../../log/open-logs.js";
import { isServed, type Partition } from "../../log/partition.js";
import { failureOf } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";

type TopicPartition = Pick<PartitionName, "topic" | "partition">;

export class LogEnds {
  /** The logs whose ends could not be read. */
  readonly failures: Observation[] = [];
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
        endOffsetOf(replica, this.controls).catch((error: unknown) => {
          this.failures.push(observeFailure(replica.path, failureOf(error)));
          return null;
        }),
      );
      const known = ends.filter((end) => end !== null);
      this.ends.set(key, known.length === 0 ? null : greatestOf(known, 0n));
    }
    return this.ends.get(key) ?? null;
  }
}
