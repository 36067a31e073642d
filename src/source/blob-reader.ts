import type { ByteReader } from "./byte-source.js";

const CHUNK_BYTES = 2 * 1024 * 1024;

type ChunkReader = { next(): Promise<Uint8Array | undefined>; cancel(): Promise<void> };

/** A reader that brings its own buffer is twice as fast in Chromium, and makes no garbage. */
function openChunks(blob: Blob): ChunkReader {
  const stream = blob.stream();
  try {
    const reader = stream.getReader({ mode: "byob" });
    let buffer = new ArrayBuffer(Math.min(CHUNK_BYTES, blob.size));
    const next = async (): Promise<Uint8Array | undefined> => {
      const { done, value } = await reader.read(new Uint8Array(buffer));
      if (done) return undefined;
      buffer = value.buffer;
      return value;
    };
    return { next, cancel: () => reader.cancel() };
  } catch {
    const reader = stream.getReader();
    return { next: async () => (await reader.read()).value, cancel: () => reader.cancel() };
  }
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
    try {
      const readBytes = await (!this.busy && (inStream || follows)
        ? this.readStream(position, into, inStream)
        : this.readSlice(position, into));
      this.lastReadEnd = position + readBytes;
      return readBytes;
    } catch (cause) {
      // Browsers name this failure in several ways, none of them plain.
      const message = "The file changed or was removed after it was chosen, or may not be read. Choose a copy of it.";
      throw Object.assign(new Error(message, { cause }), { code: "ESTALE" });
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
      const piece = this.chunk.subarray(at, at + into.length);
      into.set(piece);
      return piece.length;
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
