import { ATTRIBUTES_AT, CODEC_MASK, HEADER_BYTES, MAGIC_0_KEY_AT, MAGIC_1_KEY_AT } from "../../assembly/layout.js";
import { int32At } from "../codec/bytes.js";
import type { RawHeader } from "../format/raw-header.js";
import { readUnsignedVarint } from "../format/varint.js";
import type { Reading, Window } from "./window.js";

const MIN_RECORD_LENGTH = 6;

/** Follows the lengths inside a damaged batch, to see whether they too say that some bytes are a part of it. */
export class HostFields {
  private host: RawHeader | null = null;
  /** The end of the last record passed, or null once the lengths have stopped making sense. */
  private recordEnd: number | null = null;

  constructor(private readonly window: Window) {}

  /** Whether one record of `host` spans `from` to `to`. Calls about one host must move forward. */
  *cover(host: RawHeader, from: number, to: number): Reading<boolean> {
    const { window } = this;
    if (host.magic < 2) return window.canReadAgain(host.position) && (yield* this.legacyFieldsAddUp(host));
    if (host !== this.host) {
      this.host = host;
      this.recordEnd = (host.bytes[ATTRIBUTES_AT + 1] ?? 0) & CODEC_MASK ? null : host.position + HEADER_BYTES;
    }
    while (this.recordEnd !== null && this.recordEnd <= from) {
      const at: number = this.recordEnd;
      const zigzag = window.canReadAgain(at) ? readUnsignedVarint(yield* window.peek(at, 5), 0) : null;
      const end =
        zigzag === null || zigzag.value % 2 === 1 || zigzag.value < 2 * MIN_RECORD_LENGTH
          ? null
          : at + zigzag.end + zigzag.value / 2;
      this.recordEnd = end !== null && end <= host.end ? end : null;
    }
    return this.recordEnd !== null && this.recordEnd >= to;
  }

  private *legacyFieldsAddUp(host: RawHeader): Reading<boolean> {
    const keyAt = host.magic === 0 ? MAGIC_0_KEY_AT : MAGIC_1_KEY_AT;
    const valueAt = host.position + keyAt + 8 + Math.max(int32At(host.bytes, keyAt), 0);
    if (valueAt > host.end || valueAt - host.position > this.window.reachBytes) return false;
    return valueAt + int32At(yield* this.window.peek(valueAt - 4, 4), 0) === host.end;
  }
}
