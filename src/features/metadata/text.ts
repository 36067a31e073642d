// Formats the metadata report as text.

import { reportText, writeFinding } from "../../findings/text.js";
import type { Terminal } from "../../text/terminal.js";
import { counted } from "../../text/units.js";
import type { MetadataReport } from "./metadata.js";

export function formatMetadata({ verdict, findings: unread, logs }: MetadataReport, terminal: Terminal): string {
  const out = reportText(terminal, verdict, `${counted(logs.length, "metadata log")}.`);
  for (const { file, message } of unread) out.paragraph("", `${file}: ${message}`);
  for (const { path, logStartOffset, logEndOffset, snapshot, isStartCovered, isContinuous, topics, findings } of logs) {
    const cover =
      snapshot === null ? "The log itself starts at 0." : `${snapshot.file} holds all below ${snapshot.endOffset}.`;
    out.line();
    out.line(["bold", path], `  log start offset ${logStartOffset}, log end offset ${logEndOffset}`);
    out.paragraph(
      "  Start  ",
      isStartCovered
        ? cover
        : "NOT COVERED: no intact snapshot reaches the log's start, so topics may be missing below.",
      "bold",
    );
    out.paragraph(
      "  Log    ",
      isContinuous
        ? "Continuous from there on."
        : "NOT CONTINUOUS: records are missing or unreadable, so the topics below may be wrong.",
      "bold",
    );
    for (const finding of findings.slice(0, 20)) writeFinding(out, finding, "  ");
    const rows = topics.map(({ name, id, partitions, cleanupPolicy }) => [
      name,
      id,
      String(partitions),
      cleanupPolicy ?? "(the broker's)",
    ]);
    out.table("  ", ["TOPIC", "ID", "PARTITIONS", "CLEANUP.POLICY"], rows);
  }
  return out.toString();
}
