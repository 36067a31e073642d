// Whether a directory that a broker has set aside is only a second copy.

import { mapConcurrently } from "../../base/tasks.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import { type Partition, segmentPaths } from "../../log/partition.js";
import { intactBatches, readPartition } from "../../log/record-stream.js";
import type { ReadControls } from "../../storage/options.js";

const identitiesOf = (partition: Partition): Promise<string[]> =>
  mapConcurrently(segmentPaths(partition), 1, async (path) => (await partition.storage.status(path)).identity);

/** Reads both. A link into `own` is no copy, and would go with it. */
export async function hasEveryBatchOf(
  own: Partition,
  other: Partition,
  fromOffset: bigint,
  { signal, maxBatchBytes }: ReadControls,
): Promise<boolean> {
  const files = new Set(await identitiesOf(own));
  if ((await identitiesOf(other)).some((identity) => files.has(identity))) return false;
  const controls = { signal, maxBatchBytes };
  const theirs = intactBatches(readPartition(other, { ...controls, bounds: { ...NO_BOUNDS, fromOffset } }));
  try {
    for await (const { baseOffset, lastOffset, crc } of intactBatches(readPartition(own, controls))) {
      let step = await theirs.next();
      while (!step.done && step.value.lastOffset < baseOffset) step = await theirs.next();
      if (step.done || step.value.lastOffset !== lastOffset || step.value.crc !== crc) return false;
    }
    return true;
  } finally {
    await theirs.return?.();
  }
}
