// The plan of a rebuild. `--json` prints it, and the manifest holds it.

import type { Verdict } from "../../findings/verdict.js";
import type { Voter } from "../../state/metadata/image.js";
import type { ClusterState } from "../metadata/cluster-state.js";
import type { MetadataCopy } from "../survivors/metadata-copies.js";
import type { NoticeLists } from "../survivors/notices.js";

export interface ReplicaPlan {
  brokerId: number;
  path: string;
  verdict: Verdict;
  /** Of its last record. */
  leaderEpoch: number;
  logEndOffset: bigint;
}

export interface PartitionPlan {
  partition: number;
  /** `waiting`: offline until a broker that was not given starts. `empty`: no replica survives. */
  state: "online" | "waiting" | "empty";
  replicas: number[];
  /** The replicas that have the most. The controller makes one of them the leader, once its broker has started. */
  isr: number[];
  leaderEpoch: number;
  directories: ReplicaPlan[];
}

export interface TopicPlan {
  name: string;
  id: string;
  /** Whether the metadata copy has it, and so its configs. */
  isRecorded: boolean;
  /** The configs that the rebuild sets, over any that are recorded. */
  configs: Record<string, string>;
  partitions: PartitionPlan[];
}

export interface Move {
  nodeId: number;
  from: string;
  to: string;
}

export interface NodePlan {
  id: number;
  /** The directory that gets `__cluster_metadata-0`. */
  metadataLogDir: string;
  /** Whether that directory is new, and gets a `meta.properties` too. */
  isNew: boolean;
}

/** What a rebuild would write, and what it would lose. */
export interface RebuildPlan extends NoticeLists, Pick<ClusterState, "acls" | "scramUsers" | "quotas"> {
  schemaVersion: 1;
  status: "ready" | "blocked" | "written";
  clusterId: string | null;
  /** Every copy of the metadata log that was found. */
  copies: MetadataCopy[];
  /** The one that is used. It `isOlder` if the disks show that the cluster ran on after it. */
  copy: (MetadataCopy & { isOlder: boolean }) | null;
  nodes: NodePlan[];
  /** The nodes that some file names, and of which no directory was given. */
  missingNodes: number[];
  quorum: { isDynamic: boolean; voters: Voter[]; epoch: number; neverStart: number[] };
  features: Record<string, number>;
  nextProducerId: bigint;
  topics: TopicPlan[];
  /** In the order in which they are made. */
  renames: Move[];
}
