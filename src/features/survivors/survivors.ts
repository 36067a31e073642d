// Reads what is left of a cluster: its replicas, its copies of the metadata, and from both its topics.

import { UsageError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import { findingOf } from "../../findings/finding.js";
import { isUnread } from "../../findings/verdict.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { type Logs, openLogs } from "../../log/open-logs.js";
import { type Partition, topicIdAt } from "../../log/partition.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { Storage } from "../../storage/storage.js";
import type { CheckLogsOptions } from "../check/check-logs.js";
import { newestCopy, type ReadCopy, readCopies, type SoundCopy } from "./metadata-copies.js";
import type { Notices } from "./notices.js";
import { mayBeReplica, type Replica, surveyReplicas } from "./replicas.js";
import { identifyTopics, type SurvivingTopic, type TopicChoices } from "./topics.js";
import type { SURVIVOR_WORDING } from "./wording.js";

export interface SurvivorOptions extends CheckLogsOptions, TopicChoices {
  /** The copy of the metadata log to use, whatever others there are. */
  metadataPath?: string | undefined;
  /** Partition directories that are not to be used. */
  leaveOut?: readonly string[] | undefined;
  /** Picks the topics that matter, by name. By default all do. */
  isWanted?: ((topic: string) => boolean) | undefined;
}

export interface Survivors {
  clusterId: string | null;
  copies: ReadCopy[];
  copy: SoundCopy | null;
  /** Every directory that was read, whether or not a topic has it. */
  replicas: Replica[];
  topics: SurvivingTopic[];
}

/** Null if nothing is there. Two paths of one directory give the same. */
export async function identityOf(storage: Storage, path: string): Promise<string | null> {
  return (await storage.status(path).catch(nullIfUnreadable))?.identity ?? null;
}

async function findLeftOut(
  storage: Storage,
  all: readonly Partition[],
  paths: readonly string[],
): Promise<Set<Partition>> {
  if (paths.length === 0) return new Set();
  const identities = await mapConcurrently(all, storage.maxRequests, ({ path }) => identityOf(storage, path));
  const found = await mapConcurrently(paths, 1, async (path) => {
    const partition = all[identities.indexOf((await identityOf(storage, path)) ?? "")];
    if (partition === undefined)
      throw new UsageError(`--leave-out ${path}: that is no partition directory under the paths.`);
    return partition;
  });
  return new Set(found);
}

/** Only the directories of wanted topics are read. */
export async function findSurvivors(
  logs: Logs,
  options: SurvivorOptions,
  notes: Notices<typeof SURVIVOR_WORDING>,
): Promise<Survivors> {
  const { storage, partitions } = logs;
  const { metadataPath, leaveOut = [], topicIds = new Map<string, string>(), isWanted = () => true } = options;
  for (const observation of logs.unread.filter(isUnread))
    notes.obstacle("not-read", { path: observation.file ?? "", reason: findingOf(observation).message });
  const clusterIds = [...new Set(logs.nodes.flatMap(({ clusterId }) => clusterId ?? []))];
  if (clusterIds.length > 1) notes.obstacle("several-clusters", { clusterIds });

  const chosen =
    metadataPath === undefined ? [] : await readCopies((await openLogs(storage, [metadataPath])).partitions, options);
  if (metadataPath !== undefined && newestCopy(chosen, []) === null)
    throw new UsageError(`--metadata ${metadataPath}: no sound ${METADATA_TOPIC}-0 is there.`);
  const copies = [...chosen, ...(await readCopies(partitions, options)).filter(({ path }) => path !== chosen[0]?.path)];

  const directories = partitions.filter(
    (partition) => mayBeReplica(partition) && partition.name?.topic !== METADATA_TOPIC,
  );
  const futures = partitions.filter(({ name }) => name?.state === "future" && isWanted(name.topic));
  if (futures.length > 0) notes.caution("future-directories", { paths: futures.map(({ path }) => path) });
  const leftOut = await findLeftOut(storage, directories, leaveOut);
  const ids = await mapConcurrently(directories, storage.maxRequests, ({ path }) => topicIdAt(storage, path));
  const wantedIds = new Set([
    ...ids.filter((id, at) => id !== null && isWanted(directories[at]?.name?.topic ?? "")),
    ...Array.from(topicIds).flatMap(([name, id]) => (isWanted(name) ? id : [])),
  ]);
  const wanted = directories.filter(({ name }, at) => wantedIds.has(ids[at] ?? null) || isWanted(name?.topic ?? ""));
  const replicas = await surveyReplicas(wanted, options);
  const copy = newestCopy(metadataPath === undefined ? copies : chosen, replicas);
  const used = replicas.filter(({ found }) => !leftOut.has(found));
  const topics = identifyTopics(used, copy?.image ?? null, options, notes).filter(({ name }) => isWanted(name));
  return { clusterId: clusterIds[0] ?? null, copies, copy, replicas, topics };
}
