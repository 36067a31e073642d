// Joins a broker's logs to their bucket: each tiered partition gets its remote part.

import { groupBy } from "../../base/collections.js";
import { UsageError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import { findingOf } from "../../findings/finding.js";
import { observe } from "../../findings/observation.js";
import { isUnread } from "../../findings/verdict.js";
import { type PartitionName, parsePartitionName, partitionKey, REMOTE_LOG_TOPIC } from "../../format/files/names.js";
import { type Logs, openLogs } from "../../log/open-logs.js";
import { isServed, type Partition, topicIdAt } from "../../log/partition.js";
import { type RemotePartition, readLocalLog } from "../../log/remote/place.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";

import { MetadataLogs } from "../metadata/read-log.js";
import { RemoteMetadata } from "./metadata.js";
import { remoteKey } from "./replay.js";

interface Wanted {
  name: PartitionName;
  topicId: string;
  locals: Partition[];
}

const keyOf = ({ remote, name, path }: RemotePartition): string =>
  remote.topicId === null || name === null ? path : remoteKey(remote.topicId, name.partition);

const isMetadata = (partition: Partition): boolean => isServed(partition) && partition.name?.topic === REMOTE_LOG_TOPIC;

/** The metadata's partitions under the paths, and those beside a partition that was given by itself. */
async function metadataPartitionsOf(logs: Logs): Promise<Partition[]> {
  const { storage, partitions, logDirectories } = logs;
  const above = new Set(
    partitions.flatMap(({ logDirectory }) =>
      logDirectory && !logDirectories.includes(logDirectory) ? logDirectory.path : [],
    ),
  );
  const given = partitions.filter(isMetadata);
  const beside: string[] = [];
  for (const directory of above)
    for (const { name } of (await storage.list(directory).catch(nullIfUnreadable)) ?? [])
      if (parsePartitionName(name)?.topic === REMOTE_LOG_TOPIC) beside.push(storage.join(directory, name));
  const isNew = (path: string): boolean => !given.some((partition) => partition.path === path);
  return [...given, ...(await openLogs(storage, beside.filter(isNew))).partitions.filter(isMetadata)];
}

/** Whether the local files alone show that older offsets are in tiered storage. */
async function looksTiered(local: Partition, clusters: MetadataLogs): Promise<boolean> {
  const { logStartOffset = null, firstOffset = null } = (await readLocalLog(local, false)) ?? {};
  if (logStartOffset === null || firstOffset === null || logStartOffset >= firstOffset) return false;
  return (await clusters.imageFor(local))?.isTiered(local.name?.topic ?? "") ?? true;
}

/**
 * Adds a remote partition for each local one that is tiered, and for each whose metadata is under the paths.
 */
export async function withBucket(logs: Logs, controls: ReadControls): Promise<Logs> {
  const { bucket } = logs;
  if (bucket === undefined) return logs;
  const { storage, path: root } = bucket;
  const metadata = new RemoteMetadata(await metadataPartitionsOf(logs), controls);
  // The metadata comes first, so that the bucket has the directory of every copy that it calls finished.
  const shards = await metadata.shards();
  const listed = await bucket.find();
  const stored = groupBy(listed.partitions, keyOf);
  let finding: ReturnType<typeof bucket.find> | null = null;
  const findAgain = async (key: string): Promise<string[]> => {
    finding ??= bucket.find().finally(() => (finding = null));
    return (await finding).partitions.filter((partition) => keyOf(partition) === key).map(({ path }) => path);
  };
  const unread = listed.unread.filter(
    (observation) => isUnread(observation) && observation.fact.code !== "nothing-to-check",
  );
  const [refusal] = unread.filter(({ file }) => file === root);
  if (refusal !== undefined) throw new UsageError(`--remote ${root}: ${findingOf(refusal).message}`);

  const wanted = new Map<string, Wanted>();
  const recorded = new Map(shards.flatMap(({ replay }) => [...replay.partitions]));
  const clusters = new MetadataLogs(controls);
  const locals = logs.partitions.filter((partition) => isServed(partition) && !isMetadata(partition));
  const ids = await mapConcurrently(locals, storage.maxRequests, ({ path }) => topicIdAt(logs.storage, path));
  const idsByName = groupBy([...recorded.values()], partitionKey);
  for (const [at, local] of locals.entries()) {
    const name = local.name as PartitionName;
    // A topic that was created again has the same name, so without its id only a name with one id will do.
    const [only, other] = idsByName.get(partitionKey(name)) ?? [];
    const topicId = ids[at] ?? (other === undefined ? only?.topicId : undefined) ?? "";
    const key = remoteKey(topicId || partitionKey(name), name.partition);
    if (stored.has(key) || recorded.has(key) || (await looksTiered(local, clusters)))
      wanted.set(key, { name, topicId, locals: [...(wanted.get(key)?.locals ?? []), local] });
  }
  const given = new Set(logs.partitions);
  for (const { partition: shard, replay } of shards)
    for (const [key, { topic, partition, topicId, segments }] of given.has(shard) ? replay.partitions : [])
      if (!wanted.has(key) && (stored.has(key) || [...segments.values()].some(({ state }) => state === "finished")))
        wanted.set(key, { name: { topic, partition, state: null }, topicId, locals: [] });

  const isBucketKnown = [...wanted.keys(), ...recorded.keys()].some((key) => stored.has(key));
  const remotes = [...wanted].flatMap(([key, { name, topicId, locals }]): RemotePartition[] => {
    const found = stored.get(key) ?? [];
    const {
      path = storage.join(root, `${partitionKey(name)}-${topicId}`),
      archive = null,
      mayLackFiles = false,
      remote,
    } = found[0] ?? {};
    const partitionFor = (local: Partition | null): RemotePartition => ({
      storage,
      path,
      name,
      directory: null,
      file: null,
      loneSegment: null,
      segmentNames: [],
      logDirectory: null,
      isGiven: false,
      archive,
      // What could not be listed may be where its objects are.
      mayLackFiles: mayLackFiles || (found.length === 0 && unread.length > 0),
      remote: {
        storage,
        layout: remote?.layout ?? listed.partitions[0]?.remote.layout ?? null,
        topicId: topicId || null,
        directories: found.map((partition) => partition.path),
        owner: {
          local,
          isBucketKnown,
          recorded: (isFresh) => metadata.recorded(key, isFresh),
          findAgain: () => findAgain(key),
        },
      },
    });
    for (const local of locals) local.tier = partitionFor(local);
    return [locals[0]?.tier ?? partitionFor(null)];
  });

  const others = [...stored.keys()].filter((key) => !wanted.has(key)).length;
  const note = observe({ code: "other-remote-partitions", partitions: others }, "info", { file: root });
  const inBucket = new Set(listed.partitions.map(({ path }) => path));
  const isWhole = logs.logDirectories.length > 0;
  return {
    ...logs,
    // A bucket that lies under the paths too must not be read twice.
    partitions: [...logs.partitions.filter((partition) => !inBucket.has(partition.path)), ...remotes],
    unread: [...logs.unread, ...unread, ...(isWhole && others > 0 ? [note] : [])],
  };
}
