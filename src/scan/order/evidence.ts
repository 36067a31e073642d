// What is known about a segment apart from its own bytes.

import { MAX_INT32 } from "../../base/longs.js";
import type { EpochEntry } from "../../format/files/checkpoint.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import type { TimeIndex } from "../../format/files/side-indexes.js";

/** The offset range implied by the file names of a segment and the next one. */
export interface SegmentRange {
  baseOffset: bigint | null;
  /** The next segment's base offset. */
  endOffset: bigint | null;
}

/** What a partition's other files record about its log. It is plain data, so that any thread can take it. */
export interface LogEvidence {
  isCompacted: boolean;
  /** The log end offset that a clean stop recorded, unless another file contradicts it. */
  cleanEnd: bigint | null;
  /** Offsets at which the log has ended at some time. */
  recordedEnds: readonly bigint[];
  epochs: readonly EpochEntry[];
}

export interface SegmentEvidence extends SegmentRange {
  /** Null for a file that is not in a partition. */
  log: LogEvidence | null;
  index: OffsetIndex | null;
  timeIndex: TimeIndex | null;
}

export const MAX_RELATIVE_OFFSET = BigInt(MAX_INT32);
/** No log has reached this offset, and no cleaner merges segments this far apart. */
export const IMPLAUSIBLE_OFFSET = 1n << 40n;

export function highestOffsetOf({ baseOffset, endOffset }: SegmentRange): bigint | null {
  if (endOffset !== null) return endOffset - 1n;
  return baseOffset === null ? null : baseOffset + MAX_RELATIVE_OFFSET;
}

export function lastOffsetIn(index: OffsetIndex | TimeIndex | null): bigint | null {
  return index === null || index.count === 0 ? null : index.offsetOf(index.count - 1);
}

/** The offset after the segment's last, if the next segment's name or a clean stop gives it. */
export function knownEndOf({ baseOffset, endOffset, log, index, timeIndex }: SegmentEvidence): bigint | null {
  const cleanEnd = log?.cleanEnd ?? null;
  if (endOffset !== null || cleanEnd === null) return endOffset;
  const isPassed = [baseOffset, lastOffsetIn(index), lastOffsetIn(timeIndex)].some(
    (offset) => (offset ?? -1n) >= cleanEnd,
  );
  return isPassed ? null : cleanEnd;
}

/** Whether another file shows that the log once ended at this offset. */
export function isRecordedEnd({ log, timeIndex }: SegmentEvidence, offset: bigint): boolean {
  return log !== null && (log.recordedEnds.includes(offset) || lastOffsetIn(timeIndex) === offset - 1n);
}
