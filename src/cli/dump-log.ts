import { basename, isAbsolute, sep } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { MAX_INT32 } from "../base/longs.js";
import { decodedContentsFor } from "../features/dump-log/decoders.js";
import { type DumpedFile, dumpLogFile } from "../features/dump-log/dump-log.js";
import { recordContents } from "../features/dump-log/lines.js";
import type { DumpLogOptions, DumpLogSink } from "../features/dump-log/segment.js";
import { findingOf } from "../findings/finding.js";
import { observeFailure } from "../findings/observation.js";
import {
  METADATA_TOPIC,
  OFFSETS_TOPIC,
  REMOTE_LOG_TOPIC,
  SHARE_STATE_TOPIC,
  TRANSACTIONS_TOPIC,
} from "../format/files/names.js";
import { withStorageOf } from "../node/machine-storage.js";
import { failureOf } from "../storage/failures.js";
import { isBucketPath } from "../storage/storage.js";
import { printable } from "../text/escape.js";
import { conclude } from "./exit-status.js";
import { printFinding } from "./findings.js";
import { writeError, writeOutput } from "./output.js";
import { repeated, wholeNumber } from "./values.js";

type Flags = Omit<DumpLogOptions, "contentsOf"> & { files: string[] };

/** In the order in which the real tool prefers them. */
const DECODERS = [
  ["--offsets-decoder", OFFSETS_TOPIC],
  ["--transaction-log-decoder", TRANSACTIONS_TOPIC],
  ["--cluster-metadata-decoder", METADATA_TOPIC],
  ["--remote-log-metadata-decoder", REMOTE_LOG_TOPIC],
  ["--share-group-state-decoder", SHARE_STATE_TOPIC],
] as const;

const FLUSH_LENGTH = 64 * 1024;
const MAX_SUMMARY_LINES = 100_000;

/** Buffers standard output, and holds the summary that the real tool prints after all files. */
class Sink implements DumpLogSink {
  readonly guard = process.stdout.isTTY ? printable : (text: string): string => text;
  path = "";
  private text = "";
  private readonly summary = new Map<string, string[]>();
  private summaryLines = 0;

  write(text: string): void {
    this.text += text;
    if (this.text.length >= FLUSH_LENGTH) this.flush();
  }

  flush(): void {
    const { text } = this;
    this.text = "";
    writeOutput(text);
  }

  summarise(heading: string, line: string): void {
    const lines = this.summary.get(heading) ?? [];
    this.summary.set(heading, lines);
    lines.push(line);
    // A large compacted log has a line for most records, and memory must stay flat.
    if (++this.summaryLines >= MAX_SUMMARY_LINES) this.printSummary();
  }

  printSummary(): void {
    this.flush();
    for (const [heading, lines] of this.summary) writeError(`${printable(heading)}\n${lines.join("\n")}\n`);
    this.summary.clear();
    this.summaryLines = 0;
  }

  readonly report: DumpLogSink["report"] = (finding, isFatal) => {
    this.flush();
    printFinding(finding, this.path);
    if (isFatal) conclude("damaged");
  };
}

/** Names the file as Java does: doubled separators collapse, and dots stay. */
function fileOf(argument: string): DumpedFile {
  const path = isBucketPath(argument) ? argument : argument.replace(/\/{2,}/g, "/");
  const name = basename(path);
  const [digits] = /^\d{1,20}(?=\.)/.exec(name) ?? [];
  const baseOffset = digits === undefined || BigInt(digits) >= 2n ** 63n ? null : BigInt(digits);
  return {
    path,
    name,
    fullPath: isAbsolute(path) || isBucketPath(path) ? path : process.cwd() + sep + path,
    baseOffset,
  };
}

async function dumpLog(flags: Flags, command: Command): Promise<void> {
  const [, topic] = DECODERS.find(([flag]) => command.getOptionValue(new Option(flag).attributeName())) ?? [];
  const printDataLog = flags.printDataLog ?? topic !== undefined;
  const options: DumpLogOptions = {
    ...flags,
    printDataLog,
    deepIteration: printDataLog || flags.deepIteration,
    contentsOf: topic === undefined ? recordContents : decodedContentsFor(topic),
    maxBytes: flags.maxBytes === MAX_INT32 ? undefined : flags.maxBytes,
  };
  const sink = new Sink();
  for (const file of flags.files.map(fileOf)) {
    sink.path = file.path;
    try {
      const complaint = await withStorageOf(file.path, (storage) => dumpLogFile(storage, file, options, sink));
      sink.flush();
      if (complaint !== undefined) writeError(`${printable(complaint.message)}\n`);
      if (complaint?.isFatal) conclude("damaged");
    } catch (error) {
      sink.report(findingOf(observeFailure(null, failureOf(error))), true);
    }
  }
  sink.printSummary();
}

function stringDecoder(name: string): string {
  if (name.endsWith(".StringDecoder")) return name;
  throw new InvalidArgumentError(
    "Only the StringDecoder is built in. For the bytes themselves, use segscan dump --json.",
  );
}

export function addDumpLog(program: Command): void {
  const command = program
    .command("dump-log")
    .description("kafka-dump-log's flags and output, continuing past damage")
    .requiredOption(
      "--files <a,b,...>",
      ".log, .checkpoint, .index, .timeindex, .txnindex or .snapshot files",
      repeated((text) => text.split(",").filter(Boolean)),
    )
    .option("--deep-iteration", "print a line for each record")
    .option("--print-data-log", "print keys and payloads too")
    .option("--skip-record-metadata", "leave all else out of a record's line")
    .option("--max-bytes <size>", "read only this many bytes of each log", wholeNumber(0, MAX_INT32))
    .option("--max-message-size <size>", "accepted, and not needed", wholeNumber(0, MAX_INT32))
    .option("--verify-index-only", "compare index entries with the log without printing them")
    .option("--index-sanity-check", "test only an index's size, and its first and last entries")
    .option("--key-decoder-class <class>", "only the StringDecoder", stringDecoder)
    .option("--value-decoder-class <class>", "only the StringDecoder", stringDecoder)
    .addHelpText("after", "\nExample:\n  segscan dump-log --files 00000000000000000000.log --print-data-log")
    .action(dumpLog);
  for (const [flag, topic] of DECODERS) command.option(flag, `print the records decoded, as those of ${topic}`);
}
