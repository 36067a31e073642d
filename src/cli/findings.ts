import { join } from "node:path";
import type { Finding } from "../findings/finding.js";
import { lossSentence } from "../findings/text.js";
import { verdictFor } from "../findings/verdict.js";
import { isBucketPath } from "../storage/storage.js";
import { conclude } from "./exit-status.js";
import { complain } from "./output.js";

export function placeOf(path: string | null, file: string | null): string {
  if (path === null || file === null) return path ?? file ?? "";
  if (path.endsWith(file)) return path;
  return isBucketPath(path) ? `${path.replace(/\/+$/, "")}/${file}` : join(path, file);
}

/** One line on standard error, for a command whose standard output is records. */
export function printFinding(finding: Finding, place: string): void {
  const { severity, code, position, message } = finding;
  const loss = lossSentence(finding);
  const line = `${place}: ${severity} ${code}${position === null ? "" : ` at position ${position}`}: ${message}${loss === null ? "" : ` Lost: ${loss}.`}`;
  complain(line.replaceAll("\n", "\\n"));
}

/** Prints a finding, unless it is only preallocation, and counts it towards the exit status. */
export function tellFinding(finding: Finding, place: string): void {
  conclude(verdictFor(finding.code, finding.severity));
  if (finding.code !== "preallocated-tail") printFinding(finding, place);
}
