import { availableParallelism, hostname } from "node:os";
import { requireInteger, wrongType } from "../base/arguments.js";
import { checkTree, type TreeOptions, type Workload } from "../features/check/check-logs.js";
import type { Report, Shard } from "../features/check/report.js";
import { requireShard } from "../features/check/shard.js";
import { mountArchives } from "../log/archives/mount.js";
import type { ScanWorker } from "../scan/threads/pool.js";
import { type CheckOptions, requireControls } from "../storage/options.js";
import { gunzip, TemporarySpool } from "./archive-host.js";
import { DiskStorage } from "./disk-storage.js";
import { startWorker } from "./start-worker.js";
import { rateLimitOf } from "./throttle.js";

/** Options of {@link checkPaths}. */
export interface CheckPathsOptions extends CheckOptions {
  /** How many threads scan, the caller's included. Default: one for each core, up to 8. */
  jobs?: number | undefined;
  /** Check only these topics. */
  topics?: readonly string[] | undefined;
  /** Check only this share of the partitions. A partition's share depends on its name alone. */
  shard?: Shard | undefined;
  /** What the report calls this machine. Default: its host name. */
  host?: string | undefined;
  /** Read at most this many bytes a second, over all threads. */
  maxBytesPerSecond?: number | undefined;
  /** Read segments with O_DIRECT, which tests the disk itself and leaves the page cache alone. */
  direct?: boolean | undefined;
}

export const MAX_JOBS = 256;
const MAX_DEFAULT_JOBS = 8;
/** About what one thread scans in the time that another takes to start. */
const BYTES_PER_WORKER = { batches: 128 * 1024 * 1024, records: 16 * 1024 * 1024 };

export function workersFor({ sizeBytes, segments }: Workload, jobs: number, deep: boolean, maySplit = false): number {
  const worthwhile = Math.floor(sizeBytes / BYTES_PER_WORKER[deep ? "records" : "batches"]);
  return Math.max(Math.min(jobs - 1, maySplit ? jobs : segments - 1, worthwhile), 0);
}

/** Deno tells it only with a permission that a check has no other need of. */
function ownName(): string | undefined {
  try {
    return hostname();
  } catch {
    return undefined;
  }
}

function requireStrings(name: string, value: unknown): void {
  if (!Array.isArray(value) || value.some((item) => typeof item !== "string"))
    throw wrongType(name, "an array of strings", value);
}

/**
 * Checks segments, partition directories, log directories, or trees or tar archives of them; `-` is standard input.
 * Files are only read, and a broker may be running on them.
 * Rejects with code `nothing-to-check` if the paths hold no segment.
 */
export async function checkPaths(paths: readonly string[], options: CheckPathsOptions = {}): Promise<Report> {
  requireStrings("paths", paths);
  const { tree, treeOptions } = diskJob(options);
  const { host = ownName(), shard } = options;
  if (host !== undefined && typeof host !== "string") throw wrongType("host", "a string", host);
  const scope = { host, shard: shard && requireShard(shard), givenPaths: paths };
  const spool = new TemporarySpool();
  try {
    const mounted = await mountArchives(tree, paths, { spool, gunzip }, options);
    return await checkTree(mounted.tree, mounted.paths, { ...treeOptions, ...scope, archives: mounted.archives });
  } finally {
    spool.close();
  }
}

/** The machine's files, and the options that scan them on its threads. */
export function diskJob(options: CheckPathsOptions): { tree: DiskStorage; treeOptions: TreeOptions } {
  requireControls(options);
  const { deep = false, direct, maxBytesPerSecond, topics = [] } = options;
  requireStrings("topics", topics);
  const jobs = requireInteger("jobs", options.jobs ?? Math.min(availableParallelism(), MAX_DEFAULT_JOBS), 1, MAX_JOBS);
  const rateLimit =
    maxBytesPerSecond === undefined
      ? undefined
      : rateLimitOf(requireInteger("maxBytesPerSecond", maxBytesPerSecond, 1));
  const disk = { direct, rateLimit };
  // A disk that sets the pace is best read in order, and its bad sectors only once.
  const maySplit = !deep && !direct && rateLimit === undefined;
  const lanes = (workload: Workload, local: ScanWorker): ScanWorker[] => [
    local,
    ...Array.from({ length: workersFor(workload, jobs, deep, maySplit) }, () => startWorker(disk)),
  ];
  return { tree: new DiskStorage(disk), treeOptions: { ...options, lanes, maySplit } };
}
