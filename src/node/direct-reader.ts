import { closeSync, read } from "node:fs";
import { BLOCK_BYTES } from "../scan/window.js";
import type { ByteReader } from "../storage/byte-source.js";

const CHUNK_BYTES = 4 * 1024 * 1024;
/** One is being scanned, one is spare, and the others keep the disk's queue full. */
const CHUNKS = 6;
const WASM_PAGE_BYTES = 65536;

interface Chunk {
  readonly bytes: Uint8Array;
  position: number;
  /** Resolves to the count read, or to null if the read failed. */
  filled: Promise<number | null>;
}

const spareChunks: Chunk[][] = [];

/** O_DIRECT needs page-aligned buffers, and WASM memory is the only kind that JavaScript can ask for. */
function allocateChunks(): Chunk[] {
  const { buffer } = new WebAssembly.Memory({ initial: (CHUNKS * CHUNK_BYTES) / WASM_PAGE_BYTES });
  return Array.from({ length: CHUNKS }, (_, at) => ({
    bytes: new Uint8Array(buffer, at * CHUNK_BYTES, CHUNK_BYTES),
    position: -1,
    filled: Promise.resolve(null),
  }));
}

/** Reads a file opened with O_DIRECT. The kernel then reads nothing ahead, so this does, while the scan works. */
export class DirectReader implements ByteReader {
  private readonly chunks = spareChunks.pop() ?? allocateChunks();
  private nextPosition = 0;

  constructor(
    private readonly descriptor: number,
    readonly sizeBytes: number,
  ) {}

  private readAligned(position: number, into: Uint8Array): Promise<number> {
    return new Promise((resolve, reject) =>
      read(this.descriptor, into, 0, into.length, position, (error, count) => (error ? reject(error) : resolve(count))),
    );
  }

  private chunkAt(position: number): Chunk {
    const chunk = this.chunks[(position / CHUNK_BYTES) % CHUNKS] as Chunk;
    if (chunk.position === position) return chunk;
    chunk.position = position;
    chunk.filled = chunk.filled.then(() => this.readAligned(position, chunk.bytes)).catch(() => null);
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

  /** Asks the disk for just these blocks: to find which one is bad, or to see bytes as they are now. */
  private async readExactly(position: number, into: Uint8Array): Promise<number> {
    const chunk = this.chunks[(Math.floor(position / CHUNK_BYTES) + CHUNKS - 1) % CHUNKS] as Chunk;
    await chunk.filled;
    chunk.position = -1;
    const lead = position % BLOCK_BYTES;
    const sizeBytes = Math.min(Math.ceil((lead + into.length) / BLOCK_BYTES) * BLOCK_BYTES, CHUNK_BYTES);
    const filledBytes = await this.readAligned(position - lead, chunk.bytes.subarray(0, sizeBytes));
    const slice = chunk.bytes.subarray(lead, Math.min(lead + into.length, filledBytes));
    into.set(slice);
    return slice.length;
  }

  async close(): Promise<void> {
    await Promise.all(this.chunks.map((chunk) => chunk.filled));
    for (const chunk of this.chunks) chunk.position = -1;
    spareChunks.push(this.chunks);
    closeSync(this.descriptor);
  }
}
