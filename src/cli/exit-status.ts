import { verdictOf } from "../features/check/report.js";
import type { Finding } from "../findings/finding.js";

export const EXIT = { healthy: 0, damaged: 1, incomplete: 2, usage: 2 } as const;

/** A mistake in the command line, or input that is not what it was said to be. */
export class UsageError extends Error {}

export function exitStatusOf(findings: readonly Finding[], strict = false): number {
  const verdict = verdictOf(findings);
  const failsStrictly = strict && verdict === "healthy" && findings.some(({ severity }) => severity === "warning");
  return failsStrictly ? EXIT.damaged : EXIT[verdict];
}
