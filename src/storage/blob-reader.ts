import { ioError } from "../base/errors.js";
import type { ByteReader } from "./byte-source.js";

const CHUNK_BYTES = 2 * 1024 * 1024;

/** Up to this size, a stream costs more to start than it saves. */
const SMALL_BYTES = 64 * 1024;

/** Browsers report this failure under several obscure names, so replace them with one clear message. */
function explain(cause: unknown): never {
  const message = "The file changed or was removed after it was chosen, or may not be read. Choose a copy of it.";
  throw ioError("ESTALE", message, cause);
}

type ChunkReader = { next(): Promise<Uint8Array | undefined>; cancel(): Promise<void> };

/** Buffers are reused across streams, since a directory of many files would otherwise make a lot of garbage. */
const spareBuffers: ArrayBuffer[] = [];
const MAX_SPARE_BUFFERS = 2;

/** Reads into two buffers in turn, so that the next chunk arrives while this one is scanned. */
function readAhead(reader: ReadableStreamBYOBReader): ChunkReader {
  const start = (
    buffer = spareBuffers.pop() ?? new ArrayBuffer(CHUNK_BYTES),
  ): Promise<ReadableStreamReadResult<Uint8Array<ArrayBuffer>>> => {
    const read = reader.read(new Uint8Array(buffer));
    // A failure is thrown when the chunk is asked for, which may be never.
    read.catch(() => undefined);
    return read;
  };
  let coming = start();
  let current: ArrayBuffer | undefined;
  const next = async (): Promise<Uint8Array | undefined> => {
    const { done, value } = await coming;
    if (done) return undefined;
    coming = start(current);
    current = value.buffer;
    return value;
  };
  const cancel = async (): Promise<void> => {
    const last = (await coming).value?.buffer;
    for (const buffer of [current, last])
      if (buffer?.byteLength && spareBuffers.length < MAX_SPARE_BUFFERS) spareBuffers.push(buffer);
    await reader.cancel();
  };
  return { next, cancel };
}

/** A BYOB (bring your own buffer) reader is twice as fast in Chromium. */
function chunksOf(stream: ReadableStream<Uint8Array>): ChunkReader {
  try {
    return readAhead(stream.getReader({ mode: "byob" }));
  } catch {
    const reader = stream.getReader();
    return { next: async () => (await reader.read()).value, cancel: () => reader.cancel() };
  }
}

/** In a worker, Chromium collects a Blob's stream as garbage even while a read waits on it. That read never ends. */
const openStreams = new Set<object>();

function openChunks(blob: Blob): ChunkReader {
  const held = { blob, stream: blob.stream() };
  const { next, cancel } = chunksOf(held.stream);
  openStreams.add(held);
  return { next, cancel: () => cancel().finally(() => openStreams.delete(held)) };
}

/** Streams a Blob while reads follow one another, since that is several times faster than slicing it. */
export class BlobReader implements ByteReader {
  readonly sizeBytes: number;
  private chunks: ChunkReader | null = null;
  private chunk: Uint8Array = new Uint8Array(0);
  private chunkPosition = 0;
  private lastReadEnd = 0;
  private busy = false;

  constructor(private readonly blob: Blob) {
    this.sizeBytes = blob.size;
  }

  async read(position: number, into: Uint8Array): Promise<number> {
    const chunkEnd = this.chunkPosition + this.chunk.length;
    const inStream = position >= this.chunkPosition && position <= chunkEnd;
    const follows = position === this.lastReadEnd;
    if (this.sizeBytes <= SMALL_BYTES) return this.readSlice(position, into).catch(explain);
    try {
      const readBytes = await (!this.busy && (inStream || follows)
        ? this.readStream(position, into, inStream)
        : this.readSlice(position, into));
      this.lastReadEnd = position + readBytes;
      return readBytes;
    } catch (cause) {
      return explain(cause);
    }
  }

  private async readSlice(position: number, into: Uint8Array): Promise<number> {
    const bytes = new Uint8Array(await this.blob.slice(position, position + into.length).arrayBuffer());
    into.set(bytes);
    return bytes.length;
  }

  private async readStream(position: number, into: Uint8Array, inStream: boolean): Promise<number> {
    this.busy = true;
    try {
      if (!inStream) await this.close();
      if (this.chunks === null) {
        this.chunks = openChunks(this.blob.slice(position));
        this.chunkPosition = position;
      }
      while (position === this.chunkPosition + this.chunk.length) {
        this.chunkPosition = position;
        const next = await this.chunks.next();
        this.chunk = next ?? new Uint8Array(0);
        if (next === undefined) return 0;
      }
      const at = position - this.chunkPosition;
      const slice = this.chunk.subarray(at, at + into.length);
      into.set(slice);
      return slice.length;
    } finally {
      this.busy = false;
    }
  }

  async close(): Promise<void> {
    const chunks = this.chunks;
    this.chunks = null;
    this.chunk = new Uint8Array(0);
    // Cancelling a failed stream repeats its error, which a read has already thrown.
    await chunks?.cancel().catch(() => undefined);
  }
}
