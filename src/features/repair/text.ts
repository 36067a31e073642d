// A repair plan for a person.

import { groupBy } from "../../base/collections.js";
import type { OffsetRange } from "../../base/ranges.js";
import { type Style, type Terminal, TerminalText } from "../../text/terminal.js";
import { grouped } from "../../text/units.js";
import type { Command } from "../check/advice-text.js";
import { lossSentence, spanText } from "../check/summary-text.js";
import { type DirectoryPlan, planSentence, type RepairPlan, stepCommands } from "./report.js";

type PlanStep = DirectoryPlan["steps"][number];

const MAX_STEPS = 50;

export function stepSubject(step: PlanStep): string {
  return [step.finding, step.file, spanText(step)].filter(Boolean).join("  ");
}

/** What a step brings back and what it loses, as labelled rows. */
export function stepRows({ restoredOffsets, lostOffsets }: PlanStep): [label: string, text: string][] {
  const row = (label: string, offsets: OffsetRange | null): [string, string][] =>
    offsets === null ? [] : [[label, lossSentence({ lostOffsets: offsets, lostTime: null }) ?? ""]];
  return [...row("Back", restoredOffsets), ...row("Lost", lostOffsets)];
}

/** Rebuilt and removed files are many and alike, so each kind is listed in one sentence. */
export function dividedSteps({ steps }: DirectoryPlan): {
  main: PlanStep[];
  routine: [label: string, files: string][];
} {
  const isRoutine = ({ action }: PlanStep): boolean => action === "rebuild" || action === "remove";
  return {
    main: steps.filter((step) => !isRoutine(step)),
    routine: Array.from(
      groupBy(steps.filter(isRoutine), ({ action }) => action),
      ([action, alike]) => [action === "rebuild" ? "Rebuild" : "Remove", alike.map(({ file }) => file).join(", ")],
    ),
  };
}

function writeCommand(out: TerminalText, indent: string, { note, line }: Command): void {
  if (note !== undefined) out.paragraph(indent, note);
  out.line(`${indent}  `, ["cyan", line]);
}

function writeDirectory(out: TerminalText, directory: DirectoryPlan): void {
  out.line();
  out.line(["bold", directory.path]);
  const { main, routine } = dividedSteps(directory);
  for (const step of main.slice(0, MAX_STEPS)) {
    const style: Style = step.lostOffsets !== null ? "red" : step.action.startsWith("leave") ? "yellow" : "green";
    out.line("  ", [style, step.action], `  ${stepSubject(step)}`);
    out.paragraph("    ", step.message);
    for (const [label, text] of stepRows(step)) out.paragraph(`    ${label.padEnd(6)}`, text, "bold");
    for (const command of stepCommands(directory, step)) writeCommand(out, "    ", command);
  }
  if (main.length > MAX_STEPS) out.line(`  and ${grouped(main.length - MAX_STEPS)} more; --json lists them all`);
  for (const [action, files] of routine) out.paragraph(`  ${action.padEnd(9)}`, files, "green");
  for (const { message } of directory.cautions) out.paragraph("  Caution  ", message, "yellow");
  for (const { message } of directory.obstacles) out.paragraph("  Blocked  ", message, "red");
}

/** @param closing Paragraphs and commands that say what was done, or what to do next. */
export function formatPlan(
  plan: RepairPlan,
  headline: string,
  closing: readonly (string | Command)[],
  terminal: Terminal,
): string {
  const out = new TerminalText(terminal);
  out.paragraph(`${headline}: `, planSentence(plan), plan.losesRecords || plan.status === "blocked" ? "red" : "green");
  for (const directory of plan.directories) writeDirectory(out, directory);
  if (closing.length > 0) out.line();
  for (const item of closing) {
    if (typeof item === "string") out.paragraph("", item);
    else writeCommand(out, "", item);
  }
  return out.toString();
}
