// Runs the features on files in memory.

import { reportOf } from "../../src/features/check/report.js";
import { checkNodes } from "../../src/features/check/startup/check-nodes.js";
import { onlyTopics, openLogs } from "../../src/log/open-logs.js";
import { MemoryStorage } from "../../src/storage/memory-storage.js";

export const storageOf = (files) =>
  new MemoryStorage(new Map(Object.entries(files).map(([path, data]) => [path, Buffer.from(data)])));
export const logsOf = (files, paths = [""]) => openLogs(storageOf(files), paths);

/** The report that `check` gives. */
export async function reportOn(storage, paths = [""], options = {}) {
  const logs = onlyTopics(await openLogs(storage, paths), options.topics);
  return reportOf(await checkNodes(logs, { digest: true, ...options }), options);
}
