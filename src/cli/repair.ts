import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../base/errors.js";
import type { Offsets } from "../base/ranges.js";
import { KEEP_CHOICES } from "../features/repair/steps.js";
import { formatPlan, repairCommands } from "../features/repair/text.js";
import { type RepairPathsOptions, type RepairResult, repairPaths } from "../node/repair/repair-paths.js";
import type { Command as Advice } from "../text/commands.js";
import { offsetList } from "../text/units.js";
import {
  type DestinationFlags,
  explained,
  liveWarning,
  requireDestinationFlags,
  undo,
  undoLine,
  undoneLines,
  withDestinationFlags,
} from "./destination.js";
import { concludeRepair } from "./exit-status.js";
import { complain, printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import {
  directory,
  flagWords,
  jobsOption,
  maxBatchBytesOption,
  type Outcomes,
  offset,
  outcome,
  outcomeWords,
  repeated,
  topicId,
  topicOption,
} from "./values.js";

interface RepairFlags extends RepairPathsOptions, DestinationFlags {
  replica?: string[];
  outcome?: Outcomes;
  topic?: string[];
}

const HELP = `
Examples:
  segscan repair /var/lib/kafka/orders-0            print the plan, write nothing
  segscan repair /var/lib/kafka/orders-0 --replica /mnt/broker2 --out /srv/repaired
  segscan repair /var/lib/kafka --accept-loss --in-place --backup /srv/backup
  segscan repair --undo /srv/backup

Exit status: 0 nothing to repair, or repaired with no loss; 1 a plan for damage,
or written with records lost or damage left; 2 refused, failed, or bad usage.`;

function offsetRanges(text: string, earlier: Offsets[] = []): Offsets[] {
  const ranges = text.split(",").map((range) => {
    const [first = "", last = first, extra] = range.trim().split("-");
    if (extra !== undefined || offset(last) < offset(first))
      throw new InvalidArgumentError("Give offsets and ranges such as 7,10-12.");
    return { first: offset(first), last: offset(last) };
  });
  return [...earlier, ...ranges];
}

/** The flags that shaped the plan, so that the suggested command makes the same plan. */
function wordsOf(flags: RepairFlags): string[] {
  return flagWords({
    "--replica": flags.replica,
    "--remote": flags.remote,
    "--topic": flags.topic,
    "--keep": flags.keep,
    "--outcome": outcomeWords(flags.outcome),
    "--drop-offsets": flags.dropOffsets && offsetList(flags.dropOffsets),
    "--topic-id": flags.topicId,
    "--max-batch-bytes": flags.maxBatchBytes,

    "--fix-bits": flags.fixBits,
    "--keep-undecided": flags.keepUndecided,
    "--accept-loss": flags.acceptLoss,
  });
}

function closingOf(result: RepairResult, paths: string[], flags: RepairFlags): (string | Advice)[] {
  const { written, undone } = result;
  if (undone.length > 0) return [...undoneLines(undone), ...closingOf({ ...result, undone: [] }, paths, flags)];
  if (written === null) {
    const { lossless, write } = repairCommands(result, paths, wordsOf(flags));
    const isOnlyPlan = (flags.out ?? flags.backup) === undefined;
    return ["Nothing was written.", ...(isOnlyPlan && write !== null ? [...lossless, write] : [])];
  }
  const done = `Wrote and checked ${written.outputs.join(", ")}. The manifest is ${written.manifest}, and the quarantine is next to it.`;
  if (flags.backup === undefined) {
    const install =
      "To install it, keep the broker stopped, move each original out of its log directory, and move the repaired one into its place.";
    return [done, written.mayBeLive ? liveWarning("repair") : install];
  }
  const line = undoLine("repair", flags);
  return [done, { note: "Start the broker. Until then, this puts everything back:", line }];
}

async function repair(paths: string[], flags: RepairFlags): Promise<void> {
  requireDestinationFlags(paths, flags);
  if (flags.undo !== undefined) return undo(flags.undo, flags);
  if (paths.length === 0) throw new UsageError("Give a partition directory or a log directory to repair.");

  const options = { ...flags, replicas: flags.replica, topics: flags.topic, outcomes: flags.outcome };
  const result = await withProgressBar((onProgress) => repairPaths(paths, { ...options, onProgress })).catch(
    (error: unknown) => {
      throw explained("repair", error, flags);
    },
  );
  const hasDestination = (flags.out ?? flags.backup) !== undefined;
  concludeRepair(result, hasDestination);
  const isRefused = result.status === "blocked" && hasDestination;
  const headline = result.status === "written" ? "REPAIRED" : isRefused ? "NOT REPAIRED" : "PLAN";
  printResult(result, flags.json, (plan, terminal) =>
    formatPlan(plan, headline, closingOf(plan, paths, flags), terminal),
  );
  const reasons = new Set(result.directories.flatMap(({ obstacles }) => obstacles.map(({ message }) => message)));
  if (isRefused && !process.stdout.isTTY) complain(`Nothing was written. ${[...reasons].join(" ")}`);
  if (flags.json && result.written?.mayBeLive) complain(liveWarning("repair"));
}

export function addRepair(program: Command): void {
  const command = program
    .command("repair")
    .summary("plan a repair, or write a log that a broker starts on")
    .description(
      "Keep every record that can be saved, on both sides of any damage. With no destination, only print the plan.",
    )
    .argument("[path...]", "partition directories or log directories");
  withDestinationFlags(command, "repair")
    .option(
      "--replica <dir>",
      "take missing batches from this partition or log directory; repeatable",
      repeated(directory),
    )
    .option("--remote <bucket>", "take the epochs of remote segments from this tiered storage", directory)
    .option("--fix-bits", "correct a batch that one flipped bit explains")
    .option("--accept-loss", "drop what cannot be brought back, into quarantine")
    .addOption(new Option("--keep <which>", "of two valid batches with the same offsets").choices(KEEP_CHOICES))
    .option("--keep-undecided", "keep valid batches that may lie inside a damaged one")
    .option(
      "--outcome <decision>",
      "[PARTITION:OFFSET=]commit, abort or unknown, for a lost marker; repeatable",
      outcome,
    )
    .option("--drop-offsets <list>", "remove these intact records, such as 7,10-12", offsetRanges)
    .option("--topic-id <id>", "put the partition under the topic with this id", topicId)

    .addOption(topicOption())
    .addOption(jobsOption())
    .addOption(maxBatchBytesOption())
    .addHelpText("after", HELP)
    .action(repair);
}
