import { type Command, InvalidArgumentError } from "commander";
import { messageOf, UsageError } from "../base/errors.js";
import { refusePipes } from "../calls/source.js";
import type { MapStore } from "../features/restore/offset-map.js";
import { planRestore, type RestoreOptions } from "../features/restore/plan-restore.js";
import type { RestorePlan } from "../features/restore/result.js";
import { runRestore } from "../features/restore/run-restore.js";
import type { Target } from "../features/restore/target.js";
import { formatRestore } from "../features/restore/text.js";
import { isTopicName } from "../format/files/names.js";
import type { Logs } from "../log/open-logs.js";
import { withLogs } from "../node/disk-logs.js";
import type { Address } from "../node/kafka/brokers.js";
import { withCluster } from "../node/kafka/cluster.js";
import { withMapFile } from "../node/kafka/map-file.js";
import { threadsFor } from "../node/threads.js";
import { readGivenFile } from "./config-file.js";
import { concludePlan } from "./exit-status.js";
import { complain, printResult } from "./output.js";
import { withProgressBar, withProgressLines } from "./progress-bar.js";
import { type SurvivorFlags, survivorOptions, withSurvivorFlags } from "./survivors.js";
import { parseTime } from "./time.js";
import {
  maxBatchBytesOption,
  type Outcomes,
  outcome,
  type RemoteFlags,
  refuseTerminalInput,
  tieredOf,
  topicOption,
  wholeNumber,
  withRemoteFlags,
} from "./values.js";

interface RestoreFlags
  extends SurvivorFlags,
    RemoteFlags,
    Pick<RestoreOptions, "until" | "replicationFactor" | "deep" | "maxBatchBytes"> {
  bootstrapServer?: Address[];
  commandConfig?: string;
  execute?: boolean;
  offsetMap: string;
  topic?: string[];
  rename?: Map<string, string>;
  outcome?: Outcomes;
  json?: boolean;
}

const HELP = `
Examples:
  segscan restore /mnt/node1 /mnt/node2               what would be copied
  segscan restore /mnt/node* --bootstrap-server new:9092
                                                      and whether it fits there
  segscan restore /mnt/node* --bootstrap-server new:9092 --execute
  segscan restore /mnt/node* --topic orders --rename orders=orders-old \\
    --until 2025-03-10T08:30Z --bootstrap-server new:9092 --execute

After a failure or a kill, run the same command again: it goes on where it was.

Exit status: 0 planned or copied, with no loss found; 1 planned or copied, with a
loss; 2 refused, failed, or bad usage.`;

function addresses(list: string): Address[] {
  return list.split(",").map((text) => {
    const [, host = "", port] = /^(?:\w+:\/\/)?(\[[\da-f:.]+\]|[\w.-]+):(\d+)$/i.exec(text.trim()) ?? [];
    if (!(Number(port) > 0 && Number(port) <= 0xffff))
      throw new InvalidArgumentError("Give HOST:PORT, or several with commas between.");
    return { host: host.replace(/[[\]]/g, ""), port: Number(port) };
  });
}

function rename(text: string, earlier = new Map<string, string>()): Map<string, string> {
  const [from = "", to = "", extra] = text.split("=").map((name) => name.trim());
  if (!isTopicName(from) || !isTopicName(to) || extra !== undefined)
    throw new InvalidArgumentError("Give OLD=NEW, with legal topic names.");
  if ((earlier.get(from) ?? to) !== to) throw new InvalidArgumentError("It contradicts an earlier --rename.");
  return new Map([...earlier, [from, to]]);
}

