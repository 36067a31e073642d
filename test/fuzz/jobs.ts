// What the commands do with an input, up to their last word: a value that parses can still break what prints it.

import { basename } from "node:path";
import { checkLogs } from "../../src/features/check/check-logs.js";
import { reportOf } from "../../src/features/check/report.js";
import { formatReport } from "../../src/features/check/text.js";
import { dumpLogs } from "../../src/features/dump/dump.js";
import { decodedContentsFor } from "../../src/features/dump-log/decoders.js";
import { dumpLogFile } from "../../src/features/dump-log/dump-log.js";
import { recordContents } from "../../src/features/dump-log/lines.js";
import { replayGroups } from "../../src/features/groups/groups.js";
import { resetFileOf } from "../../src/features/groups/reset-file-text.js";
import { formatGroups } from "../../src/features/groups/text.js";
import { describeMetadata } from "../../src/features/metadata/metadata.js";
import { formatMetadata } from "../../src/features/metadata/text.js";
import { planRepair } from "../../src/features/repair/plan-repair.js";
import { repairPlanOf } from "../../src/features/repair/report.js";
import { formatPlan } from "../../src/features/repair/text.js";
import { formatTransactions } from "../../src/features/transactions/text.js";
import { findTransactions } from "../../src/features/transactions/transactions.js";
import { dumpWire } from "../../src/features/wire/dump-wire.js";
import { findingOf } from "../../src/findings/finding.js";
import { bytesOfCapture } from "../../src/format/files/hex-text.js";
import { INTERNAL_TOPICS, METADATA_TOPIC, OFFSETS_TOPIC } from "../../src/format/files/names.js";
import { NO_BOUNDS } from "../../src/log/bounds.js";
import { type Logs, openLogs } from "../../src/log/open-logs.js";
import { ALL_AS_JSON, type DumpOptions } from "../../src/log/record-printer.js";
import { toJson } from "../../src/text/json.js";
import { type Input, logDirectoryWith } from "./samples.js";

export type Job = (input: Input) => unknown;

const TERMINAL = { color: false, columns: 100 };
const PLAIN: DumpOptions = { ...ALL_AS_JSON, control: true };
/** The second seeks, and so reads the indexes. */
const DUMPS = [PLAIN, { ...PLAIN, json: false, committed: true, bounds: { ...NO_BOUNDS, fromOffset: 3n, since: 1n } }];
const ignore = (): void => undefined;

function logsWith(input: Input): Promise<Logs> {
  const { storage, path } = logDirectoryWith(input);
  return openLogs(storage, [path]);
}

export function check(deep: boolean): Job {
  return async (input) => {
    const logs = await logsWith(input);
    const report = reportOf(await checkLogs(logs, { deep, digest: true }));
    return [formatReport(report, TERMINAL), toJson(report)];
  };
}

export const plan: Job = async (input) => {
  const logs = await logsWith(input);
  const planned = repairPlanOf(await planRepair(logs, { acceptLoss: true, fixBits: true, keep: "first" }));
  return [formatPlan(planned, "PLAN", [], TERMINAL), toJson(planned)];
};

export const dump: Job = async (input) => {
  const logs = await logsWith(input);
  for (const options of DUMPS) for await (const _ of dumpLogs(logs, { ...options, report: findingOf }));
};

export const dumpLog: Job = (input) => {
  const [path, name] = [input.name, basename(input.name)];
  const topic = INTERNAL_TOPICS.find((internal) => path.includes(internal));
  const options = {
    deepIteration: true,
    printDataLog: true,
    skipRecordMetadata: false,
    contentsOf: topic === undefined ? recordContents : decodedContentsFor(topic),

    verifyIndexOnly: false,
    indexSanityCheck: false,
  };
  const file = { path, fullPath: path, name, baseOffset: BigInt(/^\d*/.exec(name)?.[0] ?? 0) };
  const sink = { write: ignore, guard: String, summarise: ignore, report: ignore };
  return dumpLogFile(logDirectoryWith(input).storage, file, options, sink);
};

export const replay: Job = async (input) => {
  const logs = await logsWith(input);
  if (input.name.includes(METADATA_TOPIC)) return formatMetadata(await describeMetadata(logs), TERMINAL);
  if (!input.name.includes(OFFSETS_TOPIC)) return formatTransactions(await findTransactions(logs), TERMINAL);
  const report = await replayGroups(logs, { includeExpired: true });
  return [formatGroups(report, TERMINAL), resetFileOf(report, true), toJson(report)];
};

export const wire: Job = ({ name, bytes }) => {
  const capture = bytesOfCapture(bytes);
  if ("reason" in capture) return capture;
  const api = name.includes("fetch") ? "fetch" : "produce";
  const version = api === "fetch" ? Number(/-v(\d+)/.exec(name)?.[1]) : undefined;
  const follower = { logEndOffset: 0n, leaderEpoch: 0 };
  return [...DUMPS, { ...PLAIN, follower }].map((options) => [
    ...dumpWire(capture, { follower: null, ...options, api, version, maxBatchBytes: undefined }),
  ]);
};
