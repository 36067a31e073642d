import { requireBytes, requireInteger } from "../base/arguments.js";
import { kernelWith } from "./instance.js";

// Small enough that a slice, and the kernel's fold of it, stay in the CPU's cache.
const SLICE_BYTES = 64 * 1024;

function checksum(name: "crc32c" | "crc32", bytes: Uint8Array, previous: number): number {
  let crc = previous;
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
    const slice = bytes.length <= SLICE_BYTES ? bytes : bytes.subarray(at, at + SLICE_BYTES);
    const { exports, freeAt } = kernelWith(slice);
    crc = exports[name](freeAt, slice.length, crc);
  }
  return crc >>> 0;
}

/**
 * The CRC-32C (Castagnoli) of `bytes`, as an unsigned number.
 * @param previous The checksum of the bytes before these, to checksum a message in pieces.
 */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  return checksum("crc32c", requireBytes("bytes", bytes), requireInteger("previous", previous, 0, 0xffff_ffff));
}

export function crc32(bytes: Uint8Array, previous = 0): number {
  return checksum("crc32", bytes, previous);
}

/** The index of the one bit whose flip changes the CRC of `sizeBytes` bytes by `difference`, or -1. */
export function locateFlippedBit(castagnoli: boolean, difference: number, sizeBytes: number): number {
  return kernelWith(new Uint8Array(0)).exports.locateFlippedBit(castagnoli, difference, sizeBytes);
}
