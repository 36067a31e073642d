// Both ends of a worker on another thread, independent of how messages are passed.
import type { Storage } from "../../storage/storage.js";
import { type JobOutcome, runJob, type ScanJob } from "../scan-file.js";
import type { ScanWorker } from "./pool.js";

export type WorkerReply = { position: number } | { outcome: JobOutcome } | { error: unknown };

const PROGRESS_INTERVAL_MS = 50;

interface Sent {
  onPosition(position: number): void;
  resolve(outcome: JobOutcome): void;
  reject(error: unknown): void;
}

/** The calling thread's end. Replies come in the order of the jobs. */
export class RemoteWorker implements ScanWorker {
  readonly depth = 16;
  private readonly sent: Sent[] = [];
  private failure: { error: unknown } | null = null;

  constructor(
    private readonly send: (job: ScanJob) => void,
    readonly close: () => void,
  ) {}

  scan(job: ScanJob, onPosition: (position: number) => void): Promise<JobOutcome> {
    return new Promise((resolve, reject) => {
      if (this.failure !== null) return reject(this.failure.error);
      this.sent.push({ onPosition, resolve, reject });
      this.send(job);
    });
  }

  receive(reply: WorkerReply): void {
    if ("error" in reply) this.fail(reply.error);
    else if ("outcome" in reply) this.sent.shift()?.resolve(reply.outcome);
    else {
      try {
        this.sent[0]?.onPosition(reply.position);
      } catch (error) {
        this.fail(error);
      }
    }
  }

  fail(error: unknown): void {
    this.failure ??= { error };
    for (const { reject } of this.sent.splice(0)) reject(error);
  }
}

/** The worker thread's end. Returns a function that takes each job, with the storage that holds its files. */
export function serveJobs(reply: (message: WorkerReply) => void): (job: ScanJob, storage: Storage) => void {
  let last = Promise.resolve();
  let reportAt = 0;
  const onPosition = (position: number): void => {
    if (performance.now() < reportAt) return;
    reportAt = performance.now() + PROGRESS_INTERVAL_MS;
    reply({ position });
  };
  return (job, storage) => {
    last = last
      .then(() => runJob(storage, job, { onPosition, ownsThread: true }))
      .then(
        (outcome) => reply({ outcome }),
        (error: unknown) => reply({ error }),
      );
  };
}
