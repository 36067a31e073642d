// Avro's binary encoding of single values. Protobuf's message indexes use its integers too.

import { viewOf } from "../base/bytes.js";
import { Undecodable } from "./schemas.js";

export class AvroReader {
  position = 0;

  constructor(private readonly source: Uint8Array) {}

  get leftBytes(): number {
    return this.source.length - this.position;
  }

  take(sizeBytes: number): Uint8Array {
    if (!(sizeBytes >= 0 && sizeBytes <= this.leftBytes))
      throw new Undecodable(`it ends before the field at byte ${this.position} does`);
    this.position += sizeBytes;
    return this.source.subarray(this.position - sizeBytes, this.position);
  }

  byte(): number {
    return this.source[this.position++] ?? (this.take(1)[0] as number);
  }

  long(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.byte();
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80 && value >> 64n === 0n) return (value >> 1n) ^ -(value & 1n);
    }
    throw new Undecodable(`the integer before byte ${this.position} has more than 64 bits`);
  }

  int(): number {
    const first = this.source[this.position] ?? 0x80;
    if (first < 0x80) return this.byte() & 1 ? ~(first >> 1) : first >> 1;
    const value = this.long();
    if (value !== BigInt.asIntN(32, value))
      throw new Undecodable(`the integer before byte ${this.position} has more than 32 bits`);
    return Number(value);
  }

  float(): number {
    return viewOf(this.take(4)).getFloat32(0, true);
  }

  double(): number {
    return viewOf(this.take(8)).getFloat64(0, true);
  }

  bytes(): Uint8Array {
    return this.take(this.int());
  }
}
