export type { PartitionReport, Report, Scope } from "../features/check/report.js";
export type { RemoteSummary, SegmentReport } from "../features/check/result.js";
export type { Shard } from "../features/check/shard.js";
export type { Caveat, Effect, NodeReport, Start, StartStep } from "../features/check/startup/result.js";
export { type CheckPathsOptions, checkPaths } from "../node/check-paths.js";
export type { RemoteOptions } from "../node/disk-logs.js";
export { openFile } from "../node/open-file.js";
export { type FromPathsOptions, fromPaths } from "../node/paths-source.js";
export { type ReadPartitionOptions, readPartition } from "../node/read-partition.js";
export type { Destination } from "../node/repair/destination.js";
export { type RebuildPathsOptions, type RebuildResult, rebuildPaths } from "../node/repair/rebuild-paths.js";
export {
  type RepairPathsOptions,
  type RepairResult,
  repairPaths,
  type UndoResult,
  undoWrite,
} from "../node/repair/repair-paths.js";
