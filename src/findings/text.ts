// Formats a finding as text, for both the terminal and the page.

import { type Style, type Terminal, TerminalText } from "../text/terminal.js";
import { counted, formatOffsets, formatSize, formatTime, grouped } from "../text/units.js";
import type { Finding } from "./finding.js";
import type { Severity } from "./observation.js";
import type { Verdict } from "./verdict.js";

export const VERDICT_STYLES: Readonly<Record<Verdict, Style>> = {
  healthy: "green",
  damaged: "red",
  incomplete: "yellow",
};

export const SEVERITY_STYLES: Readonly<Record<Severity, Style>> = { error: "red", warning: "yellow", info: "cyan" };

/** How many offsets the findings lose, and whether some loss has no known end. */
export function totalLoss(findings: readonly Pick<Finding, "lostOffsets">[]): { offsets: bigint; isOpen: boolean } {
  let [offsets, isOpen] = [0n, false];
  for (const { lostOffsets } of findings) {
    if (lostOffsets === null) continue;
    if (lostOffsets.first === null || lostOffsets.last === null) isOpen = true;
    else offsets += lostOffsets.last - lostOffsets.first + 1n;
  }
  return { offsets, isOpen };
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

function resumeSentence({ resumeOffset, seekOffset, skippedRecords, details }: Finding): string | null {
  if (resumeOffset === null) return null;
  if (details.needsIndex)
    return `unknown without this segment's .index file. The data continues at ${resumeOffset}, but a broker gets past such damage only from an index entry`;
  if (seekOffset === resumeOffset) return `at offset ${seekOffset}`;
  if (seekOffset === null)
    return `the data continues at ${resumeOffset}, but no index entry or later segment lets a broker get past the damage`;
  return `at offset ${seekOffset}. The data continues at ${resumeOffset}, but a broker cannot look up the ${counted(skippedRecords ?? 0, "intact record")} before that`;
}

export function spanText({ position, sizeBytes }: Pick<Finding, "position" | "sizeBytes">): string {
  if (position === null) return "";
  return sizeBytes
    ? `bytes ${position} to ${position + sizeBytes - 1} (${formatSize(sizeBytes)})`
    : `at position ${position}`;
}

/** The parts of a finding that follow its message, as labelled rows. */
export function findingRows(finding: Finding, isBrief = false): [label: string, text: string][] {
  const { consumer, follower, cleaner, broker } = finding.outlook;
  const rows = {
    Lost: lossSentence(finding),
    Resume: resumeSentence(finding),
    Cause: finding.cause,
    ...(isBrief ? {} : { Consumer: consumer, Follower: follower, Cleaner: cleaner }),
    Broker: broker,
    "Way out": finding.wayOut,
  };
  return Object.entries(rows).flatMap(([label, text]) => (text === null ? [] : [[label, text]]));
}

export function writeFinding(out: TerminalText, finding: Finding, indent: string, isRepeat = false): void {
  const { severity, code, position } = finding;
  out.line(
    indent,
    [SEVERITY_STYLES[severity], `${severity} ${code}`],
    position === null ? "" : `  ${spanText(finding)}`,
  );
  out.paragraph(`${indent}  `, finding.message);
  for (const [label, text] of findingRows(finding, isRepeat))
    out.paragraph(`${indent}  ${label.padEnd(10)}`, text, "bold");
}

/** Starts a report with its verdict, and the sentence that follows it. */
export function reportText(terminal: Terminal, verdict: Verdict, sentence: string): TerminalText {
  const out = new TerminalText(terminal);
  out.paragraph(`${verdict.toUpperCase()}: `, sentence, VERDICT_STYLES[verdict]);
  return out;
}
