import { MAGIC_AT } from "../../../assembly/kafka-format.js";
import type { Span } from "../../base/span.js";
import type { RawHeader } from "../../format/batch/raw-header.js";
import type { Reading, Window } from "../window.js";
import { BodyCheck } from "./body-check.js";
import { EnclosingBatch } from "./enclosing-batch.js";
import { headerAt } from "./landing.js";

/** The offsets that a batch at some position could have, both inclusive. */
export interface OffsetBounds {
  minOffset: bigint;
  maxOffset: bigint;
}

/**
 * What is known of a damaged span: its zeros, and where its length fields lead. It is gathered while the search
 * moves forward, because a stream cannot go back for it.
 */
export class SpanProfile {
  readonly position: number;
  readonly body: BodyCheck;
  readonly enclosingBatch: EnclosingBatch;
  /** How far the span has been profiled. */
  end: number;
  longestZeros: Span;
  /** Where the zeros that reach `end` begin; `end` if there are none. */
  zerosFrom: number;
  /** How many headers the length fields lead through, from the first. */
  headers = 0;
  lastHeader: RawHeader | null = null;
  /** Where the header after `lastHeader` would be. */
  nextHeaderAt: number;
  highestOffset = -1n;
  /** The bytes at `nextHeaderAt`, if they turned out to have no usable length. */
  brokenHeader: RawHeader | null = null;

  constructor(
    private readonly window: Window,
    readonly firstHeader: RawHeader,
    readonly bounds: OffsetBounds,
  ) {
    this.position = firstHeader.position;
    this.body = new BodyCheck(window, firstHeader);
    this.enclosingBatch = new EnclosingBatch(window);
    this.end = this.position;
    this.zerosFrom = this.position;
    this.nextHeaderAt = this.position;
    this.longestZeros = { position: this.position, sizeBytes: 0 };
  }

  /** Whether a header could be a real one that belongs here. */
  fits(header: RawHeader | null): header is RawHeader {
    if (header === null || this.window.walker.declaredBytes(header.bytes) === 0) return false;
    return header.offset >= this.bounds.minOffset && header.offset <= this.bounds.maxOffset;
  }

  *advanceTo(end: number): Reading<void> {
    while (this.end < end) {
      const sliceBytes = Math.min(yield* this.window.load(this.end, 1), end - this.end);
      if (sliceBytes === 0) return;
      this.addZeros(sliceBytes);
      this.end += sliceBytes;
      yield* this.followHeaders();
    }
  }

  private addZeros(sliceBytes: number): void {
    const from = this.window.indexOf(this.end);
    const zeros = this.window.walker.zeros(from, from + sliceBytes);
    const joined = { position: this.zerosFrom, sizeBytes: this.end - this.zerosFrom + zeros.leadingBytes };
    const inner = { position: this.end + zeros.longestStart, sizeBytes: zeros.longestBytes };
    for (const run of [joined, inner]) if (run.sizeBytes > this.longestZeros.sizeBytes) this.longestZeros = run;
    if (zeros.leadingBytes < sliceBytes) this.zerosFrom = this.end + sliceBytes - zeros.trailingBytes;
  }

  private *followHeaders(): Reading<void> {
    const { window } = this;
    while (this.brokenHeader === null && this.nextHeaderAt < this.end) {
      const at = this.nextHeaderAt;
      const loadedBytes = yield* window.load(at, MAGIC_AT + 1);
      const from = window.indexOf(at);
      const hops = window.walker.hop(from, from + Math.min(this.end - at, loadedBytes), from + loadedBytes);
      const header = yield* headerAt(window, at + hops.lastStart);
      if (hops.count === 0) {
        this.brokenHeader = header;
        return;
      }
      this.headers += hops.count;
      this.lastHeader = header;
      this.nextHeaderAt = at + hops.lastEnd;
      if (hops.highestOffset > this.highestOffset) this.highestOffset = hops.highestOffset;
    }
  }
}
