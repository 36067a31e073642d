import { FRAGMENT_BYTES, HEADER_WORDS, RECORD_WORDS, RECORDS_TABLE_FULL } from "../../assembly/abi.js";
import type { Offsets } from "../base/ranges.js";
import { Kernel } from "./instance.js";

// WASM memory never shrinks, so an instance that one huge batch has grown is discarded.
const MAX_KEPT_BYTES = 64 * 1024 * 1024;
const FIRST_TABLE_BYTES = 64 * 1024;

/** The outcome of a record walk. The views are valid until the workspace is next used. */
export interface RecordWalk {
  /** One of the RECORD statuses in abi.ts. */
  status: number;
  /** How many records were valid. */
  count: number;
  /** The index in `words` of the first row. */
  firstWord: number;
  words: Int32Array;
  longs: BigInt64Array;
}

let shared: Workspace | undefined;

/**
 * Where one batch at a time is decompressed and its records walked. Work on a batch never awaits, so one
 * workspace serves a whole thread. Memory holds the input, then the output, then the record table.
 */
export class Workspace {
  private readonly kernel = new Kernel();
  private readonly inputAt = this.kernel.freeAt;
  /** Where the records are: in the input at first, and in the output once a codec has started one. */
  private payloadAt = 0;
  private payloadEnd = 0;
  /** The caller's own copy of the payload, if nothing else will change it. */
  private original: Uint8Array | null = null;
  private fragments: Uint8Array | null = null;

  /** The thread's workspace, holding a copy of `input`. `isOwn` says that nothing else uses those bytes. */
  static with(input: Uint8Array, isOwn = false): Workspace {
    if (shared === undefined || shared.kernel.heap.bytes.length > MAX_KEPT_BYTES) shared = new Workspace();
    shared.original = isOwn ? input : null;
    shared.payloadAt = shared.inputAt;
    shared.payloadEnd = shared.inputAt;
    shared.reserve(input.length);
    shared.kernel.heap.bytes.set(input, shared.inputAt);
    shared.payloadEnd += input.length;
    return shared;
  }

  get payloadBytes(): number {
    return this.payloadEnd - this.payloadAt;
  }

  /** The payload in memory that the next batch will not overwrite. */
  stablePayload(): Uint8Array {
    return this.original ?? this.kernel.heap.bytes.slice(this.payloadAt, this.payloadEnd);
  }

  private reserve(moreBytes: number): void {
    this.kernel.heap.reserve(this.payloadEnd + moreBytes + 2 * this.kernel.slackBytes);
  }

  /** From here on the payload is what the `append` methods decode from the input. */
  startOutput(): this {
    this.payloadEnd += this.kernel.slackBytes;
    this.payloadAt = this.payloadEnd;
    return this;
  }

  appendStored(from: number, to: number): void {
    this.reserve(to - from);
    this.kernel.heap.bytes.copyWithin(this.payloadEnd, this.inputAt + from, this.inputAt + to);
    this.payloadEnd += to - from;
  }

  /** Returns the bytes decoded, or -1 for a block that is malformed or decodes to more than `maxBytes`. */
  appendBlock(codec: "lz4" | "snappy", from: number, to: number, maxBytes: number): number {
    this.reserve(maxBytes);
    const decode = codec === "lz4" ? this.kernel.exports.decodeLz4Block : this.kernel.exports.decodeSnappyBlock;
    const sizeBytes = decode(this.inputAt + from, this.inputAt + to, this.payloadEnd, this.payloadEnd + maxBytes);
    this.payloadEnd += Math.max(sizeBytes, 0);
    return sizeBytes;
  }

  hasNeedle(needle: Uint8Array): boolean {
    return this.kernel.withNeedle(needle).findNeedle(this.payloadAt, this.payloadEnd) >>> 0 < this.payloadEnd;
  }

  xxhash32(from: number, to: number): number {
    return this.kernel.exports.xxhash32(this.inputAt + from, to - from) >>> 0;
  }

  /** The table grows only when valid records fill it, so a false record count cannot force a large allocation. */
  private fillTable(walk: (tableAt: number, tableEnd: number) => number): RecordWalk {
    const tableAt = Math.ceil(this.payloadEnd / 8) * 8;
    const { heap, slackBytes } = this.kernel;
    for (let tableBytes = FIRST_TABLE_BYTES; ; tableBytes = 2 * (heap.bytes.length - tableAt)) {
      this.reserve(tableBytes);
      const status = walk(tableAt, heap.bytes.length - slackBytes);
      if (status === RECORDS_TABLE_FULL) continue;
      return { status, count: this.kernel.result(0), firstWord: tableAt / 4, words: heap.words, longs: heap.longs };
    }
  }

  walkRecords(
    count: number,
    lastOffsetDelta: number,
    baseOffset: bigint,
    baseTimestamp: bigint,
    keepRows: boolean,
  ): RecordWalk {
    const { payloadAt, payloadEnd, kernel } = this;
    return this.fillTable((tableAt, tableEnd) =>
      kernel.exports.walkRecords(
        payloadAt,
        payloadEnd,
        count,
        lastOffsetDelta,
        baseOffset,
        baseTimestamp,
        tableAt,
        tableEnd,
        keepRows,
      ),
    );
  }

  walkMessages(inner: boolean, checkOffsets: boolean, keepRows: boolean): RecordWalk {
    const { payloadAt, payloadEnd, kernel } = this;
    return this.fillTable((tableAt, tableEnd) =>
      kernel.exports.walkMessages(payloadAt, payloadEnd, inner, checkOffsets, tableAt, tableEnd, keepRows),
    );
  }

  /**
   * The records that were just walked as JSON Lines, valid until the next call. Null unless all are plain text.
   * `fragments` are laid out as abi.ts says.
   */
  recordLines({ count, firstWord }: RecordWalk, fragments: Uint8Array): Uint8Array | null {
    const { kernel, payloadAt, payloadBytes } = this;
    // A record header takes at least two bytes of the payload.
    const outAt = 4 * (firstWord + count * RECORD_WORDS + (payloadBytes >> 1) * HEADER_WORDS);
    const outEnd = outAt + 4 * payloadBytes + (count + 4) * FRAGMENT_BYTES;
    kernel.heap.reserve(outEnd + 4 * FRAGMENT_BYTES);
    if (this.fragments !== fragments) kernel.heap.bytes.set(fragments, kernel.exports.FRAGMENTS_AT.value);
    this.fragments = fragments;
    const sizeBytes = kernel.exports.writeRecordLines(payloadAt, firstWord * 4, count, outAt, outEnd);
    return sizeBytes < 0 ? null : kernel.heap.bytes.subarray(outAt, outAt + sizeBytes);
  }

  /** The first and last offsets stored in the messages that were just walked. */
  messageOffsets(): Offsets {
    return { first: this.kernel.longResult(1), last: this.kernel.longResult(2) };
  }
}
