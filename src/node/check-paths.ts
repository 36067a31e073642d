import { hostname } from "node:os";
import { requireInteger, requireStrings, wrongType } from "../base/arguments.js";
import { checkListings } from "../features/check/remote/quick.js";
import { type Report, reportOf } from "../features/check/report.js";
import { requireShard, type Shard } from "../features/check/shard.js";
import { checkNodes } from "../features/check/startup/check-nodes.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import { directoriesOf, type ServerConfig } from "../format/files/server-config.js";
import { type CheckOptions, requireControls } from "../storage/options.js";
import { type RemoteOptions, requireRemoteOptions, withLogs } from "./disk-logs.js";
import { inspectDirectory } from "./host-rules.js";
import { threadsFor } from "./threads.js";
import { rateLimitOf } from "./throttle.js";

/** Options of {@link checkPaths}. */
export interface CheckPathsOptions extends CheckOptions, RemoteOptions {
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
  /** Read no segment: only check that the objects in tiered storage are there, with their sizes. */
  quick?: boolean | undefined;
}

/** Deno needs a permission to read the host name, which a check does not otherwise need. */
function ownName(): string | undefined {
  try {
    return hostname();
  } catch {
    return undefined;
  }
}

/**
 * Checks segments, partition directories, log directories, trees or archives of them, or tiered storage. A path may
 * start with `s3://`, and `-` is standard input.
 * Files are only read, and a broker may be running on them.
 * Rejects with code `nothing-to-check` if the paths hold no segment.
 */
export async function checkPaths(paths: readonly string[], options: CheckPathsOptions = {}): Promise<Report> {
  requireStrings("paths", paths);
  return check(paths, options);
}

/**
 * Checks the directories that a config names, and whether its node starts on them.
 * @param isStartup Read only what a start reads, and report only what it acts on.
 */
export function checkConfigured(
  config: ServerConfig,
  isStartup: boolean,
  options: CheckPathsOptions = {},
): Promise<Report> {
  return check(directoriesOf(config), options, config, isStartup);
}

async function check(
  paths: readonly string[],
  options: CheckPathsOptions,
  config?: ServerConfig,
  isStartup = false,
): Promise<Report> {
  requireControls(options);
  const {
    deep = false,
    maxBatchBytes = DEFAULT_MAX_BATCH_BYTES,
    direct,
    maxBytesPerSecond,
    topics = [],
    host = ownName(),
  } = options;
  requireStrings("topics", topics);
  if (host !== undefined && typeof host !== "string") throw wrongType("host", "a string", host);
  const shard = options.shard ? requireShard(options.shard) : undefined;
  const rate = maxBytesPerSecond === undefined ? undefined : requireInteger("maxBytesPerSecond", maxBytesPerSecond, 1);
  const disk = { direct, rateLimit: rate === undefined ? undefined : rateLimitOf(rate) };
  const threads = threadsFor(options, disk);
  const checking = {
    ...options,
    shard,
    threads,
    isStartup,
    digest: !isStartup,
    chainsCrcs: true,
    inspect: config && inspectDirectory,
  };
  return withLogs(
    paths,
    {
      ...options,
      config,
      disk,
      tiered: requireRemoteOptions(options),
      onlyChecks: { deep, maxBatchBytes, checkOffsets: true },
    },
    async (logs) => reportOf(await (options.quick ? checkListings : checkNodes)(logs, checking), { host, shard }),
  );
}
