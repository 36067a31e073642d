import { type Command, InvalidArgumentError, Option } from "commander";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import type { Offsets } from "../base/ranges.js";
import { type Choices, KEEP_CHOICES, OUTCOMES } from "../features/repair/steps.js";
import { formatPlan, repairCommand } from "../features/repair/text.js";
import { isUuid } from "../format/files/text-files.js";
import { ZERO_UUID } from "../format/messages/schema.js";
import { DiskStorage } from "../node/disk-storage.js";
import { undoRepair, unfinishedRepairIn } from "../node/repair/in-place.js";
import { type RepairPathsOptions, type RepairResult, repairPaths } from "../node/repair/repair-paths.js";
import { attempt } from "../storage/failures.js";
import type { Command as Advice } from "../text/commands.js";
import { printable, shellPath } from "../text/escape.js";
import { toJson } from "../text/json.js";
import { counted, offsetList } from "../text/units.js";
import { concludeRepair } from "./exit-status.js";
import { complain, printResult, writeOutput } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { jobsOption, maxBatchBytesOption, offset, refusePipes, repeated, topicOption } from "./values.js";

type Outcomes = NonNullable<Choices["outcomes"]>;

interface RepairFlags extends RepairPathsOptions {
  inPlace?: boolean;
  undo?: string;
  replica?: string[];
  outcome?: Outcomes;
  topic?: string[];
  json?: boolean;
}

const HELP = `
Examples:
  segscan repair /var/lib/kafka/orders-0            print the plan, write nothing
  segscan repair /var/lib/kafka/orders-0 --replica /mnt/broker2 --out /srv/repaired
  segscan repair /var/lib/kafka --accept-loss --in-place --backup /srv/backup
  segscan repair --undo /srv/backup

Exit status: 0 nothing to repair, or repaired with no loss; 1 a plan for damage,
or written with records lost or damage left; 2 refused, failed, or bad usage.`;

function outcome(text: string, earlier: Outcomes = new Map()): Outcomes {
  const [, key = "", word] = /^(?:(.+:\d+)=)?(\w+)$/s.exec(text) ?? [];
  const decision = OUTCOMES.find((known) => known === word);
  if (decision === undefined)
    throw new InvalidArgumentError(
      "Give commit, abort or unknown: alone for every transaction, or after one as in orders-0:1200=abort.",
    );
  if ((earlier.get(key) ?? decision) !== decision)
    throw new InvalidArgumentError("It contradicts an earlier --outcome.");
  return new Map([...earlier, [key, decision]]);
}

function offsetRanges(text: string, earlier: Offsets[] = []): Offsets[] {
  const ranges = text.split(",").map((range) => {
    const [first = "", last = first, extra] = range.trim().split("-");
    if (extra !== undefined || offset(last) < offset(first))
      throw new InvalidArgumentError("Give offsets and ranges such as 7,10-12.");
    return { first: offset(first), last: offset(last) };
  });
  return [...earlier, ...ranges];
}

function topicId(text: string): string {
  if (isUuid(text) && text !== ZERO_UUID) return text;
  throw new InvalidArgumentError("Give the 22 characters that kafka-topics --describe shows as TopicId.");
}

function directory(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a directory.");
  return text;
}

/** The flags that shaped the plan, so that the suggested command makes the same plan. */
function wordsOf(flags: RepairFlags): string[] {
  const valued = {
    "--replica": flags.replica,
    "--remote": flags.remote,
    "--topic": flags.topic,
    "--keep": flags.keep,
    "--outcome": Array.from(flags.outcome ?? [], ([key, decision]) => (key === "" ? decision : `${key}=${decision}`)),
    "--drop-offsets": flags.dropOffsets && offsetList(flags.dropOffsets),
    "--topic-id": flags.topicId,
    "--max-batch-bytes": flags.maxBatchBytes,
  };
  const switches = {
    "--fix-bits": flags.fixBits,
    "--keep-undecided": flags.keepUndecided,
    "--accept-loss": flags.acceptLoss,
  };
  return [
    ...Object.entries(valued).flatMap(([flag, values]) =>
      [values ?? []].flat().flatMap((value) => [flag, String(value)]),
    ),
    ...Object.entries(switches).flatMap(([flag, isSet]) => (isSet ? flag : [])),
  ];
}

const LIVE_WARNING =
  "A broker may be running on the input, so this output MUST NOT BE INSTALLED: it would lack what the broker has written since. Stop the broker and repair again. If it was stopped, --broker-stopped says so.";

