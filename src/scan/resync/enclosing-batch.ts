import { HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { int32At } from "../../base/bytes.js";
import { readUnsignedVarint } from "../../base/varint.js";
import { legacyValueAt, type RawHeader } from "../../format/batch/raw-header.js";
import type { Reading, Window } from "../window.js";

const MIN_RECORD_LENGTH = 6;

/** Follows the record lengths inside a damaged batch, to confirm that some bytes are nested in it. */
export class EnclosingBatch {
  private outer: RawHeader | null = null;
  /** The end of the last record passed, or null once the lengths have stopped making sense. */
  private recordEnd: number | null = null;

  constructor(private readonly window: Window) {}

  /** Whether one record of `outer` spans `from` to `to`. Calls for the same `outer` must move forward. */
  *cover(outer: RawHeader, from: number, to: number): Reading<boolean> {
    const { window } = this;
    if (outer.magic < 2) return (yield* this.legacyEnd(outer)) === outer.end;
    if (outer !== this.outer) {
      this.outer = outer;
      this.recordEnd = outer.codecId !== 0 ? null : outer.position + HEADER_BYTES;
    }
    while (this.recordEnd !== null && this.recordEnd <= from) {
      const at: number = this.recordEnd;
      const zigzag = window.canReadAgain(at) ? readUnsignedVarint(yield* window.peek(at, 5), 0) : null;
      const end =
        zigzag === null || zigzag.value % 2 === 1 || zigzag.value < 2 * MIN_RECORD_LENGTH
          ? null
          : at + zigzag.end + zigzag.value / 2;
      this.recordEnd = end !== null && end <= outer.end ? end : null;
    }
    return this.recordEnd !== null && this.recordEnd >= to;
  }

  /** Where a legacy message ends by the lengths of its key and value, or null if they are out of reach. */
  *legacyEnd(outer: RawHeader): Reading<number | null> {
    const valueAt = legacyValueAt(outer, outer.magic);
    if (valueAt > outer.end || valueAt - outer.position > this.window.reachBytes || !this.window.canReadAgain(valueAt))
      return null;
    const length = int32At(yield* this.window.peek(valueAt - 4, 4), 0);
    return length < -1 ? null : valueAt + Math.max(length, 0);
  }
}
