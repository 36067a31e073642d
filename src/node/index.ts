export type { PartitionReport, Report, Scope, SegmentReport, Shard } from "../report/report.js";
export { type CheckPathsOptions, checkPaths } from "./check-paths.js";
export { openFile } from "./open-file.js";
