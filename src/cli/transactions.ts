import type { Command } from "commander";
import { readTransactions } from "../calls/questions.js";
import { formatTransactions } from "../features/transactions/text.js";
import { fromPaths } from "../node/paths-source.js";
import { conclude } from "./exit-status.js";
import { printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { jobsOption, refuseTerminalInput, topicOption } from "./values.js";

async function transactions(
  paths: string[],
  { json, topic, jobs }: { json?: boolean; topic?: string[]; jobs?: number },
): Promise<void> {
  refuseTerminalInput(paths);
  const report = await withProgressBar((onProgress) =>
    readTransactions(fromPaths(paths, { jobs }), { topics: topic, onProgress }),
  );
  conclude(report.verdict);
  printResult(report, json, formatTransactions);
}

export function addTransactions(program: Command): void {
  program
    .command("transactions")
    .description("list open transactions, and tell hanging from in flight")
    .argument("<path...>", "log directories or partitions, with __transaction_state if you have it")
    .option("--json", "print the result as JSON")
    .addOption(topicOption())
    .addOption(jobsOption())
    .addHelpText(
      "after",
      "\nExit status: 0 none is hanging; 1 one may be, or damage was found; 2 bad usage, or\nsomething could not be read.",
    )
    .action(transactions);
}
