// A broker holds its partition directories against the metadata, and sets aside those that are not its own.

import { greatestOf } from "../../../base/longs.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { type PartitionName, partitionKey } from "../../../format/files/names.js";
import { isReservedId } from "../../../format/files/text-files.js";
import type { Partition } from "../../../log/partition.js";
import { type ClusterImage, completeReplicas, type PartitionState } from "../../../state/metadata/image.js";
import { nullIfUnreadable } from "../../../storage/failures.js";
import type { Replica, Survey, SurveyedDirectory } from "./survey.js";

/** The metadata that a start works from. */
export interface StartMetadata {
  image: ClusterImage;
  /** The time of its last record. */
  timestamp: bigint | null;
  /** Whether it is known to have every topic that this broker has had: no other log is ahead of it, or it stopped with the broker. */
  isDecisive: boolean;
  /** Whether none of its records has been lost. */
  isWhole: boolean;
}

export function othersWith(state: PartitionState | undefined, nodeId: number | null): number[] {
  return state === undefined ? [] : completeReplicas(state).filter((id) => id !== nodeId);
}

export const loadedIn = ({ directories }: Survey): SurveyedDirectory[] =>
  directories.filter(({ isLoaded }) => isLoaded);

/** The ids of the log directories that the broker registered, and that are not here. */
export function absentDirectories({ node, directories }: Survey, image: ClusterImage): string[] {
  const registered = image.brokers.get(node.nodeId ?? -1)?.logDirs ?? [];
  return registered.filter((id) => !directories.some(({ meta }) => meta?.directoryId === id));
}

/** How far the checkpoints say that a partition had got. Null if none has it. */
export async function recordedOffsetOf(
  directories: readonly SurveyedDirectory[],
  name: PartitionName,
): Promise<bigint | null> {
  const evidence = await Promise.all(directories.map(({ directory }) => directory.evidenceFor(name, false)));
  const offsets = evidence.flatMap(({ recoveryPoint, highWatermark }) =>
    [recoveryPoint ?? [], highWatermark ?? []].flat(),
  );
  return offsets.length === 0 ? null : greatestOf(offsets, 0n);
}

function strayFor(
  { name, topicId }: Replica,
  { node: { nodeId }, directories }: Survey,
  { image, isDecisive }: StartMetadata,
): Observation | null {
  if (topicId === null) return null;
  const state = image.topicsById.get(topicId)?.states.get(name.partition);
  // A node that has yet to fetch the metadata knows no topic at all.
  if (state?.replicas.includes(nodeId ?? -1) || (!isDecisive && image.topics.size === 0)) return null;
  if (directories.some(({ meta }) => state?.directories.includes(meta?.directoryId ?? "")))
    return observe({ code: "stray-partition", topicId, why: "other-node" }, "error");
  const why = state !== undefined ? "moved" : image.removedTopicIds.has(topicId) ? "deleted" : "unknown-topic";
  return observe(
    { code: "stray-partition", topicId, why },
    why !== "unknown-topic" ? "info" : isDecisive ? "error" : "warning",
  );
}

/** Null where the controller has yet to learn it. */
export function assignedDirectory({ replicas, directories }: PartitionState, nodeId: number | null): string | null {
  const id = directories[replicas.indexOf(nodeId ?? -1)];
  return id === undefined || isReservedId(id) ? null : id;
}

/** The controller elects no replica whose directory is offline, and may learn of the new one only after the election. */
export function observeDirectoryId(
  { config, node, directories }: Survey,
  { name, topicId }: Replica,
  { image }: StartMetadata,
): Observation[] {
  const state = name.state === null ? image.topicsById.get(topicId ?? "")?.states.get(name.partition) : undefined;
  if (config === null || state?.leader !== null || othersWith(state, node.nodeId).length > 0) return [];
  const assignedId = assignedDirectory(state, node.nodeId);
  // A directory with no usable meta.properties may be the one.
  if (assignedId === null || directories.some(({ meta }) => meta === null || meta.directoryId === assignedId))
    return [];
  return [observe({ code: "unassigned-directory", assignedId }, "warning")];
}

/** A directory with no topic id and no segment is harmless, unless it is what remains of the partition. */
async function isHarmlessShell(
  survey: Survey,
  { partition, name, topicId }: Replica,
  image: ClusterImage,
): Promise<boolean> {
  if (topicId !== null || partition.segmentNames.length > 0) return false;
  const isAssigned = image.topics
    .get(name.topic)
    ?.states.get(name.partition)
    ?.replicas.includes(survey.node.nodeId ?? -1);
  const isTwin = (other: Replica): boolean =>
    other.topicId !== null && other.name.state === null && partitionKey(other.name) === partitionKey(name);
  return isAssigned ? loadedIn(survey).some(({ replicas }) => replicas.some(isTwin)) : image.topics.size > 0;
}

/** A partition's observations, with what the metadata adds to them. */
export async function withStrayRules(
  survey: Survey,
  replica: Replica,
  known: Observation[],
  metadata: StartMetadata,
): Promise<Observation[]> {
  const { partition, name, topicId } = replica;
  if (name.state === "delete" || name.state === "stray") return known;
  if (await isHarmlessShell(survey, replica, metadata.image))
    return [
      ...known.filter(({ fact }) => fact.code !== "nothing-to-check"),
      observe({ code: "stray-partition", topicId, why: "empty" }, "info"),
    ];
  const stray = strayFor(replica, survey, metadata);
  const wrongId = known.find(({ fact }) => fact.code === "wrong-topic-id");
  if (wrongId?.fact.code === "wrong-topic-id" && wrongId.fact.storedId.startsWith(topicId ?? "\0")) {
    const otherTopic = stray === null ? metadata.image.topicsById.get(topicId ?? "")?.name : undefined;
    // This id was read before the metadata, so the topic was not made again in between.
    const isForeign = stray?.severity === "error" || (stray?.severity === "warning" && metadata.isWhole);
    const severity = otherTopic !== undefined || isForeign ? "error" : wrongId.severity;
    const amended: Observation = { ...wrongId, severity, fact: { ...wrongId.fact, ...(otherTopic && { otherTopic }) } };
    return known.map((found) => (found === wrongId ? amended : found));
  }
  // A running broker may have removed it since.
  const isStillThere =
    stray !== null && (await partition.storage.status(partition.path).catch(nullIfUnreadable)) !== null;
  return isStillThere ? [...known, stray] : known;
}

/** A start finishes a move that the controller has recorded, whether or not the `-future` directory has caught up. */
export async function observeFuture(
  survey: Survey,
  { meta }: SurveyedDirectory,
  { partition, name, topicId }: Replica,
  { image }: StartMetadata,
  endOf: (partition: Partition) => bigint,
): Promise<Observation[]> {
  const state = name.state === "future" ? image.topicsById.get(topicId ?? "")?.states.get(name.partition) : undefined;
  if (state === undefined || assignedDirectory(state, survey.node.nodeId) !== (meta?.directoryId ?? "")) return [];
  const loaded = loadedIn(survey);
  const current = loaded
    .flatMap(({ replicas }) => replicas)
    .find((other) => other.name.state === null && other.topicId === topicId && other.name.partition === name.partition);
  const [endOffset, expectedOffset] = [
    endOf(partition),
    current ? endOf(current.partition) : ((await recordedOffsetOf(loaded, name)) ?? 0n),
  ];
  return endOffset < expectedOffset
    ? [observe({ code: "short-future", endOffset, expectedOffset, replaces: current?.partition.path ?? null }, "error")]
    : [];
}
