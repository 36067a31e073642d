import type { Command } from "commander";
import type { Report } from "../features/check/report.js";
import { formatReport } from "../features/check/text.js";
import { type CheckPathsOptions, checkPaths } from "../node/check-paths.js";
import { concludeCheck } from "./exit-status.js";
import { MetricsFile } from "./metrics-file.js";
import { printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { jobsOption, maxBatchBytesOption, refuseTerminalInput, shardOf, size, topicOption } from "./values.js";

type CheckFlags = CheckPathsOptions & {
  json?: boolean;
  prometheus?: string;
  strict?: boolean;
  topic?: string[];
  maxRate?: number;
};

const HELP = `
Examples:
  segscan check /var/lib/kafka                      a whole log directory
  segscan check /var/lib/kafka/orders-0 --deep      one partition, every record
  segscan check /var/lib/kafka --direct --max-rate 100M
                                                    gently, beside a live broker
  kubectl exec kafka-0 -- tar c -C /var/lib kafka | segscan check -

Exit status: 0 nothing wrong; 1 damage found; 2 bad usage, or something could
not be checked and no damage was found.`;

async function check(paths: string[], flags: CheckFlags): Promise<void> {
  refuseTerminalInput(paths);
  const options = { ...flags, topics: flags.topic, maxBytesPerSecond: flags.maxRate };
  const metrics = flags.prometheus === undefined ? null : new MetricsFile(flags.prometheus, flags.shard ?? null);
  let report: Report | null = null;
  try {
    report = await withProgressBar((onProgress) => checkPaths(paths, { ...options, onProgress }));
    concludeCheck(report, flags.strict);
    printResult(report, flags.json, formatReport);
  } finally {
    metrics?.write(report);
  }
}

export function addCheck(program: Command): void {
  program
    .command("check")
    .summary("verify segments, partitions or log directories")
    .description("Verify segments, continuing past any damage. No log is changed, and a broker may be running.")
    .argument(
      "<path...>",
      "segments, partitions, log directories, or trees or tar archives of them; - is standard input",
    )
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
