// The summary sentences of a report, for both the terminal and the page.

import { sum } from "../../base/collections.js";
import type { Finding } from "../../findings/finding.js";
import { totalLoss } from "../../findings/text.js";
import { verdictFor } from "../../findings/verdict.js";
import { counted, formatSize, grouped } from "../../text/units.js";
import { allFindings, type PartitionReport, type Report } from "./report.js";
import { isLoss } from "./startup/result.js";

export function isDamageFinding({ code, severity }: Finding): boolean {
  return verdictFor(code, severity) === "damaged";
}

/** Damaged first, and among those the greatest loss; then incomplete; then those with warnings. */
export function worstFirst(partitions: readonly PartitionReport[]): PartitionReport[] {
  const ranked = partitions.map((partition) => {
    const hasWarning = partition.findings.some(({ severity }) => severity === "warning");
    const rank = { damaged: 3, incomplete: 2, healthy: hasWarning ? 1 : 0 }[partition.verdict];
    return { partition, rank, lost: Number(totalLoss(partition.findings).offsets) };
  });
  return ranked.sort((a, b) => b.rank - a.rank || b.lost - a.lost).map(({ partition }) => partition);
}

export function isLoneFile({ path, segments, findings }: PartitionReport): boolean {
  const file = (segments[0] ?? findings[0])?.file;
  return file === null ? segments.length > 0 : file !== undefined && path.endsWith(file);
}

export function unitOf(report: Report): "file" | "partition" {
  return report.partitions.length > 0 && report.partitions.every(isLoneFile) ? "file" : "partition";
}

export const WHEN_EMPTY_IS_NORMAL =
  "That is normal for a partition's newest segment, or after compaction. Only a check of its whole directory can tell whether records are missing.";

/** Files that were given by themselves, and are empty or all zeros. */
export function emptyFilesIn({ partitions }: Report): number {
  return partitions.filter((own) => own.verdict === "healthy" && own.batches === 0 && !own.remote && isLoneFile(own))
    .length;
}

/** The sentence that is printed after the verdict. */
export function verdictSentence(report: Report): string {
  const { partitions } = report;
  const findings = allFindings(report);
  const share = report.shard === null ? "" : ` of shard ${report.shard.index}/${report.shard.count}`;
  const total = counted(partitions.length, unitOf(report)) + share;
  if (report.verdict === "incomplete") {
    const unchecked = findings.filter(({ code, severity }) => verdictFor(code, severity) === "incomplete").length;
    return `No damage was found, but ${counted(unchecked, "thing")} could not be checked.`;
  }
  if (report.verdict === "healthy") {
    const warnings = findings.filter(({ severity }) => severity === "warning").length;
    const empty = emptyFilesIn(report);
    if (empty === 1 && partitions.length === 1) return `This file holds no records. ${WHEN_EMPTY_IS_NORMAL}`;
    const ofEmpty =
      empty === 0 ? "" : ` ${counted(empty, "file holds", "files hold")} no records. ${WHEN_EMPTY_IS_NORMAL}`;
    return `No damage in ${total}${warnings > 0 ? `, with ${counted(warnings, "warning")}` : ""}.${ofEmpty}`;
  }
  const damaged = partitions.filter(({ verdict }) => verdict === "damaged").length;
  const faults = counted(findings.filter(isDamageFinding).length, "error");
  const where =
    damaged === 0 ? "the log directory" : partitions.length === 1 ? total : `${grouped(damaged)} of ${total}`;
  const { offsets, isOpen } = totalLoss(findings);
  if (offsets === 0n && isOpen) return `${faults} in ${where}. The number of lost offsets is unknown.`;
  // Beside a start that loses records, that would be true and would mislead.
  const losesRecords = report.nodes?.some(({ start }) => start?.steps.some(isLoss));
  const isAllRead =
    report.depth !== "listing" && !findings.some(({ code, severity }) => verdictFor(code, severity) === "incomplete");
  if (offsets === 0n) return `${faults} in ${where}.${losesRecords || !isAllRead ? "" : " No record is unreadable."}`;
  return `${faults} in ${where}. ${isOpen ? "More than " : findings.some(({ details }) => details.isUpperBound) ? "Up to " : ""}${counted(offsets, "offset")} cannot be read.`;
}

function listingSentence(partitions: readonly PartitionReport[]): string {
  const remotes = partitions.flatMap(({ remote }) => remote ?? []);
  const segments = counted(
    sum(remotes, (remote) => remote.segments),
    "remote segment",
  );
  const size = formatSize(sum(remotes, ({ storedBytes }) => storedBytes));
  const hasSizes = remotes.every(({ layout, hasMetadata }) => hasMetadata || layout === "aiven");
  const sizes = hasSizes
    ? "presence and sizes"
    : "presence, and sizes where a manifest or the remote metadata gives them";
  return `Listed ${segments} (${size}), and read none. Checked only ${sizes}.`;
}

export function scopeSentence({ partitions, depth }: Report): string {
  if (depth === "listing") return listingSentence(partitions);
  const size = formatSize(sum(partitions, (partition) => partition.sizeBytes));
  const segments = counted(
    sum(partitions, (partition) => partition.segments.length),
    "segment",
  );
  const batches = counted(
    sum(partitions, (partition) => partition.batches),
    "intact batch",
    "intact batches",
  );
  const remote = sum(partitions, (partition) => (partition.remote ? partition.segments.length : 0));
  return `Read ${size} in ${segments}${remote > 0 ? ` (${grouped(remote)} remote)` : ""}: ${batches}. Verified ${depth === "records" ? "every CRC, header and record" : "every CRC and header, but not the records inside"}.`;
}
