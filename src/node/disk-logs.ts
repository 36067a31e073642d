import { requireStrings, wrongType } from "../base/arguments.js";
import { type Logs, type OpenLogsOptions, onlyTopics, openLogs } from "../log/open-logs.js";
import type { ContentOptions } from "../scan/contents.js";
import { withBucket } from "../state/remote/attach.js";
import { spoolingHost } from "./archive-host.js";
import type { DiskOptions } from "./disk-storage.js";
import { MachineStorage } from "./machine-storage.js";
import { readKeyring } from "./remote-keys.js";

/** Where a tiered cluster's older segments are. */
export interface RemoteOptions {
  /** The bucket of the logs' tiered storage: a directory, an archive, or `s3://bucket/prefix`. */
  remote?: string | undefined;
  /** PEM files of the private keys that open encrypted objects. */
  remoteKeys?: readonly string[] | undefined;
}

export function requireRemoteOptions({ remote, remoteKeys = [] }: RemoteOptions): RemoteOptions {
  if (remote !== undefined && (typeof remote !== "string" || remote === ""))
    throw wrongType("remote", "a path", remote);
  requireStrings("remoteKeys", remoteKeys);
  return { remote, remoteKeys };
}

export interface DiskLogsOptions extends Omit<OpenLogsOptions, "archives" | "tiered"> {
  topics?: readonly string[] | undefined;
  disk?: DiskOptions;
  /** Set by a job that reads tiered storage. */
  tiered?: RemoteOptions;
  /** Set by a job that only checks, so that the intact batches of an archive need not be kept. */
  onlyChecks?: ContentOptions;
}

/** Opens the logs that this machine can reach, in archives and buckets too. They can be read until `close`. */
export async function openMachineLogs(
  paths: readonly string[],
  options: DiskLogsOptions,
): Promise<{ logs: Logs; close(): void }> {
  const { remote: bucket, remoteKeys = [] } = options.tiered ?? {};
  const tiered = options.tiered && { bucket, keyring: await readKeyring(remoteKeys) };
  // The remote metadata is replayed from its records.
  const archives = spoolingHost(bucket === undefined ? (options.onlyChecks ?? null) : null);
  const storage = new MachineStorage(paths.concat(bucket ?? []), options.disk);
  const close = (): void => {
    archives.close();
    storage.close();
  };
  try {
    const logs = await withBucket(await openLogs(storage, paths, { ...options, archives, tiered }), options);
    return { logs: onlyTopics(logs, options.topics), close };
  } catch (error) {
    close();
    throw error;
  }
}

export async function withLogs<T>(
  paths: readonly string[],
  options: DiskLogsOptions,
  use: (logs: Logs) => Promise<T>,
): Promise<T> {
  const { logs, close } = await openMachineLogs(paths, options);
  try {
    return await use(logs);
  } finally {
    close();
  }
}
