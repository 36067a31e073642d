import { sum } from "../../base/collections.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { type Observation, type Verdict, verdictFor, worstVerdict } from "../../findings/observation.js";
import type { PartitionFacts } from "../../log/partition-facts.js";
import { digestOf } from "./digest.js";
import { encodeDigest } from "./digest-string.js";

/** `batches`: CRCs and headers were verified. `records`: every record was opened too. */
export type Depth = "batches" | "records";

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

/** A partition directory, or a file that was checked by itself. */
export interface PartitionReport {
  path: string;
  /** The archive that it lies in, if any. */
  archive: string | null;
  /** Null when no directory's name tells. */
  topic: string | null;
  partition: number | null;
  /** From the `meta.properties` of its log directory. */
  brokerId: number | null;
  verdict: Verdict;
  /** How many batches are intact. */
  batches: number;
  sizeBytes: number;
  /** Those that could be read, in offset order. */
  segments: SegmentReport[];
  findings: Finding[];
  /** What `segscan merge` compares replicas by. It holds no record's contents. Null for a lone file. */
  digest: string | null;
}

/** One of `count` stable shares of the partitions, counted from 0. */
export interface Shard {
  index: number;
  count: number;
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
  /** Those about log directories and paths, rather than one partition. */
  findings: Finding[];
  partitions: PartitionReport[];
}

export function verdictOf(findings: readonly Finding[]): Verdict {
  return worstVerdict(findings.map(({ code, severity }) => verdictFor(code, severity)));
}

export function partitionReport(
  { path, archive }: Pick<PartitionReport, "path" | "archive">,
  facts: PartitionFacts,
  observations: readonly Observation[],
): PartitionReport {
  const segments = facts.segments
    .filter((segment) => "scan" in segment)
    .map(({ file, scan: { sizeBytes, batches, ends } }) => ({
      file,
      sizeBytes,
      batches,
      firstOffset: ends?.firstOffset ?? null,
      lastOffset: ends?.lastOffset ?? null,
    }));
  const findings = observations.map(findingOf);
  const digest = digestOf(facts, observations);
  return {
    path,
    archive,
    topic: facts.name?.topic ?? null,
    partition: facts.name?.partition ?? null,
    brokerId: facts.side?.brokerId ?? null,
    verdict: verdictOf(findings),
    batches: sum(segments, (segment) => segment.batches),
    sizeBytes: sum(segments, (segment) => segment.sizeBytes),
    segments,
    findings,
    digest: digest && encodeDigest(digest),
  };
}

export function wholeReport(
  scope: Scope,
  depth: Depth,
  observations: readonly Observation[],
  partitions: PartitionReport[],
): Report {
  const findings = observations.map(findingOf);
  const verdict = worstVerdict([verdictOf(findings), ...partitions.map((partition) => partition.verdict)]);
  return { schemaVersion: 1, verdict, depth, ...scope, findings, partitions };
}

/** That of the partition's last intact batch. */
export function lastOffsetOf({ segments }: Pick<PartitionReport, "segments">): bigint | null {
  return segments.findLast(({ lastOffset }) => lastOffset !== null)?.lastOffset ?? null;
}

export function allFindings(report: Report): Finding[] {
  return [...report.findings, ...report.partitions.flatMap((partition) => partition.findings)];
}
