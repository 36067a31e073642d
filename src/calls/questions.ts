// The calls that answer one question each about some logs.

import { optionalInt64, requireInt64, requireStrings } from "../base/arguments.js";
import { compareLogs } from "../features/compare/compare.js";
import type { Comparison } from "../features/compare/result.js";
import { replayGroups } from "../features/groups/groups.js";
import type { GroupsReport } from "../features/groups/result.js";
import { describeMetadata, type MetadataReport } from "../features/metadata/metadata.js";
import type { TransactionsReport } from "../features/transactions/result.js";
import { findTransactions } from "../features/transactions/transactions.js";
import type { UsageReport } from "../features/usage/result.js";
import { measureUsage } from "../features/usage/usage.js";
import type { ServerConfig } from "../format/files/server-config.js";
import { onlyTopics } from "../log/open-logs.js";
import type { CheckOptions } from "../storage/options.js";
import { type LogOptions, type LogSource, withLogsOf } from "./source.js";

/** A date, or epoch milliseconds. */
export type Time = Date | bigint | number;

const timeOf = (name: string, time: Time): bigint => requireInt64(name, time instanceof Date ? time.getTime() : time);

/** Options of {@link readGroups}. */
export interface GroupsOptions extends Omit<LogOptions, "topics"> {
  /** Only these groups. */
  groups?: readonly string[] | undefined;
  /** Give the offsets as they were then. */
  asOf?: Time | undefined;
  /** Also give offsets that were deleted, while the log still has them. */
  includeExpired?: boolean | undefined;
  /** Work out, for each group that is stuck at damaged offsets, where it can go on. */
  skipDamage?: boolean | undefined;
  /** Work out, for each offset that its log does not hold, the first unread record. */
  resetOutOfRange?: boolean | undefined;
}

/** Consumer groups, their offsets and their lag, replayed from `__consumer_offsets`, as `segscan groups` gives them. */
export async function readGroups(source: LogSource, options: GroupsOptions = {}): Promise<GroupsReport> {
  return withLogsOf(source, options, { rereads: "groups" }, (logs, threads) => {
    requireStrings("groups", options.groups ?? []);
    return replayGroups(logs, {
      ...options,
      asOf: options.asOf === undefined ? undefined : timeOf("asOf", options.asOf),
      threads,
    });
  });
}

/** The open transactions, and which of them hang, as `segscan transactions` gives them. */
export async function readTransactions(source: LogSource, options: LogOptions = {}): Promise<TransactionsReport> {
  return withLogsOf(source, options, { rereads: "transactions" }, (logs, threads) =>
    findTransactions(logs, { ...options, threads }),
  );
}

/** Options of {@link readMetadata}. */
export interface MetadataOptions extends LogOptions {
  /** Give the state at that time. */
  asOf?: Time | undefined;
  /** Give the state after this record. */
  asOfOffset?: bigint | number | undefined;
  /** Also say when topics were created, changed and deleted. */
  history?: boolean | undefined;
}

/** The cluster's state, replayed from `__cluster_metadata`, as `segscan metadata` gives it. Secrets stay hidden. */
export async function readMetadata(source: LogSource, options: MetadataOptions = {}): Promise<MetadataReport> {
  return withLogsOf(source, options, { rereads: "metadata" }, (logs) => {
    const offset = optionalInt64("asOfOffset", options.asOfOffset);
    const time = options.asOf === undefined ? undefined : { time: timeOf("asOf", options.asOf) };
    return describeMetadata(logs, { ...options, asOf: offset === null ? time : { offset } });
  });
}

/** Where replicas diverge, and which has each damaged range intact, as `segscan compare` says. */
export async function compareReplicas(source: LogSource, options: LogOptions & CheckOptions = {}): Promise<Comparison> {
  return withLogsOf(source, options, { rereads: "compare" }, (logs, threads) =>
    compareLogs(onlyTopics(logs, options.topics), { ...options, threads }),
  );
}

/** Options of {@link readUsage}. */
export interface UsageOptions extends LogOptions {
  /** Also count the keys and tombstones, and what compaction would free. */
  deep?: boolean | undefined;
  /** The broker's own, for the topics that set no retention. */
  config?: ServerConfig | undefined;
}

/** Where the bytes are, and why they have not been deleted, as `segscan usage` says. */
export async function readUsage(source: LogSource, options: UsageOptions = {}): Promise<UsageReport> {
  const needs = { readsTiers: true, rereads: options?.deep ? "usage --deep" : undefined };
  return withLogsOf(source, options, needs, (logs, threads) => measureUsage(logs, { ...options, threads }));
}
