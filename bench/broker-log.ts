// Writes segments as a broker leaves them: idempotent producers by turns, rising timestamps, and both indexes.

import { closeSync, openSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  BASE_TIMESTAMP_AT,
  CRC_AT,
  MAX_TIMESTAMP_AT,
  PRODUCER_EPOCH_AT,
  PRODUCER_ID_AT,
  RECORD_COUNT_AT,
} from "../assembly/kafka-format.js";
import { ByteWriter } from "../src/base/byte-writer.js";
import { type OffsetSuffix, offsetFileName } from "../src/format/files/names.js";
import { crc32c } from "../src/kernel/checksums.js";

const PRODUCERS = 12;
/** Kafka's default `index.interval.bytes`. */
const INDEX_INTERVAL_BYTES = 4096;

export class BrokerLog {
  private offset = 0;
  private next = 0;
  private readonly sequences = new Array<number>(PRODUCERS).fill(0);

  /** @param batches Written again and again, with new headers. A record's time is `startTime` plus its offset. */
  constructor(
    private readonly batches: readonly Buffer[],
    private readonly startTime: number,
    private readonly random: (bound: number) => number,
  ) {}

  /** Gives the batch the next offsets, and returns its last one. */
  private stamp(batch: Buffer): number {
    const [count, producer] = [batch.readInt32BE(RECORD_COUNT_AT), this.random(PRODUCERS)];
    const [first, sequence] = [this.offset, this.sequences[producer] as number];
    batch.writeBigInt64BE(BigInt(first), 0);
    batch.writeBigInt64BE(BigInt(this.startTime + first), BASE_TIMESTAMP_AT);
    batch.writeBigInt64BE(BigInt(this.startTime + first + count - 1), MAX_TIMESTAMP_AT);
    batch.writeBigInt64BE(BigInt(1000 + producer), PRODUCER_ID_AT);
    batch.writeInt16BE(0, PRODUCER_EPOCH_AT);
    batch.writeInt32BE(sequence, BASE_SEQUENCE_AT);
    batch.writeUInt32BE(crc32c(batch.subarray(ATTRIBUTES_AT)), CRC_AT);
    this.sequences[producer] = sequence + count;
    this.offset += count;
    return this.offset - 1;
  }

  /** Writes as many batches as fit in `limitBytes`. */
  writeSegment(directory: string, limitBytes: number): void {
    const base = this.offset;
    const pathOf = (suffix: OffsetSuffix): string => join(directory, offsetFileName(BigInt(base), suffix));
    const [offsets, times, descriptor] = [new ByteWriter(), new ByteWriter(), openSync(pathOf(".log"), "w")];
    const addTime = (offset: number): unknown => times.int64(BigInt(this.startTime + offset)).int32(offset - base);
    let [position, indexedAt, indexed, pending] = [0, 0, -1, [] as Buffer[]];
    const flush = (): unknown => writeSync(descriptor, Buffer.concat(pending.splice(0)));
    for (let batch = this.batches[this.next] as Buffer; position + batch.length <= limitBytes; ) {
      const last = this.stamp(batch);
      if (position - indexedAt > INDEX_INTERVAL_BYTES) {
        offsets.int32(last - base).int32(position);
        addTime(last);
        [indexedAt, indexed] = [position, last];
      }
      position += batch.length;
      pending.push(batch);
      this.next = (this.next + 1) % this.batches.length;
      if (this.next === 0) flush();
      batch = this.batches[this.next] as Buffer;
    }
    flush();
    closeSync(descriptor);
    if (indexed < this.offset - 1) addTime(this.offset - 1);
    writeFileSync(pathOf(".index"), offsets.written());
    writeFileSync(pathOf(".timeindex"), times.written());
    writeFileSync(join(directory, "leader-epoch-checkpoint"), "0\n1\n0 0\n");
  }
}
