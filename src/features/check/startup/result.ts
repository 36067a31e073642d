// What a node's next start does.

import type { FindingCode } from "../../../findings/facts.js";

/**
 * `exits`: the node ends, or never serves. `fails-directory`, `fails-partition`: it runs with that offline.
 * `cuts`: it deletes records. `reuses-offsets`: it takes a wrong end for the log's, and numbers new records from there.
 * `sets-aside`: it renames the directory to `-stray`. `recreates`: the partition comes back empty.
 * `unknown`: it may do any of these.
 */
export type Effect =
  "exits" | "fails-directory" | "fails-partition" | "cuts" | "reuses-offsets" | "sets-aside" | "recreates" | "unknown";

/** One thing that goes wrong at the start. */
export interface StartStep {
  effect: Effect;
  /** The finding that causes it. */
  code: FindingCode;
  /** The partition directory, or for a finding outside one, its file. */
  path: string;
  /** The other nodes that have every committed record of this log, by the metadata log. */
  otherReplicas: number[];
}

/**
 * What a verdict rests on, or lacks.
 * `no-config`: only the config says whether these are the node's directories and its id.
 * `quorum`: a majority of the quorum must be up, and its metadata may be further on.
 * `metadata-to-fetch`: the node has none of its own, so the quorum's decides which partitions it keeps.
 * `new-cluster`: it is the only voter and has no metadata, so it begins an empty cluster.
 * `old-metadata-version`: Kafka 4 refuses this cluster.
 * The rest rule out the outcome `starts`: ZooKeeper has the cluster's state, the metadata log or a log directory is
 * not here, something could not be read, the node's metadata does not account for its files, or a partition is
 * assigned to a directory id that is gone, so that a race decides whether it gets a leader.
 */
export type Caveat =
  | "no-config"
  | "quorum"
  | "metadata-to-fetch"
  | "new-cluster"
  | "metadata-behind"
  | "new-directory"
  | "old-metadata-version"
  | "zookeeper"
  | "no-metadata-log"
  | "missing-directories"
  | "unread";

/** The verdict on a node's next start. */
export interface Start {
  /** The worst that happens. `deletes` includes setting aside, emptying and reusing offsets. */
  outcome: "refuses" | "partly-offline" | "deletes" | "unknown" | "starts";
  /** Whether every log directory with a partition has the marker of a clean stop. */
  isClean: boolean;
  /** The last metadata record that the start replays from this node's own disk. */
  metadataOffset: bigint | null;
  /** In the order in which Kafka meets them. */
  steps: StartStep[];
  caveats: Caveat[];
}

/** A broker or controller. */
export interface NodeReport {
  clusterId: string | null;
  nodeId: number | null;
  logDirectories: string[];
  /** Null unless its metadata log is here, and lacks no record. */
  metadata: { offset: bigint; metadataVersion: number | null; brokersWithReplicas: number[] } | null;
  /** Null if only some topics or a shard were checked. */
  start: Start | null;
}

const LOSSES: readonly Effect[] = ["cuts", "reuses-offsets", "sets-aside", "recreates"];

export const isLoss = ({ effect }: Pick<StartStep, "effect">): boolean => LOSSES.includes(effect);

/** Whether the node should not be started. A loss that another replica makes good is no reason. */
export const blocksStart = (step: StartStep): boolean => !isLoss(step) || step.otherReplicas.length === 0;
