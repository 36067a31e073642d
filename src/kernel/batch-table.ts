import {
  BATCH_BASE_SEQUENCE,
  BATCH_FIRST_OFFSET,
  BATCH_FLAGS,
  BATCH_LAST_OFFSET,
  BATCH_LEADER_EPOCH,
  BATCH_MAX_TIMESTAMP,
  BATCH_PRODUCER_EPOCH,
  BATCH_PRODUCER_ID,
  BATCH_RECORD_COUNT,
  BATCH_SIZE,
  BATCH_START,
  BATCH_WORDS,
  FLAG_IMPOSSIBLE,
  FLAG_MAGIC_SHIFT,
  FLAG_UNOPENED,
} from "../../assembly/abi.js";
import { type Kernel, kernelHolding } from "./instance.js";

const WORD_RANGE = 2 ** 32;

/** A summary of all the rows of a batch table. */
export interface Overview {
  /** The least `gapBefore` of any row; 0 if there is only one. */
  leastGap: number;
  greatestGap: number;
  /** Every flag that any row has. */
  flags: number;
  /** The number of records, excluding control batches. */
  records: number;
  /** Whether all have one magic and one leader epoch. */
  isUniform: boolean;
  /** The sum of a hash of each batch's CRC, last offset and leader epoch. */
  hash: number;
  /** At least -1. */
  maxTimestamp: bigint;
}

/**
 * Adjacent valid batches, as rows of the kernel's table.
 * Accessors that return numbers allocate nothing, so loops over healthy data use those.
 */
export class BatchTable {
  readonly count: number;
  private readonly longs: BigInt64Array;
  private knownOverview: Overview | null = null;

  /**
   * @param origin The position that the rows' starts count from, and at which `bytes` begins.
   * @param bytes The batches themselves, or null when the scan has no use for them.
   */
  constructor(
    private readonly origin: number,
    private readonly words: Int32Array,
    private readonly bytes: Uint8Array | null,
  ) {
    this.count = words.length / BATCH_WORDS;
    this.longs = new BigInt64Array(words.buffer, words.byteOffset, words.length / 2);
  }

  get position(): number {
    return this.positionOf(0);
  }

  get end(): number {
    return this.positionOf(this.count - 1) + this.sizeOf(this.count - 1);
  }

  get hasBytes(): boolean {
    return this.bytes !== null;
  }

  private word(row: number, field: number): number {
    return this.words[row * BATCH_WORDS + field] as number;
  }

  private long(row: number, field: number): bigint {
    return this.longs[(row * BATCH_WORDS + field) / 2] as bigint;
  }

  /** One 64-bit field minus another: exact up to 2^53, and of the right sign beyond. */
  private difference(row: number, field: number, otherRow: number, otherField: number): number {
    const high = this.word(row, field + 1) - this.word(otherRow, otherField + 1);
    return high * WORD_RANGE + ((this.word(row, field) >>> 0) - (this.word(otherRow, otherField) >>> 0));
  }

  positionOf(row: number): number {
    return this.origin + this.word(row, BATCH_START);
  }

  sizeOf(row: number): number {
    return this.word(row, BATCH_SIZE) >>> 0;
  }

  firstOffset(row: number): bigint {
    return this.long(row, BATCH_FIRST_OFFSET);
  }

  lastOffset(row: number): bigint {
    return this.long(row, BATCH_LAST_OFFSET);
  }

  maxTimestamp(row: number): bigint {
    return this.long(row, BATCH_MAX_TIMESTAMP);
  }

  /** Exact up to 2^53. */
  roughTimestamp(row: number): number {
    return this.word(row, BATCH_MAX_TIMESTAMP + 1) * WORD_RANGE + (this.word(row, BATCH_MAX_TIMESTAMP) >>> 0);
  }

  /** The producer id, as a number where that is cheap. This and the next three are for magic 2. */
  producerKey(row: number): number | bigint {
    return this.word(row, BATCH_PRODUCER_ID + 1) === 0
      ? this.word(row, BATCH_PRODUCER_ID) >>> 0
      : this.long(row, BATCH_PRODUCER_ID);
  }

