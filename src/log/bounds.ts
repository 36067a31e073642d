// The offsets and times that a reader asks for.

import { requireOneOf } from "../base/arguments.js";
import type { Observation } from "../findings/observation.js";
import type { Batch } from "../format/batch/batch.js";
import type { LogRecord } from "../format/batch/records.js";

/** Every bound is inclusive. */
export interface Bounds {
  fromOffset: bigint | null;
  toOffset: bigint | null;
  since: bigint | null;
  until: bigint | null;
}

export const NO_BOUNDS: Bounds = { fromOffset: null, toOffset: null, since: null, until: null };

function holdsRecord({ fromOffset, toOffset, since, until }: Bounds, { offset, timestamp }: LogRecord): boolean {
  if ((fromOffset !== null && offset < fromOffset) || (toOffset !== null && offset > toOffset)) return false;
  return (since === null || timestamp >= since) && (until === null || (timestamp <= until && timestamp >= 0n));
}

export function isUnbounded({ fromOffset, toOffset, since, until }: Bounds): boolean {
  return (fromOffset ?? toOffset ?? since ?? until) === null;
}

export function recordsIn(batch: Batch, bounds: Bounds): LogRecord[] {
  const records = batch.records();
  return isUnbounded(bounds) ? records : records.filter((record) => holdsRecord(bounds, record));
}

export function mayHoldRecords({ fromOffset, toOffset, since }: Bounds, batch: Batch): boolean {
  if ((fromOffset !== null && batch.lastOffset < fromOffset) || (toOffset !== null && batch.baseOffset > toOffset))
    return false;
  // Some producers leave a batch's greatest timestamp at -1 and still give their records one.
  return since === null || batch.maxTimestamp >= since || (batch.maxTimestamp < 0n && batch.magic > 0);
}

/** Whether the damage is entirely outside the requested offsets, and so need not be reported. */
export function isOutside({ fromOffset, toOffset }: Bounds, { lostOffsets, resumeOffset }: Observation): boolean {
  if (fromOffset !== null && resumeOffset !== null && resumeOffset <= fromOffset) return true;
  if (fromOffset !== null && (lostOffsets?.last ?? fromOffset) < fromOffset) return true;
  return toOffset !== null && (lostOffsets?.first ?? resumeOffset ?? toOffset) > toOffset;
}

/** Kafka's `isolation.level`. */
export type Isolation = "read_uncommitted" | "read_committed";

export function isCommitted(isolation: Isolation | undefined): boolean {
  return (
    requireOneOf("isolation", isolation ?? "read_uncommitted", ["read_uncommitted", "read_committed"]) ===
    "read_committed"
  );
}
