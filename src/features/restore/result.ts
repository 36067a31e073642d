// The plan of a restore, and what came of it. `--json` prints it.

import type { OffsetRange } from "../../base/ranges.js";
import type { MetadataCopy } from "../survivors/metadata-copies.js";
import type { NoticeLists } from "../survivors/notices.js";

export interface PartitionRestore {
  partition: number;
  /** The replica that is read. Null if none survives. */
  path: string | null;
  /** The offsets that other replicas supply. */
  filled: { replica: string; offsets: OffsetRange }[];
  /** How many records are copied, which is also the target's log end offset afterwards. */
  records: bigint;
  sizeBytes: number;
  /** How many of them an earlier run had copied. */
  recordsBefore: bigint;
}

export interface TopicRestore {
  source: string;
  target: string;
  /** Whether a restore creates the topic, or has. Null if no cluster was asked. */
  isCreated: boolean | null;
  /** -1 for the target's default. */
  replicationFactor: number;
  /** Those that a created topic has in the end. */
  configs: Record<string, string>;
  partitions: PartitionRestore[];
}

export interface GroupPosition {
  /** As it is named in the target. */
  topic: string;
  partition: number;
  sourceOffset: bigint;
  targetOffset: bigint;
  metadata: string;
}

export interface GroupRestore {
  id: string;
  offsets: GroupPosition[];
}

export interface RestorePlan extends NoticeLists {
  schemaVersion: 1;
  status: "ready" | "blocked" | "restored";
  sourceClusterId: string | null;
  /** Null if no cluster was asked. */
  targetClusterId: string | null;
  /** Where the topics' configs come from. */
  copy: MetadataCopy | null;
  topics: TopicRestore[];
  groups: GroupRestore[];
}
