// The sentences that sum up a report, for the terminal and the page alike.

import { sum } from "../../base/collections.js";
import type { Finding } from "../../findings/finding.js";
import { verdictFor } from "../../findings/observation.js";
import { counted, formatOffsets, formatSize, formatTime, grouped } from "../../text/units.js";
import { allFindings, type PartitionReport, type Report } from "./report.js";

export function isDamage({ code, severity }: Finding): boolean {
  return verdictFor(code, severity) === "damaged";
}

/** How many offsets the findings lose, and whether some loss has no known end. */
export function lossOf(findings: readonly Pick<Finding, "lostOffsets">[]): { offsets: bigint; isOpen: boolean } {
  let [offsets, isOpen] = [0n, false];
  for (const { lostOffsets } of findings) {
    if (lostOffsets === null) continue;
    if (lostOffsets.first === null || lostOffsets.last === null) isOpen = true;
    else offsets += lostOffsets.last - lostOffsets.first + 1n;
  }
  return { offsets, isOpen };
}

/** Damaged first, and among those the greatest loss; then incomplete; then those with warnings. */
export function worstFirst(partitions: readonly PartitionReport[]): PartitionReport[] {
  const ranked = partitions.map((partition) => {
    const hasWarning = partition.findings.some(({ severity }) => severity === "warning");
    const rank = { damaged: 3, incomplete: 2, healthy: hasWarning ? 1 : 0 }[partition.verdict];
    return { partition, rank, lost: Number(lossOf(partition.findings).offsets) };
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

/** Follows the verdict's own word. */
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
    return `No damage in ${total}${warnings > 0 ? `, with ${counted(warnings, "warning")}` : ""}.`;
  }
  const damaged = partitions.filter(({ verdict }) => verdict === "damaged").length;
  const faults = counted(findings.filter(isDamage).length, "error");
  const where =
    damaged === 0 ? "the log directory" : partitions.length === 1 ? total : `${grouped(damaged)} of ${total}`;
  const { offsets, isOpen } = lossOf(findings);
  if (offsets === 0n)
    return `${faults} in ${where}. ${isOpen ? "Nothing tells how many offsets are lost." : "No record is unreadable."}`;
  return `${faults} in ${where}. ${isOpen ? "More than " : ""}${counted(offsets, "offset")} cannot be read.`;
}

export function scopeSentence({ partitions, depth }: Report): string {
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
  return `Read ${size} in ${segments}: ${batches}. Verified ${depth === "records" ? "every CRC, header and record" : "every CRC and header, but not the records inside"}.`;
}

export function lossSentence({ lostOffsets, lostTime }: Pick<Finding, "lostOffsets" | "lostTime">): string | null {
  if (lostOffsets === null) return null;
  const { first, last } = lostOffsets;
  const count = first !== null && last !== null && last > first ? ` (${grouped(last - first + 1n)})` : "";
  const [after, before] = [lostTime?.after ?? null, lostTime?.before ?? null];
  const offsets = formatOffsets(first, last) + count;
  if (after === null) return before === null ? offsets : `${offsets}, before ${formatTime(before)}`;
  return before === null
    ? `${offsets}, after ${formatTime(after)}`
    : `${offsets}, between ${formatTime(after)} and ${formatTime(before)}`;
}

function resumeSentence({ resumeOffset, seekOffset, skippedRecords }: Finding): string | null {
  if (resumeOffset === null) return null;
  if (seekOffset === resumeOffset) return `at offset ${seekOffset}`;
  if (seekOffset === null)
    return `the data goes on at ${resumeOffset}, but no index entry or later segment leads a broker past the damage`;
  return `at offset ${seekOffset}. The data goes on at ${resumeOffset}, but a broker cannot look up the ${counted(skippedRecords ?? 0, "intact record")} before that`;
}

export function spanText({ position, sizeBytes }: Pick<Finding, "position" | "sizeBytes">): string {
  if (position === null) return "";
  return sizeBytes
    ? `bytes ${position} to ${position + sizeBytes - 1} (${formatSize(sizeBytes)})`
    : `at position ${position}`;
}

/** What a finding has to say after its message, as labelled rows. */
export function findingRows(finding: Finding, isBrief = false): [label: string, text: string][] {
  const { consumer, follower, cleaner, broker } = finding.outlook;
  const rows = {
    Lost: lossSentence(finding),
    Resume: resumeSentence(finding),
    Cause: finding.cause,
    ...(isBrief ? {} : { Consumer: consumer, Follower: follower, Cleaner: cleaner }),
    Broker: broker,
  };
  return Object.entries(rows).flatMap(([label, text]) => (text === null ? [] : [[label, text]]));
}
