import type { Command } from "commander";
import { checkPaths } from "../node/check-paths.js";
import { DiskTree } from "../node/disk-tree.js";
import { formatComparison } from "../report/comparison.js";
import { toJson } from "../report/report.js";
import { compareTree } from "../run/compare.js";
import { terminalOf, writeOutput } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { EXIT } from "./status.js";
import { refusePipes, topicOption } from "./values.js";

const STATUSES = { agree: EXIT.healthy, diverged: EXIT.damaged, damaged: EXIT.damaged, incomplete: EXIT.incomplete };

async function compare(
  paths: string[],
  { json, deep, topic: topics }: { json?: boolean; deep?: boolean; topic?: string[] },
): Promise<void> {
  const tree = new DiskTree();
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
