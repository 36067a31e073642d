import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { savedText } from "../base/saved-text.js";
import { mapConcurrently } from "../base/tasks.js";
import { type PrintOptions, printRecords } from "../calls/print-records.js";
import { findingOf } from "../findings/finding.js";
import { ENCODINGS } from "../format/batch/record-text.js";
import type { Bounds } from "../log/bounds.js";
import { ALL_AS_JSON, type DumpOptions } from "../log/record-printer.js";
import { fromPaths } from "../node/paths-source.js";
import { counted } from "../text/units.js";
import type { SchemaFile } from "../values/decoder.js";
import { readGivenFile } from "./config-file.js";
import { placeOf, tellFinding } from "./findings.js";
import { complain, writeOutput } from "./output.js";
import { parseTime } from "./time.js";
import {
  jobsOption,
  maxBatchBytesOption,
  offset,
  type RemoteFlags,
  refuseTerminalInput,
  repeated,
  tieredOf,
  topicOption,
  wholeNumber,
  withRemoteFlags,
} from "./values.js";

export type RecordFlags = Partial<Omit<DumpOptions, "bounds" | "decode"> & Bounds>;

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

export interface ReadFlags extends RecordFlags, RemoteFlags {
  topic?: string[];
  jobs?: number;
  decode?: boolean;
  schemaRegistry?: string;
  schema?: string[];
}

/** The flags that `dump` and `find` share. */
export function withReadFlags(command: Command): Command {
  return withRemoteFlags(withRecordFlags(command))
    .addOption(topicOption())
    .option("--decode", "decode Avro, Protobuf and JSON Schema, by the schemas in _schemas")
    .option("--schema-registry <url>", "--decode, and ask this registry for further schemas")
    .option("--schema <[id=]file>", "--decode, with this .avsc, .proto or .json; repeatable", repeated(String))
    .addOption(jobsOption());
}

async function readSchemaFile(text: string): Promise<SchemaFile> {
  const [, id, name = text] = /^(\d{1,10})=(.+)$/s.exec(text) ?? [];
  return { name, id: id === undefined ? undefined : Number(id), text: savedText(await readGivenFile("schema", name)) };
}

const report: PrintOptions["report"] = (observation, path) =>
  tellFinding(findingOf(observation), placeOf(path, observation.file));

function onDecoded({ count, first }: { count: number; first: string }): void {
  if (count > 0) complain(`${counted(count, "record was", "records were")} not decoded, and kept as bytes. ${first}`);
}

export async function writeRecords(paths: string[], flags: ReadFlags, search?: PrintOptions["search"]): Promise<void> {
  refuseTerminalInput(paths);
  const { schema = [], schemaRegistry: registryUrl, decode, ...rest } = flags;
  const [options, files] = [dumpOptionsOf(rest), await mapConcurrently(schema, 1, readSchemaFile)];
  const schemas = decode || registryUrl !== undefined || files.length > 0 ? { files, registryUrl } : undefined;
  const source = fromPaths(paths, { jobs: flags.jobs, ...tieredOf(flags) });
  for await (const text of printRecords(source, {
    ...options,
    topics: flags.topic,
    schemas,
    search,
    report,
    onDecoded,
  }))
    writeOutput(text);
}

const HELP = `
Examples:
  segscan dump /var/lib/kafka/orders-0 --from-offset 23769400 --limit 50
  segscan dump /var/lib/kafka --topic orders --committed --json > orders.jsonl
  segscan dump /var/lib/kafka --topic orders --decode     Avro, Protobuf or JSON Schema
  segscan dump orders-0 --since 2025-03-10T08:00Z --until 2025-03-10T09:00Z

Damage is reported on standard error, and reading continues. The exit status is then 1.`;

export function addDump(program: Command): void {
  const command = program
    .command("dump")
    .description("print every intact record, on both sides of any damage")
    .argument("<path...>", "segments, partitions or log directories; - is standard input");
  withReadFlags(command)
    .addHelpText("after", HELP)
    .action((paths: string[], flags: ReadFlags) => writeRecords(paths, flags));
}
