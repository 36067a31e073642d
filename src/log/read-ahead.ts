// Opens partitions in order. With a sieve, every thread searches the next segments while the reader is still at this one.

import type { ScanJob } from "../scan/scan-file.js";
import type { SegmentScan } from "../scan/summary.js";
import { ScanScheduler, type SchedulerOptions } from "../scan/threads/scheduler.js";
import { nullIfUnreadable } from "../storage/failures.js";
import { type Partition, segmentPaths } from "./partition.js";
import { openPartition, type Selection } from "./record-stream.js";
import type { LogSegment } from "./scan-log.js";
import type { PartitionLog } from "./seek.js";
import { maxGapsOf } from "./segment-rules.js";

const SEGMENTS_AHEAD_PER_WORKER = 4;
const PARTITIONS_AHEAD = 32;

export interface OpenedPartition {
  partition: Partition;
  /** Rejects if the partition cannot be read. */
  log: Promise<PartitionLog>;
}

class SiftQueue {
  /** Starts the scan of each segment that has none yet, in the reader's order. */
  private readonly waiting: (() => unknown)[] = [];

  constructor(
    private readonly scheduler: ScanScheduler,
    private readonly selection: Selection,
  ) {}

  private async scan(
    { storage }: Partition,
    log: PartitionLog,
    { path = "", baseOffset, endOffset, hasIndex }: LogSegment,
  ): Promise<SegmentScan | null> {
    const status = await storage.status(path).catch(nullIfUnreadable);
    // A pipe can be read only once, and an archive's member would be read twice on this thread.
    if (status?.kind !== "file" || status.isThreadBound) return null;
    const { sieve, maxBatchBytes } = this.selection;
    const job: ScanJob = {
      path,
      baseOffset,
      endOffset,
      hasIndex,
      sizeBytes: status.sizeBytes,
      sieve,
      maxBatchBytes,
      log: log.partition.log,
      maxGaps: maxGapsOf(log.partition),
      deep: false,
      digest: false,
      chainsCrcs: true,
    };
    const outcome = await this.scheduler.scan(job, status, false);
    return "scan" in outcome && outcome.indexFiles?.failures === undefined ? outcome.scan : null;
  }

  add(partition: Partition, log: PartitionLog): PartitionLog {
    const segments = log.segments.map((segment): LogSegment => {
      if (segment.path === undefined || segment.remote !== undefined || segment.position > 0) return segment;
      let scan: Promise<SegmentScan | null> | undefined;
      const start = (): Promise<SegmentScan | null> => {
        // The reader may stop before it, and then closes the scheduler.
        scan ??= this.scan(partition, log, segment).catch(() => null);
        return scan;
      };
      this.waiting.push(start);
      return { ...segment, sifted: () => this.take(start).finally(() => (scan = Promise.resolve(null))) };
    });
    return { ...log, segments };
  }

  private take(start: () => Promise<SegmentScan | null>): Promise<SegmentScan | null> {
    this.waiting.splice(0, this.waiting.indexOf(start) + 1);
    const own = start();
    for (const next of this.waiting.slice(0, SEGMENTS_AHEAD_PER_WORKER * this.scheduler.workers)) next();
    return own;
  }
}

export async function* openInTurn(
  partitions: readonly Partition[],
  selection: Selection,
  options: SchedulerOptions = {},
): AsyncGenerator<OpenedPartition> {
  const storage = partitions[0]?.storage;
  // Where each request waits for a network, reading a hit again would cost more than the threads save.
  if (storage === undefined || selection.sieve === undefined || storage.maxRequests > 1) {
    for (const partition of partitions) yield { partition, log: openPartition(partition, selection) };
    return;
  }
  const scheduler = await ScanScheduler.start(storage, partitions.flatMap(segmentPaths), {
    ...options,
    signal: selection.signal,
  });
  const [queue, opened] = [new SiftQueue(scheduler, selection), [] as OpenedPartition[]];
  try {
    for (const partition of partitions) {
      const log = openPartition(partition, selection).then((found) => queue.add(partition, found));
      await log.catch(() => undefined);
      if (opened.push({ partition, log }) > PARTITIONS_AHEAD) yield opened.shift() as OpenedPartition;
    }
    yield* opened;
  } finally {
    scheduler.close();
  }
}
