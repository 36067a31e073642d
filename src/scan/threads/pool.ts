import type { JobOutcome, ScanJob } from "../scan-file.js";

/** A thread that scans segments, one after another. */
export interface ScanWorker {
  /** How many jobs it may have queued. A worker queues several small ones, so that it never waits for a message. */
  readonly depth: number;
  scan(job: ScanJob, onPosition: (position: number) => void): Promise<JobOutcome>;
  close(): void;
}

/** A worker with this many bytes queued takes no more, so that the last jobs are shared fairly. */
const FULL_WORKER_BYTES = 32 * 1024 * 1024;

interface Queued {
  job: ScanJob;
  start(worker: ScanWorker): Promise<unknown>;
}

/** Shares jobs among workers. */
export class WorkerPool {
  private queue: Queued[] = [];
  private readonly loads: { worker: ScanWorker; jobs: number; sizeBytes: number }[];

  constructor(workers: readonly ScanWorker[]) {
    this.loads = workers.map((worker) => ({ worker, jobs: 0, sizeBytes: 0 }));
  }

  scan(job: ScanJob, onPosition: (position: number) => void): Promise<JobOutcome> {
    return new Promise((resolve, reject) => {
      this.queue.push({ job, start: (worker) => worker.scan(job, onPosition).then(resolve, reject) });
      this.dispatch();
    });
  }

  close(): void {
    this.queue = [];
    for (const { worker } of this.loads) worker.close();
  }

  private dispatch(): void {
    while (this.queue.length > 0) {
      const open = this.loads.filter(
        ({ worker, jobs, sizeBytes }) => jobs < worker.depth && sizeBytes < FULL_WORKER_BYTES,
      );
      const load = open.sort((a, b) => a.jobs - b.jobs)[0];
      if (load === undefined) return;
      const { job, start } = this.queue.shift() as Queued;
      load.jobs++;
      load.sizeBytes += job.sizeBytes;
      void start(load.worker).then(() => {
        load.jobs--;
        load.sizeBytes -= job.sizeBytes;
        this.dispatch();
      });
    }
  }
}
