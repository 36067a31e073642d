import { parseTime } from "../../src/cli/time.js";
import { offset, size, wholeNumber } from "../../src/cli/values.js";
import { decompress } from "../../src/codec/codecs.js";
import { diagnoseLine } from "../../src/features/explain/error-lines.js";
import { anatomyOf } from "../../src/format/batch/fields.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../../src/format/batch/open-batch.js";
import { RawHeader } from "../../src/format/batch/raw-header.js";
import { crc32c } from "../../src/kernel/checksums.js";
import { decodeBatches } from "../../src/log/decode-batches.js";
import {
  ARCHIVES,
  checkArchive,
  DESCRIPTIONS,
  DIGESTS,
  mergeDescribed,
  mergeDigest,
  mergeReport,
  REPORTS,
} from "./fleet.js";
import { check, dump, dumpLog, type Job, plan, replay, wire } from "./jobs.js";
import { sampleManifest, undoWith } from "./manifest.js";
import { type Mutator, mutateBytes, mutateJson, mutateLog, mutateSealed, mutateText, splitBatches } from "./mutate.js";
import type { Random } from "./random.js";
import { compressedPayloads, fixtures, type Input, internalLog, mutated, texts } from "./samples.js";

export interface Target {
  input(random: Random): Input;
  /** Each may return anything, or throw one of segscan's own errors. */
  jobs: readonly Job[];
}

const SEGMENTS = fixtures(/\d(\.log|\.checkpoint)$/);
const FRAMES = fixtures(/^wire\/.*\.bin$/);
const HEX_FRAMES = FRAMES.map(({ name, bytes }) => ({
  name,
  bytes: Buffer.from(bytes.toString("hex").replace(/../g, "$& ")),
}));
const TEXT_FILES = fixtures(/(partition\.metadata|meta\.properties|quorum-state|\.kafka_cleanshutdown)$/);
const TIMES = texts("2025-03-10", "2025-03-10T08:30:00.123Z", "2025-03-10 09:30+01:00", "1741595400000", "5ms");
const ERROR_LINES = texts("Record batch for partition orders-3 at offset 5 is invalid", "Skipping batch at 7 of t-0");

const mutateSnapshot: Mutator = (random, bytes) => {
  const changed = mutateBytes(random, bytes);
  if (changed.length >= 6) changed.writeUInt32BE(crc32c(changed.subarray(6)), 2);
  return changed;
};

const mutateFrame: Mutator = (random, bytes) => {
  const changed = mutateBytes(random, bytes);
  if (changed.length >= 4 && !random.oneIn(8)) changed.writeInt32BE(changed.length - 4);
  return changed;
};

const decode: Job = ({ bytes }) => decodeBatches(bytes).batches.map((batch) => batch.records());
const explain: Job = ({ bytes }) => splitBatches(bytes).map((batch) => anatomyOf(new RawHeader(0, batch)));
const unpack: Job = ({ name, bytes }) => {
  const [codec = 0, magic = 0] = name.split(" ").map(Number);
  return decompress(codec, bytes, DEFAULT_MAX_BATCH_BYTES, magic);
};
const onText = (...parsers: ((text: string) => unknown)[]): Job[] =>
  parsers.map((parse) => (input) => parse(String(input.bytes)));

const SIDE_JOBS = [check(false), dump, plan];

export const TARGETS: Readonly<Record<string, Target>> = {
  scan: { input: mutated(SEGMENTS, mutateLog), jobs: [check(false), dumpLog] },
  "deep-scan": { input: mutated(SEGMENTS, mutateLog), jobs: [check(true), plan] },
  records: { input: mutated(SEGMENTS, mutateSealed), jobs: [decode, explain, dump, dumpLog] },
  codecs: { input: mutated(compressedPayloads(), mutateBytes), jobs: [unpack] },
  frames: { input: mutated(FRAMES, mutateFrame), jobs: [wire] },
  "hex-text": { input: mutated(HEX_FRAMES, mutateText), jobs: [wire] },
  "internal-records": { input: internalLog, jobs: [check(true), dump, dumpLog, replay] },
  replay: { input: mutated(fixtures(/\/(__|transactional).*\d\.(log|checkpoint)$/), mutateLog), jobs: [replay] },
  indexes: { input: mutated(fixtures(/\.(time)?index$/), mutateBytes), jobs: [...SIDE_JOBS, dumpLog] },
  txnindex: { input: mutated(fixtures(/\.txnindex$/), mutateBytes), jobs: [...SIDE_JOBS, dumpLog, replay] },
  snapshots: { input: mutated(fixtures(/\.snapshot$/), mutateSnapshot), jobs: [...SIDE_JOBS, dumpLog, replay] },
  checkpoints: { input: mutated(fixtures(/-checkpoint$/), mutateText), jobs: SIDE_JOBS },
  "text-files": { input: mutated(TEXT_FILES, mutateText), jobs: SIDE_JOBS },
  manifest: { input: mutated([sampleManifest()], mutateJson), jobs: [undoWith] },
  archives: { input: mutated(ARCHIVES, mutateBytes), jobs: [checkArchive] },
  reports: { input: mutated(REPORTS, mutateJson), jobs: [mergeReport] },
  digests: { input: mutated(DIGESTS, mutateText), jobs: [mergeDigest] },
  "topic-descriptions": { input: mutated(DESCRIPTIONS, mutateText), jobs: [mergeDescribed] },
  times: { input: mutated(TIMES, mutateText), jobs: onText((text) => parseTime(text, true)) },
  sizes: {
    input: mutated(texts("1.5 GiB/s", "500K", "12"), mutateText),
    jobs: onText(size(), offset, wholeNumber(0, 99)),
  },
  "error-lines": { input: mutated(ERROR_LINES, mutateText), jobs: onText(diagnoseLine) },
};
