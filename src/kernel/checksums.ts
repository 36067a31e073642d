import { requireBytes, requireInteger } from "../arguments.js";
import { Kernel } from "./instance.js";

// Small enough that a piece, and the kernel's fold of it, stay in the CPU's cache.
const PIECE_BYTES = 128 * 1024;

let shared: Kernel | undefined;

function kernel(): Kernel {
  if (shared === undefined) {
    shared = new Kernel();
    shared.heap.reserve(shared.freeAt + PIECE_BYTES + shared.slackBytes);
  }
  return shared;
}

function checksum(name: "crc32c" | "crc32", bytes: Uint8Array, previous: number): number {
  const { exports, heap, freeAt } = kernel();
  let crc = previous;
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    const piece = bytes.length <= PIECE_BYTES ? bytes : bytes.subarray(at, at + PIECE_BYTES);
    heap.bytes.set(piece, freeAt);
    crc = exports[name](freeAt, piece.length, crc);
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
  return kernel().exports.locateFlippedBit(castagnoli, difference, sizeBytes);
}
