import { MAGIC_AT } from "../../assembly/layout.js";
import type { RawHeader } from "../format/raw-header.js";
import { BodyCheck } from "./body-check.js";
import { HostFields } from "./host-fields.js";
import { headerAt } from "./landing.js";
import type { Span } from "./summary.js";
import type { Reading, Window } from "./window.js";

/** The offsets that a batch in some place could have, both inclusive. */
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
  readonly hostFields: HostFields;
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
  /** The bytes at `nextHeaderAt`, once they have shown no usable length. */
  brokenHeader: RawHeader | null = null;

  constructor(
    private readonly window: Window,
    readonly firstHeader: RawHeader,
    readonly bounds: OffsetBounds,
  ) {
    this.position = firstHeader.position;
    this.body = new BodyCheck(window, firstHeader);
    this.hostFields = new HostFields(window);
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
      const pieceBytes = Math.min(yield* this.window.load(this.end, 1), end - this.end);
      if (pieceBytes === 0) return;
      this.addZeros(pieceBytes);
      this.end += pieceBytes;
      yield* this.followHeaders();
    }
  }

  private addZeros(pieceBytes: number): void {
    const from = this.window.indexOf(this.end);
    const zeros = this.window.walker.zeros(from, from + pieceBytes);
    const joined = { position: this.zerosFrom, sizeBytes: this.end - this.zerosFrom + zeros.leadingBytes };
    const inner = { position: this.end + zeros.longestStart, sizeBytes: zeros.longestBytes };
    for (const run of [joined, inner]) if (run.sizeBytes > this.longestZeros.sizeBytes) this.longestZeros = run;
    if (zeros.leadingBytes < pieceBytes) this.zerosFrom = this.end + pieceBytes - zeros.trailingBytes;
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
