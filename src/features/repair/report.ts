// The plan of a repair as a document. `repair --json` prints it, and a manifest holds it.

import { ascending } from "../../base/collections.js";
import type { Verdict } from "../../findings/observation.js";
import type { PartitionName } from "../../format/files/names.js";
import { shellPath, shellWord } from "../../text/escape.js";
import { counted } from "../../text/units.js";
import { abortCommand, type Command } from "../check/advice-text.js";
import type { Report } from "../check/report.js";
import { lossOf } from "../check/summary-text.js";
import type { DirectoryRepair } from "./plan-partition.js";
import { cautionMessage, OBSTACLE_MESSAGES, stepMessage } from "./step-text.js";
import type { Caution, Obstacle, Step } from "./steps.js";

export interface PlannedDirectory extends DirectoryRepair {
  path: string;
  /** The last part of its path. */
  name: string;
  partitionName: PartitionName | null;
  /** False for a log directory. */
  isPartition: boolean;
}

export interface PlannedRepair {
  /** A deep check of the input. */
  report: Report;
  /** Those that need something. */
  directories: PlannedDirectory[];
}

export interface DirectoryPlan {
  path: string;
  /** Null for a log directory's own files, and where no name tells. */
  topic: string | null;
  partition: number | null;
  steps: (Step & { message: string })[];
  cautions: (Caution & { message: string })[];
  obstacles: { code: Obstacle; message: string }[];
}

export interface RepairPlan {
  schemaVersion: 1;
  /** That of the input. */
  verdict: Verdict;
  /** `blocked`: some directory has an obstacle, and then nothing at all is written. */
  status: "nothing-to-repair" | "ready" | "blocked" | "written";
  losesRecords: boolean;
  directories: DirectoryPlan[];
}

export function stepsOf({ directories }: Pick<RepairPlan, "directories">): DirectoryPlan["steps"] {
  return directories.flatMap(({ steps }) => steps);
}

/** Steps about one span come together, in the log's order, and those about whole files after them. */
function inLogOrder(steps: readonly Step[]): Step[] {
  const keyOf = ({ file, position }: Step): string =>
    position === null ? "~" : `${file} ${String(position).padStart(16, "0")}`;
  return steps.toSorted((a, b) => ascending(keyOf(a), keyOf(b)));
}

export function repairPlanOf({ report, directories: planned }: PlannedRepair): RepairPlan {
  const directories = planned.map(({ path, partitionName, steps, cautions, obstacles }) => ({
    path,
    topic: partitionName?.topic ?? null,
    partition: partitionName?.partition ?? null,
    steps: inLogOrder(steps).map((step) => ({ ...step, message: stepMessage(step) })),
    cautions: cautions.map((caution) => ({ ...caution, message: cautionMessage(caution) })),
    obstacles: obstacles.map((code) => ({ code, message: OBSTACLE_MESSAGES[code] })),
  }));
  const hasChanges = planned.some(({ changes }) => changes.size > 0);
  const isBlocked = planned.some(({ obstacles }) => obstacles.length > 0);
  return {
    schemaVersion: 1,
    verdict: report.verdict,
    status: isBlocked ? "blocked" : hasChanges ? "ready" : "nothing-to-repair",
    losesRecords: stepsOf({ directories }).some(({ lostOffsets }) => lostOffsets !== null),
    directories,
  };
}

/** What comes back and what is lost, in a sentence or two. */
export function planSentence(plan: RepairPlan): string {
  const steps = stepsOf(plan);
  const left = steps.filter(({ action }) => action === "leave").length;
  const rest = left === 0 ? "" : ` ${counted(left, "finding")} cannot be mended by a repair.`;
  if (left === steps.length && plan.status === "blocked") return "No repair can be planned.";
  if (plan.status === "nothing-to-repair") {
    const unchecked = " No damage was found, but not everything could be checked: see segscan check --deep.";
    return `Nothing to repair.${rest || (plan.verdict === "incomplete" ? unchecked : "")}`;
  }
  const restored = lossOf(steps.map(({ restoredOffsets }) => ({ lostOffsets: restoredOffsets }))).offsets;
  const { offsets, isOpen } = lossOf(steps);
  const isDone = plan.status === "written";
  const back = restored === 0n ? "" : `${counted(restored, "offset")} ${isDone ? "came" : "would come"} back. `;
  const count =
    isOpen && offsets === 0n
      ? "An unknown number of offsets"
      : `${isOpen ? "More than " : ""}${counted(offsets, "offset")}`;
  const verb = !isDone ? "would be" : offsets <= 1n && !(isOpen && offsets === 0n) ? "is" : "are";
  const lost = isOpen || offsets > 0n ? `${count} ${verb} lost for good.` : `No record ${verb} lost.`;
  const gaps = plan.directories.flatMap(({ cautions }) =>
    cautions.flatMap((caution) => (caution.code === "gap-left" ? { lostOffsets: caution.offsets } : [])),
  );
  const absent = gaps.length === 0 ? "" : ` The log already lacks ${counted(lossOf(gaps).offsets, "other offset")}.`;
  return back + lost + absent + rest;
}

/** What the user can do about a step. */
export function stepCommands({ topic, partition }: DirectoryPlan, step: Step): Command[] {
  if (step.action !== "leave-transaction") return [];
  const decide = {
    note: "If you know its outcome (commit or abort), add:",
    line: `--outcome=${shellWord(`${step.key}=abort`)}`,
  };
  const abort = {
    note: "Or, once the broker runs, end it with:",
    line: abortCommand(topic, partition, step.firstOffset),
  };
  return step.joins === null ? [decide, abort] : [decide];
}

/**
 * The command that carries a plan out, or null if no flag would let it.
 * @param words The command so far, after `segscan repair`.
 */
export function repairCommand(
  plan: RepairPlan,
  paths: readonly string[],
  words: readonly string[] = [],
): Command | null {
  const codes = new Set(plan.directories.flatMap(({ obstacles }) => obstacles.map(({ code }) => code)));
  const flags = [
    ...(codes.delete("needs-keep") ? ["--keep", "FIRST_OR_LAST"] : []),
    ...(codes.delete("needs-accept-loss") ? ["--accept-loss"] : []),
  ];
  if (codes.size > 0 || plan.status === "nothing-to-repair") return null;
  const helps = new Set(
    stepsOf(plan).flatMap((step) => (step.action === "drop" && step.wouldHelp ? `--${step.wouldHelp}` : [])),
  );
  const first = flags.includes("--accept-loss")
    ? `First see what ${["--replica", ...helps].join(" or ")} would save. `
    : "";
  return {
    note: `${first}With the broker stopped, this writes repaired copies and leaves the input alone:`,
    line: ["segscan repair", ...paths.map(shellPath), ...words.map(shellWord), ...flags, "--out REPAIRED_DIR"].join(
      " ",
    ),
  };
}
