import { requireBytes, requireInteger } from "../base/arguments.js";

/** Where a {@link ByteSource} gets its bytes. Implement it to read from an object store, say. */
export interface ByteReader {
  /** Absent when the size is unknown until the end is reached. */
  readonly sizeBytes?: number | undefined;
  /** How far behind the furthest byte read a read may start. Absent when any position can be read. */
  readonly lookBackBytes?: number | undefined;
  /** Copies some bytes at `position` to the start of `into` and returns their count: 0 only at the end. */
  read(position: number, into: Uint8Array): number | Promise<number>;
  /** Releases what the reader holds. Called whenever the last check or reader using it is done. */
  close?(): void | Promise<void>;
}

/** Bytes with a fixed end. No read goes past it, whatever the size of the buffer or of the underlying file. */
export interface ByteSource extends ByteReader {
  /** Fills `into` from `position`, or as much of it as the source has left, and returns the count. */
  read(position: number, into: Uint8Array): Promise<number>;
  /** A view of `sizeBytes` bytes from `position` (by default, the rest), clamped to this source's end. */
  slice(position: number, sizeBytes?: number): ByteSource;
  /** Releases the file or stream. Closing a slice does nothing: its parent owns them. */
  close(): Promise<void>;
}

export class BoundedSource implements ByteSource {
  readonly sizeBytes: number | undefined;
  readonly lookBackBytes: number | undefined;
  /** A scan takes these batches as verified, since their bytes cannot be read again. */
  intactPrefix: IntactPrefix | undefined;
  private closed = false;
  private borrowers = 0;

  constructor(
    private readonly reader: ByteReader,
    private readonly start = 0,
    private readonly end = reader.sizeBytes ?? Number.POSITIVE_INFINITY,
    private readonly ownsReader = true,
  ) {
    this.sizeBytes = reader.sizeBytes === undefined ? undefined : end - start;
    this.lookBackBytes = reader.lookBackBytes;
  }

  /** Like {@link ByteReader.read}: it may return early, and without a promise. */
  readSome(position: number, into: Uint8Array): number | Promise<number> {
    if (this.closed) throw new TypeError("input is a source that has been closed");
    const wantedBytes = Math.min(into.length, this.end - this.start - position);
    if (wantedBytes <= 0) return 0;
    return this.reader.read(this.start + position, wantedBytes < into.length ? into.subarray(0, wantedBytes) : into);
  }

  async read(position: number, into: Uint8Array): Promise<number> {
    requireInteger("position", position, 0);
    requireBytes("into", into);
    let filledBytes = 0;
    for (;;) {
      const readBytes = await this.readSome(position + filledBytes, into.subarray(filledBytes));
      if (readBytes === 0) return filledBytes;
      filledBytes += readBytes;
    }
  }

  slice(position: number, sizeBytes?: number): BoundedSource {
    const start =
      this.start + requireInteger("position", position, 0, Math.min(this.end - this.start, Number.MAX_SAFE_INTEGER));
    const end =
      sizeBytes === undefined ? this.end : Math.min(this.end, start + requireInteger("sizeBytes", sizeBytes, 0));
    return new BoundedSource(this.reader, start, end, false);
  }

  /**
   * Marks the source as in use until the returned function is called. The last such call releases the file or stream.
   */
  borrow(): () => Promise<void> {
    this.borrowers++;
    return async () => {
      if (--this.borrowers === 0 && this.ownsReader && !this.closed) await this.reader.close?.();
    };
  }

  async close(): Promise<void> {
    if (this.closed || !this.ownsReader) return;
    this.closed = true;
    await this.reader.close?.();
  }
}

export async function bytesAt(source: ByteSource, position: number, sizeBytes: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(
    Math.max(Math.min(sizeBytes, (source.sizeBytes ?? Number.POSITIVE_INFINITY) - position), 0),
  );
  return bytes.subarray(0, await source.read(position, bytes));
}

/** Reads start and end at multiples of this, as direct I/O requires. */
export const BLOCK_BYTES = 4096;

/** The batches at the start of a file that were verified as it streamed past. Only their rows are kept. */
export interface IntactPrefix {
  intactBytes: number;
  rowsAt(position: number): Promise<Int32Array | null>;
}
