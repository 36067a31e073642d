import { type Command, Option } from "commander";
import { concatBytes } from "../base/bytes.js";
import { MAX_INT32 } from "../base/longs.js";
import { observeFailure } from "../features/check/rules/segments.js";
import { dumpWire } from "../features/wire/dump-wire.js";
import { findingOf } from "../findings/finding.js";
import { bytesOfCapture } from "../format/files/hex-text.js";
import { type Api, highestVersion, versionsThatFit } from "../format/messages/frame.js";
import { DiskStorage } from "../node/disk-storage.js";
import { withSource } from "../storage/input.js";
import { failureOf } from "../storage/storage.js";
import { formatSize } from "../text/units.js";
import { dumpOptionsOf, type RecordFlags, withRecordFlags } from "./dump.js";
import { EXIT, UsageError } from "./exit-status.js";
import { tellFinding } from "./findings.js";
import { complain, writeOutput } from "./output.js";
import { offset, refuseTerminalInput, wholeNumber } from "./values.js";

interface WireFlags extends RecordFlags {
  api: Api;
  apiVersion?: number;
  leaderEpoch?: number;
  logEndOffset?: bigint;
}

const MAX_CAPTURE_BYTES = 256 * 1024 * 1024;
const SLICE_BYTES = 1024 * 1024;

async function readCapture(path: string): Promise<Uint8Array> {
  const tooLarge = new UsageError(
    `${path}: a capture may be at most ${formatSize(MAX_CAPTURE_BYTES)}. Split it between frames.`,
  );
  const tree = new DiskStorage();
  if (tree.status(path).kind === "directory")
    throw new UsageError(`${path} is a directory. Give a file that holds captured frames.`);
  const capture = await withSource(tree.open(path), async (source) => {
    const slices: Uint8Array[] = [];
    for (let at = 0; at === slices.length * SLICE_BYTES; at += slices.at(-1)?.length ?? 0) {
      if ((source.sizeBytes ?? at) > MAX_CAPTURE_BYTES) throw tooLarge;
      const slice = new Uint8Array(SLICE_BYTES);
      slices.push(slice.subarray(0, await source.read(at, slice)));
    }
    return concatBytes(slices);
  });
  const bytes = bytesOfCapture(capture);
  if ("reason" in bytes) throw new UsageError(`${path} is text, but ${bytes.reason}.`);
  if (bytes.length === 0) throw new UsageError(`${path} is empty, so there is no frame to read.`);
  return bytes;
}

function followerOf({
  api,
  leaderEpoch,
  logEndOffset,
}: WireFlags): { logEndOffset: bigint; leaderEpoch: number } | null {
  if (leaderEpoch === undefined && logEndOffset === undefined) return null;
  if (leaderEpoch === undefined || logEndOffset === undefined)
    throw new UsageError("--leader-epoch and --log-end-offset go together.");
  if (api !== "fetch") throw new UsageError("A follower appends what it fetches, so --leader-epoch needs --api fetch.");
  return { logEndOffset, leaderEpoch };
}

async function wire(path: string, flags: WireFlags): Promise<void> {
  const { api, apiVersion: version, maxBatchBytes } = flags;
  refuseTerminalInput([path]);
  if ((version ?? 0) > highestVersion(api))
    throw new UsageError(`--api-version is at most ${highestVersion(api)} for ${api}.`);
  if (flags.committed && api !== "fetch")
    throw new UsageError("A Produce request does not tell how its transaction ends, so --committed needs --api fetch.");
  const options = { ...dumpOptionsOf(flags), api, version, maxBatchBytes, follower: followerOf(flags) };
  const capture = await readCapture(path).catch((error: unknown) => {
    throw new UsageError(`${path}: ${findingOf(observeFailure(null, failureOf(error))).message}`);
  });
  if (api === "fetch" && version === undefined) {
    const fits = versionsThatFit(capture, api);
    throw new UsageError(
      `A Fetch response does not state its version, so give --api-version.${fits.length === 0 ? "" : ` This one fits ${fits.join(" or ")}.`}`,
    );
  }
  for (const event of dumpWire(capture, options)) {
    if ("text" in event) writeOutput(event.text);
    else if ("finding" in event) tellFinding(event.finding, `${path}, ${event.place}`);
    else complain(`${path}, ${event.place}: ${event.note}`);
    if ("isRefusal" in event) process.exitCode = EXIT.damaged;
  }
}

const HELP = `
Examples:
  segscan wire response.bin --api fetch --api-version 12 --json
  segscan wire response.hex --api fetch --api-version 17 --leader-epoch 5 --log-end-offset 1200
  segscan wire request.bin --api produce`;

export function addWire(program: Command): void {
  const command = program
    .command("wire")
    .description("print the records in captured Fetch responses or Produce requests")
    .argument("<file>", "one or more frames, each with its size, as binary or hex text; - is standard input")
    .addOption(new Option("--api <name>", "what the frames are").choices(["fetch", "produce"]).makeOptionMandatory())
    .option("--api-version <version>", "their version; a Produce request states its own", wholeNumber(0, 0x7fff))
    .option(
      "--leader-epoch <epoch>",
      "with --log-end-offset: say what such a follower would append",
      wholeNumber(0, MAX_INT32),
    )
    .option("--log-end-offset <offset>", "that follower's log end offset", offset);
  withRecordFlags(command).addHelpText("after", HELP).action(wire);
}
