// Rules about a log directory's own files, and about the directories of one broker together.

import { mapConcurrently } from "../../../base/tasks.js";
import { type Observation, observe, observeFailure } from "../../../findings/observation.js";
import { isUnread } from "../../../findings/verdict.js";
import { parseOffsetCheckpoint, type Unusable } from "../../../format/files/checkpoint.js";
import {
  BOOTSTRAP_SNAPSHOT,
  META_PROPERTIES,
  METADATA_TOPIC,
  parsePartitionName,
  partitionKey,
  READ_OFFSET_FILE,
} from "../../../format/files/names.js";
import { type MetaProperties, parseMetaProperties } from "../../../format/files/text-files.js";
import { CHECKPOINTS, type KafkaNode, type LogDirectory } from "../../../log/log-directory.js";
import { kraftSnapshotFile, topicIdAt } from "../../../log/partition.js";
import { scanFile } from "../../../scan/scan-file.js";
import { nullIfUnreadable } from "../../../storage/failures.js";
import type { CheckedLogDirectory } from "../result.js";
import { observeReadOffset } from "./graylog.js";
import { kraftSnapshotFault } from "./kraft-snapshots.js";

async function observeFile(
  directory: LogDirectory,
  name: string,
  code: "bad-checkpoint" | "bad-meta-properties",
  parse: (bytes: Uint8Array) => MetaProperties | Map<string, bigint> | Unusable,
): Promise<Observation[]> {
  const [parsed, file] = [await directory.read(name, parse), directory.storage.join(directory.path, name)];
  if (parsed !== null && "failure" in parsed) return [observeFailure(file, parsed.failure)];
  return parsed !== null && "reason" in parsed ? [observe({ code, ...parsed }, "error", { file })] : [];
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

/** The path of each partition in the earlier log directories of one node. Other nodes share partitions with it by design. */
type Seen = Map<string, string[]>;

/** A KRaft broker first sets aside each directory whose topic id it does not know, or that has none. */
async function areTwins({ storage }: LogDirectory, paths: readonly string[], isKraft: boolean): Promise<boolean> {
  if (!isKraft) return true;
  const [one, other] = await Promise.all(paths.map((path) => topicIdAt(storage, path)));
  return one !== null && one === other;
}

async function observeChildren(directory: LogDirectory, seen: Seen): Promise<Observation[]> {
  const { storage, path, isInLogDirs } = directory;
  const meta = await directory.meta();
  const isLoaded = isInLogDirs ?? (meta !== null || (await directory.statusOf(READ_OFFSET_FILE)) !== null);
  const entries = isLoaded ? ((await storage.list(path).catch(nullIfUnreadable)) ?? []) : [];
  const names = entries.flatMap(({ name, isDirectory }) =>
    isDirectory && name !== "remote-log-index-cache" ? name : [],
  );
  const topics = new Set(names.flatMap((name) => parsePartitionName(name)?.topic ?? []));
  // A broker that has run leaves checkpoints in each directory of log.dirs.
  const mayBeUnused =
    isInLogDirs === null &&
    topics.size === 1 &&
    topics.has(METADATA_TOPIC) &&
    !entries.some(({ name }) => CHECKPOINTS.includes(name));
  const found: Observation[] = [];
  for (const name of names) {
    const [file, parsed] = [storage.join(path, name), parsePartitionName(name)];
    if (parsed === null)
      found.push(
        observe({ code: "stray-directory", ...(mayBeUnused && { mayBeUnused }) }, mayBeUnused ? "warning" : "error", {
          file,
        }),
      );
    const isMetadata = parsed?.topic === METADATA_TOPIC;
    // With a config, a second metadata log is reported as misplaced.
    if (parsed === null || parsed.state === "delete" || parsed.state === "stray" || (isMetadata && isInLogDirs))
      continue;
    const key = `${partitionKey(parsed)} ${parsed.state}`;
    const earlier = seen.get(key) ?? [];
    for (const otherPath of earlier)
      if (await areTwins(directory, [file, otherPath], !isMetadata && meta?.isKraft === true)) {
        found.push(observe({ code: "duplicate-partition", otherPath }, "error", { file }));
        break;
      }
    seen.set(key, [...earlier, file]);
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
    const seen = byNode.get(logDirectory.node) ?? new Map();
    if (logDirectory.node !== null) byNode.set(logDirectory.node, seen);
    const found = await Promise.all([
      observeFile(logDirectory, META_PROPERTIES, "bad-meta-properties", parseMetaProperties),
      ...CHECKPOINTS.map((name) => observeFile(logDirectory, name, "bad-checkpoint", parseOffsetCheckpoint)),
      observeBootstrap(logDirectory),
      observeReadOffset(logDirectory),
      observeChildren(logDirectory, seen),
    ]);
    return { logDirectory, observations: found.flat().filter(isNew) };
  });
}
