import type { Command } from "commander";
import { type MetadataOptions, readMetadata } from "../calls/questions.js";
import { formatMetadata } from "../features/metadata/text.js";
import { VIEWS, type View } from "../features/metadata/views-text.js";
import { fromPaths } from "../node/paths-source.js";
import { conclude } from "./exit-status.js";
import { printResult } from "./output.js";
import { parseTime } from "./time.js";
import { refuseTerminalInput, topicOption } from "./values.js";

type AsOf = Pick<MetadataOptions, "asOf" | "asOfOffset">;
type MetadataFlags = Partial<Record<View | "json" | "history", boolean>> & { topic?: string[]; asOf?: AsOf };

const HELP = `
Examples:
  segscan metadata /var/lib/kafka --brokers --topics
  segscan metadata /var/lib/kafka --acls --as-of 2025-03-10T08:30Z
  segscan metadata /var/lib/kafka --history --topic orders

Exit status: 0 the log is whole and replays; 1 it is damaged or does not replay;
2 bad usage, or records or a named topic are missing.`;

/** Epoch milliseconds have had 13 digits since 2001, and no metadata log gets near 12. */
const parseAsOf = (text: string): AsOf =>
  /^\d{1,11}$/.test(text.trim()) ? { asOfOffset: BigInt(text) } : { asOf: parseTime(text, true) };

async function metadata(paths: string[], flags: MetadataFlags): Promise<void> {
  refuseTerminalInput(paths);
  const report = await readMetadata(fromPaths(paths), { history: flags.history, topics: flags.topic, ...flags.asOf });
  const views = VIEWS.filter((view) => flags[view]);
  conclude(report.verdict);
  printResult(report, flags.json, (result, terminal) => formatMetadata(result, terminal, views));
}

export function addMetadata(program: Command): void {
  program
    .command("metadata")
    .summary("the cluster's state, replayed from __cluster_metadata")
    .description("Replay __cluster_metadata as a controller does, and show the cluster's state. Secrets stay hidden.")
    .argument("<path...>", "log directories, or __cluster_metadata-0 itself")
    .option("--brokers", "the registered brokers")
    .option("--topics", "each partition's replicas, ISR, leader and epochs")
    .option("--configs", "the dynamic configs")
    .option("--acls", "the ACLs and SCRAM users")
    .option("--quotas", "the client quotas")
    .option("--quorum", "the voters and their last leader")
    .option("--as-of <time|offset>", "the state after that record, or at that time", parseAsOf)
    .option("--history", "when topics were created, changed and deleted; with --topic, their partitions too")
    .addOption(topicOption())
    .option("--json", "print all of the state as JSON")
    .addHelpText("after", HELP)
    .action(metadata);
}
