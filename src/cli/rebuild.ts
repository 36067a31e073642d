import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { MAX_INT32 } from "../base/longs.js";
import { mapConcurrently } from "../base/tasks.js";
import type { VoterChoice } from "../features/rebuild/quorum.js";
import { formatRebuild } from "../features/rebuild/text.js";
import { INSTALL_SCRIPT } from "../node/repair/install-script.js";
import { type RebuildResult, rebuildPaths } from "../node/repair/rebuild-paths.js";
import { KRAFT_RELEASES } from "../state/metadata/features.js";
import type { Command as Advice } from "../text/commands.js";
import { shellPath, shellWord } from "../text/escape.js";
import { readServerConfig } from "./config-file.js";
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
import { concludePlan } from "./exit-status.js";
import { complain, printResult } from "./output.js";
import { withProgressBar } from "./progress-bar.js";
import { type SurvivorFlags, survivorOptions, survivorWords, withSurvivorFlags } from "./survivors.js";
import { flagWords, repeated } from "./values.js";

interface RebuildFlags extends DestinationFlags, SurvivorFlags {
  config?: string[];
  voters?: (VoterChoice & { text: string })[];
  releaseVersion?: string;
  keepAll?: boolean;
}

const HELP = `
Examples:
  segscan rebuild /mnt/node1 /mnt/node2 /mnt/node3 --config 1.properties \\
    --config 2.properties --config 3.properties       print the plan, write nothing
  segscan rebuild /mnt/node* --voters 1@kafka1:9093 --in-place --backup /srv/backup
  segscan rebuild --undo /srv/backup

Exit status: 0 planned or written, with no loss found; 1 planned or written, with
a loss; 2 refused, failed, or bad usage.`;

function voters(list: string, earlier: RebuildFlags["voters"] = []): NonNullable<RebuildFlags["voters"]> {
  const added = list.split(",").map((text) => {
    const [, id, name, host = "", port] =
      /^(\d+)(?:@(?:([\w-]+):\/\/)?(\[[\da-f:.]+\]|[\w.-]+):(\d+))?$/i.exec(text.trim()) ?? [];
    if (!(Number(id) <= MAX_INT32) || Number(port) > 0xffff || Number(port) === 0)
      throw new InvalidArgumentError(
        "Give ID@HOST:PORT for each voter, with commas between. ID alone keeps its address, and ID@NAME://HOST:PORT names the listener.",
      );
    const endpoint = { name: name?.toUpperCase() ?? null, host: host.replace(/[[\]]/g, ""), port: Number(port) };
    return { text: text.trim(), id: Number(id), endpoint: port === undefined ? null : endpoint };
  });
  const all = [...earlier, ...added];
  if (new Set(all.map(({ id }) => id)).size < all.length) throw new InvalidArgumentError("It names a voter twice.");
  return all;
}

function suggestion({ losses }: RebuildResult, paths: readonly string[], flags: RebuildFlags): Advice {
  const words = flagWords({
    "--config": flags.config,
    "--voters": flags.voters?.map(({ text }) => text).join(),
    "--release-version": flags.releaseVersion,
    "--keep-all": flags.keepAll,
    "--accept-loss": losses.length > 0,
  });
  const all = [...paths.map(shellPath), ...[...survivorWords(flags), ...words].map(shellWord)];
  const note = `With every node stopped, this writes it${losses.length > 0 ? ", and accepts the losses above" : ""}:`;
  return { note, line: `segscan rebuild ${all.join(" ")} --in-place --backup BACKUP_DIR` };
}

function closingOf(result: RebuildResult, paths: readonly string[], flags: RebuildFlags): (string | Advice)[] {
  const { written, obstacles } = result;
  if (written === null)
    return ["Nothing was written.", ...(obstacles.length === 0 ? [suggestion(result, paths, flags)] : [])];
  const done = `Wrote and checked ${written.outputs.join(", ")}. The manifest is ${written.manifest}.`;
  if (flags.out === undefined)
    return [
      done,
      {
        note: "Start the controllers, and the brokers. Until then, this puts everything back:",
        line: undoLine("rebuild", flags),
      },
    ];
  if (written.mayBeLive) return [done, liveWarning("rebuild")];
  const scripts = written.outputs.map((output) => ({ line: `sh ${shellPath(`${output}/${INSTALL_SCRIPT}`)}` }));
  return [done, "Install it on every node, here or on the node's own host, before any node starts:", ...scripts];
}

async function rebuild(paths: string[], flags: RebuildFlags): Promise<void> {
  requireDestinationFlags(paths, flags);
  if (flags.undo !== undefined) return undo(flags.undo, flags);
  if (paths.length + (flags.config?.length ?? 0) === 0)
    throw new UsageError("Give the log directories of every node that survives.");
  const configs = await mapConcurrently(flags.config ?? [], 1, (path) => readServerConfig(path));
  const options = { ...flags, metadata: undefined, ...survivorOptions(flags), configs };
  const result = await withProgressBar((onProgress) => rebuildPaths(paths, { ...options, onProgress })).catch(
    (error: unknown) => {
      throw explained("rebuild", error, flags);
    },
  );
  const isRefused = result.status === "blocked" && (flags.out ?? flags.backup) !== undefined;
  concludePlan(result, isRefused);
  const headline = result.status === "written" ? "REBUILT" : isRefused ? "NOT REBUILT" : "PLAN";
  printResult(result, flags.json, (plan, terminal) =>
    formatRebuild(plan, headline, [...undoneLines(plan.undone), ...closingOf(plan, paths, flags)], terminal),
  );
  if (isRefused && !process.stdout.isTTY)
    complain(`Nothing was written. ${[...result.obstacles, ...result.losses][0]?.message}`);
  if (flags.json && result.written?.mayBeLive) complain(liveWarning("rebuild"));
}

export function addRebuild(program: Command): void {
  const command = program
    .command("rebuild")
    .summary("write new metadata logs, so that a cluster that lost its own starts again")
    .description(
      "Rebuild __cluster_metadata from the nodes' disks, with no copying and the same offsets. With no destination, only print the plan.",
    )
    .argument("[path...]", "the nodes' log directories; by default, those that the configs name")
    .option("--config <file>", "a node's server.properties, for its roles and endpoints; repeatable", repeated(String))
    .option("--voters <list>", "the new voters, as ID@HOST:PORT,...", voters)
    .addOption(new Option("--release-version <release>", "the Kafka that the nodes run").choices(KRAFT_RELEASES))
    .option("--keep-all", "give every topic unlimited retention, even where its own is known");
  withDestinationFlags(withSurvivorFlags(command), "rebuild").addHelpText("after", HELP).action(rebuild);
}
