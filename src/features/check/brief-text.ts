// The body of a report with many findings. What holds for many partitions is said once, with a count.

import { groupBy } from "../../base/collections.js";
import type { Finding } from "../../findings/finding.js";
import { findingRows, SEVERITY_STYLES, totalLoss } from "../../findings/text.js";
import type { TerminalText } from "../../text/terminal.js";
import { counted, grouped } from "../../text/units.js";
import type { Report } from "./report.js";
import { lastName, someOf } from "./start-text.js";
import { worstFirst } from "./summary-text.js";

const MAX_EXAMPLES = 2;
const MAX_KINDS = 8;
const SHOWN_ROWS = ["Lost", "Broker", "Way out"];

interface Placed {
  place: string;
  isPartition: boolean;
  finding: Finding;
}

function writeKind(out: TerminalText, same: readonly Placed[], hasExample: boolean): void {
  const { place, isPartition, finding } = same[0] as Placed;
  const places = [...new Set(same.map((found) => found.place))];
  const { offsets } = totalLoss(same.map((found) => found.finding));
  const count = counted(places.length, isPartition || finding.code === "missing-partition" ? "partition" : "place");
  const label = [SEVERITY_STYLES[finding.severity], `${finding.severity} ${finding.code}`] as const;
  out.line(
    label,
    `  ${count}${offsets > 0n ? `, ${counted(offsets, "offset")} lost` : ""}`,
    hasExample
      ? ""
      : `: ${someOf(
          places.map((path) => lastName(path)),
          1,
        )}`,
  );
  if (!hasExample) return;
  if (places.length > 1) out.paragraph("  In        ", someOf(places.map((path) => lastName(path))), "bold");
  out.line(
    ["bold", places.length > 1 ? "  Such as   " : "  In        "],
    isPartition && finding.file !== null ? `${place}/${finding.file}` : place,
  );
  out.paragraph(" ".repeat(12), finding.message);
  for (const [name, text] of findingRows(finding))
    if (SHOWN_ROWS.includes(name)) out.paragraph(`  ${name.padEnd(10)}`, text, "bold");
  out.line();
}

/** Errors first. Among them, what stops a start, and then the greatest loss. */
export function writeBriefly(out: TerminalText, report: Report): void {
  const placed = [
    ...report.findings.map((finding) => ({ place: finding.file ?? "", isPartition: false, finding })),
    ...worstFirst(report.partitions).flatMap(({ path, findings }) =>
      findings.map((finding) => ({ place: path, isPartition: true, finding })),
    ),
  ].filter(({ finding }) => finding.severity !== "info");
  const fatal = new Set(
    report.nodes?.flatMap(
      ({ start }) => start?.steps.flatMap(({ effect, code }) => (effect === "exits" ? code : [])) ?? [],
    ),
  );
  const rank = ([first]: Placed[]): number =>
    first?.finding.severity === "error" ? 1 + Number(fatal.has(first.finding.code)) : 0;
  const kinds = [...groupBy(placed, ({ finding }) => `${finding.severity} ${finding.code}`).values()].sort(
    (a, b) => rank(b) - rank(a),
  );
  out.line();
  for (const [at, same] of kinds.slice(0, MAX_KINDS).entries()) writeKind(out, same, at < MAX_EXAMPLES);
  const more = kinds.length > MAX_KINDS ? `There are ${grouped(kinds.length - MAX_KINDS)} more kinds. ` : "";
  out.line(["dim", `${more}--verbose lists every partition, and gives the advice in full.`]);
}
