// Varints outside records. The kernel decodes those inside.
const MAX_BYTES = 5;

/** Returns null if the varint is cut short, or too long for 32 bits. */
export function readUnsignedVarint(bytes: Uint8Array, from: number): { value: number; end: number } | null {
  let value = 0;
  for (let at = from; at < Math.min(from + MAX_BYTES, bytes.length); at++) {
    const byte = bytes[at] as number;
    value |= (byte & 0x7f) << (7 * (at - from));
    if (byte < 0x80) return { value: value >>> 0, end: at + 1 };
  }
  return null;
}
