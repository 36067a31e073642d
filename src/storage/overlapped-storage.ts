// For a storage with slow requests: reads ahead in each file, and keeps at most `maxRequests` in flight.

import { limiter } from "../base/tasks.js";
import { BoundedSource, type ByteReader } from "./byte-source.js";
import { type DirectoryEntry, type FileStatus, type Storage, StorageLayer } from "./storage.js";

/** A smaller read is only a look at a header. */
const SCAN_BYTES = 32 * 1024;
const MIN_RANGE_BYTES = 256 * 1024;
export const RANGE_BYTES = 4 * 1024 * 1024;
/** Files read ahead only while fewer ranges than this are held, by all of them together. */
const SHARED_RANGES = 16;
/** A reader may stop at any time, so it is never further ahead than this many times what it has read in one run. */
const LEAD = 4;

interface Range {
  position: number;
  bytes: Uint8Array;
  /** Resolves to whether all its bytes came. */
  isFilled: Promise<boolean>;
}

/** Reuses the full-sized buffers, since the garbage collector would let many of them pile up. */
class Buffers {
  held = 0;
  private readonly spare: Uint8Array[] = [];

  take(sizeBytes: number): Uint8Array {
    this.held++;
    if (sizeBytes <= MIN_RANGE_BYTES) return new Uint8Array(sizeBytes);
    return (this.spare.pop() ?? new Uint8Array(RANGE_BYTES)).subarray(0, sizeBytes);
  }

  give({ buffer }: Uint8Array): void {
    this.held--;
    if (buffer.byteLength === RANGE_BYTES) this.spare.push(new Uint8Array(buffer));
  }
}

class RangeReader implements ByteReader {
  /** They follow each other with no gap. */
  private readonly ranges: Range[] = [];
  /** Where the present run of reads began. */
  private runStart = 0;
  private readonly inTurn = limiter(1);

  constructor(
    private readonly file: { read(position: number, into: Uint8Array): Promise<number>; close(): Promise<void> },
    readonly sizeBytes: number,
    private readonly buffers: Buffers,
  ) {}

  read(position: number, into: Uint8Array): Promise<number> {
    return this.inTurn(async () => {
      const range = this.rangeAt(position, into.length);
      if (!(await range.isFilled)) {
        // Reading just what was asked for finds a bad block, and throws the cause.
        this.drop(this.ranges.length);
        return this.file.read(position, into);
      }
      const bytes = range.bytes.subarray(position - range.position, position - range.position + into.length);
      into.set(bytes);
      return bytes.length;
    });
  }

  private rangeAt(position: number, wantedBytes: number): Range {
    const { ranges } = this;
    const endOf = (range: Range | undefined): number =>
      range === undefined ? -1 : range.position + range.bytes.length;
    const isInRun = position >= (ranges[0]?.position ?? 0) && position <= endOf(ranges.at(-1));
    if (!isInRun) this.runStart = position;
    this.drop(isInRun ? ranges.filter((range) => endOf(range) <= position).length : ranges.length);

    const leadBytes = LEAD * (position - this.runStart);
    // A scan from a file's start usually goes on to its end.
    const isWholeScan = this.runStart === 0 && wantedBytes >= SCAN_BYTES;
    const rangeBytes = isWholeScan
      ? RANGE_BYTES
      : Math.min(Math.max(leadBytes, wantedBytes, MIN_RANGE_BYTES), RANGE_BYTES);
    const wantedEnd = Math.min(position + Math.max(leadBytes, wantedBytes), this.sizeBytes);
    for (let end = Math.max(endOf(ranges.at(-1)), position); end < wantedEnd; end = endOf(ranges.at(-1))) {
      if (ranges.length > 0 && this.buffers.held >= SHARED_RANGES) break;
      const bytes = this.buffers.take(Math.min(rangeBytes, this.sizeBytes - end));
      const isFilled = this.file.read(end, bytes).then(
        (readBytes) => readBytes === bytes.length,
        () => false,
      );
      ranges.push({ position: end, bytes, isFilled });
    }
    return ranges[0] as Range;
  }

  /** A buffer is free only once its request has ended. */
  private drop(count: number): void {
    for (const { bytes, isFilled } of this.ranges.splice(0, count)) void isFilled.then(() => this.buffers.give(bytes));
  }

  close(): Promise<void> {
    this.drop(this.ranges.length);
    return this.file.close();
  }
}

class OverlappedStorage extends StorageLayer {
  override readonly isOverlapped = true;
  private readonly request = limiter(this.maxRequests);
  private readonly buffers = new Buffers();

  status(path: string): Promise<FileStatus> {
    return this.request(() => this.base.status(path));
  }

  list(directory: string): Promise<DirectoryEntry[]> {
    return this.request(() => this.base.list(directory));
  }

  async open(path: string): Promise<BoundedSource> {
    const source = await this.request(() => this.base.open(path));
    const { sizeBytes } = source;
    if (sizeBytes === undefined) return source;
    const read = (position: number, into: Uint8Array): Promise<number> =>
      this.request(() => source.read(position, into));
    return new BoundedSource(new RangeReader({ read, close: () => source.close() }, sizeBytes, this.buffers));
  }
}

export function overlapped(storage: Storage): Storage {
  return storage.maxRequests > 1 && !storage.isOverlapped ? new OverlappedStorage(storage) : storage;
}
