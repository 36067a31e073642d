import { type Command, Option } from "commander";
import { type GroupsOptions, readGroups } from "../calls/questions.js";
import { resetFileOf } from "../features/groups/reset-file-text.js";
import { formatGroups } from "../features/groups/text.js";
import { fromPaths } from "../node/paths-source.js";
import { printable } from "../text/escape.js";
import { conclude } from "./exit-status.js";
import { printResult, writeError, writeOutput } from "./output.js";
import { parseTime } from "./time.js";
import { jobsOption, refuseTerminalInput, repeated } from "./values.js";

type GroupsFlags = GroupsOptions & { json?: boolean; group?: string[]; export?: boolean; jobs?: number };

const HELP = `
Examples:
  segscan groups /var/lib/kafka
  segscan groups /var/lib/kafka --group billing --include-expired > offsets.csv
  segscan groups /var/lib/kafka --skip-damage > skip.csv

The last five options print CSV for kafka-consumer-groups --reset-offsets --from-file.
Exit status: 0 every shard here loads; 1 one fails or is damaged, or a stuck group
gets no row; 2 bad usage, or records or a named group are missing.`;

async function groups(paths: string[], flags: GroupsFlags): Promise<void> {
  refuseTerminalInput(paths);
  const { asOf, includeExpired, skipDamage } = flags;
  const report = await readGroups(fromPaths(paths, flags), { ...flags, groups: flags.group });
  conclude(report.verdict);
  const isHistory = asOf !== undefined || includeExpired === true;
  if (flags.json || !(flags.export || isHistory || skipDamage || flags.resetOutOfRange))
    return printResult(report, flags.json, formatGroups);
  const { lines, notes, isWhole } = resetFileOf(report, isHistory);
  if (skipDamage && !isWhole) conclude("damaged");
  writeOutput(lines.map((line) => `${process.stdout.isTTY ? printable(line) : line}\n`).join(""));
  writeError(notes.map((note) => `${printable(note)}\n`).join(""));
}

export function addGroups(program: Command): void {
  program
    .command("groups")
    .summary("consumer groups and their offsets, replayed from disk")
    .description(
      "Replay __consumer_offsets as a coordinator does, and list the groups, their members and their offsets.",
    )
    .argument("<path...>", "log directories or partitions; other topics' logs among them give the lag")
    .option("--json", "print the result as JSON")
    .option("--group <id>", "only this group; repeatable", repeated(String))
    .addOption(jobsOption())
    .option("--export", "the current offsets")
    .option("--as-of <time>", "the offsets as they were then: an ISO date, or epoch milliseconds", (text) =>
      parseTime(text, true),
    )
    .option("--include-expired", "also offsets that were deleted, while the log still has them")
    .addOption(
      new Option("--skip-damage", "move each group that is stuck at damaged offsets past them").conflicts([
        "asOf",
        "includeExpired",
      ]),
    )
    .addOption(
      new Option(
        "--reset-out-of-range",
        "move each offset that its log does not hold to the first unread record",
      ).conflicts(["asOf", "includeExpired", "skipDamage", "export"]),
    )
    .addHelpText("after", HELP)
    .action(groups);
}
