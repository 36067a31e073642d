import { hostname } from "node:os";
import { requireInteger, requireOptions, requireStrings } from "../base/arguments.js";
import { type LogSource, type Needs, type OpenLogs, Source, type Work } from "../calls/source.js";
import { directoriesOf } from "../format/files/server-config.js";
import type { Threads } from "../scan/threads/scheduler.js";
import { openMachineLogs, type RemoteOptions, requireRemoteOptions } from "./disk-logs.js";
import type { DiskOptions } from "./disk-storage.js";
import { inspectDirectory } from "./host-rules.js";
import { threadsFor } from "./threads.js";
import { rateLimitOf } from "./throttle.js";

/** Options of {@link fromPaths}. */
export interface FromPathsOptions extends RemoteOptions {
  /** How many threads scan, the caller's included. Default: one for each core, up to 8. */
  jobs?: number | undefined;
  /** Read at most this many bytes a second, over all threads. */
  maxBytesPerSecond?: number | undefined;
  /** Read segments with O_DIRECT, which tests the disk itself and leaves the page cache alone. */
  direct?: boolean | undefined;
}

/** Deno needs a permission to read the host name, which a check does not otherwise need. */
function ownName(): string | undefined {
  try {
    return hostname();
  } catch {
    return undefined;
  }
}

class PathsSource extends Source {
  private readonly disk: DiskOptions;
  private readonly tiered: RemoteOptions;
  private readonly jobs: number | undefined;

  constructor(paths: readonly string[], options: FromPathsOptions) {
    super(paths);
    const { direct, maxBytesPerSecond: rate } = options;
    this.disk = {
      direct,
      rateLimit: rate === undefined ? undefined : rateLimitOf(requireInteger("maxBytesPerSecond", rate, 1)),
    };
    this.tiered = requireRemoteOptions(options);
    this.jobs = options.jobs;
  }

  open({ readsTiers, ...needs }: Needs): Promise<OpenLogs> {
    const paths = needs.config === undefined ? this.paths : directoriesOf(needs.config);
    return openMachineLogs(paths, { ...needs, disk: this.disk, tiered: readsTiers ? this.tiered : undefined });
  }

  override threadsFor(work: Work): Threads {
    return threadsFor({ ...work, jobs: this.jobs }, this.disk);
  }

  override get machine(): Source["machine"] {
    return { host: ownName(), inspect: inspectDirectory };
  }
}

/**
 * Logs on this machine, for the calls of `segscan/logs`: segments, partitions, log directories, trees or archives.
 * A path may start with `s3://`, and `-` is standard input. A broker may be running on them.
 */
export function fromPaths(paths: readonly string[], options: FromPathsOptions = {}): LogSource {
  requireStrings("paths", paths);
  requireOptions(options);
  return new PathsSource(paths, options);
}
