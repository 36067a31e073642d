import { codeOf, LimitReached } from "../base/errors.js";
import { type Walker, WINDOW_BYTES } from "../kernel/walker.js";
import { BLOCK_BYTES } from "../storage/byte-source.js";
import { MAX_UNREADABLE_BYTES } from "./limits.js";

/** Answered with the count of bytes put in `into`: fewer than `minBytes` only at the end of the input. */
export interface ReadRequest {
  kind: "read";
  position: number;
  into: Uint8Array;
  minBytes: number;
}

/** Asks whether another thread has verified the batch at `position`. If so, `rows` is set to it and those after it. */
export interface RowsRequest {
  kind: "rows";
  position: number;
  rows: Int32Array | null;
}

export type Request = ReadRequest | RowsRequest;

/**
 * A step of the scan. It does no I/O: it yields requests to its driver, which throws any failure back into the
 * generator.
 */
export type Reading<T> = Generator<Request, T, number>;

export const MAX_WINDOWED_BYTES = WINDOW_BYTES - BLOCK_BYTES;
// Reads start small and grow, since the scan often needs only a few bytes after a jump.
const FIRST_READ_BYTES = 32 * 1024;
// Larger reads leave the CPU's cache before they are checked, and smaller ones run more JavaScript.
const MAX_READ_BYTES = 1024 * 1024;
// The filler for unreadable bytes. It cannot be mistaken for a header or a preallocated tail.
const UNREADABLE_FILL = 0xa5;
// What Linux reports for a bad sector, and for a file system's own failed checksum.
const MEDIA_ERRORS = ["EIO", "EBADMSG", "EUCLEAN", "EILSEQ", "ENODATA"];

export function isMediaError(error: unknown): boolean {
  return MEDIA_ERRORS.includes(codeOf(error) ?? "");
}

/** The part of the input that is in the kernel's memory. */
export class Window {
  private start = 0;
  private filledBytes = 0;
  private readBytes = FIRST_READ_BYTES;
  private furthest = 0;
  /** The loaded bytes before this position have been overwritten. */
  private spoiledTo = 0;
  private readonly unreadableBlocks = new Set<number>();

  /** @param sizeBytes Infinite until the end of a stream is reached. It is lowered if a file shrinks. */
  constructor(
    readonly walker: Walker,
    public sizeBytes: number,
    readonly lookBackBytes: number,
  ) {}

  /** The largest span that can be read to its end and then again from its start. */
  get reachBytes(): number {
    return this.lookBackBytes - WINDOW_BYTES;
  }

  canReadAgain(position: number): boolean {
    return this.furthest - position <= this.reachBytes;
  }

  indexOf(position: number): number {
    return position - this.start;
  }

  /** Makes the next read come from the input again. */
  forget(): void {
    this.start = 0;
    this.filledBytes = 0;
    this.spoiledTo = 0;
  }

  /** Makes any later read before this position come from the input again. */
  spoil(to: number): void {
    this.spoiledTo = to;
  }

  /** Loads `wantedBytes` at `position`, unless the input ends first. Returns how many bytes from there are loaded. */
  *load(position: number, wantedBytes: number): Reading<number> {
    if (position < this.spoiledTo) this.forget();
    const wantedEnd = Math.min(position + wantedBytes, this.sizeBytes);
    const loadedEnd = this.start + this.filledBytes;
    if (position >= this.start && wantedEnd <= loadedEnd) return Math.max(loadedEnd - position, 0);
    if (position >= this.sizeBytes) return 0;

    const start = position - (position % BLOCK_BYTES);
    const overlaps = start >= this.start && start <= loadedEnd;
    if (overlaps) this.walker.window.copyWithin(0, start - this.start, this.filledBytes);
    this.readBytes = overlaps ? Math.min(this.readBytes * 2, MAX_READ_BYTES) : FIRST_READ_BYTES;
    this.filledBytes = overlaps ? loadedEnd - start : 0;
    this.start = start;

    const readFrom = start + this.filledBytes;
    const minBytes = wantedEnd - readFrom;
    const sizeBytes = Math.max(this.readBytes, Math.ceil(minBytes / BLOCK_BYTES) * BLOCK_BYTES);
    const into = this.walker.window.subarray(this.filledBytes, this.filledBytes + sizeBytes);
    const readBytes = yield* this.read(readFrom, into, minBytes);
    this.filledBytes += readBytes;
    if (readBytes < minBytes) this.sizeBytes = Math.max(readFrom + readBytes, position);
    return Math.max(readFrom + readBytes - position, 0);
  }

