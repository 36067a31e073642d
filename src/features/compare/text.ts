import { type Style, type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatOffsets } from "../../text/units.js";
import {
  COMPARISON_VERDICTS,
  type Comparison,
  type ComparisonVerdict,
  type Difference,
  type PartitionComparison,
} from "./result.js";

const STYLES: Readonly<Record<ComparisonVerdict, Style>> = {
  diverged: "red",
  damaged: "red",
  incomplete: "yellow",
  agree: "green",
};
const CLAUSES: Readonly<Record<ComparisonVerdict, string>> = {
  diverged: "The replicas hold different histories",
  damaged: "A replica is damaged",
  incomplete: "Something could not be checked",
  agree: "The replicas agree, and are intact,",
};

function differenceText(difference: Difference, other: string): string {
  const { replica } = difference;
  if (difference.kind === "segments")
    return `${replica} and ${other} roll segments at different offsets, which is normal.`;
  if (difference.kind === "compaction")
    return `${replica} lacks ${counted(difference.records, "record")} that ${other} has, as happens after compaction.`;
  const offsets = formatOffsets(difference.offsets.first, difference.offsets.last);
  const why = { lag: "it lags", retention: "retention has deleted them", missing: "they are missing from its middle" }[
    difference.kind
  ];
  return `${replica} lacks ${offsets}, which ${other} has: ${why}.`;
}

function writePartition(
  out: TerminalText,
  { topic, partition, verdict, pairs, damage, replicas }: PartitionComparison,
): void {
  out.line();
  out.line(["bold", topic === null ? (replicas[0]?.path ?? "") : `${topic}-${partition}`], "  ", [
    STYLES[verdict],
    verdict,
  ]);
  for (const {
    replicas: [a, b],
    divergence,
    differences,
  } of pairs) {
    if (divergence !== null) {
      const [epochA, epochB] = divergence.leaderEpochs;
      out.paragraph(
        "  ",
        `They first diverge at offset ${divergence.offset}: leader epoch ${epochA} in ${a}, and ${epochB} in ${b}.`,
      );
    }
    for (const difference of differences)
      out.paragraph("  ", differenceText(difference, difference.replica === a ? b : a));
  }
  for (const { replica, code, lostOffsets, intactOn, possiblyOn } of damage) {
    const where =
      intactOn.length > 0
        ? `Intact on ${intactOn.join(", ")}.`
        : possiblyOn.length > 0
          ? `Undamaged on ${possiblyOn.join(", ")}, where compaction or a repair may have removed some.`
          : "No replica here has all of them intact.";
    out.paragraph(
      "  ",
      `${replica} has lost ${formatOffsets(lostOffsets.first, lostOffsets.last)} (${code}). ${where}`,
    );
  }
  if (verdict === "damaged" && damage.length === 0)
    out.paragraph("  ", "A replica has an error that loses no offset; segscan check shows it.");
}

/** A sentence for each verdict that some partition has, worst first. */
function headlineOf(partitions: readonly PartitionComparison[]): string {
  const sentences = COMPARISON_VERDICTS.flatMap((wanted) => {
    const count = partitions.filter(({ verdict }) => verdict === wanted).length;
    return count === 0 ? [] : `${CLAUSES[wanted]} in ${count} of ${counted(partitions.length, "partition")}.`;
  });
  return sentences.join(" ") || "No partition was compared.";
}

export function formatComparison({ verdict, partitions, unpaired, unchecked }: Comparison, terminal: Terminal): string {
  const out = new TerminalText(terminal);
  out.paragraph(`${verdict.toUpperCase()}: `, headlineOf(partitions), STYLES[verdict]);
  if (unpaired.length > 0) out.paragraph("", `${counted(unpaired.length, "partition")} had no second replica here.`);
  for (const { path, message } of unchecked) out.paragraph("", `${path}: ${message}`);
  const shown = partitions.filter(
    (partition) => partition.verdict !== "agree" || partition.pairs.some(({ differences }) => differences.length > 0),
  );
  for (const partition of shown.toSorted(
    (a, b) => COMPARISON_VERDICTS.indexOf(a.verdict) - COMPARISON_VERDICTS.indexOf(b.verdict),
  ))
    writePartition(out, partition);
  return out.toString();
}
