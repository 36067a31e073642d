import { SegscanError } from "../base/errors.js";
import { type Finding, findingOf } from "./finding.js";
import type { Observation } from "./observation.js";

/** Thrown when a reader with no `onFinding` reaches bytes that cannot be read. Its code is `damage`. */
export class DamageError extends SegscanError {
  override readonly name: string = "DamageError";
  /** What is wrong, where, and which offsets it costs. */
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(
      "damage",
      `${finding.code}${finding.position === null ? "" : ` at position ${finding.position}`}: ${finding.message}`,
    );
    this.finding = finding;
  }
}

export function damageErrorOf(observation: Observation): DamageError {
  return new DamageError(findingOf(observation));
}
