import { Command, CommanderError } from "commander";
import version from "#embedded/version.js";
import { codeOf, messageOf } from "../base/errors.js";
import { printable } from "../text/escape.js";
import { addCheck } from "./check.js";
import { addCompare } from "./compare.js";
import { addDemo } from "./demo.js";
import { addDump } from "./dump.js";
import { addDumpLog } from "./dump-log.js";
import { conclude } from "./exit-status.js";
import { addExplain } from "./explain.js";
import { addFind } from "./find.js";
import { addGroups } from "./groups.js";
import { addMerge } from "./merge.js";
import { addMetadata } from "./metadata.js";
import { complain, OutputClosed, writeError, writeOutput } from "./output.js";
import { addRebuild } from "./rebuild.js";
import { addRepair } from "./repair.js";
import { addRestore } from "./restore.js";
import { addTransactions } from "./transactions.js";
import { addUi } from "./ui.js";
import { addUsage } from "./usage.js";
import { addWire } from "./wire.js";

const HELP = `
Examples:
  segscan demo                      see a report on a damaged sample
  segscan check /var/lib/kafka      check a log directory
  segscan help check                the options of one command`;

function fail(error: unknown): void {
  if (error instanceof OutputClosed) return;
  const isPrinted = error instanceof CommanderError;
  conclude(isPrinted && error.exitCode === 0 ? "healthy" : "incomplete");
  if (isPrinted) return;
  const isExpected = codeOf(error) !== undefined;
  complain(isExpected ? messageOf(error) : `internal error, which is a bug in segscan: ${messageOf(error)}`);
}

const program = new Command("segscan")
  .description("fsck for Apache Kafka's logs: reads past damage, and says exactly which offsets are gone.")
  .version(version)
  .exitOverride()
  .configureOutput({
    writeOut: writeOutput,
    writeErr: writeError,
    outputError: (text, write) => write(text.split("\n").map(printable).join("\n")),
  })
  .addHelpText("after", HELP);
for (const add of [
  addCheck,
  addDump,
  addFind,
  addDumpLog,
  addWire,
  addExplain,
  addCompare,
  addMerge,
  addRepair,
  addRebuild,
  addRestore,
  addGroups,
  addTransactions,
  addMetadata,
  addUsage,
  addUi,
  addDemo,
])
  add(program);
// Node would end with status 0, which means healthy, if a bug left the command waiting for nothing.
const failUnfinished = (): void => fail(new Error("the command ended before its work was done"));
process.once("beforeExit", failUnfinished);
program
  .parseAsync()
  .catch(fail)
  .finally(() => process.off("beforeExit", failUnfinished));
