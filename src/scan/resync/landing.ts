import { HEADER_BYTES, MAGIC_AT } from "../../../assembly/kafka-format.js";
import { MAX_INT32 } from "../../base/longs.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import type { Reading, Window } from "../window.js";

/** A shorter run of zeros can occur in valid data, at the start of a header or the end of a record. */
export const MIN_ZERO_RUN_BYTES = MAGIC_AT + 1;

export function* headerAt(window: Window, position: number): Reading<RawHeader> {
  return new RawHeader(position, yield* window.peek(position, HEADER_BYTES));
}

/**
 * Whether a batch that ends at `position` with `lastOffset` is followed by something plausible: the end of the input, a
 * run of zeros, or a header that continues its offsets.
 */
export function* isFollowedPlausibly(window: Window, position: number, lastOffset: bigint): Reading<boolean> {
  // One byte early, to tell the end of the input from a place beyond it.
  const bytes = yield* window.peek(position - 1, HEADER_BYTES + 1);
  if (bytes.length <= 1) return bytes.length === 1;
  const next = new RawHeader(position, bytes.subarray(1));
  if (next.bytes.length >= 8 && next.offset === lastOffset + 1n) return true;
  if (next.bytes.length < MIN_ZERO_RUN_BYTES) return false;
  if (next.bytes.subarray(0, MIN_ZERO_RUN_BYTES).every((byte) => byte === 0)) return true;
  return (
    window.walker.declaredBytes(next.bytes) > 0 && next.offset > lastOffset && next.offset - lastOffset <= MAX_INT32
  );
}
