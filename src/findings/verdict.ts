// From findings to a verdict.

import type { Span } from "../base/span.js";
import type { FindingCode } from "./facts.js";
import type { Observation, Severity } from "./observation.js";
import { TRAITS, traitsOf } from "./traits.js";

/** `incomplete`: no damage was found, but something was unreadable or past a limit. */
export type Verdict = "healthy" | "damaged" | "incomplete";

/** The verdict that one finding implies. A stored report can have a code from a later release. */
export function verdictFor(code: string, severity: Severity): Verdict {
  if (severity !== "info" && TRAITS[code as FindingCode]?.records === "unread") return "incomplete";
  return severity === "error" ? "damaged" : "healthy";
}

export function worstVerdict(verdicts: readonly Verdict[]): Verdict {
  return verdicts.includes("damaged") ? "damaged" : verdicts.includes("incomplete") ? "incomplete" : "healthy";
}

export function verdictOf(observations: readonly Observation[]): Verdict {
  return worstVerdict(observations.map(({ fact, severity }) => verdictFor(fact.code, severity)));
}

export const isDamage = ({ fact, severity }: Observation): boolean => verdictFor(fact.code, severity) === "damaged";
export const isUnread = ({ fact, severity }: Observation): boolean => verdictFor(fact.code, severity) === "incomplete";

/** Whether it rules out the verdict `healthy`. */
export const isTrouble = (observation: Observation): boolean => isDamage(observation) || isUnread(observation);

/** Whether it is more than a note. */
export const isNotable = ({ severity }: Pick<Observation, "severity">): boolean => severity !== "info";

/** An observation of damaged bytes whose records cannot be read. */
export type DamagedSpan = Observation & Span;

export function isDamagedSpan(observation: Observation): observation is DamagedSpan {
  return traitsOf(observation).records === "lost" && isDamage(observation);
}
