import type { Command } from "commander";
import { DiskTree } from "../node/disk-tree.js";
import { formatMetadata } from "../report/metadata.js";
import { toJson } from "../report/report.js";
import { describeMetadata } from "../run/describe-metadata.js";
import { terminalOf, writeOutput } from "./output.js";
import { EXIT } from "./status.js";
import { refusePipes } from "./values.js";

async function metadata(paths: string[], { json }: { json?: boolean }): Promise<void> {
  refusePipes("metadata", paths);
  const report = await describeMetadata(new DiskTree(), paths);
  process.exitCode = EXIT[report.verdict];
  writeOutput(json ? `${toJson(report)}\n` : formatMetadata(report, terminalOf(process.stdout)));
}

export function addMetadata(program: Command): void {
  program
    .command("metadata")
    .description("say whether __cluster_metadata is whole, and list its topics")
    .argument("<path...>", "log directories, or __cluster_metadata-0 itself")
    .option("--json", "print the result as JSON")
    .action(metadata);
}
