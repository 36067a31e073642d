import { OFFSET_INDEX_ENTRY_BYTES } from "../../../assembly/kafka-format.js";
import { int32At } from "../../base/bytes.js";
import { firstIndex } from "../../base/collections.js";

/** A `.index` file: pairs of int32, an offset from the segment's base and a position. Nothing in it is trusted. */
export class OffsetIndex {
  /** Entries before the zeros that a running broker pads the file with. No real entry has position 0. */
  readonly count: number;

  constructor(
    readonly bytes: Uint8Array,
    private readonly baseOffset: bigint,
  ) {
    let count = Math.floor(bytes.length / OFFSET_INDEX_ENTRY_BYTES);
    while (count > 0 && this.positionOf(count - 1) === 0) count--;
    this.count = count;
  }

  relativeOffsetOf(entry: number): number {
    return int32At(this.bytes, entry * OFFSET_INDEX_ENTRY_BYTES);
  }

  offsetOf(entry: number): bigint {
    return this.baseOffset + BigInt(this.relativeOffsetOf(entry));
  }

  positionOf(entry: number): number {
    return int32At(this.bytes, entry * OFFSET_INDEX_ENTRY_BYTES + 4);
  }

  pointsInto(from: number, to: number): boolean {
    const entry = firstIndex(this.count, (candidate) => this.positionOf(candidate) >= from);
    return entry < this.count && this.positionOf(entry) < to;
  }
}
