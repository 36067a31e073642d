import type { ReadFailure } from "../check/partition-facts.js";
import { siblingName } from "../format/names.js";
import { OffsetIndex } from "../format/offset-index.js";
import { type DriveOptions, scanSource } from "../scan/drive.js";
import type { SegmentRange } from "../scan/order-conflict.js";
import type { SegmentScan } from "../scan/summary.js";
import { type FileTree, failureOf, readSideFile } from "./file-tree.js";

/** One segment to scan. It is plain data, so that any thread can take it. */
export interface ScanJob extends SegmentRange {
  path: string;
  sizeBytes: number;
  hasIndex: boolean;
  deep: boolean;
  maxBatchBytes: number | undefined;
}

export type ScanOutcome = { scan: SegmentScan } | { failure: ReadFailure };

/** Six times Kafka's default `segment.index.bytes`. */
export const MAX_INDEX_BYTES = 64 * 1024 * 1024;

/** A running broker pads its indexes to 10 MiB with zeros, and no entry is all zeros. */
export const endsInPadding = (piece: Uint8Array): boolean => piece.subarray(-24).every((byte) => byte === 0);

/** The bytes of a file beside a segment, or null if it cannot be read. Most of an index's padding is left out. */
export async function readSibling(tree: FileTree, segmentPath: string, suffix: string): Promise<Uint8Array | null> {
  try {
    return (
      await readSideFile(
        tree,
        siblingName(segmentPath, suffix),
        MAX_INDEX_BYTES,
        /^\.(time)?index$/.test(suffix) ? endsInPadding : undefined,
      )
    ).bytes;
  } catch (error) {
    failureOf(error);
    return null;
  }
}

export async function readOffsetIndex(
  tree: FileTree,
  segmentPath: string,
  baseOffset: bigint | null,
): Promise<OffsetIndex | null> {
  const bytes = await readSibling(tree, segmentPath, ".index");
  return bytes === null ? null : new OffsetIndex(bytes, baseOffset ?? 0n);
}

/** The files that a scan of a segment may read besides. */
export function sideFilesOf(segmentPath: string): string[] {
  return [".index"].map((suffix) => siblingName(segmentPath, suffix));
}

export async function scanFile(tree: FileTree, job: ScanJob, drive: DriveOptions): Promise<ScanOutcome> {
  const { path, baseOffset, endOffset, deep, maxBatchBytes } = job;
  try {
    // The index first, so that a live broker cannot make it point past the log's size.
    const index = job.hasIndex ? await readOffsetIndex(tree, path, baseOffset) : null;
    const source = tree.open(path);
    try {
      return { scan: await scanSource(source, { baseOffset, endOffset, index, deep, maxBatchBytes, ...drive }) };
    } finally {
      await source.close();
    }
  } catch (error) {
    drive.signal?.throwIfAborted();
    return { failure: failureOf(error) };
  }
}
