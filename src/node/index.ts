export type { PartitionReport, Report, SegmentReport } from "../report/report.js";
export { type CheckPathsOptions, checkPaths } from "./check-paths.js";
export { openFile } from "./open-file.js";
