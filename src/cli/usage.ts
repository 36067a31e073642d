import type { Command } from "commander";
import type { UsageReport } from "../features/usage/result.js";
import { formatUsage } from "../features/usage/text.js";
import { measureUsage } from "../features/usage/usage.js";
import type { Logs } from "../log/open-logs.js";
import { withLogs } from "../node/disk-logs.js";
import { threadsFor } from "../node/threads.js";
import { readServerConfig } from "./config-file.js";
import { conclude } from "./exit-status.js";
import { printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import {
  jobsOption,
  maxBatchBytesOption,
  type RemoteFlags,
  refuseTerminalInput,
  rereading,
  tieredOf,
  topicOption,
  withRemoteFlags,
} from "./values.js";

interface UsageFlags extends RemoteFlags {
  deep?: boolean;
  config?: string;
  topic?: string[];
  jobs?: number;
  maxBatchBytes?: number;
  json?: boolean;
}

const HELP = `
Examples:
  segscan usage /var/lib/kafka --config /etc/kafka/server.properties
  segscan usage /var/lib/kafka --topic profiles --deep

The exit status is that of check.`;

async function usage(paths: string[], flags: UsageFlags): Promise<void> {
  refuseTerminalInput(paths);
  const config = flags.config === undefined ? undefined : await readServerConfig(flags.config);
  const report = await withProgressBar((onProgress) => {
    const options = { ...flags, config, topics: flags.topic, threads: threadsFor({ jobs: flags.jobs }), onProgress };
    const measure = (logs: Logs): Promise<UsageReport> => measureUsage(logs, options);
    return withLogs(
      paths,
      { tiered: tieredOf(flags), onProgress },
      flags.deep ? rereading("usage --deep", measure) : measure,
    );
  });
  conclude(report.verdict);
  printResult(report, flags.json, formatUsage);
}

export function addUsage(program: Command): void {
  const command = program
    .command("usage")
    .summary("why is this disk full?")
    .description("Show where the bytes are, what should have been deleted, and why it was not.")
    .argument("<path...>", "log directories, partitions or segments; - is standard input")
    .option("--config <file>", "the broker's server.properties, for topics that set no retention")
    .option("--deep", "also count the keys and tombstones, and what compaction would free")
    .option("--json", "print the report as JSON");
  withRemoteFlags(command)
    .addOption(topicOption())
    .addOption(jobsOption())
    .addOption(maxBatchBytesOption())
    .addHelpText("after", HELP)
    .action(usage);
}