  /** A copy of some bytes, short at the end of the input. It leaves the window where it is. */
  *peek(position: number, sizeBytes: number): Reading<Uint8Array> {
    const end = Math.min(position + sizeBytes, this.sizeBytes);
    if (end <= position) return new Uint8Array(0);
    if (position >= Math.max(this.start, this.spoiledTo) && end <= this.start + this.filledBytes) {
      return this.walker.window.slice(position - this.start, end - this.start);
    }
    const bytes = new Uint8Array(end - position);
    return bytes.subarray(0, yield* this.read(position, bytes, bytes.length));
  }

  /** The CRC of a range of any size, or null if the input ends inside it. */
  *checksum(castagnoli: boolean, from: number, to: number, previous = 0): Reading<number | null> {
    let crc = previous;
    for (let at = from; at < to; ) {
      const sliceBytes = Math.min(yield* this.load(at, 1), to - at);
      if (sliceBytes === 0) return null;
      crc = this.walker.checksum(castagnoli, this.indexOf(at), sliceBytes, crc);
      at += sliceBytes;
    }
    return crc;
  }

  unreadableBytes(from: number, to: number): number {
    let sizeBytes = 0;
    for (const block of this.unreadableBlocks) {
      sizeBytes += Math.max(Math.min(block + BLOCK_BYTES, to) - Math.max(block, from), 0);
    }
    return sizeBytes;
  }

  private *read(position: number, into: Uint8Array, minBytes: number): Reading<number> {
    const end = Math.min(position + into.length, this.sizeBytes);
    if (this.unreadableBlocks.size === 0 || this.unreadableBytes(position, end) === 0) {
      try {
        const readBytes = yield { kind: "read", position, into, minBytes };
        this.furthest = Math.max(this.furthest, position + Math.max(readBytes, minBytes));
        return readBytes;
      } catch (error) {
        if (!this.isBadSector(error)) throw error;
      }
    }
    return yield* this.readByBlocks(position, into.subarray(0, end - position));
  }

  private isBadSector(error: unknown): boolean {
    // A stream cannot be read past a failure.
    return this.lookBackBytes === Number.POSITIVE_INFINITY && isMediaError(error);
  }

  /** Recovers what can be read around bad sectors, and never reads a bad one twice. */
  private *readByBlocks(position: number, into: Uint8Array): Reading<number> {
    for (let done = 0; done < into.length; ) {
      const at = position + done;
      const block = at - (at % BLOCK_BYTES);
      const slice = into.subarray(done, block + BLOCK_BYTES - position);
      try {
        if (!this.unreadableBlocks.has(block)) {
          const readBytes = yield { kind: "read", position: at, into: slice, minBytes: slice.length };
          if (readBytes < slice.length) return done + readBytes;
        }
      } catch (error) {
        if (!this.isBadSector(error)) throw error;
        this.unreadableBlocks.add(block);
        if (this.unreadableBlocks.size * BLOCK_BYTES > MAX_UNREADABLE_BYTES) throw new LimitReached("unreadable-bytes");
      }
      if (this.unreadableBlocks.has(block)) slice.fill(UNREADABLE_FILL);
      done += slice.length;
    }
    return into.length;
  }
}
