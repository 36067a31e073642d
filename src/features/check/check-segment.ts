import { optionalInt64 } from "../../base/arguments.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import type { Verdict } from "../../findings/observation.js";
import { LONE_INPUT } from "../../log/partition-facts.js";
import { scanSource } from "../../scan/drive.js";
import type { SegmentRange } from "../../scan/order/order-conflict.js";
import { type Input, withSource } from "../../storage/input.js";
import { type CheckOptions, requireControls, type ScanControls } from "../../storage/options.js";
import { type Depth, verdictOf } from "./report.js";
import { observePartition } from "./rules/segments.js";

/** What a segment's place in its partition tells about it. */
export interface SegmentOptions {
  /** The offset in the segment's file name. It bounds a loss at the segment's start. */
  baseOffset?: bigint | number | undefined;
  /** The base offset of the next segment. It bounds a loss at the end, and makes an unfinished tail an error. */
  nextBaseOffset?: bigint | number | undefined;
}

/** Options of {@link checkSegment}. */
export interface CheckSegmentOptions extends CheckOptions, SegmentOptions {}

/** The result of {@link checkSegment}. */
export interface SegmentCheck {
  verdict: Verdict;
  depth: Depth;
  /** How many batches are intact. */
  batches: number;
  findings: Finding[];
}

export function rangeOf({ baseOffset, nextBaseOffset }: SegmentOptions): SegmentRange {
  const base = optionalInt64("baseOffset", baseOffset);
  return { baseOffset: base, endOffset: optionalInt64("nextBaseOffset", nextBaseOffset, (base ?? -1n) + 1n) };
}

export function progressOf(
  { onProgress }: ScanControls,
  sizeBytes: number | undefined,
): ((position: number) => void) | undefined {
  return onProgress && ((doneBytes) => onProgress({ doneBytes, totalBytes: sizeBytes ?? null }));
}

/**
 * Verifies one segment, reading on past any damage. Damage is returned as findings: only a wrong argument, a failed
 * read or an abort rejects. Its file or stream is released afterwards.
 */
export async function checkSegment(input: Input, options: CheckSegmentOptions = {}): Promise<SegmentCheck> {
  requireControls(options);
  const range = rangeOf(options);
  const { deep, signal, maxBatchBytes } = options;
  const scan = await withSource(input, (source) =>
    scanSource(source, { ...range, deep, signal, maxBatchBytes, onPosition: progressOf(options, source.sizeBytes) }),
  );
  const findings = observePartition({ ...LONE_INPUT, segments: [{ file: null, hasIndex: false, ...range, scan }] }).map(
    findingOf,
  );
  return { verdict: verdictOf(findings), depth: deep ? "records" : "batches", batches: scan.batches, findings };
}
