// What a damaged partition is to its cluster, on which the advice depends. It is looked up only once damage is found.

import type { Observation } from "../../findings/observation.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import type { Partition } from "../../log/partition.js";
import { replayIfComplete } from "../../state/cluster-metadata.js";
import { type MetadataRecord, MetadataReplay, TOPIC_RESOURCE } from "../../state/metadata-replay.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";

/** The brokers that hold a partition. */
export interface Replicas {
  replicas: number[];
  inSync: number[];
  /** Null if it has none. */
  leader: number | null;
}

/**
 * What a partition is to its cluster, by its name and its node's metadata log. `delete`, `future` and `stray` are the
 * suffixes of directories that a broker does not serve. `no-topic`: the cluster has no such partition, or one of
 * another topic with the same name. `moved`: this broker is not among its replicas.
 */
export type Assignment =
  | ({ status: "assigned"; isTiered: boolean } & Replicas)
  | { status: "delete" | "future" | "stray" | "no-topic" | "moved" };

/** The part of a partition's report that advice needs besides its findings. */
export interface Assigned {
  /** Null unless the partition is damaged, and its name or its node's metadata log tells. */
  assignment?: Assignment | null;
}

const NO_LEADER_CHANGE = -2;

/** Kept apart from the replay that every check makes, since a large cluster has very many partitions. */
class AssignmentReplay extends MetadataReplay {
  /** By topic id and partition. */
  private readonly partitions = new Map<string, Replicas>();
  private readonly tieredTopics = new Set<string>();

  protected override apply(record: MetadataRecord): void {
    super.apply(record);
    const { name, value } = record;
    if (name === "Topic") this.tieredTopics.delete(value.name);
    else if (name === "Config" && value.resourceType === TOPIC_RESOURCE && value.name === "remote.storage.enable")
      this.tieredTopics[value.value?.trim().toLowerCase() === "true" ? "add" : "delete"](value.resourceName);
    else if (name === "Partition" || name === "PartitionChange") {
      const key = `${value.topicId} ${value.partitionId}`;
      const before = this.partitions.get(key) ?? { replicas: [], inSync: [], leader: null };
      const leader = value.leader === NO_LEADER_CHANGE ? before.leader : value.leader < 0 ? null : value.leader;
      this.partitions.set(key, {
        replicas: value.replicas ?? before.replicas,
        inSync: value.isr ?? before.inSync,
        leader,
      });
    }
  }

  assignmentOf(topic: string, partition: number, brokerId: number | null): Assignment | null {
    // A node that has yet to fetch the metadata knows no topic at all.
    if (this.topics.size === 0) return null;
    const found = this.partitions.get(`${this.topics.get(topic)?.id} ${partition}`);
    if (found === undefined) return { status: "no-topic" };
    if (brokerId !== null && !found.replicas.includes(brokerId)) return { status: "moved" };
    return { status: "assigned", ...found, isTiered: this.tieredTopics.has(topic) };
  }
}

interface Checked {
  partition: Partition;
  brokerId: number | null;
  observations: readonly Observation[];
}

/** Reads each metadata log at most once. */
export class Assignments {
  private readonly known = new Map<Partition, Promise<AssignmentReplay | null>>();

  constructor(private readonly controls: ReadControls) {}

  /** Null where the disk does not say, and for the metadata log itself. */
  async of({ partition: { name, logDirectory }, brokerId, observations }: Checked): Promise<Assignment | null> {
    if (name?.state) return { status: name.state };
    const log = logDirectory?.metadataLog;
    if (!log || name === null || name.topic === METADATA_TOPIC) return null;
    if (observations.some(({ fact }) => fact.code === "wrong-topic-id")) return { status: "no-topic" };
    const replay =
      this.known.get(log) ?? replayIfComplete(log, this.controls, () => new AssignmentReplay()).catch(nullIfUnreadable);
    this.known.set(log, replay);
    return (await replay)?.assignmentOf(name.topic, name.partition, brokerId) ?? null;
  }
}
