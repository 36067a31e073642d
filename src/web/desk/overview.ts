// What the first view shows of a report. The report itself stays in the worker, since it can be too large to pass.

import { groupBy, sum } from "../../base/collections.js";
import { adviceFor } from "../../features/check/advice-text.js";
import type { Step } from "../../features/check/replica-advice.js";
import type { PartitionReport, Report } from "../../features/check/report.js";
import type { Depth } from "../../features/check/result.js";
import type { Start } from "../../features/check/startup/result.js";
import { emptyFilesIn, scopeSentence, unitOf, verdictSentence } from "../../features/check/summary-text.js";
import type { Finding } from "../../findings/finding.js";
import { totalLoss } from "../../findings/text.js";
import type { Verdict } from "../../findings/verdict.js";
import { METADATA_TOPIC, OFFSETS_TOPIC } from "../../format/files/names.js";
import { formatSize, grouped } from "../../text/units.js";
import type { Question } from "./answers.js";
import type { Starts } from "./starts.js";

export interface Overview {
  /** `empty`: every file is healthy, and none holds a record. */
  verdict: Verdict | "empty";
  sentence: string;
  scope: string;
  depth: Depth;
  notes: string[];
  starts: { outcome: Start["outcome"]; sentence: string; hasConfig: boolean }[];
  findings: Finding[];
  /** How many findings there are about log directories and paths, of which the first are given. */
  findingCount: number;
  unit: "file" | "partition";
  partitions: number;
  worstPath: string | undefined;
  sizeBytes: number;
  hasBatches: boolean;
  advice: Step[];
  /** Those that these files can answer. */
  questions: Question[];
  canRepair: boolean;
}

export interface PartitionRow {
  path: string;
  verdict: Verdict;
  /** Lost offsets, errors, warnings and size. */
  figures: string[];
}

const MAX_FINDINGS = 1000;

export function rowOf({ path, verdict, findings, sizeBytes }: PartitionReport): PartitionRow {
  const { offsets, isOpen } = totalLoss(findings);
  const count = (wanted: string): string => grouped(findings.filter(({ severity }) => severity === wanted).length);
  return {
    path,
    verdict,
    figures: [
      isOpen ? `${grouped(offsets)} or more` : grouped(offsets),
      count("error"),
      count("warning"),
      formatSize(sizeBytes),
    ],
  };
}

function questionsFor({ partitions }: Report): Question[] {
  const local = partitions.filter(({ remote }) => remote === undefined);
  const has = (wanted: string): boolean => local.some(({ topic }) => topic === wanted);
  const fits: Record<Question, boolean> = {
    groups: has(OFFSETS_TOPIC),
    transactions: local.some(({ batches }) => batches > 0),
    topics: has(METADATA_TOPIC),
    usage: partitions.some(({ sizeBytes }) => sizeBytes > 0),
    replicas: [...groupBy(local, ({ topic, partition }) => `${topic}-${partition}`).values()].some(
      (same) => same.length > 1 && same[0]?.topic !== null,
    ),
  };
  return (Object.keys(fits) as Question[]).filter((question) => fits[question]);
}

/** @param partitions The report's, worst first. */
export function overviewOf(
  report: Report,
  partitions: readonly PartitionReport[],
  starts: Starts,
  notes: readonly string[],
): Overview {
  const { verdict, depth, findings } = report;
  const damaged = partitions.filter((partition) => partition.verdict === "damaged");
  const isEmpty = verdict === "healthy" && partitions.length > 0 && emptyFilesIn(report) === partitions.length;
  return {
    verdict: isEmpty ? "empty" : verdict,
    sentence: verdictSentence(report),
    scope: scopeSentence(report),
    depth,
    notes: [...notes, ...starts.notes],
    starts: starts.nodes.map(({ start, sentence, config }) => ({
      outcome: start.outcome,
      sentence,
      hasConfig: config !== null,
    })),
    findings: findings.slice(0, MAX_FINDINGS),
    findingCount: findings.length,
    unit: unitOf(report),
    partitions: partitions.length,
    worstPath: partitions[0]?.path,
    sizeBytes: sum(partitions, ({ sizeBytes }) => sizeBytes),
    hasBatches: partitions.some(({ batches }) => batches > 0),
    advice: adviceFor(damaged),
    questions: questionsFor(report),
    canRepair: verdict === "damaged" && partitions.every(({ archive }) => archive === null),
  };
}
