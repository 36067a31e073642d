import { sum } from "../../base/collections.js";
import { SegscanError } from "../../base/errors.js";
import type { Span } from "../../base/span.js";
import { findingOf } from "../../findings/finding.js";
import { type ArchiveNotes, archiveOf } from "../../log/archives/contents.js";
import { type Discovery, discover, type Target } from "../../log/discover.js";
import { LogDirectories } from "../../log/log-directory.js";
import { listTarget, type SegmentFile } from "../../log/partition.js";
import { runJob, type ScanJob, type ScanOutcome, scanFile } from "../../scan/scan-file.js";
import { type ScanWorker, WorkerPool } from "../../scan/threads/pool.js";
import { SPLIT_RANGE_BYTES, SplitScan } from "../../scan/threads/split-scan.js";
import type { VerifiedRange } from "../../scan/threads/verify-range.js";
import { MetadataIndex } from "../../state/cluster-topics.js";
import type { CheckOptions } from "../../storage/options.js";
import { attempt, type Storage } from "../../storage/storage.js";
import { checkTarget, type Judgement } from "./check-partition.js";
import { type PartitionReport, partitionReport, type Report, type Shard, wholeReport } from "./report.js";
import { observePartialCopy } from "./rules/partial-copy.js";
import { isInShard } from "./shard.js";

/** How much there is to scan, so that a host can decide how many threads are worth starting. */
export interface Workload {
  sizeBytes: number;
  segments: number;
}

export interface TreeOptions extends CheckOptions {
  topics?: readonly string[] | undefined;
  shard?: Shard | undefined;
  host?: string | undefined;
  archives?: ArchiveNotes | undefined;
  /** What the report says was checked, if not the paths themselves. */
  givenPaths?: readonly string[];
  /** `local` scans on the calling thread, and is the only lane by default. */
  lanes?(workload: Workload, local: ScanWorker): ScanWorker[];
  /** Whether lanes may share a file that is a large part of the whole. */
  maySplit?: boolean;
  /** Given what lies behind each partition's report. */
  onJudgement?(target: Target, judgement: Judgement): void;
}

/** Enough to keep every lane busy when partitions are small, and few enough to keep memory flat. */
const PARTITIONS_PER_LANE = 16;
/** Passing rows between threads costs time, so a file is split only when it is well over one lane's share. */
const SPLIT_FROM_SHARES = 1.25;

/** Throws when the paths hold nothing at all, since that is a mistake in the call rather than a result. */
export function requireTargets({ targets, observations }: Discovery, conclusion?: string): void {
  if (targets.length > 0) return;
  const lines = observations.map((observation) => `${observation.file}: ${findingOf(observation).message}`);
  throw new SegscanError(
    "nothing-to-check",
    lines.concat(conclusion ?? []).join("\n") || "No path was given, so nothing was checked.",
  );
}

