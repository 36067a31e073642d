import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { checkLogs, checkStartup, type StartupReport } from "../calls/check.js";
import { toText } from "../calls/reports.js";
import type { Report } from "../features/check/report.js";
import type { CheckPathsOptions } from "../node/check-paths.js";
import { fromPaths } from "../node/paths-source.js";
import type { ScanControls } from "../storage/options.js";
import { readServerConfig } from "./config-file.js";
import { concludeCheck } from "./exit-status.js";
import { MetricsFile } from "./metrics-file.js";
import { printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import {
  jobsOption,
  maxBatchBytesOption,
  type RemoteFlags,
  refuseTerminalInput,
  repeated,
  shardOf,
  size,
  tieredOf,
  topicOption,
  withRemoteFlags,
} from "./values.js";

type CheckFlags = CheckPathsOptions &
  RemoteFlags & {
    json?: boolean;
    prometheus?: string;
    strict?: boolean;
    topic?: string[];
    maxRate?: number;
    config?: string;
    override?: [string, string][];
    startup?: boolean;
    verbose?: boolean;
  };

const HELP = `
Examples:
  segscan check /var/lib/kafka                      a whole log directory
  segscan check --config server.properties --startup
                                                    will this node start, and delete nothing?
  segscan check /var/lib/kafka/orders-0 --deep      one partition, every record
  segscan check /var/lib/kafka --direct --max-rate 100M
                                                    gently, beside a live broker
  segscan check /var/lib/kafka --remote s3://tiered with its tiered storage
  kubectl exec kafka-0 -- tar c -C /var/lib kafka | segscan check -

Exit status: 0 nothing wrong; 1 damage found; 2 bad usage, or something could
not be checked and no damage was found.`;

function parseOverride(text: string): [string, string][] {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Give KEY=VALUE, such as node.id=1.");
  return [[text.slice(0, at), text.slice(at + 1)]];
}

async function checkInput(
  paths: string[],
  flags: CheckFlags,
  onProgress: ScanControls["onProgress"],
): Promise<Report | StartupReport> {
  const source = fromPaths(paths, { ...flags, ...tieredOf(flags), maxBytesPerSecond: flags.maxRate });
  const config = flags.config === undefined ? undefined : await readServerConfig(flags.config, flags.override);
  const options = { ...flags, topics: flags.topic, config, onProgress };
  return config && flags.startup ? checkStartup(source, { ...options, config }) : checkLogs(source, options);
}

async function check(paths: string[], flags: CheckFlags): Promise<void> {
  const { config, startup: isStartup = false } = flags;
  if (config === undefined && (isStartup || flags.override))
    throw new UsageError("--startup and --override need --config FILE.");
  if ((config === undefined) === (paths.length === 0))
    throw new UsageError(
      config === undefined
        ? "missing required argument: a path, or --config FILE."
        : "--config names the directories, so give no path with it.",
    );
  refuseTerminalInput([...paths, config ?? ""]);
  const metrics = flags.prometheus === undefined ? null : new MetricsFile(flags.prometheus, flags.shard ?? null);
  let report: Report | null = null;
  try {
    const result = await withProgressBar((onProgress) => checkInput(paths, flags, onProgress));
    report = result.depth === "startup" ? null : result;
    concludeCheck(result, flags.strict);
    printResult(result, flags.json, (own, terminal) => toText(own, { ...terminal, verbose: flags.verbose }));
  } finally {
    metrics?.write(report);
  }
}

export function addCheck(program: Command): void {
  const command = program
    .command("check")
    .summary("verify segments, partitions or log directories")
    .description("Verify segments, continuing past any damage. No log is changed, and a broker may be running.")
    .argument(
      "[path...]",
      "segments, partitions, log directories, trees, archives or s3://BUCKET/PREFIX; - is standard input",
    );
  withRemoteFlags(command)
    .addOption(
      new Option("--quick", "of tiered storage: check presence and sizes, and read no segment").conflicts([
        "deep",
        "startup",
      ]),
    )
    .option("--config <file>", "check the directories of this server.properties, and whether its node starts")
    .option(
      "--override <key=value>",
      "a setting that the start script adds to the config; repeatable",
      repeated<[string, string]>(parseOverride),
    )
    .addOption(
      new Option(
        "--startup",
        "read only what a start reads, and fail only if the start would refuse or lose records",
      ).conflicts(["deep", "topic", "shard", "prometheus", "remote"]),
    )
    .option("--verbose", "list every finding, however many partitions have it")
    .option("--deep", "also decompress every batch and verify its records")
    .option("--json", "print the report as JSON")
    .option("--prometheus <file>", "also write metrics for node_exporter's textfile collector")
    .option("--strict", "exit with 1 on warnings too")
    .addOption(topicOption())
    .option("--shard <I/N>", "only share I of N of the partitions, counted from 0", shardOf)
    .option("--host <name>", "what the report calls this machine (default: its host name)")
    .addOption(jobsOption())
    .option("--max-rate <size>", "read at most this much a second, such as 100M", size())
    .option("--direct", "read from the disk itself, and leave the page cache alone")
    .addOption(maxBatchBytesOption())
    .addHelpText("after", HELP)
    .action(check);
}