async function planAndRun(
  logs: Logs,
  target: Target | null,
  map: MapStore | null,
  flags: RestoreFlags,
): Promise<RestorePlan> {
  const { topic: topics, rename: renames, outcome: outcomes } = flags;
  const options = {
    ...flags,
    metadata: undefined,
    ...survivorOptions(flags),
    topics,
    renames,
    outcomes,
    threads: threadsFor(flags),
  };
  const planned = await withProgressBar((onProgress) => planRestore(logs, target, map, { ...options, onProgress }));
  if (target === null || !map?.draft || planned.plan.status === "blocked") return planned.plan;
  await map.draft.keep();
  return withProgressLines((onProgress) => runRestore(planned, target, onProgress)).catch((error: unknown) => {
    throw error instanceof UsageError
      ? new UsageError(`${messageOf(error)} The restore is not finished; run it again to go on.`)
      : error;
  });
}

function closingOf({ status, obstacles, losses }: RestorePlan, flags: RestoreFlags): string[] {
  if (status === "restored") return [`Every record above is in the target. The offset map is ${flags.offsetMap}.`];
  const missing = [
    flags.bootstrapServer ? [] : "--bootstrap-server HOST:PORT",
    flags.execute ? [] : "--execute",
    losses.length > 0 && !flags.acceptLoss ? "--accept-loss" : [],
  ].flat();
  return [`Nothing was written.${obstacles.length === 0 ? ` To copy this, add ${missing.join(" ")}.` : ""}`];
}

async function restore(paths: string[], flags: RestoreFlags): Promise<void> {
  const { bootstrapServer, commandConfig: path, execute = false } = flags;
  if (bootstrapServer === undefined && (execute || path !== undefined))
    throw new UsageError("--execute and --command-config need --bootstrap-server HOST:PORT.");
  refuseTerminalInput(paths);
  const run = (target: Target | null, map: MapStore | null): Promise<RestorePlan> =>
    withLogs(paths, { tiered: tieredOf(flags) }, async (logs) => {
      await refusePipes("restore", logs);
      return planAndRun(logs, target, map, flags);
    });
  const config = path === undefined ? null : { path, bytes: await readGivenFile("config", path) };
  const plan = await (bootstrapServer === undefined
    ? run(null, null)
    : withMapFile(flags.offsetMap, execute, (map) =>
        withCluster(bootstrapServer, config, (target) => run(target, map)),
      ));
  const isRefused = execute && plan.status === "blocked";
  concludePlan(plan, isRefused);
  const headline = plan.status === "restored" ? "RESTORED" : isRefused ? "NOT RESTORED" : "PLAN";
  const result = { ...plan, offsetMap: plan.status === "restored" ? flags.offsetMap : null };
  printResult(result, flags.json, (_, terminal) => formatRestore(plan, headline, closingOf(plan, flags), terminal));
  if (isRefused && !process.stdout.isTTY)
    complain(`Nothing was written. ${[...plan.obstacles, ...plan.losses][0]?.message}`);
}

export function addRestore(program: Command): void {
  const command = program
    .command("restore")
    .summary("copy the committed records and group offsets into another cluster")
    .description(
      "Copy a lost cluster's topics from its disks into a running one. Without --execute, only print the plan.",
    )
    .argument("<path...>", "log directories or partition directories, of every broker that survives")
    .option("--bootstrap-server <host:port>", "the cluster to write to", addresses)
    .option("--command-config <file>", "a client.properties, for TLS and SASL")
    .option("--execute", "create the topics, and copy")
    .option("--offset-map <file>", "where to keep the map from old offsets to new ones", "segscan-offset-map.jsonl")
    .addOption(topicOption())
    .option("--rename <old=new>", "give a topic another name; repeatable", rename)
    .option("--until <time>", "leave out records with a later timestamp", (text) => parseTime(text, true))
    .option(
      "--replication-factor <count>",
      "of new topics (default: their own, up to the brokers there)",
      wholeNumber(1, 0x7fff),
    )
    .option(
      "--outcome <decision>",
      "[PARTITION:OFFSET=]commit or abort, for an undecided transaction; repeatable",
      outcome,
    )
    .option("--deep", "open every record first, to find bad ones under a good CRC");
  withRemoteFlags(withSurvivorFlags(command))
    .addOption(maxBatchBytesOption())
    .option("--json", "print the plan and the result as JSON")
    .addHelpText("after", HELP)
    .action(restore);
}
