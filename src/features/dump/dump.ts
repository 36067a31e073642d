// Prints every wanted record in some logs, partition by partition.

import { type Observation, observeFailure } from "../../findings/observation.js";
import type { Origin } from "../../format/batch/record-text.js";
import { isKraftSnapshot, METADATA_TOPIC } from "../../format/files/names.js";
import { type Logs, requirePartitions, wholeLogsOf } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { type DumpOptions, Printer } from "../../log/record-printer.js";
import { readPartition } from "../../log/record-stream.js";
import { failureOf } from "../../storage/failures.js";
import { type Output, OutputBuffer } from "../../text/output-buffer.js";

export interface DumpLogsOptions extends DumpOptions {
  signal?: AbortSignal | undefined;
  /**
   * Called for everything that is skipped, once the text before it has been consumed. `path` is the partition's, if
   * any.
   */
  report(observation: Observation, path: string | null): void;
}

const FLUSH_BYTES = 64 * 1024;

function originOf({ name, file, path }: Partition): Origin {
  // A copy such as `__cluster_metadata-0.bak` must have its secrets hidden too.
  const isMetadata = isKraftSnapshot(file ?? "") || (name === null && path.includes(METADATA_TOPIC));
  return { topic: isMetadata ? METADATA_TOPIC : (name?.topic ?? null), partition: name?.partition ?? null };
}

async function* dumpPartition(
  partition: Partition,
  printer: Printer,
  options: DumpLogsOptions,
): AsyncGenerator<Output> {
  const { bounds, committed, maxBatchBytes, signal } = options;
  const skipped: Observation[] = [];
  const skip = (observation: Observation): void => void skipped.push(observation);
  const report = (observation: Observation): void =>
    options.report(observation, ((observation.remote && partition.tier) || partition).path);
  const tell = (): void => skipped.splice(0).forEach(report);
  const out = new OutputBuffer();
  const linesOf = printer.from(originOf(partition), skip);
  for await (const item of readPartition(partition, { bounds, committed, maxBatchBytes, signal, onBadRecords: skip })) {
    if ("observation" in item) {
      report(item.observation);
      continue;
    }
    for (const batch of item.batches) {
      out.add(linesOf(batch));
      if (out.roughBytes < FLUSH_BYTES && skipped.length === 0) continue;
      yield out.take();
      tell();
    }
    yield out.take();
    if (printer.isFull) return;
  }
}

export async function* dumpLogs(logs: Logs, options: DumpLogsOptions): AsyncGenerator<Output> {
  requirePartitions(logs);
  for (const observation of logs.unread) options.report(observation, null);
  const printer = new Printer(options);
  for (const partition of wholeLogsOf(logs)) {
    if (printer.isFull) return;
    try {
      yield* dumpPartition(partition, printer, options);
    } catch (error) {
      options.report(observeFailure(null, failureOf(error)), partition.path);
    }
  }
}
