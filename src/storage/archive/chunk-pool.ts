const CHUNK_BYTES = 512 * 1024;
const MAX_TRACKED = 16;

/** Buffers for reading an archive. Fresh ones would cost more in page faults than the whole check does. */
export class ChunkPool {
  private readonly issued: ArrayBufferLike[] = [];
  private readonly free: ArrayBufferLike[] = [];

  take(): Uint8Array {
    const buffer = this.free.pop() ?? new ArrayBuffer(CHUNK_BYTES);
    // A buffer dropped from this list is never reused, so whoever still holds it is safe.
    if (this.issued.push(buffer) > MAX_TRACKED) this.issued.shift();
    return new Uint8Array(buffer);
  }

  /** An archive is read in order, so once a chunk has been consumed, all earlier buffers are free. */
  readonly passed = ({ buffer }: Uint8Array): void => {
    this.free.push(...this.issued.splice(0, Math.max(this.issued.indexOf(buffer), 0)));
  };
}
