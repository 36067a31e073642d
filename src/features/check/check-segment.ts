import { type Finding, findingOf } from "../../findings/finding.js";
import { type Verdict, verdictOf } from "../../findings/verdict.js";
import { LONE_INPUT, rangeOf, type SegmentOptions } from "../../log/places.js";
import { scanSource } from "../../scan/drive.js";
import { type Input, withSource } from "../../storage/input.js";
import { type CheckOptions, progressOf, requireControls } from "../../storage/options.js";
import type { Depth } from "./result.js";
import { observeSegments } from "./rules/segments.js";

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

/**
 * Verifies one segment, continuing past any damage. Damage is returned as findings: only a wrong argument, a failed
 * read or an abort rejects. Its file or stream is released afterwards.
 */
export async function checkSegment(input: Input, options: CheckSegmentOptions = {}): Promise<SegmentCheck> {
  requireControls(options);
  const range = rangeOf(options);
  const { deep, signal, maxBatchBytes } = options;
  const scan = await withSource(input, (source) =>
    scanSource(source, { ...range, deep, signal, maxBatchBytes, onPosition: progressOf(options, source.sizeBytes) }),
  );
  const observations = observeSegments({ ...LONE_INPUT, segments: [{ file: null, hasIndex: false, ...range, scan }] });
  const findings = observations.map(findingOf);
  return { verdict: verdictOf(observations), depth: deep ? "records" : "batches", batches: scan.batches, findings };
}
