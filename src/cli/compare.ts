import type { Command } from "commander";
import { compareTree } from "../features/compare/compare.js";
import { formatComparison } from "../features/compare/text.js";
import { checkPaths } from "../node/check-paths.js";
import { DiskStorage } from "../node/disk-storage.js";
import { toJson } from "../text/json.js";
import { EXIT } from "./exit-status.js";
import { terminalOf, writeOutput } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { refusePipes, topicOption } from "./values.js";

const STATUSES = { agree: EXIT.healthy, diverged: EXIT.damaged, damaged: EXIT.damaged, incomplete: EXIT.incomplete };

async function compare(
  paths: string[],
  { json, deep, topic: topics }: { json?: boolean; deep?: boolean; topic?: string[] },
): Promise<void> {
  const tree = new DiskStorage();
  refusePipes("compare", paths);
  const report = await withProgressBar((onProgress) => checkPaths(paths, { deep, topics, onProgress }));
  const comparison = await compareTree(tree, paths, report, topics);
  process.exitCode = STATUSES[comparison.verdict];
  writeOutput(json ? `${toJson(comparison)}\n` : formatComparison(comparison, terminalOf(process.stdout)));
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
