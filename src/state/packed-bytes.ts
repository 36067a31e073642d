/**
 * A short byte string as its length followed by 32-bit words, which takes a quarter of the steps to hash, compare or
 * copy.
 */
export type PackedBytes = number[];

/** Overwrites `packed` with the bytes from `from` up to `to`. */
export function packInto(packed: PackedBytes, view: DataView, from: number, to: number): PackedBytes {
  let [index, at, rest] = [1, from, 0];
  packed[0] = to - from;
  for (; at + 4 <= to; at += 4) packed[index++] = view.getInt32(at, true);
  for (let shift = 0; at < to; at++, shift += 8) rest |= view.getUint8(at) << shift;
  packed[index] = rest;
  return packed;
}

/** How many of its numbers are in use. */
const packedLength = (packed: PackedBytes): number => ((packed[0] as number) >> 2) + 2;

export function unpack(packed: PackedBytes): Uint8Array {
  return Uint8Array.from(
    { length: packed[0] as number },
    (_, at) => (packed[1 + (at >> 2)] as number) >> (8 * (at & 3)),
  );
}

export function arePackedEqual(a: PackedBytes, b: PackedBytes): boolean {
  for (let index = 0, length = packedLength(a); index < length; index++) if (a[index] !== b[index]) return false;
  return true;
}

export function hashPacked(packed: PackedBytes, seed: number): number {
  let hash = seed;
  for (let index = 0, length = packedLength(packed); index < length; index++) {
    hash = Math.imul(hash ^ (packed[index] as number), 0x9e37_79b1);
    hash ^= hash >>> 15;
  }
  return hash >> 2;
}
