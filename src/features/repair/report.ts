// The plan of a repair as a document. `repair --json` prints it, and a manifest holds it.

import { ascending } from "../../base/collections.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Account } from "./account/count.js";
import type { PlannedRepair } from "./plan-repair.js";
import { cautionMessage, OBSTACLE_MESSAGES, stepMessage } from "./step-text.js";
import type { Caution, Obstacle, Step } from "./steps.js";

export interface DirectoryPlan {
  path: string;
  /** Null for a log directory's own files, and if the directory's name does not give one. */
  topic: string | null;
  partition: number | null;
  /** What the repaired log lacks, by a count that is independent of the steps. */
  account: Account;
  steps: (Step & { message: string })[];
  cautions: (Caution & { message: string })[];
  obstacles: { code: Obstacle; message: string }[];
}

/** What a repair would write, and what it would lose. */
export interface RepairPlan {
  schemaVersion: 1;
  /** The verdict on the input. */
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

export function repairPlanOf({ verdict, directories: planned }: PlannedRepair): RepairPlan {
  const directories = planned.map(({ path, partitionName, account, steps, cautions, obstacles }) => ({
    path,
    topic: partitionName?.topic ?? null,
    partition: partitionName?.partition ?? null,
    account,
    steps: inLogOrder(steps).map((step) => ({ ...step, message: stepMessage(step) })),
    cautions: cautions.map((caution) => ({ ...caution, message: cautionMessage(caution) })),
    obstacles: obstacles.map((code) => ({ code, message: OBSTACLE_MESSAGES[code] })),
  }));
  const hasChanges = planned.some(({ changes }) => changes.size > 0);
  const isBlocked = planned.some(({ obstacles }) => obstacles.length > 0);
  return {
    schemaVersion: 1,
    verdict,
    status: isBlocked ? "blocked" : hasChanges ? "ready" : "nothing-to-repair",
    losesRecords: planned.some(({ account }) => account.lostOffsets.length > 0),
    directories,
  };
}
