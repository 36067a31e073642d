// Reads what a start's verdict needs, beyond the check of each partition.

import { groupBy } from "../../../base/collections.js";
import { mapConcurrently } from "../../../base/tasks.js";
import { CLEAN_SHUTDOWN, META_PROPERTIES, METADATA_TOPIC, type PartitionName } from "../../../format/files/names.js";
import type { ServerConfig } from "../../../format/files/server-config.js";
import type { MetaProperties } from "../../../format/files/text-files.js";
import { CHECKPOINTS, type KafkaNode, type LogDirectory } from "../../../log/log-directory.js";
import type { Logs } from "../../../log/open-logs.js";
import { type Partition, topicIdAt } from "../../../log/partition.js";
import type { MetadataLogs, ReplayedMetadata } from "../../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../../storage/failures.js";

export interface SurveyedDirectory {
  directory: LogDirectory;
  /** Null if it is absent or unusable. */
  meta: MetaProperties | null;
  hasMetaFile: boolean;
  exists: boolean;
  isClean: boolean;
  /** A broker makes these in each directory of `log.dirs` as it starts. */
  hasCheckpoints: boolean;
  /** Whether it is in `log.dirs`, as far as is known. */
  isLoaded: boolean;
  holdsMetadata: boolean;
  /** Every partition directory in it but the metadata log. */
  replicas: Replica[];
}

export interface Replica {
  partition: Partition;
  name: PartitionName;
  topicId: string | null;
}

export interface Survey {
  node: KafkaNode;
  config: ServerConfig | null;
  directories: SurveyedDirectory[];
  metadataLog: Partition | null;
  metadata: ReplayedMetadata | null;

  /** Set if its files come from an archive that is cut short. */
  mayLackFiles: boolean;
}

/** @param readsIds Whether the topic ids are needed. */
async function surveyDirectory(
  directory: LogDirectory,
  partitions: readonly Partition[],
  readsIds: boolean,
): Promise<SurveyedDirectory> {
  const { storage, path, metadataLog, isInLogDirs } = directory;
  const has = async (file: string): Promise<boolean> => (await directory.statusOf(file)) !== null;
  const named = partitions.flatMap((partition) =>
    partition.name === null || partition.file !== null || partition.name.topic === METADATA_TOPIC
      ? []
      : { partition, name: partition.name },
  );
  const replicas = await mapConcurrently(named, storage.maxRequests, async (replica) => ({
    ...replica,
    topicId: readsIds ? await topicIdAt(storage, replica.partition.path) : null,
  }));
  const hasCheckpoints = (await Promise.all(CHECKPOINTS.map(has))).includes(true);
  const holdsMetadata = metadataLog?.logDirectory === directory;
  return {
    directory,
    meta: await directory.meta(),
    hasMetaFile: !(await directory.isAbsent(META_PROPERTIES)),
    exists: (await storage.status(path).catch(nullIfUnreadable)) !== null,
    isClean: await has(CLEAN_SHUTDOWN),
    hasCheckpoints,
    isLoaded: isInLogDirs ?? (hasCheckpoints || replicas.length > 0 || !holdsMetadata),
    holdsMetadata,
    replicas,
  };
}

/** Each node with its directories under the paths. */
async function listedNodes({ nodes, logDirectories }: Logs): Promise<[KafkaNode, LogDirectory[]][]> {
  const byNode = groupBy(logDirectories, ({ node }) => node);
  const listed = nodes.filter((node) => byNode.has(node));
  // With one node here, a directory whose meta.properties is unusable is taken to be its own.
  const unnamed = listed.length === 1 ? (byNode.get(null) ?? []) : [];
  const broken = await mapConcurrently(unnamed, 1, async (directory) =>
    (await directory.statusOf(META_PROPERTIES)) ? [directory] : [],
  );
  return listed.map((node) => [node, [...(byNode.get(node) ?? []), ...broken.flat()]]);
}

/**
 * Topic ids are read before the metadata log. In that order, a running broker has no partition that the log lacks.
 * @param isWhole Whether every partition is being checked.
 */
export async function surveyNodes(logs: Logs, metadataLogs: MetadataLogs, isWhole: boolean): Promise<Survey[]> {
  const { config, archives } = logs;
  const held = groupBy(logs.partitions, ({ logDirectory }) => logDirectory);
  return mapConcurrently(await listedNodes(logs), 1, async ([node, listed]) => {
    const metadataLog = listed.find((directory) => directory.metadataLog !== null)?.metadataLog ?? null;
    const directories = await mapConcurrently(listed, 1, (directory) =>
      surveyDirectory(directory, held.get(directory) ?? [], isWhole && (metadataLog !== null || config !== null)),
    );
    return {
      node,
      config,
      directories,
      metadataLog,
      metadata: metadataLog && (await metadataLogs.replay(metadataLog)),

      mayLackFiles: archives.some(({ cut }) => cut !== null),
    };
  });
}
