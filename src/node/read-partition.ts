import { wrongType } from "../base/arguments.js";
import { SegscanError } from "../base/errors.js";
import { Flattened } from "../base/flatten.js";
import { dataRecordsIn, type ReadOptions, readingOf } from "../features/dump/readers.js";
import type { LogRecord } from "../format/batch/records.js";
import { requirePartitions, wholeLogsOf } from "../log/open-logs.js";
import { followReading } from "../log/read-progress.js";
import { readPartition as itemsOf } from "../log/record-stream.js";
import { type LogItem, segmentAbout } from "../log/scan-log.js";
import { openMachineLogs, type RemoteOptions, requireRemoteOptions } from "./disk-logs.js";

/** Options of {@link readPartition}. Every bound is inclusive. */
export interface ReadPartitionOptions
  extends Omit<ReadOptions, "baseOffset" | "nextBaseOffset" | "release">,
    RemoteOptions {
  /** The same as `isolation: "read_committed"`. */
  committed?: boolean | undefined;
}

/**
 * The data records of one partition, in log order and across all its segments. With `remote`, it starts in tiered
 * storage. The path may lie in an archive, or start with `s3://`.
 * Leaving the loop, in any way, releases its files and connections.
 */
export function readPartition(path: string, options: ReadPartitionOptions = {}): AsyncIterableIterator<LogRecord> {
  if (typeof path !== "string") throw wrongType("path", "a string", path);
  const { selection, batchesOf } = readingOf(options);
  const { signal, committed = false } = options;
  if (typeof committed !== "boolean") throw wrongType("committed", "a boolean", committed);
  const tiered = requireRemoteOptions(options);
  async function* items(): AsyncGenerator<LogItem> {
    const { logs, close } = await openMachineLogs([path], { signal, tiered });
    try {
      requirePartitions(logs);
      const [partition, ...others] = wholeLogsOf(logs);
      if (others.length > 0)
        throw new SegscanError(
          "nothing-to-check",
          `${path} holds ${others.length + 1} partitions. Give the directory of one.`,
        );
      for (const observation of logs.unread) yield { segment: segmentAbout(observation), observation };
      if (partition === undefined) return;
      const progress = options.onProgress && (await followReading([partition], options.onProgress));
      for await (const item of itemsOf(partition, { ...selection, committed: committed || selection.committed })) {
        progress?.pass(item);
        yield item;
      }
      progress?.finish();
    } finally {
      close();
    }
  }
  return new Flattened(items(), batchesOf, (batch) => dataRecordsIn(batch, selection.bounds), signal);
}
