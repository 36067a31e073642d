// A broker creates, empty, each partition that is assigned to it and that it does not find.

import { type Observation, observe } from "../../../findings/observation.js";
import { parseOffsetCheckpoint } from "../../../format/files/checkpoint.js";
import { parsePartitionName, partitionKey } from "../../../format/files/names.js";
import { RECOVERY_POINTS } from "../../../log/log-directory.js";
import type { PartitionState, Topic } from "../../../state/metadata/image.js";
import {
  absentDirectories,
  assignedDirectory,
  loadedIn,
  othersWith,
  recordedOffsetOf,
  type StartMetadata,
} from "./replicas.js";
import type { Replica, Survey, SurveyedDirectory } from "./survey.js";

/** A broker makes a partition's directory well within this time. */
const CREATION_MS = 60_000n;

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
      nodeId,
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

/** For a broker with no metadata of its own. The recovery points of a clean stop list just the partitions that it had. */
export async function observeUnrecorded(survey: Survey): Promise<Observation[]> {
  const [loaded, found] = [loadedIn(survey), [] as Observation[]];
  const held = new Set(
    loaded.flatMap(({ replicas }) => replicas.flatMap(({ name }) => (name.state === null ? partitionKey(name) : []))),
  );
  for (const { directory, isClean, meta } of loaded) {
    const recorded = await directory.read(RECOVERY_POINTS, parseOffsetCheckpoint);
    for (const [key, recordedOffset] of recorded instanceof Map ? recorded : []) {
      const name = parsePartitionName(key);
      if (name === null || recordedOffset === 0n || held.has(key)) continue;
      const known = {
        nodeId: survey.node.nodeId,
        topic: name.topic,
        partition: name.partition,
        directoryId: meta?.directoryId ?? null,
        recordedOffset,
      };
      const fact = {
        code: "missing-partition",
        ...known,
        otherReplicas: [],
        foundAs: null,
        mayBeElsewhere: false,
      } as const;
      found.push(observe(fact, isClean ? "error" : "warning", { file: directory.storage.join(directory.path, key) }));
    }
  }
  return found;
}
