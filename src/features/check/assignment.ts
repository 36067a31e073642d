// What a damaged partition is to its cluster, on which the advice depends. It is looked up only once damage is found.

import type { Observation } from "../../findings/observation.js";
import type { Batch } from "../../format/batch/batch.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { decodeRecord } from "../../format/messages/internal-records.js";
import { METADATA_RECORDS } from "../../format/messages/metadata-schemas.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import { kraftSnapshotFile, onlySegment, type Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import { readMetadataLog } from "../../state/cluster-metadata.js";
import { replayLog } from "../../state/replay-log.js";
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
 * another topic with the same name.
 */
export type Assignment =
  ({ status: "assigned"; isTiered: boolean } & Replicas) | { status: "delete" | "future" | "stray" | "no-topic" };

const TOPIC_RESOURCE = 2;
const NO_LEADER_CHANGE = -2;

/** Partitions are kept by topic id, so those of an aborted transaction are never looked up. */
class AssignmentReplay {
  /** By topic id and partition. */
  readonly partitions = new Map<string, Replicas>();
  readonly tieredTopics = new Set<string>();

  readonly add = (batch: Batch): void => {
    for (const stored of batch.control ? [] : batch.records()) {
      const record = decodeRecord(METADATA_RECORDS, stored);
      if (record.kind !== "value") continue;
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
  };
}

type Lookup = (topic: string, partition: number) => Assignment;

/** Null unless the metadata log is complete. */
async function readAssignments(log: Partition, controls: ReadControls): Promise<Lookup | null> {
  const { isStartCovered, isContinuous, snapshot, topics } = await readMetadataLog(log, controls);
  if (!isStartCovered || !isContinuous || topics.length === 0) return null;
  const replay = new AssignmentReplay();
  if (snapshot !== null) {
    const file = kraftSnapshotFile(log.storage, log.path, snapshot.file);
    await replayLog(readPartition(onlySegment({ ...log, name: null }, file), controls), replay.add);
  }
  const bounds = { ...NO_BOUNDS, fromOffset: snapshot?.endOffset ?? 0n };
  await replayLog(readPartition(log, { ...controls, bounds }), replay.add);
  const ids = new Map(topics.map(({ name, id }) => [name, id]));
  return (topic, partition) => {
    const replicas = replay.partitions.get(`${ids.get(topic)} ${partition}`);
    return replicas
      ? { status: "assigned", ...replicas, isTiered: replay.tieredTopics.has(topic) }
      : { status: "no-topic" };
  };
}

/** Reads each metadata log at most once. */
export class Assignments {
  private readonly known = new Map<Partition, Promise<Lookup | null>>();

  constructor(private readonly controls: ReadControls) {}

  /** Null where the disk does not say, and for the metadata log itself. */
  async of({ name, logDirectory }: Partition, observations: readonly Observation[]): Promise<Assignment | null> {
    if (name?.state) return { status: name.state };
    const log = logDirectory?.metadataLog;
    if (!log || name === null || name.topic === METADATA_TOPIC) return null;
    if (observations.some(({ fact }) => fact.code === "wrong-topic-id")) return { status: "no-topic" };
    const lookup = this.known.get(log) ?? readAssignments(log, this.controls).catch(nullIfUnreadable);
    this.known.set(log, lookup);
    return (await lookup)?.(name.topic, name.partition) ?? null;
  }
}

/** The part of a partition's report that advice needs besides its findings. */
export interface Assigned {
  /** Null unless the partition is damaged, and its name or its node's metadata log tells. */
  assignment?: Assignment | null;
}
