import type { Span } from "../base/span.js";
import { siblingName } from "../format/files/names.js";
import { OffsetIndex } from "../format/files/offset-index.js";
import { TimeIndex } from "../format/files/side-indexes.js";
import type { IndexFiles, ReadFailure } from "../log/partition-facts.js";
import { attempt, failureOf, type IntactPrefix, readSideFile, type Storage } from "../storage/storage.js";
import { type DriveOptions, scanSource, verifySourceRange } from "./drive.js";
import type { SegmentRange } from "./order/order-conflict.js";
import type { SegmentScan } from "./summary.js";
import type { VerifiedRange } from "./threads/verify-range.js";

/** One segment to scan. It is plain data, so that any thread can take it. */
export interface ScanJob extends SegmentRange {
  path: string;
  sizeBytes: number;
  hasIndex: boolean;
  deep: boolean;
  maxBatchBytes: number | undefined;
  /** Only verify the batches of this piece, for a scan on another thread. */
  range?: Span;
}

export type ScanOutcome = { scan: SegmentScan; indexFiles?: IndexFiles } | { failure: ReadFailure };

export type JobOutcome = ScanOutcome | { walked: VerifiedRange | null };

/** Six times Kafka's default `segment.index.bytes`. */
export const MAX_INDEX_BYTES = 64 * 1024 * 1024;

/** A running broker pads its indexes to 10 MiB with zeros, and no entry is all zeros. */
const endsInPadding = (range: Uint8Array): boolean => range.subarray(-24).every((byte) => byte === 0);

/** A file beside a segment, or null if it cannot be read. Most of an index's padding is left out of the bytes. */
async function readSiblingFile(
  tree: Storage,
  segmentPath: string,
  suffix: string,
): Promise<{ bytes: Uint8Array; sizeBytes: number } | null> {
  try {
    return await readSideFile(
      tree,
      siblingName(segmentPath, suffix),
      MAX_INDEX_BYTES,
      /^\.(time)?index$/.test(suffix) ? endsInPadding : undefined,
    );
  } catch (error) {
    failureOf(error);
    return null;
  }
}

export async function readSibling(tree: Storage, segmentPath: string, suffix: string): Promise<Uint8Array | null> {
  return (await readSiblingFile(tree, segmentPath, suffix))?.bytes ?? null;
}

export async function readOffsetIndex(
  tree: Storage,
  segmentPath: string,
  baseOffset: bigint | null,
): Promise<OffsetIndex | null> {
  const bytes = await readSibling(tree, segmentPath, ".index");
  return bytes === null ? null : new OffsetIndex(bytes, baseOffset ?? 0n);
}

/** The files that a scan of a segment may read besides. */
export function sideFilesOf(segmentPath: string): string[] {
  return [".index", ".timeindex"].map((suffix) => siblingName(segmentPath, suffix));
}

export async function scanFile(
  tree: Storage,
  job: ScanJob,
  drive: DriveOptions & Partial<IntactPrefix>,
): Promise<ScanOutcome> {
  const { path, baseOffset, endOffset, deep, maxBatchBytes } = job;
  try {
    // The index first, so that a live broker cannot make it point past the log's size.
    const [offsets, times] = job.hasIndex
      ? [await readSiblingFile(tree, path, ".index"), await readSiblingFile(tree, path, ".timeindex")]
      : [null, null];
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
    const source = tree.open(path);
    try {
      return {
        scan: await scanSource(source, { baseOffset, endOffset, index, timeIndex, deep, maxBatchBytes, ...drive }),
        indexFiles,
      };
    } finally {
      await source.close();
    }
  } catch (error) {
    drive.signal?.throwIfAborted();
    return { failure: failureOf(error) };
  }
}

async function walkFile(
  tree: Storage,
  path: string,
  range: Span,
  { signal, ownsThread = false }: DriveOptions,
): Promise<VerifiedRange | null> {
  const source = attempt(() => tree.open(path));
  try {
    return source && (await verifySourceRange(source, range, { signal, ownsThread }));
  } catch (error) {
    signal?.throwIfAborted();
    failureOf(error);
    return null;
  } finally {
    await source?.close();
  }
}

/** What a lane does with a job. */
export async function runJob(tree: Storage, job: ScanJob, drive: DriveOptions): Promise<JobOutcome> {
  return job.range === undefined
    ? scanFile(tree, job, drive)
    : { walked: await walkFile(tree, job.path, job.range, drive) };
}
