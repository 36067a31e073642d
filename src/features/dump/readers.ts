import { optionalInt64, requireOneOf } from "../../base/arguments.js";
import { damageErrorOf } from "../../findings/damage-error.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { type Observation, verdictFor } from "../../findings/observation.js";
import type { Batch } from "../../format/batch/batch.js";
import type { LogRecord } from "../../format/batch/records.js";
import { type Range, recordsIn, selectBatches } from "../../log/bounds.js";
import { Flattened } from "../../log/flatten.js";
import { LONE_INPUT } from "../../log/partition-facts.js";
import { type Input, sourceOf } from "../../storage/input.js";
import { requireControls, type ScanControls } from "../../storage/options.js";
import { progressOf, rangeOf, type SegmentOptions } from "../check/check-segment.js";

/** Kafka's `isolation.level`. */
export type Isolation = "read_uncommitted" | "read_committed";

/** Options of {@link readRecords} and {@link readBatches}. Every bound is inclusive. */
export interface ReadOptions extends ScanControls, SegmentOptions {
  /** Is told of damage, after which reading goes on; and of harmless tails. Without it, damage throws. */
  onFinding?: ((finding: Finding) => void) | undefined;
  fromOffset?: bigint | number | undefined;
  toOffset?: bigint | number | undefined;
  /** A date, or epoch milliseconds. A record with no timestamp is in no time range. */
  since?: Date | bigint | number | undefined;
  until?: Date | bigint | number | undefined;
  /** `read_committed` leaves out aborted transactions, and ends at the first that has no marker in the input. */
  isolation?: Isolation | undefined;
  /** False hands out views of the scan's own buffer, which are valid only until the loop's next turn. */
  copy?: boolean | undefined;
}

export function isCommitted(isolation: Isolation | undefined): boolean {
  return (
    requireOneOf("isolation", isolation ?? "read_uncommitted", ["read_uncommitted", "read_committed"]) ===
    "read_committed"
  );
}

function boundsOf(options: ReadOptions): Range {
  const time = (name: "since" | "until"): bigint | null => {
    const value = options[name];
    return optionalInt64(name, value instanceof Date ? value.getTime() : value);
  };
  return {
    fromOffset: optionalInt64("fromOffset", options.fromOffset),
    toOffset: optionalInt64("toOffset", options.toOffset),
    since: time("since"),
    until: time("until"),
  };
}

function read<Item>(
  input: Input,
  options: ReadOptions,
  expand: (batch: Batch, range: Range) => readonly Item[],
): AsyncIterableIterator<Item> {
  requireControls(options);
  const { onFinding, signal, maxBatchBytes, copy } = options;
  const range = boundsOf(options);
  const committed = isCommitted(options.isolation);
  const place = { file: null, hasIndex: false, position: 0, ...rangeOf(options) };
  const source = sourceOf(input);
  const report = (observation: Observation): void => {
    if (onFinding !== undefined) onFinding(findingOf(observation));
    else if (verdictFor(observation.fact.code, observation.severity) !== "healthy") throw damageErrorOf(observation);
  };
  const log = { partition: LONE_INPUT, segments: [{ ...place, open: () => source }] };
  const selection = {
    range,
    committed,
    report,
    signal,
    maxBatchBytes,
    copy,
    onPosition: progressOf(options, source.sizeBytes),
  };
  return new Flattened(selectBatches(log, selection), (batch) => expand(batch, range), signal, source.borrow());
}

/**
 * The intact batches of a segment, control batches included. With a range, those that may hold records in it.
 * Leaving the loop, in any way, releases the input's file or stream.
 */
export function readBatches(input: Input, options: ReadOptions = {}): AsyncIterableIterator<Batch> {
  return read(input, options, (batch) => [batch]);
}

/**
 * The data records of a segment's intact batches, in log order. A batch gives all its records or none.
 * Leaving the loop, in any way, releases the input's file or stream.
 */
export function readRecords(input: Input, options: ReadOptions = {}): AsyncIterableIterator<LogRecord> {
  return read(input, options, (batch, range) => (batch.control ? [] : recordsIn(batch, range)));
}
