// Formats a repair plan as text.

import { groupBy } from "../../base/collections.js";
import type { OffsetRange } from "../../base/ranges.js";
import { lossSentence, spanText, totalLoss } from "../../findings/text.js";
import { type Command, writeClosing, writeCommand } from "../../text/commands.js";
import { shellPath, shellWord } from "../../text/escape.js";
import { type Style, type Terminal, TerminalText } from "../../text/terminal.js";
import { counted } from "../../text/units.js";
import { type DirectoryPlan, type RepairPlan, stepsOf } from "./report.js";
import type { Step } from "./steps.js";

type PlanStep = DirectoryPlan["steps"][number];

const MAX_STEPS = 50;

export function stepSubject(step: PlanStep): string {
  return [step.finding, step.file, spanText(step)].filter(Boolean).join("  ");
}

/** What a step restores and what it loses, as labelled rows. */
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

function writeDirectory(out: TerminalText, directory: DirectoryPlan): void {
  out.line();
  out.line(["bold", directory.path]);
  const { main, routine } = dividedSteps(directory);
  for (const step of main.slice(0, MAX_STEPS)) {
    const style: Style = step.lostOffsets !== null ? "red" : step.action.startsWith("leave") ? "yellow" : "green";
    out.line("  ", [style, step.action], `  ${stepSubject(step)}`);
    out.paragraph("    ", step.message);
    for (const [label, text] of stepRows(step)) out.paragraph(`    ${label.padEnd(6)}`, text, "bold");
    for (const command of stepCommands(step)) writeCommand(out, "    ", command);
  }
  out.more(main.length - MAX_STEPS);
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
  writeClosing(out, closing);
  return out.toString();
}

/** "No record is lost" is said only if the whole log was counted. */
function noLossSentence(plan: RepairPlan, hasGaps: boolean): string {
  const verb = plan.status === "written" ? "is" : "would be";
  if (stepsOf(plan).some(({ action }) => action === "start-at-snapshot"))
    return `No record ${verb} lost that a snapshot does not cover.`;
  const isUnsure = plan.directories.some(
    ({ cautions, obstacles }) =>
      cautions.some(({ code }) => ["unconfirmed-batches", "replica-compacted", "gaps-not-filled"].includes(code)) ||
      obstacles.some(({ code }) => code === "not-checked" || code === "not-a-directory"),
  );
  return hasGaps || isUnsure || plan.verdict === "incomplete"
    ? `No record that could be counted ${verb} lost.`
    : `No record ${verb} lost.`;
}

/** What comes back and what is lost, in a sentence or two. */
export function planSentence(plan: RepairPlan): string {
  const steps = stepsOf(plan);
  const left = steps.filter(({ action }) => action === "leave").length;
  const rest = left === 0 ? "" : ` ${counted(left, "finding")} cannot be fixed by a repair.`;
  if (left === steps.length && plan.status === "blocked") return "No repair can be planned.";
  if (plan.status === "nothing-to-repair") {
    const unchecked = " No damage was found, but not everything could be checked: see segscan check --deep.";
    return `Nothing to repair.${rest || (plan.verdict === "incomplete" ? unchecked : "")}`;
  }
  const restored = totalLoss(steps.map(({ restoredOffsets }) => ({ lostOffsets: restoredOffsets }))).offsets;
  const { offsets, isOpen } = totalLoss(
    plan.directories.flatMap(({ account }) => account.lostOffsets.map((lostOffsets) => ({ lostOffsets }))),
  );
  const isDone = plan.status === "written";
  const back = restored === 0n ? "" : `${counted(restored, "offset")} ${isDone ? "came" : "would come"} back. `;
  const count =
    isOpen && offsets === 0n
      ? "An unknown number of offsets"
      : `${isOpen ? "More than " : ""}${counted(offsets, "offset")}`;
  const verb = !isDone ? "would be" : offsets <= 1n && !(isOpen && offsets === 0n) ? "is" : "are";
  const gaps = plan.directories.flatMap(({ cautions }) =>
    cautions.flatMap((caution) => (caution.code === "gap-left" ? { lostOffsets: caution.offsets } : [])),
  );
  const absent =
    gaps.length === 0
      ? ""
      : ` The log already lacks ${counted(totalLoss(gaps).offsets, "other offset")}, which may have held records.`;
  const lost = plan.losesRecords ? `${count} ${verb} lost for good.` : noLossSentence(plan, gaps.length > 0);
  return back + lost + absent + rest;
}

/** What the user can do about a step. */
export function stepCommands(step: Step): Command[] {
  if (step.action !== "leave-transaction") return [];
  return [
    {
      note: "If you know its outcome, add this with commit or abort:",
      line: `--outcome=${shellWord(`${step.key}=OUTCOME`)}`,
    },
  ];
}

const LOSSLESS_NOTES: Readonly<Record<string, string>> = {
  "--replica OTHER_COPY_DIR": "To lose nothing, first plan with another broker's copy or a backup:",
  "--fix-bits": "This plans to undo a flipped bit, where the CRC shows which it is:",
  "--keep-undecided": "This plans to keep the valid batches whose place in the log is not proven:",
};

/**
 * `lossless`: plans that may save what this one loses, to be tried first. `write`: the command that carries this one
 * out, or null if no flag would let it.
 * @param words The command so far, after `segscan repair`.
 */
export function repairCommands(
  plan: RepairPlan,
  paths: readonly string[],
  words: readonly string[] = [],
): { lossless: Command[]; write: Command | null } {
  const codes = new Set(plan.directories.flatMap(({ obstacles }) => obstacles.map(({ code }) => code)));
  const isLossy = codes.delete("needs-accept-loss");
  const flags = [
    ...(codes.delete("needs-keep") ? ["--keep", "FIRST_OR_LAST"] : []),
    ...(isLossy ? ["--accept-loss"] : []),
  ];
  const lineOf = (...last: string[]): string =>
    ["segscan repair", ...paths.map(shellPath), ...words.map(shellWord), ...last].join(" ");
  const helps = stepsOf(plan).flatMap((step) =>
    step.action === "drop" && step.wouldHelp ? `--${step.wouldHelp}` : [],
  );
  const ways = isLossy ? [...new Set(["--replica OTHER_COPY_DIR", ...helps])] : [];
  const note = `${isLossy ? "Only then accept the loss. " : ""}With the broker stopped, this writes repaired copies and leaves the input alone:`;
  return {
    lossless: ways.map((flag) => ({ note: LOSSLESS_NOTES[flag], line: lineOf(flag) })),
    write:
      codes.size > 0 || plan.status === "nothing-to-repair"
        ? null
        : { note, line: lineOf(...flags, "--out REPAIRED_DIR") },
  };
}
