import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { type DumpLogsOptions, dumpLogs } from "../features/dump/dump.js";
import { findingOf } from "../findings/finding.js";
import { ENCODINGS } from "../format/batch/record-text.js";
import type { Bounds } from "../log/bounds.js";
import { ALL_AS_JSON, type DumpOptions } from "../log/record-printer.js";
import { withLogs } from "../node/disk-logs.js";
import { placeOf, tellFinding } from "./findings.js";
import { writeOutput } from "./output.js";
import { parseTime } from "./time.js";
import {
  maxBatchBytesOption,
  offset,
  type RemoteFlags,
  refuseTerminalInput,
  tieredOf,
  topicOption,
  wholeNumber,
  withRemoteFlags,
} from "./values.js";

export type RecordFlags = Partial<Omit<DumpOptions, "bounds"> & Bounds>;

export function dumpOptionsOf(flags: RecordFlags): DumpOptions {
  const { fromOffset = null, toOffset = null, since = null, until = null, ...rest } = flags;
  if (fromOffset !== null && toOffset !== null && fromOffset > toOffset)
    throw new UsageError("--from-offset is above --to-offset, so no record could match.");
  if (since !== null && until !== null && since > until)
    throw new UsageError("--since is after --until, so no record could match.");
  return { ...ALL_AS_JSON, json: false, ...rest, bounds: { fromOffset, toOffset, since, until } };
}

/** The flags that `dump` and `wire` share. */
export function withRecordFlags(command: Command): Command {
  return command
    .option("--json", "print lossless JSON Lines")
    .addOption(new Option("--encoding <name>", "how keys and values are printed").choices(ENCODINGS).default("auto"))
    .option("--from-offset <offset>", "start at this offset", offset)
    .option("--to-offset <offset>", "end with this offset", offset)
    .option("--since <time>", "only records from this time on: an ISO date, or epoch milliseconds", (text) =>
      parseTime(text, false),
    )
    .option("--until <time>", "only records up to and including this time", (text) => parseTime(text, true))
    .option("--key <key>", "only records with this key")
    .option("--limit <count>", "stop after this many lines", wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .option("--batches", "print batch headers in place of records")
    .option("--control", "print transaction markers and other control records too")
    .option("--committed", "only what a read_committed consumer sees")
    .option("--show-secrets", "print the credentials and secret configs in __cluster_metadata")
    .addOption(maxBatchBytesOption());
}

const HELP = `
Examples:
  segscan dump /var/lib/kafka/orders-0 --from-offset 23769400 --limit 50
  segscan dump /var/lib/kafka --topic orders --committed --json > orders.jsonl
  segscan dump orders-0 --since 2025-03-10T08:00Z --until 2025-03-10T09:00Z

Damage is reported on standard error, and reading continues. The exit status is then 1.`;

async function dump(paths: string[], flags: RecordFlags & RemoteFlags & { topic?: string[] }): Promise<void> {
  refuseTerminalInput(paths);
  const options: DumpLogsOptions = {
    ...dumpOptionsOf(flags),

    report: (observation, path) => tellFinding(findingOf(observation), placeOf(path, observation.file)),
  };
  await withLogs(paths, { topics: flags.topic, tiered: tieredOf(flags) }, async (logs) => {
    for await (const text of dumpLogs(logs, options)) writeOutput(text);
  });
}

export function addDump(program: Command): void {
  const command = program
    .command("dump")
    .description("print every intact record, on both sides of any damage")
    .argument("<path...>", "segments, partitions or log directories; - is standard input");
  withRemoteFlags(withRecordFlags(command)).addOption(topicOption()).addHelpText("after", HELP).action(dump);
}