function closingOf(result: RepairResult, paths: string[], flags: RepairFlags): (string | Advice)[] {
  const { written, undone } = result;
  if (undone.length > 0)
    return [
      `An earlier run was interrupted, so ${counted(undone.length, "file was", "files were")} first put back from the backup.`,
      ...closingOf({ ...result, undone: [] }, paths, flags),
    ];
  if (written === null) {
    const command = (flags.out ?? flags.backup) === undefined ? repairCommand(result, paths, wordsOf(flags)) : null;
    return ["Nothing was written.", ...(command === null ? [] : [command])];
  }
  const done = `Wrote and checked ${written.outputs.join(", ")}. The manifest is ${written.manifest}, and the quarantine is next to it.`;
  if (flags.backup === undefined) {
    const install =
      "To install it, keep the broker stopped, move each original out of its log directory, and move the repaired one into its place.";
    return [done, written.mayBeLive ? LIVE_WARNING : install];
  }
  const line = `segscan repair --undo ${shellPath(flags.backup)}${flags.brokerStopped ? " --broker-stopped" : ""}`;
  return [done, { note: "Start the broker. Until then, this puts everything back:", line }];
}

async function undo(backup: string, { brokerStopped = false, json }: RepairFlags): Promise<void> {
  const files = await undoRepair(backup, brokerStopped);
  const lines = [
    `UNDONE: ${files.length === 0 ? "No file had to be" : counted(files.length, "file was", "files were")} put back.`,
    ...files,
  ];
  writeOutput(`${json ? toJson({ schemaVersion: 1, status: "undone", files }) : lines.map(printable).join("\n  ")}\n`);
}

/** Extends a disk error's message with the state that the input is left in. */
function explained(error: unknown, { out, backup }: RepairFlags): unknown {
  if (!/^E[A-Z]+$/.test(codeOf(error) ?? "") || (out ?? backup) === undefined) return error;
  const isHalfDone =
    backup !== undefined && (attempt(() => unfinishedRepairIn(backup))?.state ?? "preparing") !== "preparing";
  const state = isHalfDone
    ? `Some files are replaced and some are not. Do not start the broker: run this command again, or segscan repair --undo ${shellPath(backup)}`
    : "The repair is not finished, and nothing is lost. Run it again once the cause is gone.";
  return new UsageError(`${messageOf(error)}\n${state}`);
}

async function repair(paths: string[], flags: RepairFlags): Promise<void> {
  if (flags.undo !== undefined && paths.length > 0)
    throw new UsageError("--undo takes only the backup directory, which knows the paths.");
  if (flags.undo !== undefined) return undo(flags.undo, flags);
  if (paths.length === 0) throw new UsageError("Give a partition directory or a log directory to repair.");
  if ((flags.inPlace ?? false) !== (flags.backup !== undefined))
    throw new UsageError("--in-place and --backup DIR go together.");
  await refusePipes("repair", { storage: new DiskStorage(), paths: [...paths, ...(flags.replica ?? [])] });
  const options = { ...flags, replicas: flags.replica, topics: flags.topic, outcomes: flags.outcome };
  const result = await withProgressBar((onProgress) => repairPaths(paths, { ...options, onProgress })).catch(
    (error: unknown) => {
      throw explained(error, flags);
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
  if (flags.json && result.written?.mayBeLive) complain(LIVE_WARNING);
}

export function addRepair(program: Command): void {
  program
    .command("repair")
    .summary("plan a repair, or write a log that a broker starts on")
    .description(
      "Keep every record that can be saved, on both sides of any damage. With no destination, only print the plan.",
    )
    .argument("[path...]", "partition directories or log directories")
    .addOption(
      new Option("--out <dir>", "write repaired copies here; the input is only read")
        .argParser(directory)
        .conflicts(["inPlace", "backup"]),
    )
    .option("--in-place", "replace the changed files; needs --backup and a stopped broker")
    .option("--backup <dir>", "a new directory for the originals", directory)
    .addOption(
      new Option("--undo <dir>", "put back what a repair with this backup replaced")
        .argParser(directory)
        .conflicts(["out", "inPlace", "backup"]),
    )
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
    .option("--broker-stopped", "confirm that no broker is running, where no marker shows it")
    .option("--json", "print the plan and the result as JSON")
    .addOption(topicOption())
    .addOption(jobsOption())
    .addOption(maxBatchBytesOption())
    .addHelpText("after", HELP)
    .action(repair);
}
