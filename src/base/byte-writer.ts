/** Big-endian bytes and zigzag varints, in a buffer that grows. */
export class ByteWriter {
  private bytes = new Uint8Array(256);
  private view = new DataView(this.bytes.buffer);
  length = 0;

  /** Makes room for `sizeBytes` more, and returns where they start. */
  private claim(sizeBytes: number): number {
    const at = this.length;
    this.length += sizeBytes;
    if (this.length > this.bytes.length) {
      const larger = new Uint8Array(Math.max(this.length, this.bytes.length * 2));
      larger.set(this.bytes);
      this.bytes = larger;
      this.view = new DataView(larger.buffer);
    }
    return at;
  }

  int8(value: number): this {
    const at = this.claim(1);
    this.bytes[at] = value;
    return this;
  }

  int16(value: number): this {
    const at = this.claim(2);
    this.view.setInt16(at, value);
    return this;
  }

  int32(value: number): this {
    const at = this.claim(4);
    this.view.setInt32(at, value);
    return this;
  }

  int64(value: bigint): this {
    const at = this.claim(8);
    this.view.setBigInt64(at, value);
    return this;
  }

  float64(value: number): this {
    const at = this.claim(8);
    this.view.setFloat64(at, value);
    return this;
  }

  varint(value: number): this {
    return this.unsignedVarint((value << 1) ^ (value >> 31));
  }

  unsignedVarint(value: number): this {
    let rest = value >>> 0;
    for (; rest >= 0x80; rest >>>= 7) this.int8(rest | 0x80);
    return this.int8(rest);
  }

  varlong(value: bigint): this {
    if (value === BigInt.asIntN(32, value)) return this.varint(Number(value));
    let rest = BigInt.asUintN(64, (value << 1n) ^ (value >> 63n));
    for (; rest >= 0x80n; rest >>= 7n) this.int8(Number(rest & 0x7fn) | 0x80);
    return this.int8(Number(rest));
  }

  raw(bytes: Uint8Array): this {
    const at = this.claim(bytes.length);
    this.bytes.set(bytes, at);
    return this;
  }

  /** A view, valid until the next write. */
  written(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }
}
