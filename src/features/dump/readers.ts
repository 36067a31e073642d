import { optionalInt64 } from "../../base/arguments.js";
import { Flattened } from "../../base/flatten.js";
import { damageErrorOf } from "../../findings/damage-error.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import type { Observation } from "../../findings/observation.js";
import { isTrouble } from "../../findings/verdict.js";
import type { Batch } from "../../format/batch/batch.js";
import type { LogRecord } from "../../format/batch/records.js";
import { type Bounds, type Isolation, isCommitted, recordsIn } from "../../log/bounds.js";
import { rangeOf, type SegmentOptions } from "../../log/places.js";
import { logOfSource, readLog, type Selection } from "../../log/record-stream.js";
import type { LogItem } from "../../log/scan-log.js";
import { type Input, type InputOptions, sourceOf } from "../../storage/input.js";
import { progressOf, requireControls, type ScanControls } from "../../storage/options.js";

/** Options of {@link readRecords} and {@link readBatches}. Every bound is inclusive. */
export interface ReadOptions extends ScanControls, SegmentOptions, InputOptions {
  /** Called for damage and for harmless tails, after which reading continues. Without it, damage throws. */
  onFinding?: ((finding: Finding) => void) | undefined;
  fromOffset?: bigint | number | undefined;
  toOffset?: bigint | number | undefined;
  /** A date, or epoch milliseconds. A record with no timestamp is in no time range. */
  since?: Date | bigint | number | undefined;
  until?: Date | bigint | number | undefined;
  /** `read_committed` leaves out aborted transactions, and ends at the first that has no marker in the input. */
  isolation?: Isolation | undefined;
  /** If false, yields views of the scan's own buffer, which are valid only until the loop's next iteration. */
  copy?: boolean | undefined;
}

export function boundsOf(options: Pick<ReadOptions, "fromOffset" | "toOffset" | "since" | "until">): Bounds {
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

/** What a reader's options ask for, and how it gets from a stream's items to their batches. */
export function readingOf(options: Omit<ReadOptions, keyof SegmentOptions>): {
  selection: Selection & { bounds: Bounds };
  batchesOf(item: LogItem): Batch[];
} {
  requireControls(options);
  const { onFinding, signal, maxBatchBytes, copy = true } = options;
  const bounds = boundsOf(options);
  const committed = isCommitted(options.isolation);
  const report = (observation: Observation): void => {
    if (onFinding !== undefined) onFinding(findingOf(observation));
    else if (isTrouble(observation)) throw damageErrorOf(observation);
  };
  const batchesOf = (item: LogItem): Batch[] => {
    if ("batches" in item) return item.batches;
    report(item.observation);
    return [];
  };
  return { selection: { bounds, committed, signal, maxBatchBytes, copy, onBadRecords: report }, batchesOf };
}

export const dataRecordsIn = (batch: Batch, bounds: Bounds): LogRecord[] =>
  batch.control ? [] : recordsIn(batch, bounds);

function read<Item>(
  input: Input,
  options: ReadOptions,
  expand: (batch: Batch, bounds: Bounds) => readonly Item[],
): AsyncIterableIterator<Item> {
  const { selection, batchesOf } = readingOf(options);
  const range = rangeOf(options);
  const source = sourceOf(input, options);
  const items = readLog(logOfSource(source, range), {
    ...selection,
    onPosition: progressOf(options, source.sizeBytes),
  });
  return new Flattened(items, batchesOf, (batch) => expand(batch, selection.bounds), options.signal, source.borrow());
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
  return read(input, options, dataRecordsIn);
}
