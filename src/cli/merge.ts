import type { Command } from "commander";
import { mergeReports } from "../calls/reports.js";
import { formatMerged } from "../features/merge/text.js";
import { conclude } from "./exit-status.js";
import { printResult } from "./output.js";
import { readText } from "./text-input.js";
import { refuseTerminalInput } from "./values.js";

const HELP = `
Examples:
  segscan merge reports/*.json                      one verdict for all hosts and shards
  segscan merge reports/*.json --describe topics.txt
                                                    the same for a cluster on ZooKeeper

Exit status: 0 nothing wrong; 1 damage, or replicas that diverge; 2 bad usage,
or a report or shard is missing, repeated or incomplete and no damage was found.`;

async function merge(paths: string[], flags: { json?: boolean; describe?: string; verbose?: boolean }): Promise<void> {
  refuseTerminalInput([...paths, flags.describe ?? ""]);
  const describe = flags.describe === undefined ? undefined : await readText(flags.describe);
  const report = await mergeReports(
    paths.map((name) => ({ name, report: () => readText(name) })),
    { describe },
  );
  conclude(report.verdict);
  printResult(report, flags.json, (result, terminal) => formatMerged(result, terminal, flags.verbose));
}

export function addMerge(program: Command): void {
  program
    .command("merge")
    .summary("join the reports of many hosts or shards, and compare their replicas")
    .description("Join reports, and say where replicas diverge and which broker has each damaged range intact.")
    .argument("<report...>", "files that check --json wrote; - is standard input")
    .option("--describe <file>", "the saved output of kafka-topics --describe, where no metadata log was checked")
    .option("--verbose", "list every partition, and not only the five in most danger")
    .option("--json", "print the report as JSON")
    .addHelpText("after", HELP)
    .action(merge);
}
