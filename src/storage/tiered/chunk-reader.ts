// Reads a segment that Aiven's plugin stored as compressed or encrypted chunks.

import { firstIndex } from "../../base/collections.js";
import { limiter } from "../../base/tasks.js";
import type { Manifest } from "../../format/files/rsm-manifest.js";
import { zstdDecompress } from "../../kernel/zstd.js";
import type { ByteReader, ByteSource } from "../byte-source.js";

/** Null if the bytes are not the ones that were encrypted. */
export type Decrypt = (sealed: Uint8Array) => Uint8Array | null;

/** How much of the segment an object of this size still holds. A chunk that is cut counts as gone. */
export function segmentBytesIn(
  { chunks, chunkBytes, segmentBytes, positionOf }: Manifest,
  objectBytes: number,
): number {
  return Math.min(firstIndex(chunks, (chunk) => positionOf(chunk + 1) > objectBytes) * chunkBytes, segmentBytes);
}

/**
 * A chunk that cannot be decoded reads as zeros. The scan then finds the batches around it as it does at any hole, and
 * their CRCs keep it from passing as data.
 */
export class ChunkReader implements ByteReader {
  readonly sizeBytes: number;
  private chunk = -1;
  private plain: Uint8Array = new Uint8Array(0);
  private stored: Uint8Array = new Uint8Array(0);
  private readonly inTurn = limiter(1);

  /** @param badChunks Gets the number of each chunk that cannot be decoded. */
  constructor(
    private readonly object: ByteSource,
    private readonly manifest: Manifest,
    private readonly decrypt: Decrypt | null,
    private readonly badChunks: Set<number>,
  ) {
    this.sizeBytes = segmentBytesIn(manifest, object.sizeBytes ?? 0);
  }

  read(position: number, into: Uint8Array): Promise<number> {
    const { chunkBytes } = this.manifest;
    const chunk = Math.floor(position / chunkBytes);
    const sizeBytes = Math.min(chunkBytes, this.sizeBytes - chunk * chunkBytes);
    return this.inTurn(async () => {
      if (chunk !== this.chunk) await this.load(chunk, sizeBytes);
      const bytes = this.plain.subarray(
        position % chunkBytes,
        Math.min((position % chunkBytes) + into.length, sizeBytes),
      );
      into.set(bytes);
      return bytes.length;
    });
  }

  private async load(chunk: number, sizeBytes: number): Promise<void> {
    const { positionOf, isCompressed } = this.manifest;
    // No transform doubles a chunk, so a larger size is damage, and must not be allocated.
    const storedBytes = Math.min(positionOf(chunk + 1) - positionOf(chunk), 2 * sizeBytes + 1024);
    if (this.stored.length < storedBytes) this.stored = new Uint8Array(storedBytes + (storedBytes >> 3));
    const stored = this.stored.subarray(
      0,
      await this.object.read(positionOf(chunk), this.stored.subarray(0, storedBytes)),
    );
    const opened = this.decrypt === null ? stored : this.decrypt(stored);
    const plain = opened !== null && isCompressed ? zstdDecompress(opened, sizeBytes) : opened;
    if (this.plain.length < sizeBytes) this.plain = new Uint8Array(sizeBytes);
    this.chunk = chunk;
    if (plain instanceof Uint8Array && plain.length === sizeBytes) this.plain.set(plain);
    else {
      this.plain.fill(0);
      this.badChunks.add(chunk);
    }
  }

  close(): Promise<void> {
    return this.object.close();
  }
}
