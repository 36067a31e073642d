import { type Command, Option } from "commander";
import { codeOf, UsageError } from "../base/errors.js";
import { MAX_INT32 } from "../base/longs.js";
import { dumpWire } from "../features/wire/dump-wire.js";
import { findingOf } from "../findings/finding.js";
import { observeFailure } from "../findings/observation.js";
import { bytesOfCapture } from "../format/files/hex-text.js";
import { type Api, highestVersion, versionsThatFit } from "../format/messages/frame.js";
import { withStorageOf } from "../node/machine-storage.js";
import { failureOf } from "../storage/failures.js";
import { readFile } from "../storage/read-file.js";
import type { Storage } from "../storage/storage.js";
import { formatSize } from "../text/units.js";
import { dumpOptionsOf, type RecordFlags, withRecordFlags } from "./dump.js";
import { conclude } from "./exit-status.js";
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

async function readCapture(storage: Storage, path: string): Promise<Uint8Array> {
  if ((await storage.status(path)).kind === "directory")
    throw new UsageError(`${path} is a directory. Give a file that holds captured frames.`);
  const bytes = bytesOfCapture(await readFile(storage, path, MAX_CAPTURE_BYTES));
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
    throw new UsageError("A Produce request does not show how its transaction ends, so --committed needs --api fetch.");
  const options = { ...dumpOptionsOf(flags), api, version, maxBatchBytes, follower: followerOf(flags) };
  const capture = await withStorageOf(path, (storage) => readCapture(storage, path)).catch((error: unknown) => {
    if (codeOf(error) === "EFBIG")
      throw new UsageError(
        `${path}: a capture may be at most ${formatSize(MAX_CAPTURE_BYTES)}. Split it between frames.`,
      );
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
    if ("isRefusal" in event) conclude("damaged");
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
