// Scans one segment of a storage, with its indexes.

import { OFFSET_INDEX_ENTRY_BYTES } from "../../assembly/kafka-format.js";
import { siblingName } from "../format/files/names.js";
import { OffsetIndex } from "../format/files/offset-index.js";
import { TimeIndex } from "../format/files/side-indexes.js";
import { bytesAt } from "../storage/byte-source.js";
import { failureOf, nullIfUnreadable, type ReadFailure } from "../storage/failures.js";
import { withSource } from "../storage/input.js";
import { MAX_SIDE_FILE_BYTES, readStart, tooLarge } from "../storage/read-file.js";
import type { Storage } from "../storage/storage.js";
import { type DriveOptions, scanSource, verifySourceRange } from "./drive.js";
import { type EndSearch, endsBeforeIndex, searchForEnd } from "./end-search.js";
import type { LogEvidence, SegmentRange } from "./order/evidence.js";
import type { Sieve } from "./sieve.js";
import type { SegmentScan } from "./summary.js";
import type { RangeToVerify, VerifiedRange } from "./threads/verify-range.js";
import type { UsageTimes } from "./totals/usage.js";

/** One segment to scan. It is plain data, so that any thread can take it. */
export interface ScanJob extends SegmentRange {
  path: string;
  sizeBytes: number;
  hasIndex: boolean;
  deep: boolean;
  maxBatchBytes: number | undefined;
  /** Also sum the batches, for a digest. */
  digest: boolean;
  chainsCrcs: boolean;
  log: LogEvidence | null;
  maxGaps?: number | undefined;
  sieve?: Sieve | undefined;
  usage?: UsageTimes | undefined;
  /** If the batches from the last index entry on are intact, read no others. */
  onlyEnd?: boolean | undefined;
  /** Only verify the batches in this part of the file, for a scan that runs on another thread. */
  range?: RangeToVerify;
}

export type ScanOutcome = { scan: SegmentScan; indexFiles?: IndexFiles } | { failure: ReadFailure };

export type JobOutcome = ScanOutcome | { verified: VerifiedRange | null };

/** A running broker pads its indexes to 10 MiB with zeros, and no entry is all zeros. */
const endsInPadding = (chunk: Uint8Array): boolean => chunk.subarray(-24).every((byte) => byte === 0);

type SiblingFile = { bytes: Uint8Array; sizeBytes: number };

/** A file beside a segment. Most of an index's padding is left out of the bytes. */
async function readSiblingFile(storage: Storage, segmentPath: string, suffix: string): Promise<SiblingFile> {
  const isPadding = /^\.(time)?index$/.test(suffix) ? endsInPadding : undefined;
  const file = await readStart(storage, siblingName(segmentPath, suffix), MAX_SIDE_FILE_BYTES, isPadding);
  if (file.sizeBytes > MAX_SIDE_FILE_BYTES && file.bytes.length >= MAX_SIDE_FILE_BYTES) throw tooLarge();
  return file;
}

/** Null if it cannot be read. */
export async function readSibling(storage: Storage, segmentPath: string, suffix: string): Promise<Uint8Array | null> {
  return (await readSiblingFile(storage, segmentPath, suffix).catch(nullIfUnreadable))?.bytes ?? null;
}

/** The side files that a scan of a segment may also read. */
export function sideFilesOf(segmentPath: string): string[] {
  return [".index", ".timeindex"].map((suffix) => siblingName(segmentPath, suffix));
}

/** The sizes and entry counts of a segment's indexes; null for one that is absent. */
export interface IndexFiles {
  offsets: { sizeBytes: number; entries: number } | null;
  times: { sizeBytes: number; entries: number; lastTimestamp: number; endOffset: bigint | null } | null;
  /** The indexes that are there, but could not be read. */
  failures?: { suffix: string; failure: ReadFailure }[];
  /** For a last segment: where a broker's search for the log's end, which starts from the index, goes wrong. */
  endSearches?: EndSearch[];
}