/** Checks everything under some paths. */
export async function checkTree(tree: Storage, paths: readonly string[], options: TreeOptions = {}): Promise<Report> {
  const { deep = false, maxBatchBytes, onProgress, host = null, shard = null, topics = [] } = options;
  options.signal?.throwIfAborted();
  const discovery = discover(tree, paths, topics);
  const { archives } = options;
  // A cut is a result, even with nothing before it.
  if (archives?.observations.length)
    discovery.observations = [
      ...archives.observations,
      ...discovery.observations.filter(({ fact }) => fact.code !== "nothing-to-check" || fact.topics.length > 0),
    ];
  else requireTargets(discovery);
  const targets = discovery.targets.filter((target) => shard === null || isInShard(target, shard));
  const files = targets
    .flatMap((target) => attempt(() => listTarget(tree, target))?.segments.map(({ status }) => status) ?? [])
    .filter((status) => status?.archived === undefined);
  const workload = { sizeBytes: sum(files, (status) => status?.sizeBytes ?? 0), segments: files.length };
  const hasStream = files.some((status) => status?.kind === "stream");

  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) =>
    stop.signal.addEventListener("abort", () => reject(stop.signal.reason)),
  );
  const abort = (): void => stop.abort(options.signal?.reason);
  options.signal?.addEventListener("abort", abort);
  const local: ScanWorker = {
    depth: 1,
    scan: (job, onPosition) => runJob(tree, job, { signal: stop.signal, onPosition }),
    close: () => stop.abort(),
  };
  const lanes = options.lanes?.(workload, local) ?? [local];
  const pool = new WorkerPool(lanes);

  let lastWithRows: Promise<unknown> = Promise.resolve();
  /** On this thread, and one file at a time, which is enough to keep every lane busy. */
  const scanWithRows = (job: ScanJob, drive: Parameters<typeof scanFile>[2]): Promise<ScanOutcome> => {
    const outcome = lastWithRows.then(() => scanFile(tree, job, { ...drive, signal: stop.signal }));
    lastWithRows = outcome.catch(() => undefined);
    return outcome;
  };
  const scanSplit = (job: ScanJob, onPosition: (position: number) => void): Promise<ScanOutcome> => {
    const walk = async (range: Span): Promise<VerifiedRange | null> => {
      const outcome = await pool.scan({ ...job, range, sizeBytes: range.sizeBytes }, () => undefined);
      return "walked" in outcome ? outcome.walked : null;
    };
    const { rowsAt } = new SplitScan(job.sizeBytes, walk, lanes.length);
    return scanWithRows(job, { onPosition, rowsAt });
  };

  let doneBytes = 0;
  const scan = async (segment: SegmentFile, isRepeat: boolean): Promise<ScanOutcome> => {
    const { path, baseOffset, endOffset, hasIndex, status } = segment;
    const job = { path, baseOffset, endOffset, hasIndex, sizeBytes: status?.sizeBytes ?? 0, deep, maxBatchBytes };
    if (status?.archived !== undefined) {
      const { intactBytes, rowsAt } = status.archived ?? {};
      return scanWithRows(job, { intactBytes, rowsAt });
    }
    let countedBytes = 0;
    const onPosition = (position: number): void => {
      if (isRepeat || position <= countedBytes) return;
      doneBytes += position - countedBytes;
      countedBytes = position;
      onProgress?.({ doneBytes, totalBytes: hasStream ? null : Math.max(workload.sizeBytes, doneBytes) });
    };
    // Only this thread can read its standard input.
    const isSplit =
      options.maySplit &&
      !deep &&
      lanes.length > 1 &&
      job.sizeBytes > Math.max((SPLIT_FROM_SHARES * workload.sizeBytes) / lanes.length, 4 * SPLIT_RANGE_BYTES);
    const outcome = await (isSplit
      ? scanSplit(job, onPosition)
      : ((status?.kind === "stream" ? local : pool).scan(job, onPosition) as Promise<ScanOutcome>));
    onPosition(job.sizeBytes);
    return outcome;
  };

  const reading = { tree, logDirectories: new LogDirectories(tree), signal: stop.signal, maxBatchBytes };
  const context = { ...reading, deep, metadata: new MetadataIndex(reading, discovery.targets), scan };
  const partitions: PartitionReport[] = [];
  const waiting = targets.entries();
  const takeTargets = async (): Promise<void> => {
    for (const [at, target] of waiting) {
      const judgement = await checkTarget(context, target);
      if (archives?.partial.has(target.directory ?? ""))
        judgement.observations = observePartialCopy(judgement.facts, judgement.observations);
      partitions[at] = partitionReport(
        { path: target.path, archive: archiveOf(target.path, archives) },
        judgement.facts,
        judgement.observations,
      );
      options.onJudgement?.(target, judgement);
    }
  };
  try {
    await Promise.race([stopped, Promise.all(Array.from({ length: lanes.length * PARTITIONS_PER_LANE }, takeTargets))]);
    const observations = [
      ...discovery.observations,
      ...(await context.logDirectories.observe(discovery.logDirectories)),
    ];
    return wholeReport(
      { host, paths: [...(options.givenPaths ?? paths)], topics: [...topics], shard },
      deep ? "records" : "batches",
      observations,
      partitions,
    );
  } finally {
    options.signal?.removeEventListener("abort", abort);
    pool.close();
    local.close();
  }
}
