// The exit status of every command is decided here, and set nowhere else.

import { allFindings, type Report } from "../features/check/report.js";
import type { Comparison } from "../features/compare/result.js";
import { stepsOf } from "../features/repair/report.js";
import type { Obstacle } from "../features/repair/steps.js";
import type { NoticeLists } from "../features/survivors/notices.js";
import { type Verdict, worstVerdict } from "../findings/verdict.js";
import type { RepairResult } from "../node/repair/repair-paths.js";

/** `incomplete` also stands for bad usage, a refusal and a failure. */
const EXIT: Readonly<Record<Verdict, number>> = { healthy: 0, damaged: 1, incomplete: 2 };

let worst: Verdict = "healthy";

/** Counts a verdict towards the exit status. The worst one wins, so damage outranks a later failure. */
export function conclude(verdict: Verdict): void {
  worst = worstVerdict([worst, verdict]);
  process.exitCode = EXIT[worst];
}

export function concludeCheck(report: Omit<Report, "depth">, isStrict = false): void {
  const hasWarning = isStrict && allFindings(report).some(({ severity }) => severity === "warning");
  conclude(report.verdict === "healthy" && hasWarning ? "damaged" : report.verdict);
}

export function concludeComparison({ verdict }: Comparison): void {
  if (verdict === "diverged" || verdict === "damaged") conclude("damaged");
  else conclude(verdict === "incomplete" ? verdict : "healthy");
}

/** No further flag lifts these: what was asked for cannot be done. */
const BAD_FLAGS: readonly Obstacle[] = [
  "no-such-transaction",
  "outcome-contradicted",
  "other-topic-id",
  "cannot-drop-records",
];

/** A written repair's status depends on the damage that it leaves. Otherwise it depends on the input. */
export function concludeRepair(result: RepairResult, hasDestination: boolean): void {
  const leavesDamage = result.losesRecords || stepsOf(result).some(({ action }) => action.startsWith("leave"));
  const isMisused = result.directories.some(({ obstacles }) => obstacles.some(({ code }) => BAD_FLAGS.includes(code)));
  if (isMisused || (result.status === "blocked" && hasDestination)) conclude("incomplete");
  else if (result.status !== "written") conclude(result.verdict);
  else conclude(leavesDamage ? "damaged" : result.verdict === "incomplete" ? "incomplete" : "healthy");
}

/** For a rebuild or a restore, whose input is damaged by nature: only what cannot be brought back counts. */
export function concludePlan({ obstacles, losses }: NoticeLists, isRefused: boolean): void {
  conclude(isRefused || obstacles.length > 0 ? "incomplete" : losses.length > 0 ? "damaged" : "healthy");
}
