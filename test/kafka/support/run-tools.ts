import { execFileSync } from "node:child_process";
import { DUMP_LOG_CLASS, runDriver } from "./jvm.js";

/** The class that each script in Kafka's bin/ runs. */
const MAIN_CLASSES: Readonly<Record<string, string>> = {
  "kafka-configs": "org.apache.kafka.tools.ConfigCommand",
  "kafka-consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
  "kafka-delete-records": "org.apache.kafka.tools.DeleteRecordsCommand",
  "kafka-dump-log": DUMP_LOG_CLASS,
  "kafka-features": "org.apache.kafka.tools.FeatureCommand",
  "kafka-leader-election": "org.apache.kafka.tools.LeaderElectionCommand",
  "kafka-metadata-quorum": "org.apache.kafka.tools.MetadataQuorumCommand",
  "kafka-reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
  "kafka-storage": "kafka.tools.StorageTool",
  "kafka-topics": "org.apache.kafka.tools.TopicCommand",
  "kafka-transactions": "org.apache.kafka.tools.TransactionsCommand",
};

export interface ToolRun {
  line: string;
  status: number;
  /** Standard output and standard error together. */
  output: string;
}

/** A real shell splits the line, so that its quoting is tested too. */
function argumentsOf(line: string): string[] {
  const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${line}`], { encoding: "utf8" });
  const [tool = "", ...args] = printed.split("\0").slice(0, -1);
  const mainClass = MAIN_CLASSES[tool];
  if (mainClass === undefined) throw new Error(`Add the main class of ${tool} to run-tools.ts.`);
  return [mainClass, ...args];
}

/** Runs command lines such as `kafka-topics --list`, in order and in one JVM. */
export async function runTools(lines: string[]): Promise<ToolRun[]> {
  const commands = lines.map((line) => JSON.stringify(argumentsOf(line)));
  const runs = await runDriver<Omit<ToolRun, "line">>("RunTools", commands, {});
  if (runs.length !== lines.length) throw new Error(`The JVM ended during: ${lines[runs.length]}`);
  return runs.map((run, at) => ({ line: lines[at] as string, ...run }));
}
