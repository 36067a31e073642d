import { groupBy } from "../../base/collections.js";
import type { Finding } from "../../findings/finding.js";
import type { Severity } from "../../findings/observation.js";
import { SEVERITY_STYLES, VERDICT_STYLES, writeFinding } from "../../findings/text.js";
import { isNotable } from "../../findings/verdict.js";
import { writeCommand } from "../../text/commands.js";
import { type Style, type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatSize } from "../../text/units.js";
import { adviceFor } from "./advice-text.js";
import { writeBriefly } from "./brief-text.js";
import type { Step } from "./replica-advice.js";
import { allFindings, type PartitionReport, type Report } from "./report.js";
import type { SegmentReport } from "./result.js";
import { mapCells, type RegionKind, regionsOf } from "./segment-map.js";
import { caveatSentences, startSentence } from "./start-text.js";
import { scopeSentence, unitOf, verdictSentence, worstFirst } from "./summary-text.js";

const MARKS: Readonly<Record<RegionKind | "intact", readonly [Style, string]>> = {
  intact: ["dim", "="],
  damaged: ["red", "X"],
  suspect: ["yellow", "!"],
  unchecked: ["yellow", "?"],
  preallocated: ["dim", "."],
};
const MAX_FINDINGS_PER_PARTITION = 20;
const MAX_PLACES_PER_CODE = 3;
/** With more troubled partitions and files than this, the report is brief. */
const MAX_PLACES_IN_FULL = 4;
const MAX_NODES = 3;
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
function writePartition(
  out: TerminalText,
  partition: PartitionReport,
  told: Set<string | null>,
  isVerbose: boolean,
): void {
  out.line();
  out.line(["bold", partition.path === "-" ? "standard input" : partition.path], "  ", [
    VERDICT_STYLES[partition.verdict],
    partition.verdict,
  ]);
  const notable = partition.findings.filter(({ severity }) => severity !== "info");
  const errors = notable.filter(({ severity }) => severity === "error");
  const listed = new Set(
    [...new Set([...errors, ...notable])].slice(0, isVerbose ? undefined : MAX_FINDINGS_PER_PARTITION),
  );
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
  out.more(notable.length - listed.size, "--verbose");
}

/** Warnings and notes repeat across partitions, so the sentences that they share are printed once. */
function writeRemarks(
  out: TerminalText,
  partitions: readonly PartitionReport[],
  severity: Severity,
  isVerbose: boolean,
): void {
  const remarks = partitions.flatMap((partition) =>
    partition.findings.filter((finding) => finding.severity === severity).map((finding) => ({ partition, finding })),
  );
  for (const group of groupBy(remarks, ({ finding }) => finding.code).values()) {
    const shown = isVerbose
      ? group
      : group.slice(0, group[0]?.finding.code === "preallocated-tail" ? MAX_TAILS : MAX_PLACES_PER_CODE);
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
    out.more(group.length - shown.length, "--verbose");
  }
}

function writeAdvice(out: TerminalText, steps: readonly Step[], isBrief: boolean): void {
  out.line();
  out.line(["bold", "What to do, in this order"]);
  for (const [index, { title, text, brief, commands }] of steps.entries()) {
    out.line(["bold", `${index + 1}. ${title}`]);
    if (!isBrief || brief) out.paragraph("   ", (isBrief && brief) || text);
    // The first step's commands open the report too.
    for (const command of isBrief ? commands.slice(0, Number(index > 0)) : commands) writeCommand(out, "   ", command);
  }
}

export interface ReportStyle {
  /** The report is the gate's, for which only what a start reads was read. */
  isStartup?: boolean;
  isVerbose?: boolean;
}

const GATE_LEADS = { healthy: "SAFE TO START: ", damaged: "DO NOT START: ", incomplete: "UNKNOWN: " };

