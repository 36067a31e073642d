// A repair plan for a person.
import type { OffsetRange } from "../check/observation.js";
import type { Command } from "./advice.js";
import { type DirectoryPlan, planSentence, type RepairPlan, stepCommands } from "./repair-plan.js";
import { groupBy } from "./segment-map.js";
import { lossSentence, spanText } from "./summary.js";
import { Page, type Style, type Terminal } from "./terminal.js";
import { grouped } from "./units.js";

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

function writeCommand(page: Page, indent: string, { note, line }: Command): void {
  if (note !== undefined) page.paragraph(indent, note);
  page.line(`${indent}  `, ["cyan", line]);
}

function writeDirectory(page: Page, directory: DirectoryPlan): void {
  page.line();
  page.line(["bold", directory.path]);
  const { main, routine } = dividedSteps(directory);
  for (const step of main.slice(0, MAX_STEPS)) {
    const style: Style = step.lostOffsets !== null ? "red" : step.action.startsWith("leave") ? "yellow" : "green";
    page.line("  ", [style, step.action], `  ${stepSubject(step)}`);
    page.paragraph("    ", step.message);
    for (const [label, text] of stepRows(step)) page.paragraph(`    ${label.padEnd(6)}`, text, "bold");
    for (const command of stepCommands(directory, step)) writeCommand(page, "    ", command);
  }
  if (main.length > MAX_STEPS) page.line(`  and ${grouped(main.length - MAX_STEPS)} more; --json lists them all`);
  for (const [action, files] of routine) page.paragraph(`  ${action.padEnd(9)}`, files, "green");
  for (const { message } of directory.cautions) page.paragraph("  Caution  ", message, "yellow");
  for (const { message } of directory.obstacles) page.paragraph("  Blocked  ", message, "red");
}

/** @param closing Paragraphs and commands that say what was done, or what to do next. */
export function formatPlan(
  plan: RepairPlan,
  headline: string,
  closing: readonly (string | Command)[],
  terminal: Terminal,
): string {
  const page = new Page(terminal);
  page.paragraph(`${headline}: `, planSentence(plan), plan.losesRecords || plan.status === "blocked" ? "red" : "green");
  for (const directory of plan.directories) writeDirectory(page, directory);
  if (closing.length > 0) page.line();
  for (const item of closing) {
    if (typeof item === "string") page.paragraph("", item);
    else writeCommand(page, "", item);
  }
  return page.toString();
}
