import { wrongType } from "../base/arguments.js";
import { UsageError } from "../base/errors.js";
import { checkListings } from "../features/check/remote/quick.js";
import { type Report, reportOf } from "../features/check/report.js";
import { requireShard, type Shard } from "../features/check/shard.js";
import { checkNodes } from "../features/check/startup/check-nodes.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import type { ServerConfig } from "../format/files/server-config.js";
import { onlyTopics } from "../log/open-logs.js";
import type { CheckOptions } from "../storage/options.js";
import { type LogOptions, type LogSource, requireSource, withLogsOf } from "./source.js";

/** Options of {@link checkLogs}. */
export interface CheckLogsOptions extends LogOptions, CheckOptions {
  /** Check only this share of the partitions. A partition's share depends on its name alone. */
  shard?: Shard | undefined;
  /** What the report calls this machine. Default: its host name, for paths. */
  host?: string | undefined;
  /** Read no segment: only check that the objects in tiered storage are there, with their sizes. */
  quick?: boolean | undefined;
}

/** The result of {@link checkStartup}. Its depth is its own, so that no reader takes it for a whole check. */
export interface StartupReport extends Omit<Report, "depth"> {
  depth: "startup";
}

async function check(
  source: LogSource,
  options: CheckLogsOptions,
  config?: ServerConfig,
  isStartup = false,
): Promise<Report> {
  const { machine } = requireSource(source, options);
  const { deep = false, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES, host = machine.host, quick, topics } = options;
  if (host !== undefined && typeof host !== "string") throw wrongType("host", "a string", host);
  const shard = options.shard ? requireShard(options.shard) : undefined;
  const checking = {
    ...options,
    shard,
    isStartup,
    digest: !isStartup,
    chainsCrcs: true,
    inspect: config && machine.inspect,
  };
  const needs = { config, readsTiers: true, onlyChecks: { deep, maxBatchBytes, checkOffsets: true } };
  return withLogsOf(source, options, needs, async (logs, threads) =>
    reportOf(await (quick ? checkListings : checkNodes)(onlyTopics(logs, topics), { ...checking, threads }), {
      host,
      shard,
    }),
  );
}

/**
 * Verifies every segment and side file, as `segscan check` does. Damage is returned as findings.
 * With `config`, it checks the directories that the config names, and whether its node starts on them.
 */
export async function checkLogs(
  source: LogSource,
  options: CheckLogsOptions & { config?: ServerConfig | undefined } = {},
): Promise<Report> {
  return check(source, options, options?.config);
}

/** Whether a config's node starts, and what it deletes, as `segscan check --startup` says. It reads only what a start reads. */
export async function checkStartup(
  source: LogSource,
  options: Omit<CheckLogsOptions, "deep" | "topics" | "shard" | "quick"> & { config: ServerConfig },
): Promise<StartupReport> {
  if (options?.config === undefined) throw new UsageError("checkStartup needs a config.");
  return { ...(await check(source, options, options.config, true)), depth: "startup" };
}
