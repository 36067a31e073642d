import type { Command } from "commander";
import { describeMetadata } from "../features/metadata/metadata.js";
import { formatMetadata } from "../features/metadata/text.js";
import { withLogs } from "../node/disk-logs.js";
import { conclude } from "./exit-status.js";
import { printResult } from "./output.js";
import { refusePipes } from "./values.js";

async function metadata(paths: string[], { json }: { json?: boolean }): Promise<void> {
  await refusePipes("metadata", paths);
  const report = await withLogs(paths, {}, describeMetadata);
  conclude(report.verdict);
  printResult(report, json, formatMetadata);
}

export function addMetadata(program: Command): void {
  program
    .command("metadata")
    .description("say whether __cluster_metadata is whole, and list its topics")
    .argument("<path...>", "log directories, or __cluster_metadata-0 itself")
    .option("--json", "print the result as JSON")
    .action(metadata);
}
