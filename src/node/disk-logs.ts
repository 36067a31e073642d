import { type Logs, type OpenLogsOptions, onlyTopics, openLogs } from "../log/open-logs.js";
import type { ContentOptions } from "../scan/contents.js";

import { spoolingHost } from "./archive-host.js";
import type { DiskOptions } from "./disk-storage.js";
import { MachineStorage } from "./machine-storage.js";

export interface DiskLogsOptions extends Omit<OpenLogsOptions, "archives"> {
  topics?: readonly string[] | undefined;
  disk?: DiskOptions;
  /** Set by a job that only checks, so that the intact batches of an archive need not be kept. */
  onlyChecks?: ContentOptions;
}

/** Opens this machine's logs, archives included, for as long as `use` runs. */
export async function withLogs<T>(
  paths: readonly string[],
  options: DiskLogsOptions,
  use: (logs: Logs) => Promise<T>,
): Promise<T> {
  const archives = spoolingHost(options.onlyChecks ?? null);
  const storage = new MachineStorage(paths, options.disk);
  try {
    const logs = await openLogs(storage, paths, { ...options, archives });
    return await use(onlyTopics(logs, options.topics));
  } finally {
    archives.close();
    storage.close();
  }
}
