// Formats the metadata report as text.

import { reportText, writeFinding } from "../../findings/text.js";
import { METADATA_VERSION } from "../../state/metadata/image.js";
import type { Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatTime } from "../../text/units.js";
import type { DescribedLog, MetadataReport } from "./metadata.js";
import { VIEW_WRITERS, type View, writeHistory, writeTable } from "./views-text.js";

const MAX_FINDINGS = 20;

export function writeSummary(out: TerminalText, log: DescribedLog): void {
  const { path, logStartOffset, logEndOffset, snapshot, timestamp, state } = log;
  const cover = snapshot?.endOffset
    ? `${snapshot.file} holds all below ${snapshot.endOffset}.`
    : "The log itself starts at 0.";
  const features = Object.entries(state.features).map(
    ([name, level]) =>
      `${name}=${level}${name === METADATA_VERSION && state.metadataVersion ? ` (${state.metadataVersion})` : ""}`,
  );
  const rows = {
    Cluster:
      log.nodeId === null ? "unknown: no meta.properties lies beside this log" : `${log.clusterId}, node ${log.nodeId}`,
    Start: log.isStartCovered
      ? cover
      : "NOT COVERED: no intact snapshot reaches the log's start, so topics may be missing below.",
    Log: log.isContinuous
      ? "Continuous from there on."
      : "NOT CONTINUOUS: records are missing or unreadable, so the state below may be wrong.",
    "As of":
      logEndOffset === 0n
        ? "before the first record"
        : `offset ${logEndOffset - 1n}${timestamp === null ? "" : `, ${formatTime(timestamp)}`}`,
    Features: features.join(", ") || "none",
  };
  out.heading(path, `  log start offset ${logStartOffset}, log end offset ${logEndOffset}`);
  for (const [label, text] of Object.entries(rows)) out.paragraph(`  ${label.padEnd(10)}`, text, "bold");
  for (const finding of log.findings.slice(0, MAX_FINDINGS)) {
    if (finding.file !== null) out.line(`  ${finding.file}`);
    writeFinding(out, finding, "  ");
  }
  out.more(log.findings.length - MAX_FINDINGS);
}

/** @param views With none, and no history, it lists the topics briefly. */
export function formatMetadata(
  { verdict, findings, logs }: MetadataReport,
  terminal: Terminal,
  views: readonly View[] = [],
): string {
  const out = reportText(terminal, verdict, `${counted(logs.length, "metadata log")}.`);
  for (const { file, message } of findings) out.paragraph("", `${file}: ${message}`);
  for (const log of logs) {
    writeSummary(out, log);
    for (const view of views) VIEW_WRITERS[view](out, log.state);
    if (log.history) writeHistory(out, log.history, log.snapshot?.endOffset ?? log.logStartOffset);
    if (views.length > 0 || log.history) continue;
    const rows = log.topics.map(({ name, id, partitions, cleanupPolicy }) => [
      name,
      id,
      partitions,
      cleanupPolicy ?? "(the broker's)",
    ]);
    writeTable(out, "topics", "TOPIC ID PARTITIONS CLEANUP.POLICY", rows);
  }
  return out.toString();
}
