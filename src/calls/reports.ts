// Stored reports, and results as text for a person.

import { requireInteger, requireOptions, wrongType } from "../base/arguments.js";
import { messageOf, UsageError } from "../base/errors.js";
import { savedText } from "../base/saved-text.js";
import type { Report } from "../features/check/report.js";
import { formatReport } from "../features/check/text.js";
import type { Comparison } from "../features/compare/result.js";
import { formatComparison } from "../features/compare/text.js";
import type { GroupsReport } from "../features/groups/result.js";
import { formatGroups } from "../features/groups/text.js";
import { type MergedReport, Merger } from "../features/merge/merge.js";
import { parseReport as parseStored } from "../features/merge/stored-report.js";
import { formatMerged } from "../features/merge/text.js";
import type { MetadataReport } from "../features/metadata/metadata.js";
import { formatMetadata } from "../features/metadata/text.js";
import { VIEWS } from "../features/metadata/views-text.js";
import type { RebuildPlan } from "../features/rebuild/result.js";
import { formatRebuild } from "../features/rebuild/text.js";
import type { RepairPlan } from "../features/repair/report.js";
import { formatPlan } from "../features/repair/text.js";
import type { TransactionsReport } from "../features/transactions/result.js";
import { formatTransactions } from "../features/transactions/text.js";
import type { UsageReport } from "../features/usage/result.js";
import { formatUsage } from "../features/usage/text.js";
import { parseTopicDescription } from "../format/files/topic-description.js";

import { toJson } from "../text/json.js";
import type { StartupReport } from "./check.js";

const textOf = (content: string | Uint8Array): string =>
  typeof content === "string" ? content.replace(/^\ufeff/, "") : savedText(content);

/** The fields of a report that are bigints. A list's items go by its name. */
const LONG_FIELD =
  /^(first|last|after|before|bound|offsets?|timestamp|producerId|snapshotEnd|claimed\w+)$|[a-z](Offset|Timestamp)$/;

function withBigints(value: unknown, name: string): unknown {
  if (typeof value === "string") return LONG_FIELD.test(name) && /^-?\d{1,20}$/.test(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map((item) => withBigints(item, name));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withBigints(field, key)]));
}

/** Reads back what `segscan check --json` printed, in this release or an earlier one. */
export function parseReport(content: string | Uint8Array): Report {
  const stored = parseStored(textOf(content));
  if ("reason" in stored) throw new UsageError(`That is not a report of check: ${stored.reason}.`);
  const report = withBigints(stored, "") as Report;
  // The first release had neither.
  for (const finding of [report, ...report.partitions].flatMap(({ findings }) => findings)) finding.wayOut ??= null;
  for (const partition of report.partitions) partition.assignment ??= null;
  return report;
}

/** A report for {@link mergeReports}. */
export interface NamedReport {
  /** What findings call it, such as its file's name. */
  name: string;
  /** A report, its JSON, or a function that fetches that when it is needed. */
  report: Report | string | Uint8Array | (() => Promise<string | Uint8Array>);
}

/** Options of {@link mergeReports}. */
export interface MergeOptions {
  /** The output of `kafka-topics --describe`, for a cluster whose metadata log was not checked. */
  describe?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** One verdict for the reports of many hosts or shards, as `segscan merge` gives it. A bad report becomes a finding. */
export async function mergeReports(reports: Iterable<NamedReport>, options: MergeOptions = {}): Promise<MergedReport> {
  requireOptions(options);
  const [merger, assignments] = [new Merger(), parseTopicDescription(options.describe ?? "")];
  if (options.describe !== undefined && assignments.size === 0)
    throw new UsageError("The description names no partition. Give the output of kafka-topics --describe.");
  let count = 0;
  for (const { name, report } of reports) {
    options.signal?.throwIfAborted();
    count++;
    try {
      const content = typeof report === "function" ? await report() : report;
      merger.add(name, typeof content === "object" && "schemaVersion" in content ? toJson(content) : textOf(content));
    } catch (error) {
      options.signal?.throwIfAborted();
      merger.refuse(name, messageOf(error));
    }
  }
  if (count === 0) throw new UsageError("No report was given, so nothing was merged.");
  return merger.finish(assignments);
}

/** Options of {@link toText}. */
export interface TextOptions {
  /** Style the text for a terminal. Default false. */
  color?: boolean | undefined;
  /** Where lines are wrapped. Default 100. */
  columns?: number | undefined;
  /** List everything, where the text would otherwise be brief. */
  verbose?: boolean | undefined;
}

/** Every result that {@link toText} renders. */
export type Result =
  | Report
  | StartupReport
  | MergedReport
  | GroupsReport
  | TransactionsReport
  | MetadataReport
  | Comparison
  | UsageReport
  | RepairPlan
  | RebuildPlan;

/** A result as its command prints it for a person, without a plan's closing commands, which need its paths.
 * Control characters from logs and file names are escaped. */
export function toText(result: Result, { color = false, columns = 100, verbose = false }: TextOptions = {}): string {
  if (typeof result !== "object" || result === null) throw wrongType("result", "a result", result);
  const terminal = { color, columns: requireInteger("columns", columns, 20) };
  if ("hosts" in result) return formatMerged(result, terminal, verbose);
  if ("depth" in result && "shard" in result) {
    const isStartup = result.depth === "startup";
    return formatReport({ ...result, depth: result.depth === "startup" ? "batches" : result.depth }, terminal, {
      isStartup,
      isVerbose: verbose,
    });
  }
  if ("groups" in result) return formatGroups(result, terminal);
  if ("logs" in result) return formatMetadata(result, terminal, verbose ? VIEWS : []);
  if ("unpaired" in result) return formatComparison(result, terminal);
  if ("causes" in result) return formatUsage(result, terminal);
  if ("renames" in result) return formatRebuild(result, result.status === "written" ? "REBUILT" : "PLAN", [], terminal);
  if ("directories" in result)
    return formatPlan(result, result.status === "written" ? "REPAIRED" : "PLAN", [], terminal);
  if ("stateShards" in result) return formatTransactions(result, terminal);
  throw wrongType("result", "a result", result);
}
