// The flags with which `repair` and `rebuild` write: `--out`, or `--in-place` with its backup and `--undo`.

import { type Command, Option } from "commander";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import type { Destination } from "../node/repair/destination.js";
import { unfinishedRepairIn } from "../node/repair/in-place.js";
import { undoWrite } from "../node/repair/repair-paths.js";
import { attempt } from "../storage/failures.js";
import { printable, shellPath } from "../text/escape.js";
import { toJson } from "../text/json.js";
import { counted } from "../text/units.js";
import { writeOutput } from "./output.js";
import { directory } from "./values.js";

export interface DestinationFlags extends Destination {
  inPlace?: boolean;
  undo?: string;
  json?: boolean;
}

type Job = "repair" | "rebuild";

export function withDestinationFlags(command: Command, job: Job): Command {
  return command
    .addOption(
      new Option("--out <dir>", "write the result here; the input is only read")
        .argParser(directory)
        .conflicts(["inPlace", "backup"]),
    )
    .option("--in-place", "replace the changed files; needs --backup and a stopped broker")
    .option("--backup <dir>", "a new directory for the originals", directory)
    .addOption(
      new Option("--undo <dir>", `put back what a ${job} with this backup replaced`)
        .argParser(directory)
        .conflicts(["out", "inPlace", "backup"]),
    )
    .option("--broker-stopped", "confirm that no broker is running, where no marker shows it")
    .option("--json", "print the plan and the result as JSON");
}

export function requireDestinationFlags(
  paths: readonly string[],
  { undo, inPlace = false, backup }: DestinationFlags,
): void {
  if (undo !== undefined && paths.length > 0)
    throw new UsageError("--undo takes only the backup directory, which knows the paths.");
  if (inPlace !== (backup !== undefined)) throw new UsageError("--in-place and --backup DIR go together.");
}

export const liveWarning = (job: Job): string =>
  `A broker may be running on the input, so this output MUST NOT BE INSTALLED: it would lack what the broker has written since. Stop the broker and ${job} again. If it was stopped, --broker-stopped says so.`;

export const undoLine = (job: Job, { backup = "", brokerStopped }: DestinationFlags): string =>
  `segscan ${job} --undo ${shellPath(backup)}${brokerStopped ? " --broker-stopped" : ""}`;

export const undoneLines = (undone: readonly string[]): string[] =>
  undone.length === 0
    ? []
    : [
        `An earlier run was interrupted, so ${counted(undone.length, "file was", "files were")} first put back from the backup.`,
      ];

export async function undo(backup: string, { brokerStopped = false, json }: DestinationFlags): Promise<void> {
  const result = await undoWrite(backup, { brokerStopped });
  const { files } = result;
  const lines = [
    `UNDONE: ${files.length === 0 ? "No file had to be" : counted(files.length, "file was", "files were")} put back.`,
    ...files,
  ];
  writeOutput(`${json ? toJson(result) : lines.map(printable).join("\n  ")}\n`);
}

/** Extends a disk error's message with the state that the input is left in. */
export function explained(job: Job, error: unknown, { out, backup }: DestinationFlags): unknown {
  if (!/^E[A-Z]+$/.test(codeOf(error) ?? "") || (out ?? backup) === undefined) return error;
  const isHalfDone =
    backup !== undefined && (attempt(() => unfinishedRepairIn(backup))?.state ?? "preparing") !== "preparing";
  const state = isHalfDone
    ? `Some files are replaced and some are not. Do not start the broker: run this command again, or segscan ${job} --undo ${shellPath(backup)}`
    : `The ${job} is not finished, and nothing is lost. Run it again once the cause is gone.`;
  return new UsageError(`${messageOf(error)}\n${state}`);
}
