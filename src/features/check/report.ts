// The result of a check as the JSON that it prints. Text is rendered from this, and no logic reads it.

import { sum } from "../../base/collections.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Assigned } from "./assignment.js";
import {
  type CheckedPartition,
  type CheckResult,
  type Depth,
  generalObservations,
  type RemoteSummary,
  type SegmentReport,
} from "./result.js";
import type { Shard } from "./shard.js";
import type { NodeReport } from "./startup/result.js";

/** A partition directory, or a file that was checked by itself. */
export interface PartitionReport {
  path: string;
  /** The archive that contains it, if any. */
  archive: string | null;
  /** Null if the directory's name does not give one. */
  topic: string | null;
  partition: number | null;
  /** From the `meta.properties` of its log directory. */
  brokerId: number | null;
  verdict: Verdict;
  /** How many batches are intact. */
  batches: number;
  sizeBytes: number;
  /** The segments that could be read, in offset order. */
  segments: SegmentReport[];
  findings: Finding[];
  /** A summary that `segscan merge` uses to compare replicas. It holds no record contents. Null for a lone file. */
  digest: string | null;
  /** Present if it lies in tiered storage. */
  remote?: RemoteSummary;
}

/** What a report covers. */
export interface Scope {
  /** The machine that holds the files; null in a browser. */
  host: string | null;
  paths: string[];
  /** Empty for all. */
  topics: string[];
  shard: Shard | null;
}

/** The result of a check. `segscan check --json` prints it, with each bigint as a decimal string. */
export interface Report extends Scope {
  schemaVersion: 1;
  verdict: Verdict;
  depth: Depth;
  /** Findings about log directories and paths, rather than one partition. */
  findings: Finding[];
  partitions: (PartitionReport & Assigned)[];
  /** The brokers and controllers whose log directories were checked. Absent if there are none. */
  nodes?: NodeReport[];
}

export function allFindings(report: Pick<Report, "findings" | "partitions">): Finding[] {
  return [...report.findings, ...report.partitions.flatMap((partition) => partition.findings)];
}

function partitionReport({
  partition,
  brokerId,
  verdict,
  segments,
  observations,
  digest,
  assignment = null,
  remote,
}: CheckedPartition): PartitionReport & Assigned {
  return {
    path: partition.path,
    archive: partition.archive,
    topic: partition.name?.topic ?? null,
    partition: partition.name?.partition ?? null,
    brokerId,
    verdict,
    batches: sum(segments, (segment) => segment.batches),
    sizeBytes: sum(segments, (segment) => segment.sizeBytes),
    segments,
    findings: observations.map(findingOf),
    digest,
    assignment,
    ...(remote && { remote }),
  };
}

export function reportOf(
  result: CheckResult,
  { host = null, shard = null }: Partial<Pick<Scope, "host" | "shard">> = {},
): Report {
  const { logs, verdict, depth, partitions, nodes } = result;
  return {
    schemaVersion: 1,
    verdict,
    depth,
    host,
    paths: [...logs.paths],
    topics: [...logs.topics],
    shard,
    findings: generalObservations(result).map(findingOf),
    partitions: partitions.map(partitionReport),
    ...(nodes.length > 0 && { nodes: nodes.map(({ observations, ...node }) => node) }),
  };
}
