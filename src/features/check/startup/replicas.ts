// A broker holds its partition directories against the metadata. It sets aside those that are not its own, and creates
// those that it lacks.

import { greatestOf } from "../../../base/longs.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { type PartitionName, partitionKey } from "../../../format/files/names.js";
import { isReservedId } from "../../../format/files/text-files.js";
import { type ClusterImage, completeReplicas, type PartitionState, type Topic } from "../../../state/metadata/image.js";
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

/** A broker makes a partition's directory well within this time. */
const CREATION_MS = 60_000n;

export function othersWith(state: PartitionState | undefined, nodeId: number | null): number[] {
  return state === undefined ? [] : completeReplicas(state).filter((id) => id !== nodeId);
}

const loadedIn = ({ directories }: Survey): SurveyedDirectory[] => directories.filter(({ isLoaded }) => isLoaded);

/** The ids of the log directories that the broker registered, and that are not here. */
export function absentDirectories({ node, directories }: Survey, image: ClusterImage): string[] {
  const registered = image.brokers.get(node.nodeId ?? -1)?.logDirs ?? [];
  return registered.filter((id) => !directories.some(({ meta }) => meta?.directoryId === id));
}

/** How far the checkpoints say that a partition had got. Null if none has it. */
async function recordedOffsetOf(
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
  nodeId: number | null,
  { image, isDecisive }: StartMetadata,
): Observation | null {
  if (topicId === null) return null;
  const state = image.topicsById.get(topicId)?.states.get(name.partition);
  // A node that has yet to fetch the metadata knows no topic at all.
  if (state?.replicas.includes(nodeId ?? -1) || (!isDecisive && image.topics.size === 0)) return null;
  const why = state !== undefined ? "moved" : image.removedTopicIds.has(topicId) ? "deleted" : "unknown-topic";
  return observe(
    { code: "stray-partition", topicId, why },
    why !== "unknown-topic" ? "info" : isDecisive ? "error" : "warning",
  );
}

/** Null where the controller has yet to learn it. */
function assignedDirectory({ replicas, directories }: PartitionState, nodeId: number | null): string | null {
  const id = directories[replicas.indexOf(nodeId ?? -1)];
  return id === undefined || isReservedId(id) ? null : id;
}

/** The controller elects no replica whose directory is offline, and learns of the new one only after the election. */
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
  return [observe({ code: "unassigned-directory", assignedId }, "error")];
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
  const stray = strayFor(replica, survey.node.nodeId, metadata);
  const wrongId = known.find(({ fact }) => fact.code === "wrong-topic-id");
  if (wrongId?.fact.code === "wrong-topic-id" && wrongId.fact.storedId.startsWith(topicId ?? "\0")) {
    const otherTopic = stray === null ? metadata.image.topicsById.get(topicId ?? "")?.name : undefined;
    const severity = otherTopic !== undefined || stray?.severity === "error" ? "error" : wrongId.severity;
    const amended: Observation = { ...wrongId, severity, fact: { ...wrongId.fact, ...(otherTopic && { otherTopic }) } };
    return known.map((found) => (found === wrongId ? amended : found));
  }
  // A running broker may have removed it since.
  const isStillThere =
    stray !== null && (await partition.storage.status(partition.path).catch(nullIfUnreadable)) !== null;
  return isStillThere ? [...known, stray] : known;
}

class MissingRule {
  private readonly loaded: SurveyedDirectory[];
  private readonly served = new Set<string>();
  /** Directories that the broker does not serve under their topic's name, by topic id and partition. */
  private readonly renamed = new Map<string, { replica: Replica; directoryId: string | null }>();
  private readonly hasAllDirectories: boolean;

  constructor(
    private readonly survey: Survey,
    private readonly metadata: StartMetadata,
  ) {
    this.loaded = loadedIn(survey);
    for (const { replicas, meta } of this.loaded)
      for (const replica of replicas) {
        if (replica.name.state === null) this.served.add(partitionKey(replica.name));
        this.renamed.set(`${replica.topicId} ${replica.name.partition}`, {
          replica,
          directoryId: meta?.directoryId ?? null,
        });
      }
    this.hasAllDirectories = survey.config !== null || absentDirectories(survey, metadata.image).length === 0;
  }

  /** With no checkpoint to say so: whether the broker must have had the partition. */
  private hasHeld(state: PartitionState, home: SurveyedDirectory | undefined): boolean {
    const { image, timestamp, isWhole } = this.metadata;
    const isRegistered =
      this.survey.config !== null || (image.brokers.get(this.survey.node.nodeId ?? -1)?.logDirs.length ?? 0) > 0;
    const isOld = state.assignedAt + CREATION_MS < (timestamp ?? 0n);
    return (
      isWhole &&
      isRegistered &&
      this.hasAllDirectories &&
      (isOld || this.loaded.some(({ isClean }) => isClean) || home?.hasCheckpoints !== true)
    );
  }

  /** A running broker may have made it since, and a link may be broken. */
  private async isListedNow(key: string): Promise<boolean> {
    const statuses = await Promise.all(this.loaded.map(({ directory }) => directory.isAbsent(key)));
    return statuses.includes(false);
  }

  async observe({ name: topic, id }: Topic, partition: number, state: PartitionState): Promise<Observation[]> {
    const { nodeId } = this.survey.node;
    const name = { topic, partition, state: null };
    const key = partitionKey(name);
    if (nodeId === null || this.served.has(key)) return [];
    const directoryId = assignedDirectory(state, nodeId);
    const home = this.loaded.find(({ meta }) => directoryId === null || meta?.directoryId === directoryId);
    const renamed = this.renamed.get(`${id} ${partition}`);
    // A start finishes a move that the controller has recorded.
    if (renamed?.replica.name.state === "future" && renamed.directoryId === directoryId) return [];
    const recordedOffset = await recordedOffsetOf(this.loaded, name);
    if (!(recordedOffset || this.hasHeld(state, home)) || (await this.isListedNow(key))) return [];

    const [otherReplicas, foundAs] = [othersWith(state, nodeId), renamed?.replica.partition.path ?? null];
    const mayBeElsewhere = !this.hasAllDirectories;
    const wasEmpty = recordedOffset === 0n && home?.isClean === true;
    const isLost = otherReplicas.length === 0 && !mayBeElsewhere && !wasEmpty;
    const fact = {
      code: "missing-partition",
      topic,
      partition,
      directoryId,
      recordedOffset,
      otherReplicas,
      foundAs,
      mayBeElsewhere,
    } as const;
    const lostOffsets =
      isLost && foundAs === null
        ? { first: null, last: home?.isClean && recordedOffset ? recordedOffset - 1n : null }
        : null;
    return [
      observe(fact, isLost ? "error" : "warning", {
        file: home?.directory.storage.join(home.directory.path, key) ?? key,
        lostOffsets,
      }),
    ];
  }
}

export async function observeMissingPartitions(survey: Survey, metadata: StartMetadata): Promise<Observation[]> {
  if (survey.mayLackFiles || loadedIn(survey).length === 0) return [];
  const [rule, found] = [new MissingRule(survey, metadata), [] as Observation[]];
  for (const topic of metadata.image.topics.values())
    for (const [partition, state] of topic.states)
      if (state.replicas.includes(survey.node.nodeId ?? -1))
        found.push(...(await rule.observe(topic, partition, state)));
  return found;
}
