import type { Command } from "commander";
import { describeMetadata } from "../features/metadata/metadata.js";
import { formatMetadata } from "../features/metadata/text.js";
import { DiskStorage } from "../node/disk-storage.js";
import { toJson } from "../text/json.js";
import { EXIT } from "./exit-status.js";
import { terminalOf, writeOutput } from "./output.js";
import { refusePipes } from "./values.js";

async function metadata(paths: string[], { json }: { json?: boolean }): Promise<void> {
  refusePipes("metadata", paths);
  const report = await describeMetadata(new DiskStorage(), paths);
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
