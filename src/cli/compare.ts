import type { Command } from "commander";
import { compareReplicas } from "../calls/questions.js";
import { formatComparison } from "../features/compare/text.js";
import { fromPaths } from "../node/paths-source.js";
import { concludeComparison } from "./exit-status.js";
import { printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { refuseTerminalInput, topicOption } from "./values.js";

async function compare(
  paths: string[],
  { json, deep, topic: topics }: { json?: boolean; deep?: boolean; topic?: string[] },
): Promise<void> {
  refuseTerminalInput(paths);
  const comparison = await withProgressBar((onProgress) =>
    compareReplicas(fromPaths(paths), { deep, topics, onProgress }),
  );
  concludeComparison(comparison);
  printResult(comparison, json, formatComparison);
}

export function addCompare(program: Command): void {
  program
    .command("compare")
    .description("say where replicas diverge, and which has each damaged range intact")
    .argument("<replica...>", "partition directories, or whole log directories")
    .option("--deep", "also verify every record of each replica")
    .option("--json", "print the comparison as JSON")
    .addOption(topicOption())
    .addHelpText("after", "\nExample:\n  segscan compare broker1/orders-0 broker2/orders-0 broker3/orders-0")
    .action(compare);
}
