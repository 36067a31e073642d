import type { Command } from "commander";
import { checkTree } from "../features/check/check-logs.js";
import { SAMPLE_PATH, sampleFiles } from "../features/check/sample.js";
import { MemoryStorage } from "../storage/memory-storage.js";
import { printReport } from "./check.js";
import { writeError } from "./output.js";

async function demo(flags: { json?: boolean }): Promise<void> {
  writeError("Checking a bundled sample that was damaged on purpose. For your own logs: segscan check PATH\n\n");
  printReport(await checkTree(new MemoryStorage(sampleFiles()), [SAMPLE_PATH], { deep: true }), flags.json);
}

export function addDemo(program: Command): void {
  program
    .command("demo")
    .description("check a bundled, damaged sample")
    .option("--json", "print the report as JSON")
    .action(demo);
}
