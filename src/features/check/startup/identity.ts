// The first thing that a node does: it holds its config and its directories' `meta.properties` against each other.

import { type Observation, observe } from "../../../findings/observation.js";
import { META_PROPERTIES, METADATA_TOPIC } from "../../../format/files/names.js";
import { directoriesOf, type ServerConfig } from "../../../format/files/server-config.js";
import { normalPath } from "../../../storage/storage.js";
import type { Survey, SurveyedDirectory } from "./survey.js";

export const metaFileOf = ({ directory: { storage, path } }: SurveyedDirectory): string =>
  storage.join(path, META_PROPERTIES);

function surveyedAt({ directories }: Survey, path: string | null): SurveyedDirectory | undefined {
  return directories.find(({ directory }) => path !== null && directory.path === normalPath(directory.storage, path));
}

/** The directory in which the node looks for its metadata log. */
export function metadataDirectoryOf(survey: Survey): SurveyedDirectory | undefined {
  return (
    surveyedAt(survey, survey.config?.metadataLogDir ?? null) ??
    survey.directories.find(({ holdsMetadata }) => holdsMetadata)
  );
}

/** The controller refuses a broker that brings a directory which another broker has registered. */
function observeRegistered({ node, directories, metadata }: Survey): Observation[] {
  const brokers = [...(metadata?.image.brokers.values() ?? [])];
  return directories.flatMap((surveyed) => {
    const { meta, isLoaded } = surveyed;
    const owners = brokers
      .filter(({ logDirs }) => logDirs.includes(meta?.directoryId ?? ""))
      .map(({ brokerId }) => brokerId);
    if (
      meta === null ||
      !isLoaded ||
      Number(meta.nodeId) !== node.nodeId ||
      owners.length === 0 ||
      owners.includes(node.nodeId)
    )
      return [];
    const fact = {
      code: "identity-mismatch",
      key: "node.id",
      stored: meta.nodeId,
      expected: String(owners[0]),
      source: "the metadata log, for this directory,",
    } as const;
    return observe(fact, "error", { file: metaFileOf(surveyed) });
  });
}

/** @param peers The other nodes that were given. Those that its log has as voters must be of its cluster. */
function observePeers(survey: Survey, peers: readonly Survey[]): Observation[] {
  const voterIds = new Set(
    survey.metadata?.image.quorum.voters.flatMap(({ id, directoryId }) =>
      id === survey.node.nodeId ? [] : (directoryId ?? []),
    ),
  );
  const voters = peers.filter((peer) => voterIds.has(metadataDirectoryOf(peer)?.meta?.directoryId ?? ""));
  const [[expected, ...otherIds], own] = [
    [...new Set(voters.map(({ node }) => node.clusterId))],
    metadataDirectoryOf(survey),
  ];
  // Of just two that disagree, either may be the right one.
  if (
    !own ||
    !expected ||
    otherIds.length > 0 ||
    expected === survey.node.clusterId ||
    new Set(voters.map(({ node }) => node.nodeId)).size < Math.min(voterIds.size, 2)
  )
    return [];
  const fact = {
    code: "identity-mismatch",
    key: "cluster.id",
    stored: survey.node.clusterId,
    expected,
    source: "each other voter here",
  } as const;
  return [observe(fact, "error", { file: metaFileOf(own) })];
}

function observeUnformatted(surveyed: SurveyedDirectory, config: ServerConfig): Observation[] {
  const { directory, hasMetaFile, exists, replicas, holdsMetadata } = surveyed;
  // A broker that uses ZooKeeper writes the file itself.
  if (hasMetaFile || config.metadataLogDir === null) return [];
  const holds = !exists ? "no-directory" : replicas.length > 0 || holdsMetadata ? "partitions" : "nothing";
  const isDefault = config.isDefaultLogDir && config.logDirs.includes(directory.path);
  return [observe({ code: "missing-meta-properties", holds, isDefault }, "error", { file: directory.path })];
}

function observeIds(survey: Survey, config: ServerConfig): Observation[] {
  const withIds = survey.directories.filter(({ meta }) => meta?.clusterId != null);
  const first = withIds.find(({ holdsMetadata }) => holdsMetadata) ?? withIds[0];
  return survey.directories.flatMap((surveyed) => {
    const { meta } = surveyed;
    const mismatch = (
      key: "node.id" | "cluster.id",
      stored: string | null,
      expected: string,
      source: string,
    ): Observation[] => [
      observe({ code: "identity-mismatch", key, stored, expected, source }, "error", { file: metaFileOf(surveyed) }),
    ];
    if (meta === null) return [];
    if (config.nodeId !== null && Number(meta.nodeId) !== config.nodeId)
      return mismatch("node.id", meta.nodeId, String(config.nodeId), config.path);
    const expected = first?.meta?.clusterId ?? null;
    const mayLack = meta.clusterId === null && config.metadataLogDir === null;
    return first && expected !== null && meta.clusterId !== expected && !mayLack
      ? mismatch("cluster.id", meta.clusterId, expected, metaFileOf(first))
      : [];
  });
}

function observeDirectoryIds(survey: Survey): Observation[] {
  const { config, directories } = survey;
  const seen = new Map<string, string>();
  const paths = config ? directoriesOf(config) : directories.map(({ directory }) => directory.path);
  return paths.flatMap((path) => {
    const surveyed = surveyedAt(survey, path);
    const directoryId = surveyed?.meta?.directoryId ?? null;
    if (surveyed === undefined || directoryId === null) return [];
    const otherPath = seen.get(directoryId);
    seen.set(directoryId, otherPath ?? path);
    return otherPath === undefined
      ? []
      : observe({ code: "duplicate-directory-id", directoryId, otherPath }, "error", { file: metaFileOf(surveyed) });
  });
}

async function observeMisplacedLogs(survey: Survey, { metadataLogDir }: ServerConfig): Promise<Observation[]> {
  const [found, name, own] = [[] as Observation[], `${METADATA_TOPIC}-0`, surveyedAt(survey, metadataLogDir)];
  for (const surveyed of survey.directories) {
    const { directory, meta } = surveyed;
    if (metadataLogDir !== null && surveyed !== own && meta !== null && (await directory.statusOf(name)))
      found.push(
        observe({ code: "misplaced-metadata-log", metadataLogDir }, "error", {
          file: directory.storage.join(directory.path, name),
        }),
      );
  }
  return found;
}

export async function observeIdentity(survey: Survey, peers: readonly Survey[]): Promise<Observation[]> {
  const { config, directories } = survey;
  if (config === null)
    return [...observeDirectoryIds(survey), ...observeRegistered(survey), ...observePeers(survey, peers)];
  return [
    ...config.faults.map((reason) => observe({ code: "bad-config", reason }, "error", { file: config.path })),
    ...observeIds(survey, config),
    ...observeDirectoryIds(survey),
    ...(await observeMisplacedLogs(survey, config)),
    ...directories.flatMap((surveyed) => observeUnformatted(surveyed, config)),
    ...observeRegistered(survey),
  ];
}
