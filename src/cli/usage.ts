import type { Command } from "commander";
import { readUsage } from "../calls/questions.js";
import { formatUsage } from "../features/usage/text.js";
import { fromPaths } from "../node/paths-source.js";
import { readServerConfig } from "./config-file.js";
import { conclude } from "./exit-status.js";
import { printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import {
  jobsOption,
  maxBatchBytesOption,
  type RemoteFlags,
  refuseTerminalInput,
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
  const source = fromPaths(paths, { jobs: flags.jobs, ...tieredOf(flags) });
  const report = await withProgressBar((onProgress) =>
    readUsage(source, { ...flags, config, topics: flags.topic, onProgress }),
  );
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
