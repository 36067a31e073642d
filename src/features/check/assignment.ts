// What a partition is to its cluster, on which the advice and a merge depend.

import type { Observation } from "../../findings/observation.js";
import { METADATA_TOPIC, type PartitionName } from "../../format/files/names.js";
import type { ClusterImage } from "../../state/metadata/image.js";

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
  /** Null unless the partition's name or its node's metadata log tells. */
  assignment?: Assignment | null;
}

/** Null where the disk does not say, and for the metadata log itself. */
export function assignmentOf(
  name: PartitionName | null,
  brokerId: number | null,
  observations: readonly Observation[],
  image: ClusterImage | null,
): Assignment | null {
  if (name?.state) return { status: name.state };
  if (name === null || name.topic === METADATA_TOPIC) return null;
  if (observations.some(({ fact }) => fact.code === "wrong-topic-id")) return { status: "no-topic" };
  // A node that has yet to fetch the metadata knows no topic at all.
  if (image === null || image.topics.size === 0) return null;
  const state = image.topics.get(name.topic)?.states.get(name.partition);
  if (state === undefined) return { status: "no-topic" };
  const { replicas, isr, leader } = state;
  if (brokerId !== null && !replicas.includes(brokerId)) return { status: "moved" };
  return {
    status: "assigned",
    replicas: [...replicas],
    inSync: [...isr],
    leader,
    isTiered: image.isTiered(name.topic),
  };
}
