import { type CheckLogsOptions, checkLogs } from "../calls/check.js";
import type { Report } from "../features/check/report.js";
import { type FromPathsOptions, fromPaths } from "./paths-source.js";

/** Options of {@link checkPaths}. */
export interface CheckPathsOptions extends CheckLogsOptions, FromPathsOptions {}

/**
 * Short for `checkLogs(fromPaths(paths))`. Files are only read.
 * Rejects with code `nothing-to-check` if the paths hold no segment.
 */
export async function checkPaths(paths: readonly string[], options: CheckPathsOptions = {}): Promise<Report> {
  return checkLogs(fromPaths(paths, options), options);
}
