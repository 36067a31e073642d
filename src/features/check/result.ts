// What a check found, as typed facts. Other features build on this; report.ts turns it into JSON and text.

import type { Observation } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import type { Verdict } from "../../findings/verdict.js";
import type { LogDirectory } from "../../log/log-directory.js";
import type { Logs } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import type { Assigned } from "./assignment.js";
import type { PartitionFacts } from "./facts.js";
import type { NodeReport } from "./startup/result.js";

/**
 * `batches`: CRCs and headers were verified. `records`: every record was opened too. `listing`: no segment was read,
 * and only the presence and sizes of the objects in tiered storage were checked.
 */
export type Depth = "listing" | "batches" | "records";

/** The shallowest first. */
export const DEPTHS: readonly Depth[] = ["listing", "batches", "records"];

/** What was checked of a partition in tiered storage. */
export interface RemoteSummary {
  /** `kafka` is that of Kafka's LocalTieredStorage, and `aiven` that of Aiven's plugin. */
  layout: "kafka" | "aiven";
  topicId: string | null;
  /** Whether its objects were held to `__remote_log_metadata`. */
  hasMetadata: boolean;
  /** The segments that a broker may serve, whether or not their records were read. */
  segments: number;
  /** What their objects take up in the bucket. */
  storedBytes: number;
}

/** One `.log` file of a partition. */
export interface SegmentReport {
  file: string | null;
  sizeBytes: number;
  /** How many batches are intact. */
  batches: number;
  /** The first and last intact offsets. */
  firstOffset: bigint | null;
  lastOffset: bigint | null;
}

export interface CheckedPartition extends Assigned {
  partition: Partition;
  /** From the `meta.properties` of its log directory. */
  brokerId: number | null;
  verdict: Verdict;
  /** The segments that could be read, in offset order. */
  segments: SegmentReport[];
  observations: Observation[];
  /** Null unless the option `digest` is set and a broker serves this directory. Encoded, to keep it small. */
  digest: string | null;
  remote?: RemoteSummary | undefined;
  /** All that was read. Null unless the option `keepsFacts` asks for it, since it can be large. */
  facts: PartitionFacts | null;
}

export interface CheckedLogDirectory {
  logDirectory: LogDirectory;
  observations: Observation[];
}

export interface CheckedNode extends NodeReport {
  observations: Observation[];
}

export interface CheckResult {
  logs: Logs;
  verdict: Verdict;
  depth: Depth;
  logDirectories: CheckedLogDirectory[];
  partitions: CheckedPartition[];
  /** Empty unless the result is from `checkNodes`. */
  nodes: CheckedNode[];
}

/** The observations that are about a path, a node or a log directory, and not about one partition. */
export function generalObservations({
  logs,
  logDirectories,
  nodes = [],
}: Pick<CheckResult, "logs" | "logDirectories"> & { nodes?: CheckedNode[] }): Observation[] {
  return [...logs.unread, ...[...nodes, ...logDirectories].flatMap(({ observations }) => observations)];
}

/** The last offset of the partition's last intact batch. */
export function lastOffsetOf({ segments }: Pick<CheckedPartition, "segments">): bigint | null {
  return segments.findLast(({ lastOffset }) => lastOffset !== null)?.lastOffset ?? null;
}

/** Every observation, with the path of its partition or, for a general one, of its file. */
export function observationsByPath(
  result: Pick<CheckResult, "logs" | "logDirectories" | "partitions">,
): { path: string; observation: Observation }[] {
  return [
    ...generalObservations(result).map((observation) => ({ path: observation.file ?? "", observation })),
    ...result.partitions.flatMap(({ partition: { path }, observations }) =>
      observations.map((observation) => ({ path, observation })),
    ),
  ];
}

/** Whether offsets are missing from a partition, even if none of its bytes are damaged. */
export function lacksOffsets({ segments, observations }: CheckedPartition): boolean {
  return segments.length === 0 || observations.some((observation) => traitsOf(observation).records === "absent");
}
