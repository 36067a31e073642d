import { MAX_INT64 } from "../../base/longs.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { observe } from "../../findings/observation.js";
import { type Verdict, verdictOf } from "../../findings/verdict.js";
import { baseOffsetInName } from "../../format/files/names.js";
import { LONE_INPUT, rangeOf, type SegmentOptions } from "../../log/places.js";
import { scanSource } from "../../scan/drive.js";
import { type Input, type InputOptions, sourceOf, withSource } from "../../storage/input.js";
import { type CheckOptions, progressOf, requireControls } from "../../storage/options.js";
import type { Depth } from "./result.js";
import { observeSegments } from "./rules/segments.js";

/** Options of {@link checkSegment}. */
export interface CheckSegmentOptions extends CheckOptions, SegmentOptions, InputOptions {
  /** The file is complete. A torn or zero tail is then damage, as is having no batch, or a `File` name that does not fit. */
  sealed?: boolean | undefined;
}

/** The result of {@link checkSegment}. */
export interface SegmentCheck {
  verdict: Verdict;
  depth: Depth;
  /** How many batches are intact. */
  batches: number;
  /** How many bytes it has, or had when the check stopped. */
  sizeBytes: number;
  findings: Finding[];
}

/**
 * Verifies one segment, continuing past any damage. Damage is returned as findings: only a wrong argument, a failed
 * read or an abort rejects. Its file or stream is released afterwards.
 */
export async function checkSegment(input: Input, options: CheckSegmentOptions = {}): Promise<SegmentCheck> {
  requireControls(options);
  const { deep, signal, maxBatchBytes, sealed = false } = options;
  const name = sealed && input instanceof Object && "name" in input ? String(input.name) : "";
  // No batch reaches a name that is past the greatest offset.
  const named = /^\d{20}\.log$/.test(name) ? (baseOffsetInName(name) ?? MAX_INT64) : undefined;
  const range = rangeOf({ ...options, baseOffset: options.baseOffset ?? named });
  const scan = await withSource(sourceOf(input, options), (source) =>
    scanSource(source, { ...range, deep, signal, maxBatchBytes, onPosition: progressOf(options, source.sizeBytes) }),
  );
  const segment = { file: null, hasIndex: false, isComplete: sealed, ...range, scan };
  const observations = observeSegments({ ...LONE_INPUT, segments: [segment] });
  const { batches, sizeBytes, stoppedAt, damage, otherKind } = scan;
  if (sealed && batches === 0 && stoppedAt === null && (damage.length === 0 || otherKind !== null))
    observations.push(observe({ code: "no-batches" }, "error"));
  const findings = observations.map(findingOf);
  return { verdict: verdictOf(observations), depth: deep ? "records" : "batches", batches, sizeBytes, findings };
}
