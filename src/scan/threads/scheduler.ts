// Decides which thread scans each segment, and adds up their progress.

import { sum } from "../../base/collections.js";
import { limiter, mapConcurrently } from "../../base/tasks.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ScanControls } from "../../storage/options.js";
import type { FileStatus, Storage } from "../../storage/storage.js";
import type { DriveOptions } from "../drive.js";
import { runJob, type ScanJob, type ScanOutcome, scanFile } from "../scan-file.js";
import { type ScanWorker, WorkerPool } from "./pool.js";
import { SPLIT_RANGE_BYTES, SplitScan } from "./split-scan.js";
import type { RangeToVerify, VerifiedRange } from "./verify-range.js";

/** How much there is to scan, so that a runtime can decide how many threads are worth starting. */
export interface Workload {
  sizeBytes: number;
  segments: number;
}

/** The threads that a runtime offers. Without it, everything is scanned on the calling thread. */
export interface Threads {
  /** @param local Scans on the calling thread. */
  start(workload: Workload, local: ScanWorker): ScanWorker[];
  /** Whether workers may share a file that is a large part of the whole. */
  maySplit: boolean;
}

export interface SchedulerOptions extends Pick<ScanControls, "signal" | "onProgress"> {
  threads?: Threads | undefined;
}

/** Passing rows between threads costs time, so a file is split only when it is well over one worker's share. */
const SPLIT_FROM_SHARES = 1.25;

/** How many files are scanned at once where each waits for a network. */
const MAX_WAITING_SCANS = 16;

/** The bytes of an archive's member were counted when the archive was read. */
const isCounted = (status: FileStatus | null): boolean => !status?.wasRead;

export class ScanScheduler {
  readonly workers: number;
  private readonly stop = new AbortController();
  /** Fires when the caller's signal does, or when the scheduler is closed. */
  readonly signal = this.stop.signal;
  private readonly pool: WorkerPool;
  private readonly totalBytes: number;
  private readonly hasStream: boolean;
  private doneBytes = 0;
  /** For scans that must run on this thread. Unless they wait, one at a time is enough to keep every worker busy. */
  private readonly inTurn: ReturnType<typeof limiter>;
  private readonly abort = (): void => this.stop.abort(this.options.signal?.reason);

  /** @param paths The segments that will be scanned. Their sizes decide how many threads start. */
  static async start(storage: Storage, paths: readonly string[], options: SchedulerOptions): Promise<ScanScheduler> {
    const statuses = await mapConcurrently(paths, storage.maxRequests, (path) =>
      storage.status(path).catch(nullIfUnreadable),
    );
    return new ScanScheduler(storage, statuses, options);
  }

  private constructor(
    private readonly storage: Storage,
    statuses: readonly (FileStatus | null)[],
    private readonly options: SchedulerOptions,
  ) {
    const counted = statuses.filter(isCounted);
    this.totalBytes = sum(counted, (status) => status?.sizeBytes ?? 0);
    this.hasStream = counted.some((status) => status?.kind === "stream");
    const local: ScanWorker = {
      depth: storage.maxRequests,
      scan: (job, onPosition) => runJob(storage, job, { signal: this.signal, onPosition }),
      close: () => undefined,
    };
    this.inTurn = limiter(Math.min(storage.maxRequests, MAX_WAITING_SCANS));
    const shared = counted.filter((status) => !status?.isThreadBound);
    const workload = { sizeBytes: sum(shared, (status) => status?.sizeBytes ?? 0), segments: shared.length };
    const workers = options.threads?.start(workload, local) ?? [local];
    this.workers = workers.length;
    this.pool = new WorkerPool(workers);
    options.signal?.addEventListener("abort", this.abort);
  }

  /** @param isExtra Set for a scan that does not count towards progress, such as a second pass. */
  async scan(job: ScanJob, status: FileStatus | null, isExtra: boolean): Promise<ScanOutcome> {
    let countedBytes = isExtra || !isCounted(status) ? Number.POSITIVE_INFINITY : 0;
    const onPosition = (position: number): void => {
      if (position <= countedBytes) return;
      this.doneBytes += position - countedBytes;
      countedBytes = position;
      const { doneBytes } = this;
      this.options.onProgress?.({
        doneBytes,
        totalBytes: this.hasStream ? null : Math.max(this.totalBytes, doneBytes),
      });
    };
    const rowsAt = !status?.isThreadBound && this.isWorthSplitting(job) ? this.split(job) : undefined;
    const outcome = await (rowsAt !== undefined || status?.isThreadBound
      ? this.inTurn(() => scanFile(this.storage, job, { onPosition, rowsAt, signal: this.signal }))
      : (this.pool.scan(job, onPosition) as Promise<ScanOutcome>));
    onPosition(job.sizeBytes);
    return outcome;
  }

  private isWorthSplitting({ deep, onlyEnd, sizeBytes }: ScanJob): boolean {
    if (deep || onlyEnd || this.workers === 1 || !this.options.threads?.maySplit) return false;
    return sizeBytes > Math.max((SPLIT_FROM_SHARES * this.totalBytes) / this.workers, 4 * SPLIT_RANGE_BYTES);
  }

  private split(job: ScanJob): DriveOptions["rowsAt"] {
    const verify = async (range: RangeToVerify): Promise<VerifiedRange | null> => {
      const outcome = await this.pool.scan({ ...job, range, sizeBytes: range.sizeBytes }, () => undefined);
      return "verified" in outcome ? outcome.verified : null;
    };
    return new SplitScan(job.sizeBytes, verify, this.workers).rowsAt;
  }

  close(): void {
    this.options.signal?.removeEventListener("abort", this.abort);
    this.pool.close();
    this.stop.abort();
  }
}
