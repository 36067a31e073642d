import type { Command } from "commander";
import { reportOf } from "../features/check/report.js";
import { SAMPLE_PATH, sampleFiles } from "../features/check/sample.js";
import { checkNodes } from "../features/check/startup/check-nodes.js";
import { formatReport } from "../features/check/text.js";
import { openLogs } from "../log/open-logs.js";
import { MemoryStorage } from "../storage/memory-storage.js";
import { printResult, writeError } from "./output.js";

async function demo(flags: { json?: boolean }): Promise<void> {
  writeError("Checking a bundled sample that was damaged on purpose. For your own logs: segscan check PATH\n\n");
  const logs = await openLogs(new MemoryStorage(sampleFiles()), [SAMPLE_PATH]);
  printResult(reportOf(await checkNodes(logs, { deep: true, digest: true })), flags.json, formatReport);
}

export function addDemo(program: Command): void {
  program
    .command("demo")
    .description("check a bundled, damaged sample")
    .option("--json", "print the report as JSON")
    .action(demo);
}
