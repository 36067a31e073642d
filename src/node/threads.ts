// How many worker threads a scan gets.

import { availableParallelism } from "node:os";
import { requireInteger } from "../base/arguments.js";
import type { Threads, Workload } from "../scan/threads/scheduler.js";
import type { DiskOptions } from "./disk-storage.js";
import { startWorker } from "./start-worker.js";

export const MAX_JOBS = 256;

const MAX_DEFAULT_JOBS = 8;

/** About what one thread scans in the time that another takes to start. */
const BYTES_PER_WORKER = { batches: 128 * 1024 * 1024, records: 16 * 1024 * 1024 };

export function workersFor({ sizeBytes, segments }: Workload, jobs: number, deep: boolean, maySplit = false): number {
  const worthwhile = Math.floor(sizeBytes / BYTES_PER_WORKER[deep ? "records" : "batches"]);
  return Math.max(Math.min(jobs - 1, maySplit ? jobs : segments - 1, worthwhile), 0);
}

export function threadsFor(
  options: { jobs?: number | undefined; deep?: boolean | undefined; decompresses?: boolean },
  disk: DiskOptions = {},
): Threads {
  const { deep = false, decompresses = deep } = options;
  const jobs = requireInteger("jobs", options.jobs ?? Math.min(availableParallelism(), MAX_DEFAULT_JOBS), 1, MAX_JOBS);
  // When the disk is the bottleneck it is best read in order, and its bad sectors only once.
  const maySplit = !deep && !disk.direct && disk.rateLimit === undefined;
  return {
    maySplit,
    start: (workload, local) => [
      local,
      ...Array.from({ length: workersFor(workload, jobs, decompresses, maySplit) }, () => startWorker(disk)),
    ],
  };
}
