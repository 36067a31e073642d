// Dumps each kind of file as kafka-dump-log does.

import { HEADER_BYTES, OFFSET_INDEX_ENTRY_BYTES, TIME_INDEX_ENTRY_BYTES } from "../../../assembly/kafka-format.js";
import { greatestOf } from "../../base/longs.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import { parseKraftSnapshotName } from "../../format/files/names.js";
import { OffsetIndex } from "../../format/files/offset-index.js";
import { parseProducerSnapshot, parseTransactionIndex, TimeIndex } from "../../format/files/side-indexes.js";
import { intactBatches, logOfSource, readLog } from "../../log/record-stream.js";
import type { BoundedSource } from "../../storage/byte-source.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { withSource } from "../../storage/input.js";
import { readFile } from "../../storage/read-file.js";
import type { Storage } from "../../storage/storage.js";
import { abortedLine, producerLine } from "./lines.js";
import { type DumpLogOptions, type DumpLogSink, SegmentDumper } from "./segment.js";

/** Something other than a segment's damage that the real tool complains of. */
export interface Complaint {
  message: string;
  isFatal: boolean;
}

export interface DumpedFile {
  /** As the user gave it. */
  path: string;
  fullPath: string;
  name: string;
  baseOffset: bigint | null;
}

interface Job extends DumpedFile {
  storage: Storage;
  options: DumpLogOptions;
  sink: DumpLogSink;
}

const bytesOf = ({ storage, path }: Job): Promise<Uint8Array> => readFile(storage, path);

/** The `.log` file beside an index, or null if it cannot be opened. */
const openSegment = ({ storage, path }: Job): Promise<BoundedSource | null> =>
  storage.open(path.replace(/\.\w+$/, ".log")).catch(nullIfUnreadable);

const notCompared = ({ path }: Job): Complaint => ({
  message: `${path} was not compared with its .log file, which cannot be read.`,
  isFatal: false,
});

/** The real tool stops at the first later entry for the base offset, treating it as padding. */
function shownEntries(slots: number, offsetOf: (entry: number) => bigint, baseOffset: bigint): number[] {
  const entries: number[] = [];
  for (let entry = 0; entry < slots && (entry === 0 || offsetOf(entry) !== baseOffset); entry++) entries.push(entry);
  return entries;
}

function sanityOf(job: Job, faults: readonly (readonly [boolean, string])[]): Complaint | undefined {
  const fault = faults.find(([holds]) => holds);
  if (fault !== undefined) return { message: `${job.path} failed its sanity check: ${fault[1]}.`, isFatal: true };
  job.sink.write(`${job.sink.guard(job.path)} passed sanity check.\n`);
  return undefined;
}

async function dumpOffsetIndex(job: Job): Promise<Complaint | undefined> {
  const { sink, options } = job;
  const [bytes, baseOffset] = [await bytesOf(job), job.baseOffset ?? 0n];
  const index = new OffsetIndex(bytes, baseOffset);
  const slots = Math.floor(bytes.length / OFFSET_INDEX_ENTRY_BYTES);
  if (slots === 0) return void sink.write(`${sink.guard(job.path)} is empty.\n`);
  if (options.indexSanityCheck) {
    return sanityOf(job, [
      [index.offsetOf(slots - 1) < baseOffset, "its last offset is below the base offset"],
      [bytes.length % OFFSET_INDEX_ENTRY_BYTES !== 0, "it ends inside an entry"],
    ]);
  }
  const log = await openSegment(job);
  const header = new Uint8Array(HEADER_BYTES);
  for (const entry of shownEntries(slots, (at) => index.offsetOf(at), baseOffset)) {
    const [offset, position] = [index.offsetOf(entry), index.positionOf(entry)];
    const readBytes = log === null || position < 0 ? 0 : await log.read(position, header);
    const found = readBytes === 0 ? -1n : new RawHeader(position, header.subarray(0, readBytes)).lastOffset();
    if (log !== null && found !== offset)
      sink.summarise(`Mismatches in :${job.fullPath}`, `  Index offset: ${offset}, log offset: ${found}`);
    if (!options.verifyIndexOnly) sink.write(`offset: ${offset} position: ${position}\n`);
  }
  await log?.close();
  return log === null ? notCompared(job) : undefined;
}

