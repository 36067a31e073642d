export type { PartitionReport, Report, Scope, SegmentReport, Shard } from "../features/check/report.js";
export { type CheckPathsOptions, checkPaths } from "../node/check-paths.js";
export { openFile } from "../node/open-file.js";
