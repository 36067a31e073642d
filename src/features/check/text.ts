import { groupBy } from "../../base/collections.js";
import type { Finding } from "../../findings/finding.js";
import type { Severity } from "../../findings/observation.js";
import { reportText, SEVERITY_STYLES, VERDICT_STYLES, writeFinding } from "../../findings/text.js";
import { writeCommand } from "../../text/commands.js";
import type { Style, Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatSize } from "../../text/units.js";
import { adviceFor } from "./advice-text.js";
import { allFindings, type PartitionReport, type Report } from "./report.js";
import type { SegmentReport } from "./result.js";
import { mapCells, type RegionKind, regionsOf } from "./segment-map.js";
import { scopeSentence, unitOf, verdictSentence, worstFirst } from "./summary-text.js";

const MARKS: Readonly<Record<RegionKind | "intact", readonly [Style, string]>> = {
  intact: ["dim", "="],
  damaged: ["red", "X"],
  suspect: ["yellow", "!"],
  unchecked: ["yellow", "?"],
  preallocated: ["dim", "."],
};
const MAX_FINDINGS_PER_PARTITION = 20;
const MAX_PLACES_PER_CODE = 20;
const MAX_TAILS = 2;

function writeMap(out: TerminalText, segment: SegmentReport, findings: readonly Finding[]): void {
  const regions = regionsOf(segment, findings);
  if (!regions.some(({ kind }) => kind === "damaged")) return;
  const kinds = mapCells(segment, regions, Math.min(out.terminal.columns - 40, 60)).map(
    (region): keyof typeof MARKS => region?.kind ?? "intact",
  );
  const legend = [...new Set(kinds)].map((kind) => `${MARKS[kind][1]} ${kind}`).join("  ");
  const runs = kinds.flatMap((kind, at) => (kind === kinds[at - 1] ? [] : [{ kind, at }]));
  const marks = runs.map(
    ({ kind, at }, run) => [MARKS[kind][0], MARKS[kind][1].repeat((runs[run + 1]?.at ?? kinds.length) - at)] as const,
  );
  out.line("  [", ...marks, "]  ", ["dim", legend]);
}

/** @param told The consumer outlooks printed so far. Many findings share one, so each is printed only once. */
function writePartition(out: TerminalText, partition: PartitionReport, told: Set<string | null>): void {
  out.line();
  out.line(["bold", partition.path === "-" ? "standard input" : partition.path], "  ", [
    VERDICT_STYLES[partition.verdict],
    partition.verdict,
  ]);
  const notable = partition.findings.filter(({ severity }) => severity !== "info");
  const errors = notable.filter(({ severity }) => severity === "error");
  const listed = new Set([...new Set([...errors, ...notable])].slice(0, MAX_FINDINGS_PER_PARTITION));
  for (const [file, findings] of groupBy(partition.findings, (finding) => finding.file)) {
    if (!findings.some((finding) => listed.has(finding))) continue;
    const segment = partition.segments.find((candidate) => candidate.file === file);
    if (file !== null)
      out.line(`  ${file}`, ["dim", segment === undefined ? "" : `  ${formatSize(segment.sizeBytes)}`]);
    if (segment !== undefined) writeMap(out, segment, findings);
    for (const finding of findings.filter((candidate) => listed.has(candidate))) {
      writeFinding(out, finding, "  ", told.has(finding.outlook.consumer));
      told.add(finding.outlook.consumer);
    }
  }
  out.more(notable.length - listed.size);
}

/** Warnings and notes repeat across partitions, so the sentences that they share are printed once. */
function writeRemarks(out: TerminalText, partitions: readonly PartitionReport[], severity: Severity): void {
  const remarks = partitions.flatMap((partition) =>
    partition.findings.filter((finding) => finding.severity === severity).map((finding) => ({ partition, finding })),
  );
  for (const group of groupBy(remarks, ({ finding }) => finding.code).values()) {
    const shown = group.slice(0, group[0]?.finding.code === "preallocated-tail" ? MAX_TAILS : MAX_PLACES_PER_CODE);
    const sentences = shown.map(({ finding }) => finding.message.split(/(?<=\.) /));
    const shared = (sentences[0] ?? []).filter((sentence) => sentences.every((message) => message.includes(sentence)));
    out.line();
    for (const [at, { partition, finding }] of shown.entries()) {
      const file = finding.file === null || partition.path.endsWith(finding.file) ? "" : `/${finding.file}`;
      out.line([SEVERITY_STYLES[severity], `${severity} ${finding.code}`], `  ${partition.path}${file}`);
      const own = (sentences[at] ?? []).filter((sentence) => at === shown.length - 1 || !shared.includes(sentence));
      if (own.length > 0) out.paragraph("  ", own.join(" "));
    }
    const outlook = severity === "warning" ? shown.at(-1)?.finding.outlook.broker : null;
    if (outlook) out.paragraph("  Broker  ", outlook, "bold");
    out.more(group.length - shown.length);
  }
}

function writeAdvice(out: TerminalText, damaged: readonly PartitionReport[]): void {
  out.line();
  out.line(["bold", "What to do, in this order"]);
  for (const [index, { title, text, commands }] of adviceFor(damaged).entries()) {
    out.line(["bold", `${index + 1}. ${title}`]);
    out.paragraph("   ", text);
    for (const command of commands) writeCommand(out, "   ", command);
  }
}

/** The report for a person: the verdict, what is wrong, then what to do. */
export function formatReport(report: Report, terminal: Terminal): string {
  const out = reportText(terminal, report.verdict, verdictSentence(report));
  if (report.partitions.some(({ batches }) => batches > 0) || allFindings(report).length === 0) {
    out.paragraph("", scopeSentence(report) + (report.depth === "batches" ? " --deep opens those too." : ""));
  }
  for (const finding of report.findings.filter(({ severity }) => severity !== "info")) {
    out.line();
    out.line(["bold", finding.file ?? ""]);
    writeFinding(out, finding, "  ");
  }

  const partitions = worstFirst(report.partitions);
  const healthy = partitions.filter(({ verdict }) => verdict === "healthy");
  const damaged = partitions.filter(({ verdict }) => verdict === "damaged");
  const told = new Set<string | null>();
  for (const partition of partitions) if (partition.verdict !== "healthy") writePartition(out, partition, told);
  writeRemarks(out, healthy, "warning");
  writeRemarks(out, report.partitions, "info");
  if (report.verdict !== "healthy" && healthy.length > 0) {
    out.line();
    out.line(["green", "healthy"], `  ${counted(healthy.length, `other ${unitOf(report)}`)}`);
  }
  if (damaged.length > 0) writeAdvice(out, damaged);
  return out.toString();
}
