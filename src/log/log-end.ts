// Where a log ends, from its last bytes alone.

import { MAX_INT64 } from "../base/longs.js";
import type { Observation } from "../findings/observation.js";
import { isTrouble } from "../findings/verdict.js";
import type { ReadControls } from "../storage/options.js";
import { NO_BOUNDS } from "./bounds.js";
import { listFiles, type Partition } from "./partition.js";
import { readLog } from "./record-stream.js";
import { logOfPartition } from "./seek.js";

/** Null if its last bytes cannot be read. */
export async function endOffsetOf(
  partition: Partition,
  { signal, maxBatchBytes }: ReadControls = {},
): Promise<bigint | null> {
  const baseOffset = (await listFiles(partition)).segments.at(-1)?.baseOffset ?? null;
  if (baseOffset === null || partition.mayLackFiles) return null;
  // Try from the last index entry first. After a crash that can be past the last batch, so then read the whole segment.
  for (const fromOffset of [MAX_INT64, baseOffset]) {
    let end: bigint | null = null;
    const skipped: Observation[] = [];
    for await (const item of readLog(await logOfPartition(partition, { ...NO_BOUNDS, fromOffset }), {
      signal,
      maxBatchBytes,
    })) {
      if ("batches" in item) for (const { lastOffset } of item.batches) end = lastOffset + 1n;
      // A log that has lost its end has an end all the same.
      else if (isTrouble(item.observation) && item.observation.fact.code !== "log-too-short")
        skipped.push(item.observation);
    }
    if (skipped.some(({ resumeOffset }) => resumeOffset === null || end === null || resumeOffset >= end)) return null;
    if (end !== null) return end;
  }
  return baseOffset;
}
