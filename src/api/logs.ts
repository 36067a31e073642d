export { type CheckLogsOptions, checkLogs, checkStartup, type StartupReport } from "../calls/check.js";
export {
  decodeInternalRecord,
  decodeSideFile,
  openSchemas,
  parseServerConfig,
  type SchemaOptions,
  type Schemas,
  type SideFile,
} from "../calls/decoders.js";
export { planRebuild, planRepair, type RebuildOptions, type RepairOptions } from "../calls/plans.js";
export {
  fromFiles,
  fromStorage,
  type LogStorage,
  type SourceOptions,
  type StoredFile,
} from "../calls/portable-sources.js";
export {
  compareReplicas,
  type GroupsOptions,
  type MetadataOptions,
  readGroups,
  readMetadata,
  readTransactions,
  readUsage,
  type Time,
  type UsageOptions,
} from "../calls/questions.js";
export {
  type DumpedRecord,
  type DumpRecordsOptions,
  dumpRecords,
  type FindRecordsOptions,
  findRecords,
} from "../calls/records.js";
export {
  type MergeOptions,
  mergeReports,
  type NamedReport,
  parseReport,
  type Result,
  type TextOptions,
  toText,
} from "../calls/reports.js";
export type { LogOptions, LogSource } from "../calls/source.js";
export type { Report } from "../features/check/report.js";
export type { Comparison } from "../features/compare/result.js";
export type { GroupsReport } from "../features/groups/result.js";
export type { MergedReport } from "../features/merge/merge.js";
export type { MetadataReport } from "../features/metadata/metadata.js";
export type { VoterChoice } from "../features/rebuild/quorum.js";
export type { RebuildPlan } from "../features/rebuild/result.js";
export type { RepairPlan } from "../features/repair/report.js";
export type { Choices } from "../features/repair/steps.js";
export type { TransactionsReport } from "../features/transactions/result.js";
export type { UsageReport } from "../features/usage/result.js";
export type { ServerConfig } from "../format/files/server-config.js";
export type { DecodedFields, PlainRecord } from "../format/messages/plain.js";
export type { SchemaFile } from "../values/decoder.js";
