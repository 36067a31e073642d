// Prints every wanted record in some logs, partition by partition.

import { type Observation, observeFailure } from "../../findings/observation.js";
import type { Batch } from "../../format/batch/batch.js";
import type { Origin } from "../../format/batch/record-text.js";
import { isKraftSnapshot, METADATA_TOPIC } from "../../format/files/names.js";
import { type Logs, requirePartitions, wholeLogsOf } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { type OpenedPartition, openInTurn } from "../../log/read-ahead.js";
import { followReading, type ReadProgress } from "../../log/read-progress.js";
import { type DumpOptions, Printer } from "../../log/record-printer.js";
import { readOpened, type Selection } from "../../log/record-stream.js";
import type { LogSegment } from "../../log/scan-log.js";
import type { PartitionLog } from "../../log/seek.js";
import { type Sieve, sieveFor } from "../../scan/sieve.js";
import type { Threads } from "../../scan/threads/scheduler.js";
import { failureOf } from "../../storage/failures.js";
import type { ScanControls } from "../../storage/options.js";
import { type Output, OutputBuffer } from "../../text/output-buffer.js";

/** Stands between the printer and the output for one partition, to count its lines or to add to them. */
export interface Editor {
  edit(batch: Batch, segment: LogSegment, linesOf: ReturnType<Printer["from"]>): Promise<Output>;
  /** Called even after a failure. Returns the lines that it has held back. */
  end(): Promise<Output>;
}

export interface DumpLogsOptions extends DumpOptions {
  signal?: AbortSignal | undefined;
  onProgress?: ScanControls["onProgress"];
  threads?: Threads | undefined;
  /** Rules batches out before they are opened. By default, one that looks for `key`. */
  sieve?: Sieve | undefined;
  /** Awaited before a batch is printed, so that `decode` has its schemas. */
  prepare?: ((batch: Batch) => Promise<void>) | undefined;
  editorFor?(partition: Partition, log: PartitionLog): Promise<Editor>;
  /**
   * Called for everything that is skipped, once the text before it has been consumed. `path` is the partition's, if
   * any.
   */
  report(observation: Observation, path: string | null): void;
}

const FLUSH_BYTES = 64 * 1024;

export function originOf({ name, file, path }: Partition): Origin {
  // A copy such as `__cluster_metadata-0.bak` must have its secrets hidden too.
  const isMetadata = isKraftSnapshot(file ?? "") || (name === null && path.includes(METADATA_TOPIC));
  return { topic: isMetadata ? METADATA_TOPIC : (name?.topic ?? null), partition: name?.partition ?? null };
}

/** In another encoding, the key may be stored as that text or as the bytes that it stands for. */
function keySieve({ key, encoding, committed, maxBatchBytes }: DumpOptions): Sieve | undefined {
  if (key === null || encoding !== "auto") return undefined;
  return sieveFor(new TextEncoder().encode(key), { keepsTransactions: committed, maxBatchBytes }) ?? undefined;
}

async function* dumpPartition(
  { partition, log: opening }: OpenedPartition,
  printer: Printer,
  selection: Selection,
  options: DumpLogsOptions,
  progress: ReadProgress | undefined,
): AsyncGenerator<Output> {
  const skipped: Observation[] = [];
  const skip = (observation: Observation): void => {
    // A batch may be opened more than once.
    if (skipped.at(-1)?.position !== observation.position || observation.position === null) skipped.push(observation);
  };
  const report = (observation: Observation): void =>
    options.report(observation, ((observation.remote && partition.tier) || partition).path);
  const tell = (): void => skipped.splice(0).forEach(report);
  const out = new OutputBuffer();
  const linesOf = printer.from(originOf(partition), skip);
  let editor: Editor | undefined;
  try {
    const log = await opening;
    editor = await options.editorFor?.(partition, log);
    for await (const item of readOpened(log, { ...selection, onBadRecords: skip })) {
      progress?.pass(item);
      if ("observation" in item) {
        report(item.observation);
        continue;
      }
      for (const batch of item.batches) {
        if (options.prepare !== undefined) await options.prepare(batch);
        out.add(editor === undefined ? linesOf(batch) : await editor.edit(batch, item.segment, linesOf));
        if (out.roughBytes < FLUSH_BYTES && skipped.length === 0) continue;
        yield out.take();
        tell();
      }
      yield out.take();
      if (printer.isFull) break;
    }
  } catch (error) {
    options.report(observeFailure(null, failureOf(error)), partition.path);
  }
  if (editor !== undefined) yield await editor.end();
}

export async function* dumpLogs(logs: Logs, options: DumpLogsOptions): AsyncGenerator<Output> {
  requirePartitions(logs);
  for (const observation of logs.unread) options.report(observation, null);
  const { bounds, committed, maxBatchBytes, signal, threads, sieve = keySieve(options) } = options;
  const [printer, selection] = [new Printer(options), { bounds, committed, maxBatchBytes, signal, sieve }];
  const partitions = wholeLogsOf(logs);
  const progress = options.onProgress && (await followReading(partitions, options.onProgress));
  const onProgress: ScanControls["onProgress"] = progress && (({ doneBytes }) => progress.reach(doneBytes));
  for await (const opened of printer.isFull ? [] : openInTurn(partitions, selection, { threads, onProgress })) {
    yield* dumpPartition(opened, printer, selection, options, progress);
    if (printer.isFull) break;
  }
  progress?.finish();
}
