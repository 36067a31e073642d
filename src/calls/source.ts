// Where a call's logs come from. The library, the command and the page differ only in this.

import { requireStrings, wrongType } from "../base/arguments.js";
import { UsageError } from "../base/errors.js";
import type { CheckNodesOptions } from "../features/check/startup/check-nodes.js";
import type { ServerConfig } from "../format/files/server-config.js";
import type { Logs } from "../log/open-logs.js";
import type { ContentOptions } from "../scan/contents.js";
import type { Threads } from "../scan/threads/scheduler.js";
import { nullIfUnreadable } from "../storage/failures.js";
import { requireControls, type ScanControls } from "../storage/options.js";

/** Some logs to read. Make one with `fromFiles`, `fromStorage` or `fromPaths`. It holds nothing open between calls. */
export interface LogSource {
  /** What is read: segments, partitions, log directories, trees or archives. */
  readonly paths: readonly string[];
}

/** Options of every call that reads a {@link LogSource}. */
export interface LogOptions extends ScanControls {
  /** Only these topics. */
  topics?: readonly string[] | undefined;
}

export interface Needs extends Pick<ScanControls, "signal" | "onProgress"> {
  /** Open this config's directories, in place of the paths. */
  config?: ServerConfig | undefined;
  readsTiers?: boolean;
  /** Set by a job that only checks, so that the intact batches of an archive need not be kept. */
  onlyChecks?: ContentOptions;
}

export interface OpenLogs {
  logs: Logs;
  close(): void;
}

export interface Work {
  deep?: boolean | undefined;
  decompresses?: boolean;
}

export abstract class Source implements LogSource {
  constructor(readonly paths: readonly string[]) {}

  abstract open(needs: Needs): Promise<OpenLogs>;

  /** A path that the caller gives in an option, as this source's storage has it. */
  pathOf(path: string): string {
    return path;
  }

  /** Undefined to scan on the calling thread. */
  threadsFor(_work: Work): Threads | undefined {
    return undefined;
  }

  /** What only a machine can say. */
  get machine(): { host?: string | undefined; inspect?: CheckNodesOptions["inspect"] } {
    return {};
  }
}

export function requireSource(source: LogSource, options: LogOptions): Source {
  if (!(source instanceof Source))
    throw wrongType("source", "the result of fromFiles, fromStorage or fromPaths, imported in the same way", source);
  requireControls(options);
  requireStrings("topics", options.topics ?? []);
  return source;
}

/** An archive that came through a pipe has been kept, so the storage of its logs shows no pipe. */
export async function refusePipes(job: string, { storage, paths }: Pick<Logs, "storage" | "paths">): Promise<void> {
  const statuses = await Promise.all(paths.map((path) => storage.status(path).catch(nullIfUnreadable)));
  if (statuses.some((status) => status?.kind === "stream"))
    throw new UsageError(
      `${job} reads its input more than once, so it cannot take a pipe${job === "repair" ? "" : ", unless that brings an archive"}.`,
    );
}

/** @param needs With `rereads`, the name of a job that cannot take a pipe. */
export async function withLogsOf<T>(
  source: LogSource,
  options: LogOptions & Work,
  { rereads, ...needs }: Needs & { rereads?: string | undefined },
  use: (logs: Logs, threads: Threads | undefined) => Promise<T>,
): Promise<T> {
  const own = requireSource(source, options);
  const threads = own.threadsFor({ deep: options.deep });
  const { logs, close } = await own.open({ ...needs, signal: options.signal, onProgress: options.onProgress });
  try {
    if (rereads !== undefined) await refusePipes(rereads, logs);
    return await use(logs, threads);
  } finally {
    close();
  }
}