/** For each offset, the first intact batch that reaches it: its last offset and its records' greatest timestamp. */
async function batchesAt(
  job: Job,
  offsets: readonly bigint[],
): Promise<Map<bigint, { lastOffset: bigint; timestamp: bigint }> | null> {
  const source = await openSegment(job);
  if (source === null) return null;
  const waiting = [...offsets].sort((a, b) => (a > b ? -1 : 1));
  const found = new Map<bigint, { lastOffset: bigint; timestamp: bigint }>();
  const items = readLog(logOfSource(source, { baseOffset: job.baseOffset, endOffset: null }));
  for await (const batch of intactBatches(items)) {
    while ((waiting.at(-1) ?? batch.lastOffset + 1n) <= batch.lastOffset) {
      const timestamps = batch.records().map((record) => record.timestamp);
      found.set(waiting.pop() as bigint, { lastOffset: batch.lastOffset, timestamp: greatestOf(timestamps, -1n) });
    }
  }
  return found;
}

async function dumpTimeIndex(job: Job): Promise<Complaint | undefined> {
  const { sink, options, fullPath } = job;
  const [bytes, baseOffset] = [await bytesOf(job), job.baseOffset ?? 0n];
  const index = new TimeIndex(bytes, baseOffset);
  const last = index.slots - 1;
  if (options.indexSanityCheck) {
    return sanityOf(job, [
      [last >= 0 && index.timestampOf(last) < index.timestampOf(0), "its last timestamp is below its first"],
      [last >= 0 && index.offsetOf(last) < baseOffset, "its last offset is below the base offset"],
      [bytes.length % TIME_INDEX_ENTRY_BYTES !== 0, "it ends inside an entry"],
    ]);
  }
  const entries = shownEntries(index.slots, (at) => index.offsetOf(at), baseOffset);
  const batches = await batchesAt(
    job,
    entries.map((entry) => index.offsetOf(entry)),
  );
  for (const entry of entries) {
    const [timestamp, offset, previous] = [
      index.timestampOf(entry),
      index.offsetOf(entry),
      entry === 0 ? -1n : index.timestampOf(entry - 1),
    ];
    const batch = batches?.get(offset);
    if (batch?.lastOffset === offset) {
      if (batch.timestamp !== timestamp)
        sink.summarise(
          `Found timestamp mismatch in :${fullPath}`,
          `  Index timestamp: ${timestamp}, log timestamp: ${batch.timestamp}`,
        );
      if (previous >= timestamp)
        sink.summarise(
          `Found out of order timestamp in :${fullPath}`,
          `  Index timestamp: ${timestamp}, Previously indexed timestamp: ${previous}`,
        );
    } else if (batches !== null) {
      sink.summarise(
        `The following indexed offsets are not found in :${fullPath}`,
        `Indexed offset: ${offset}, found log offset: ${batch?.lastOffset ?? -1}`,
      );
    }
    if (!options.verifyIndexOnly) sink.write(`timestamp: ${timestamp} offset: ${offset}\n`);
  }
  return batches === null ? notCompared(job) : undefined;
}

async function dumpBatches(job: Job, heading: string | null, baseOffset: bigint | null): Promise<undefined> {
  if (heading !== null) job.sink.write(`${heading}\n`);
  await withSource(await job.storage.open(job.path), (source) =>
    new SegmentDumper({ ...job, baseOffset }, job.options, job.sink).dump(source),
  );
  return undefined;
}

function snapshotHeading(name: string): string | null {
  const id = parseKraftSnapshotName(name);
  return name === "bootstrap.checkpoint"
    ? "KRaft bootstrap snapshot"
    : id && `Snapshot end offset: ${id.endOffset}, epoch: ${id.epoch}`;
}

/** Dumps one file, by its suffix. A failure to read it is thrown. */
export async function dumpLogFile(
  storage: Storage,
  file: DumpedFile,
  options: DumpLogOptions,
  sink: DumpLogSink,
): Promise<Complaint | undefined> {
  const job = { ...file, storage, options, sink };
  sink.write(`Dumping ${sink.guard(file.path)}\n`);
  switch (/\.\w+$/.exec(file.name)?.[0]) {
    case ".log":
      return dumpBatches(
        job,
        file.baseOffset === null ? null : `Log starting offset: ${file.baseOffset}`,
        file.baseOffset,
      );
    case ".checkpoint":
      return dumpBatches(job, snapshotHeading(file.name), 0n);
    case ".index":
      return dumpOffsetIndex(job);
    case ".timeindex":
      return dumpTimeIndex(job);
    case ".txnindex":
      return void sink.write(
        parseTransactionIndex(await bytesOf(job))
          .map(abortedLine)
          .join(""),
      );
    case ".snapshot": {
      const producers = parseProducerSnapshot(await bytesOf(job));
      return "reason" in producers
        ? { message: `Snapshot is corrupt: ${producers.reason}.`, isFatal: false }
        : void sink.write(producers.map(producerLine).join(""));
    }
    default:
      return { message: `Ignoring unknown file ${file.path}`, isFatal: false };
  }
}
