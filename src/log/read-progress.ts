// How far a reader of whole partitions has come, by the sizes of their segments.

import { sum } from "../base/collections.js";
import { endOf } from "../base/span.js";
import { mapConcurrently } from "../base/tasks.js";
import { nullIfUnreadable } from "../storage/failures.js";
import type { Progress } from "../storage/options.js";
import { type Partition, segmentPaths } from "./partition.js";
import type { LogItem } from "./scan-log.js";

export interface ReadProgress {
  /** Never goes back, so that threads which search ahead can report too. */
  reach(doneBytes: number): void;
  pass(item: LogItem): void;
  finish(): void;
}

export async function followReading(
  partitions: readonly Partition[],
  onProgress: (progress: Progress) => void,
): Promise<ReadProgress> {
  const [storage, paths] = [partitions[0]?.storage, partitions.flatMap(segmentPaths)];
  const sizes = await mapConcurrently(
    paths,
    storage?.maxRequests ?? 1,
    async (path) => (await storage?.status(path).catch(nullIfUnreadable))?.sizeBytes ?? 0,
  );
  const [totalBytes, starts] = [sum(sizes, Number), new Map<string | undefined, number>()];
  let [startBytes, doneBytes] = [0, 0];
  for (const [at, path] of paths.entries()) {
    starts.set(path, startBytes);
    startBytes += sizes[at] as number;
  }
  const reach = (bytes: number): void => {
    doneBytes = Math.max(doneBytes, bytes);
    onProgress({ doneBytes, totalBytes: doneBytes > totalBytes ? null : totalBytes });
  };
  return {
    reach,
    pass(item) {
      const last = "batches" in item ? item.batches.at(-1) : undefined;
      if (last !== undefined) reach((starts.get(item.segment.path) ?? 0) + endOf(last));
    },
    finish: () => reach(totalBytes),
  };
}
