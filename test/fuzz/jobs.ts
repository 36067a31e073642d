// What the commands do with an input, up to their last word: a value that parses can still break what prints it.
import { basename } from "node:path";
import { bytesOfCapture } from "../../src/format/hex-text.js";
import { INTERNAL_TOPICS, METADATA_TOPIC, OFFSETS_TOPIC } from "../../src/format/names.js";
import { decodedContentsFor } from "../../src/report/dump-log-decoders.js";
import { recordContents } from "../../src/report/dump-log-lines.js";
import { findingOf } from "../../src/report/finding.js";
import { formatGroups } from "../../src/report/groups-text.js";
import { formatMetadata } from "../../src/report/metadata.js";
import { repairPlanOf } from "../../src/report/repair-plan.js";
import { formatPlan } from "../../src/report/repair-text.js";
import { toJson } from "../../src/report/report.js";
import { resetFileOf } from "../../src/report/reset-file.js";
import { formatReport } from "../../src/report/text.js";
import { formatTransactions } from "../../src/report/transactions.js";
import { checkTree } from "../../src/run/check-tree.js";
import { describeMetadata } from "../../src/run/describe-metadata.js";
import { type DumpOptions, dumpTree } from "../../src/run/dump.js";
import { dumpLogFile } from "../../src/run/dump-log.js";
import { dumpWire } from "../../src/run/dump-wire.js";
import { replayGroups } from "../../src/run/groups.js";
import { planRepair } from "../../src/run/plan-repair.js";
import { EVERYTHING } from "../../src/run/select.js";
import { findTransactions } from "../../src/run/transactions.js";
import { type Input, logDirectoryWith } from "./samples.js";

export type Job = (input: Input) => unknown;

const TERMINAL = { color: false, columns: 100 };
const PLAIN: DumpOptions = {
  json: true,
  encoding: "auto",
  range: EVERYTHING,
  key: null,
  limit: Number.POSITIVE_INFINITY,
  batches: false,
  control: true,
  committed: false,
  showSecrets: false,
};
/** The second seeks, and so reads the indexes. */
const DUMPS = [PLAIN, { ...PLAIN, json: false, committed: true, range: { ...EVERYTHING, fromOffset: 3n, since: 1n } }];
const ignore = (): void => undefined;

export function check(deep: boolean): Job {
  return async (input) => {
    const { tree, path } = logDirectoryWith(input);
    const report = await checkTree(tree, [path], { deep });
    return [formatReport(report, TERMINAL), toJson(report)];
  };
}

export const plan: Job = async (input) => {
  const { tree, path } = logDirectoryWith(input);
  const planned = repairPlanOf(await planRepair(tree, [path], { acceptLoss: true, fixBits: true, keep: "first" }));
  return [formatPlan(planned, "PLAN", [], TERMINAL), toJson(planned)];
};

export const dump: Job = async (input) => {
  const { tree, path } = logDirectoryWith(input);
  for (const options of DUMPS) for await (const _ of dumpTree(tree, [path], { ...options, report: findingOf }));
};

export const dumpLog: Job = (input) => {
  const [path, name] = [input.name, basename(input.name)];
  const topic = INTERNAL_TOPICS.find((internal) => path.includes(internal));
  const options = {
    deepIteration: true,
    printDataLog: true,
    skipRecordMetadata: false,
    contentsOf: topic === undefined ? recordContents : decodedContentsFor(topic),
    maxBytes: null,
    verifyIndexOnly: false,
    indexSanityCheck: false,
  };
  const file = { path, fullPath: path, name, baseOffset: BigInt(/^\d*/.exec(name)?.[0] ?? 0) };
  const sink = { write: ignore, guard: String, summarise: ignore, report: ignore };
  return dumpLogFile(logDirectoryWith(input).tree, file, options, sink);
};

export const replay: Job = async (input) => {
  const { tree, path } = logDirectoryWith(input);
  if (input.name.includes(METADATA_TOPIC)) return formatMetadata(await describeMetadata(tree, [path]), TERMINAL);
  if (!input.name.includes(OFFSETS_TOPIC)) return formatTransactions(await findTransactions(tree, [path]), TERMINAL);
  const report = await replayGroups(tree, [path], { includeExpired: true });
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
