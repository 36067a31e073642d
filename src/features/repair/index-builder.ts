import { ByteWriter } from "../../base/byte-writer.js";
import type { BatchTable } from "../../kernel/batch-table.js";

/** Kafka's default `index.interval.bytes`. */
const INTERVAL_BYTES = 4096;

/** Builds a segment's `.index` and `.timeindex` by the rule that a broker's recovery uses. */
export class IndexBuilder {
  private readonly offsets = new ByteWriter();
  private readonly times = new ByteWriter();
  private indexedPosition = 0;
  private indexedTimestamp = -1n;
  private maxTimestamp = -1n;
  private maxOffset = 0n;

  constructor(
    private readonly baseOffset: bigint,
    private readonly intervalBytes = INTERVAL_BYTES,
  ) {}

  add(table: BatchTable): void {
    for (let row = 0; row < table.count; row++) {
      const [timestamp, position] = [table.maxTimestamp(row), table.positionOf(row)];
      if (timestamp > this.maxTimestamp) {
        this.maxTimestamp = timestamp;
        this.maxOffset = table.lastOffset(row);
      }
      if (position - this.indexedPosition <= this.intervalBytes) continue;
      this.offsets.int32(Number(table.lastOffset(row) - this.baseOffset)).int32(position);
      this.addTime();
      this.indexedPosition = position;
    }
  }

  private addTime(): void {
    if (this.maxTimestamp <= this.indexedTimestamp) return;
    this.times.int64(this.maxTimestamp).int32(Number(this.maxOffset - this.baseOffset));
    this.indexedTimestamp = this.maxTimestamp;
  }

  finish(): { ".index": Uint8Array; ".timeindex": Uint8Array } {
    this.addTime();
    return { ".index": this.offsets.written(), ".timeindex": this.times.written() };
  }
}