  producerEpoch(row: number): number {
    return (this.word(row, BATCH_PRODUCER_EPOCH) << 16) >> 16;
  }

  baseSequence(row: number): number {
    return this.word(row, BATCH_BASE_SEQUENCE);
  }

  controlType(row: number): number {
    return this.word(row, BATCH_PRODUCER_EPOCH) >> 16;
  }

  leaderEpoch(row: number): number {
    return this.word(row, BATCH_LEADER_EPOCH);
  }

  recordCount(row: number): number {
    return this.word(row, BATCH_RECORD_COUNT);
  }

  flags(row: number): number {
    return this.word(row, BATCH_FLAGS);
  }

  magic(row: number): number {
    return (this.flags(row) >> FLAG_MAGIC_SHIFT) & 3;
  }

  /** How many offsets the batch covers. */
  offsetCount(row: number): number {
    return this.difference(row, BATCH_LAST_OFFSET, row, BATCH_FIRST_OFFSET) + 1;
  }

  /** How many offsets are skipped between the row before and this one; negative when they go backwards. */
  gapBefore(row: number): number {
    return this.difference(row, BATCH_FIRST_OFFSET, row - 1, BATCH_LAST_OFFSET) - 1;
  }

  /** For a pass of the kernel over the rows. `origin` is the position that their starts count from. */
  inKernel(): { kernel: Kernel; at: number; origin: number } {
    const { kernel, at } = kernelHolding(this.words);
    return { kernel, at, origin: this.origin };
  }

  get overview(): Overview {
    if (this.knownOverview !== null) return this.knownOverview;
    const { kernel, at } = this.inKernel();
    const flags = kernel.exports.summariseRows(at, this.count);
    this.knownOverview = {
      flags,
      leastGap: kernel.result(0),
      greatestGap: kernel.result(1),
      records: kernel.result(2),
      isUniform: kernel.result(3) === 0,
      hash: kernel.result(4),
      maxTimestamp: kernel.longResult(5),
    };
    return this.knownOverview;
  }

  /** Stores the first offset and record count found by opening a legacy wrapper. */
  setContents(row: number, firstOffset: bigint, recordCount: number): void {
    this.knownOverview = null;
    this.longs[(row * BATCH_WORDS + BATCH_FIRST_OFFSET) / 2] = firstOffset;
    this.words[row * BATCH_WORDS + BATCH_RECORD_COUNT] = recordCount;
    this.words[row * BATCH_WORDS + BATCH_FLAGS] = this.flags(row) & ~FLAG_UNOPENED;
  }

  /** Marks a batch that failed to open. */
  setImpossible(row: number): void {
    this.knownOverview = null;
    this.words[row * BATCH_WORDS + BATCH_FLAGS] = this.flags(row) | FLAG_IMPOSSIBLE;
  }

  bytesOf(row: number): Uint8Array {
    if (this.bytes === null) throw new Error("this table was scanned without its bytes");
    const start = this.word(row, BATCH_START);
    return this.bytes.subarray(start, start + this.sizeOf(row));
  }

  slice(from: number, to = this.count): BatchTable {
    if (from === 0 && to === this.count) return this;
    return new BatchTable(this.origin, this.words.subarray(from * BATCH_WORDS, to * BATCH_WORDS), this.bytes);
  }

  /** A copy of the rows, whose starts count from `position`. */
  rowsFrom(position: number): Int32Array<ArrayBuffer> {
    const words = this.words.slice();
    const shift = position - this.origin;
    if (shift !== 0) for (let at = BATCH_START; at < words.length; at += BATCH_WORDS) (words[at] as number) -= shift;
    return words;
  }

  /** The same rows, with these bytes in place of their own. */
  withBytes(bytes: Uint8Array | null): BatchTable {
    return new BatchTable(this.position, this.rowsFrom(this.position), bytes);
  }

  /** A copy that stays valid after the scan's next step. */
  copy(keepBytes: boolean): BatchTable {
    const own = keepBytes ? this.bytes?.subarray(this.position - this.origin, this.end - this.origin) : undefined;
    return this.withBytes(own === undefined ? null : new Uint8Array(own));
  }
}
