// The result of `segscan usage`. `--json` prints it.

import type { Offsets } from "../../base/ranges.js";
import type { Codec } from "../../codec/codecs.js";
import type { Finding } from "../../findings/finding.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Command } from "../../text/commands.js";
import type { TransactionReport } from "../transactions/result.js";

export interface Totals {
  /** Of the segments. */
  sizeBytes: number;
  batches: number;
  records: number;
  /** The bytes of the intact batches in each codec. */
  codecs: Partial<Record<Codec, number>>;
}

/** What deletes a topic's records. */
export interface Policy {
  /** `assumed`: the metadata sets none, and no config was given, so Kafka's defaults stand for the broker's. */
  source: "topic" | "broker" | "assumed";
  compacts: boolean;
  /** Null for no limit. */
  retentionMs: number | null;
  retentionBytes: number | null;
  /** Whether these limits are a tiered topic's local ones. */
  isTiered: boolean;
}

export interface KeyUsage {
  /** False where the next two come from a sample of the keys. */
  isExact: boolean;
  distinctKeys: number;
  /** What compacting the whole log would free, tombstones included. */
  reclaimableBytes: number;
  tombstones: number;
  keyless: number;
  /** What the records take once they are decompressed. */
  uncompressedBytes: number;
  /** Each has at least this many records. A key is text, or base64 where it is not UTF-8. */
  hottest: { key: string | { base64: string }; records: number }[];
}

export interface PartitionUsage extends Totals {
  path: string;
  topic: string | null;
  partition: number | null;
  /** `remote` for a partition's part in tiered storage, which takes no disk. */
  state: "delete" | "future" | "stray" | "remote" | null;
  segments: number;
  /** Indexes without their padding, snapshots and leftovers. */
  otherBytes: number;
  /** Null if nothing here gives its configs. */
  policy: Policy | null;
  /** Only with `--deep`. */
  keys?: KeyUsage;
}

export interface TopicUsage extends Totals {
  topic: string | null;
  /** How many directories it has here, replicas included. */
  directories: number;
}

export type CauseFacts =
  | { code: "future-timestamp"; offset: bigint; timestamp: bigint; expired: Offsets | null }
  | { code: "open-transaction"; transaction: TransactionReport }
  | { code: "active-segment"; firstTimestamp: bigint; compacts: boolean }
  | { code: "stuck-cleaner"; cleanerOffset: bigint | null; isDamaged: boolean }
  | { code: "overdue"; offsets: Offsets; highWatermark: bigint | null; isTiered: boolean }
  | { code: "set-aside"; state: "delete" | "future" | "stray"; copy: string | null }
  | { code: "leftovers"; files: number }
  | { code: "retention"; policy: Policy };

export type Cause = CauseFacts & {
  path: string;
  topic: string | null;
  partition: number | null;
  /** The bytes that it holds. */
  sizeBytes: number;
};

export interface Remedy {
  message: string;
  /** How to free the bytes, and what that destroys. */
  wayOut: string;
  commands: Command[];
}

/** Where the bytes are, and why. `segscan usage --json` prints it. */
export interface UsageReport extends Totals {
  schemaVersion: 1;
  verdict: Verdict;
  /** The time that retention is counted from: that of the last metadata record, or else the present. */
  asOf: bigint;
  otherBytes: number;
  /** These four lists have the largest first, and `days` the earliest. */
  topics: TopicUsage[];
  partitions: PartitionUsage[];
  /** The hundred largest. */
  producers: { producerId: bigint; topic: string | null; sizeBytes: number }[];
  causes: (Cause & Remedy)[];
  /** By the batches' timestamps, in UTC. A null day is for batches with no usable time. */
  days: { day: string | null; sizeBytes: number }[];
  findings: (Finding & { path: string })[];
}