export async function readIndexes(
  storage: Storage,
  { path, baseOffset, hasIndex }: Pick<ScanJob, "path" | "baseOffset" | "hasIndex">,
): Promise<{ index: OffsetIndex | null; timeIndex: TimeIndex | null; indexFiles: IndexFiles }> {
  const failures: IndexFiles["failures"] = [];
  const read = (suffix: string): Promise<SiblingFile | null> =>
    readSiblingFile(storage, path, suffix).catch((error: unknown) => {
      const failure = failureOf(error);
      if (failure.errorCode !== "ENOENT") failures.push({ suffix, failure });
      return null;
    });
  const [offsets = null, times = null] = await Promise.all((hasIndex ? [".index", ".timeindex"] : []).map(read));
  const index = offsets && new OffsetIndex(offsets.bytes, baseOffset ?? 0n);
  const timeIndex = times && new TimeIndex(times.bytes, baseOffset ?? 0n);
  const lastTime = (timeIndex?.count ?? 0) - 1;
  const indexFiles = {
    offsets: index && { sizeBytes: offsets.sizeBytes, entries: index.count },
    times: timeIndex && {
      sizeBytes: times.sizeBytes,
      entries: timeIndex.count,
      lastTimestamp: timeIndex.roughTimestampOf(lastTime),
      endOffset: lastTime < 0 ? null : timeIndex.offsetOf(lastTime) + 1n,
    },
  };
  return { index, timeIndex, indexFiles: failures.length === 0 ? indexFiles : { ...indexFiles, failures } };
}

/** Null unless the last index entry leads to its offset, and intact batches run from there to the file's end. */
async function scanEnd(
  storage: Storage,
  { path, baseOffset, log }: ScanJob,
  drive: DriveOptions,
): Promise<SegmentScan | null> {
  const entry = await withSource(await storage.open(siblingName(path, ".index")), async (source) => {
    const { sizeBytes = 0 } = source;
    const isWhole = sizeBytes > 0 && sizeBytes % OFFSET_INDEX_ENTRY_BYTES === 0;
    return isWhole
      ? new OffsetIndex(
          await bytesAt(source, sizeBytes - OFFSET_INDEX_ENTRY_BYTES, OFFSET_INDEX_ENTRY_BYTES),
          baseOffset ?? 0n,
        )
      : null;
  });
  if (entry === null || entry.count === 0 || entry.positionOf(0) <= 0) return null;
  const options = { baseOffset, endOffset: null, log, position: entry.positionOf(0), ...drive };
  const scan = await withSource(await storage.open(path), (source) => scanSource(source, options));
  const { damage, ends } = scan;
  const offset = entry.offsetOf(0);
  return damage.length === 0 && ends !== null && ends.firstOffset <= offset && offset <= ends.lastOffset ? scan : null;
}

export async function scanFile(storage: Storage, job: ScanJob, drive: DriveOptions): Promise<ScanOutcome> {
  const { path, baseOffset, endOffset, deep, maxBatchBytes, digest, chainsCrcs, log, maxGaps, sieve, usage } = job;
  try {
    const end = job.onlyEnd ? await scanEnd(storage, job, drive).catch(nullIfUnreadable) : null;
    if (end !== null) return { scan: end };
    // Read the indexes first, so that a live broker cannot make them point past the log's size.
    const { indexFiles, ...indexes } = await readIndexes(storage, job);
    const options = {
      baseOffset,
      endOffset,
      deep,
      maxBatchBytes,
      digest,
      chainsCrcs,
      log,
      maxGaps,
      sieve,
      usage,
      ...indexes,
      ...drive,
    };
    return await withSource(await storage.open(path), async (source) => {
      const scan = await scanSource(source, options);
      const { index } = indexes;
      if (endOffset !== null || index === null || source.sizeBytes === undefined) return { scan, indexFiles };
      if (scan.damage.length === 0 && !endsBeforeIndex(scan, index)) return { scan, indexFiles };
      return { scan, indexFiles: { ...indexFiles, endSearches: await searchForEnd(source, scan, index) } };
    });
  } catch (error) {
    drive.signal?.throwIfAborted();
    return { failure: failureOf(error) };
  }
}

async function verifyFileRange(
  storage: Storage,
  { path, chainsCrcs, sieve }: ScanJob,
  range: RangeToVerify,
  { signal, ownsThread = false }: DriveOptions,
): Promise<VerifiedRange | null> {
  try {
    return await withSource(await storage.open(path), (source) =>
      verifySourceRange(source, range, { signal, ownsThread, chainsCrcs, sieve }),
    );
  } catch (error) {
    signal?.throwIfAborted();
    return nullIfUnreadable(error);
  }
}

/** What a worker does with a job. */
export async function runJob(storage: Storage, job: ScanJob, drive: DriveOptions): Promise<JobOutcome> {
  return job.range === undefined
    ? scanFile(storage, job, drive)
    : { verified: await verifyFileRange(storage, job, job.range, drive) };
}
