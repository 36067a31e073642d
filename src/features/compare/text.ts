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
  unpaired: "yellow",
  lagging: "yellow",
  trimmed: "green",
  compacted: "green",
  agree: "green",
};
const CLAUSES: Readonly<Record<ComparisonVerdict, string>> = {
  diverged: "The replicas hold different histories",
  damaged: "A replica is damaged",
  incomplete: "Something could not be checked",
  unpaired: "There is no second replica",
  lagging: "A replica is behind another",
  trimmed: "A replica starts later than another",
  compacted: "A replica is compacted further than another",
  agree: "The replicas agree, and are intact,",
};
const MAX_LISTED = 50;

function differenceText(difference: Difference, other: string): string {
  const { replica } = difference;
  if ("offsets" in difference) {
    const why = { lag: "it lags", retention: "its log starts after them", missing: "they are missing from its middle" };
    const { first, last } = difference.offsets;
    return `${replica} lacks ${formatOffsets(first, last)}, which ${other} has: ${why[difference.kind]}.`;
  }
  if ("records" in difference) {
    const lacks = `${replica} lacks ${counted(difference.records, "record")} that ${other} has`;
    return difference.kind === "compaction"
      ? `${lacks}, as happens after compaction.`
      : `${lacks}, and these files do not show whether compaction removed them. They are lost unless the topic is compacted.`;
  }
  return difference.kind === "segments"
    ? `${replica} and ${other} roll segments at different offsets, which is normal.`
    : `${replica} and ${other} have no record in common, so nothing shows that they are the same log.`;
}

function writePartition(
  out: TerminalText,
  { topic, partition, verdict, pairs, damage, replicas }: PartitionComparison,
): void {
  out.heading(topic === null ? (replicas[0]?.path ?? "") : `${topic}-${partition}`, "  ", [STYLES[verdict], verdict]);
  for (const {
    replicas: [a, b],
    divergence,
    differences,
  } of pairs) {
    if (divergence?.topicIds) {
      const [idA, idB] = divergence.topicIds;
      out.paragraph("  ", `They belong to different topics: id ${idA} in ${a}, and ${idB} in ${b}.`);
    } else if (divergence !== null) {
      const [epochA, epochB] = divergence.leaderEpochs;
      out.paragraph(
        "  ",
        `They first diverge at offset ${divergence.offset}: leader epoch ${epochA} in ${a}, and ${epochB} in ${b}.`,
      );
    }
    for (const difference of differences.slice(0, MAX_LISTED))
      out.paragraph("  ", differenceText(difference, difference.replica === a ? b : a));
    out.more(differences.length - MAX_LISTED);
  }
  for (const { replica, code, lostOffsets, intactOn, possiblyOn } of damage.slice(0, MAX_LISTED)) {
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
  out.more(damage.length - MAX_LISTED);
  const hasMissing = pairs.some(({ differences }) => differences.some(({ kind }) => kind === "missing"));
  if (verdict === "damaged" && damage.length === 0 && !hasMissing)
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
  const isOfRest = !partitions.some((partition) => partition.verdict === verdict);
  const lead = isOfRest ? "Not everything was compared. " : "";
  out.paragraph(`${verdict.toUpperCase()}: `, lead + headlineOf(partitions), STYLES[verdict]);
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
