// Rules about a log directory's own files, and about the directories of one broker together.

import { mapConcurrently } from "../../../base/tasks.js";
import { type Observation, observe, observeFailure } from "../../../findings/observation.js";
import { isUnread } from "../../../findings/verdict.js";
import { parseOffsetCheckpoint, type Unusable } from "../../../format/files/checkpoint.js";
import { BOOTSTRAP_SNAPSHOT, META_PROPERTIES, parsePartitionName, partitionKey } from "../../../format/files/names.js";
import { type MetaProperties, parseMetaProperties } from "../../../format/files/text-files.js";
import { CHECKPOINTS, type KafkaNode, type LogDirectory } from "../../../log/log-directory.js";
import { kraftSnapshotFile } from "../../../log/partition.js";
import { scanFile } from "../../../scan/scan-file.js";
import { nullIfUnreadable } from "../../../storage/failures.js";
import type { CheckedLogDirectory } from "../result.js";
import { kraftSnapshotFault } from "./kraft-snapshots.js";

async function observeFile(
  directory: LogDirectory,
  name: string,
  code: "bad-checkpoint" | "bad-meta-properties",
  parse: (bytes: Uint8Array) => MetaProperties | Map<string, bigint> | Unusable,
): Promise<Observation[]> {
  const [parsed, file] = [await directory.read(name, parse), directory.storage.join(directory.path, name)];
  if (parsed !== null && "failure" in parsed) return [observeFailure(file, parsed.failure)];
  return parsed !== null && "reason" in parsed ? [observe({ code, reason: parsed.reason }, "error", { file })] : [];
}

async function observeBootstrap(directory: LogDirectory): Promise<Observation[]> {
  if ((await directory.statusOf(BOOTSTRAP_SNAPSHOT)) === null) return [];
  const snapshot = kraftSnapshotFile(directory.storage, directory.path, BOOTSTRAP_SNAPSHOT);
  const job = {
    ...snapshot,
    sizeBytes: 0,
    deep: true,
    digest: false,
    chainsCrcs: false,
    log: null,
    maxBatchBytes: undefined,
  };
  const outcome = await scanFile(directory.storage, job, {});
  if ("failure" in outcome) return [observeFailure(snapshot.path, outcome.failure)];
  const reason = kraftSnapshotFault(outcome.scan);
  return reason === null
    ? []
    : [observe({ code: "bad-kraft-snapshot", reason, use: "bootstrap" }, "error", { file: snapshot.path })];
}

/** What the earlier log directories of one node hold. Other nodes share partitions with it by design. */
interface Seen {
  directoryIds: Set<string | null>;
  /** The path of each partition, by its name. */
  partitions: Map<string, string>;
}

async function observeChildren(directory: LogDirectory, seen: Seen): Promise<Observation[]> {
  const { storage, path } = directory;
  const meta = await directory.meta();
  if (meta === null) return [];
  // The same id twice is one directory and a copy of it.
  const isCopy = meta.directoryId !== null && seen.directoryIds.has(meta.directoryId);
  seen.directoryIds.add(meta.directoryId);
  const found: Observation[] = [];
  for (const { name, isDirectory } of (await storage.list(path).catch(nullIfUnreadable)) ?? []) {
    if (!isDirectory || name === "remote-log-index-cache") continue;
    const [file, parsed] = [storage.join(path, name), parsePartitionName(name)];
    if (parsed === null) found.push(observe({ code: "stray-directory" }, "error", { file }));
    if (parsed?.state !== null || isCopy) continue;
    const otherPath = seen.partitions.get(partitionKey(parsed));
    if (otherPath === undefined) seen.partitions.set(partitionKey(parsed), file);
    else found.push(observe({ code: "duplicate-partition", otherPath }, "error", { file }));
  }
  return found;
}

/** @param unread What has been reported already. */
export function checkLogDirectories(
  logDirectories: readonly LogDirectory[],
  unread: readonly Observation[] = [],
): Promise<CheckedLogDirectory[]> {
  const reported = new Set(unread.map(({ file }) => file));
  const isNew = (observation: Observation): boolean => !(isUnread(observation) && reported.has(observation.file));
  const byNode = new Map<KafkaNode | null, Seen>();
  return mapConcurrently(logDirectories, 1, async (logDirectory) => {
    const seen = byNode.get(logDirectory.node) ?? { directoryIds: new Set(), partitions: new Map() };
    byNode.set(logDirectory.node, seen);
    const found = await Promise.all([
      observeFile(logDirectory, META_PROPERTIES, "bad-meta-properties", parseMetaProperties),
      ...CHECKPOINTS.map((name) => observeFile(logDirectory, name, "bad-checkpoint", parseOffsetCheckpoint)),
      observeBootstrap(logDirectory),
      observeChildren(logDirectory, seen),
    ]);
    return { logDirectory, observations: found.flat().filter(isNew) };
  });
}