/** The verdict and what is at stake. The start's answer leads, unless it is an unasked-for "starts" or "unknown". */
function writeOpening(out: TerminalText, report: Report, { isStartup, isVerbose }: ReportStyle): void {
  const { verdict, nodes = [], partitions } = report;
  const starts = nodes
    .flatMap((node) => (node.start === null ? [] : { node, start: node.start }))
    .sort((a, b) => Math.sign(b.start.steps.length) - Math.sign(a.start.steps.length));
  const leading = starts
    .slice(0, 1)
    .find(({ start }) => start.steps.length > 0 || !start.caveats.includes("no-config"));
  const answerOf = ({ node, start }: (typeof starts)[number]): string =>
    startSentence(
      node,
      start,
      nodes.some((other) => other !== node && other.nodeId === node.nodeId),
    );
  const sentences = [leading && answerOf(leading), !isStartup && verdictSentence(report)];
  const gateLead =
    verdict === "healthy" && leading?.start.outcome === "unknown" ? "NO OBSTACLE FOUND: " : GATE_LEADS[verdict];
  out.paragraph(
    isStartup ? gateLead : `${verdict.toUpperCase()}: `,
    sentences.filter(Boolean).join(" "),
    VERDICT_STYLES[verdict],
  );
  if (isStartup) out.paragraph("", "Only what a start reads was checked. Without --startup, every batch is.");
  else if (
    report.depth === "listing" ||
    partitions.some(({ batches }) => batches > 0) ||
    allFindings(report).length === 0
  )
    out.paragraph("", scopeSentence(report) + (report.depth === "batches" ? " --deep opens those too." : ""));

  const shown = isVerbose ? starts : starts.slice(0, MAX_NODES);
  const told = new Set<string>();
  for (const found of shown) {
    const caveats = caveatSentences(found.start).filter((sentence) => told.size < told.add(sentence).size);
    const text = [...(found === leading ? [] : [answerOf(found)]), ...caveats].join(" ");
    if (text !== "") out.paragraph(found === leading ? "Basis  " : "Start  ", text, "bold");
  }
  out.more(starts.length - shown.length, "--verbose");
  const atRisk = partitions.filter(({ findings }) =>
    findings.some(
      ({ severity, deletedAtStart }) => severity === "error" && deletedAtStart?.unclean && !deletedAtStart.clean,
    ),
  );
  if (starts.length > 0 && starts.every(({ start }) => start.isClean) && atRisk.length > 0)
    out.paragraph(
      "Risk   ",
      `After a crash, a start would delete records of ${counted(atRisk.length, "partition")}.`,
      "bold",
    );
}

function writeInFull(out: TerminalText, report: Report, isVerbose: boolean): void {
  for (const finding of report.findings.filter(isNotable)) {
    out.line();
    out.line(["bold", finding.file ?? ""]);
    writeFinding(out, finding, "  ");
  }
  const partitions = worstFirst(report.partitions);
  const healthy = partitions.filter(({ verdict }) => verdict === "healthy");
  const told = new Set<string | null>();
  for (const partition of partitions)
    if (partition.verdict !== "healthy") writePartition(out, partition, told, isVerbose);
  writeRemarks(out, healthy, "warning", isVerbose);
  writeRemarks(out, report.partitions, "info", isVerbose);
}

/** The report for a person: the verdict, the next command, what is wrong, then all that there is to do. */
export function formatReport(report: Report, terminal: Terminal, style: ReportStyle = {}): string {
  const { isStartup = false, isVerbose = false } = style;
  const out = new TerminalText(terminal);
  writeOpening(out, report, style);
  const troubled = report.partitions.filter(({ verdict }) => verdict !== "healthy");
  const advice = adviceFor(worstFirst(troubled.filter(({ verdict }) => verdict === "damaged")));
  for (const [at, { line }] of (advice[0]?.commands ?? []).entries())
    out.line(["bold", at === 0 ? "Next   " : "       "], ["cyan", line]);

  const isBrief = !isVerbose && troubled.length + report.findings.filter(isNotable).length > MAX_PLACES_IN_FULL;
  if (isBrief) writeBriefly(out, report);
  else writeInFull(out, report, isVerbose);
  const healthy = report.partitions.length - troubled.length;
  if (report.verdict !== "healthy" && healthy > 0 && !isStartup) {
    if (!isBrief) out.line();
    out.line(["green", "healthy"], `  ${counted(healthy, `${troubled.length > 0 ? "other " : ""}${unitOf(report)}`)}`);
  }
  if (advice.length > 0) writeAdvice(out, advice, isBrief);
  return out.toString();
}
