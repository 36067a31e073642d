import { isBytes, wrongType } from "../base/arguments.js";
import { ioError, SegscanError } from "../base/errors.js";
import { nextTask } from "../base/tasks.js";
import type { ByteReader } from "./byte-source.js";

export const LOOK_BACK_BYTES = 32 * 1024 * 1024;
// The ring holds this much beyond the look-back, so that receiving more never drops bytes within the look-back.
const STEP_BYTES = 1024 * 1024;
const RING_BYTES = LOOK_BACK_BYTES + STEP_BYTES;
const FIRST_RING_BYTES = 64 * 1024;

/** Chunks in order. A chunk need only stay valid until the next is asked for. */
export interface Chunks {
  next(): Promise<{ done?: boolean | undefined; value?: Uint8Array | undefined }>;
  cancel(): Promise<unknown>;
  /** Set if `cancel` does not wait for a pending `next`. */
  cancelsAtOnce?: boolean;
}

/** The part of a Node stream that reads it without owning it. */
interface NodeReadable {
  readonly readableEnded: boolean;
  readonly destroyed: boolean;
  readonly errored?: Error | null;
  read(): Uint8Array | null;
  on(event: string, listener: () => void): unknown;
  off(event: string, listener: () => void): unknown;
}

const NODE_EVENTS = ["readable", "end", "error", "close"];

/** Its own iterator cannot be left while it waits, and would keep the stream from flowing. */
function borrowedChunks(stream: NodeReadable): Chunks {
  let wake = (): void => undefined;
  const listener = (): void => wake();
  for (const event of NODE_EVENTS) stream.on(event, listener);
  return {
    async next() {
      for (;;) {
        const value = stream.destroyed ? null : stream.read();
        if (value !== null || stream.readableEnded) return { done: value === null, value: value ?? undefined };
        if (stream.destroyed) throw stream.errored ?? ioError("ECONNRESET", "input was closed before its end");
        await new Promise<void>((resolve) => (wake = resolve));
      }
    },
    cancel() {
      for (const event of NODE_EVENTS) stream.off(event, listener);
      // Node notices on its next tick that nobody reads.
      return nextTask();
    },
    cancelsAtOnce: true,
  };
}

/**
 * Gives web streams and async iterables one interface. All streams are read through it.
 * @param releases If false, `cancel` only lets go of the stream.
 */
export function chunksOf(input: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>, releases = true): Chunks {
  if ("getReader" in input) {
    const reader = input.getReader();
    const cancel = async (): Promise<void> =>
      releases ? reader.cancel().finally(() => reader.releaseLock()) : reader.releaseLock();
    return { next: () => reader.read(), cancel };
  }
  if (!releases && "readableEnded" in input) return borrowedChunks(input as unknown as NodeReadable);
  const iterator = input[Symbol.asyncIterator]();
  if (!releases) return { next: () => iterator.next(), cancel: async () => undefined };
  const cancel = async (): Promise<unknown> => {
    // A Node stream's iterator would wait for a pending read before it destroys the stream.
    if ("destroy" in input && typeof input.destroy === "function") input.destroy();
    return iterator.return?.();
  };
  return { next: () => iterator.next(), cancel };
}

/** Gives positioned reads over a stream, by keeping its latest bytes in a ring. */
export class StreamReader implements ByteReader {
  readonly lookBackBytes = LOOK_BACK_BYTES;
  private ring = new Uint8Array(FIRST_RING_BYTES);
  private receivedBytes = 0;
  private unread: Uint8Array = new Uint8Array(0);
  private ended = false;
  private cancelled = false;
  private receiving: Promise<void> | null = null;

  constructor(private readonly chunks: Chunks) {}

  private async receive(): Promise<void> {
    if (this.unread.length === 0) {
      const { done, value } = await this.chunks.next();
      if (done) {
        this.ended = !this.cancelled;
        return;
      }
      if (!isBytes(value)) throw wrongType("each chunk of input", "a Uint8Array", value);
      this.unread = value;
    }
    if (this.receivedBytes === this.ring.length && this.ring.length < RING_BYTES) {
      const larger = new Uint8Array(Math.min(this.ring.length * 32, RING_BYTES));
      larger.set(this.ring);
      this.ring = larger;
    }
    const at = this.receivedBytes % this.ring.length;
    const slice = this.unread.subarray(0, Math.min(STEP_BYTES, this.ring.length - at));
    this.ring.set(slice, at);
    this.unread = this.unread.subarray(slice.length);
    this.receivedBytes += slice.length;
  }

  async read(position: number, into: Uint8Array): Promise<number> {
    while (position >= this.receivedBytes) {
      if (this.ended) return 0;
      if (this.cancelled) throw new TypeError("input is a stream that an earlier reader has cancelled");
      // Reads that overlap in time share one request for a chunk.
      this.receiving ??= this.receive().finally(() => {
        this.receiving = null;
      });
      await this.receiving;
    }
    if (position < this.receivedBytes - this.ring.length) {
      throw new SegscanError("look-back", `byte ${position} of the stream is no longer kept; read it from a file`);
    }
    const at = position % this.ring.length;
    const slice = this.ring.subarray(at, at + Math.min(into.length, this.receivedBytes - position));
    into.set(slice);
    return slice.length;
  }

  async close(): Promise<void> {
    this.cancelled = true;
    // Cancelling a failed stream repeats its error, which a read has already thrown.
    const cancelled = this.chunks.cancel().catch(() => undefined);
    // A generator cannot return while it waits for data that may never come.
    if (this.receiving === null || this.chunks.cancelsAtOnce) await cancelled;
  }
}
