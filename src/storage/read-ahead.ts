// Keeps several reads of one file in flight, for direct I/O, where the kernel does not read ahead.

import { BLOCK_BYTES, type ByteReader } from "./byte-source.js";

export const CHUNK_BYTES = 4 * 1024 * 1024;
/** One is being scanned, one is spare, and the others are being filled. */
export const CHUNKS = 6;

interface Chunk {
  readonly bytes: Uint8Array;
  position: number;
  /** Resolves to the count read, or to null if the read failed. */
  filled: Promise<number | null>;
}

/** Every read that it makes starts and ends at a whole block, as direct I/O requires. */
export class ReadAhead implements ByteReader {
  private readonly chunks: Chunk[];
  private nextPosition = 0;

  /**
   * @param file Its `read` must fill the buffer, unless the file ends first.
   * @param buffers `CHUNKS` of them, each of `CHUNK_BYTES` or large enough for the whole file.
   */
  constructor(
    private readonly file: { read(position: number, into: Uint8Array): Promise<number>; close(): unknown },
    readonly sizeBytes: number,
    buffers: readonly Uint8Array[],
  ) {
    this.chunks = buffers.map((bytes) => ({ bytes, position: -1, filled: Promise.resolve(null) }));
  }

  private chunkAt(position: number): Chunk {
    const chunk = this.chunks[(position / CHUNK_BYTES) % CHUNKS] as Chunk;
    if (chunk.position === position) return chunk;
    chunk.position = position;
    chunk.filled = chunk.filled.then(() => this.file.read(position, chunk.bytes)).catch(() => null);
    return chunk;
  }

  async read(position: number, into: Uint8Array): Promise<number> {
    const isSequential = position === this.nextPosition;
    const readBytes =
      (isSequential ? await this.readAhead(position, into) : null) ?? (await this.readExactly(position, into));
    this.nextPosition = position + readBytes;
    return readBytes;
  }

  private async readAhead(position: number, into: Uint8Array): Promise<number | null> {
    const start = position - (position % CHUNK_BYTES);
    const chunk = this.chunkAt(start);
    const end = Math.min(start + (CHUNKS - 1) * CHUNK_BYTES, this.sizeBytes);
    for (let ahead = start + CHUNK_BYTES; ahead < end; ahead += CHUNK_BYTES) this.chunkAt(ahead);
    const filledBytes = await chunk.filled;
    if (filledBytes === null || position - start >= filledBytes) return null;
    const slice = chunk.bytes.subarray(position - start, Math.min(position - start + into.length, filledBytes));
    into.set(slice);
    return slice.length;
  }

  /** Reads only the requested blocks, bypassing the read-ahead: to locate a bad block, or to get fresh bytes. */
  private async readExactly(position: number, into: Uint8Array): Promise<number> {
    const chunk = this.chunks[(Math.floor(position / CHUNK_BYTES) + CHUNKS - 1) % CHUNKS] as Chunk;
    await chunk.filled;
    chunk.position = -1;
    const lead = position % BLOCK_BYTES;
    const sizeBytes = Math.min(Math.ceil((lead + into.length) / BLOCK_BYTES) * BLOCK_BYTES, CHUNK_BYTES);
    const filledBytes = await this.file.read(position - lead, chunk.bytes.subarray(0, sizeBytes));
    const slice = chunk.bytes.subarray(lead, Math.min(lead + into.length, filledBytes));
    into.set(slice);
    return slice.length;
  }

  async close(): Promise<void> {
    await Promise.all(this.chunks.map((chunk) => chunk.filled));
    await this.file.close();
  }
}
