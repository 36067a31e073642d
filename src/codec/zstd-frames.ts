// Reads the headers of zstd frames and blocks. Kafka decodes zstd as a stream, which has limits that decoding a whole
// buffer at once does not.

import { uint32LittleAt } from "../base/bytes.js";

// Frame (RFC 8878), little-endian:  magic u32 | descriptor u8 | window u8? | dictionary id? | content size?
// Then blocks, each after three bytes (last:1, type:2, size:21), and perhaps a checksum u32.
const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const SINGLE_SEGMENT = 0x20;
const HAS_CHECKSUM = 0x04;
const REPEATED_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
const MAX_BLOCK_BYTES = 128 * 1024;
/** zstd's default limit for a stream, which Kafka leaves as it is. */
const MAX_WINDOW_BYTES = 2 ** 27 + 1;
/** Kafka asks for this much at a time. A frame that says it fits is decoded at once, with no window. */
const KAFKA_READ_BYTES = 16 * 1024;

export const OVERFULL_BLOCK = "a zstd block holds more than a block can";

interface FrameHeader {
  sizeBytes: number;
  /** Null if the frame is decoded without one. */
  windowBytes: number | null;
}

function contentBytesAt(input: Uint8Array, at: number, fieldBytes: number): number {
  const stored = input.subarray(at, at + fieldBytes).reduceRight((value, byte) => value * 256 + byte, 0);
  return fieldBytes === 2 ? stored + 256 : stored;
}

function frameHeaderAt(input: Uint8Array, at: number): FrameHeader {
  const [descriptor, window] = [input[at + 4] ?? 0, input[at + 5] ?? 0];
  const isSingle = (descriptor & SINGLE_SEGMENT) !== 0;
  const fieldAt = (isSingle ? 5 : 6) + ((1 << (descriptor & 3)) >> 1);
  const fieldBytes = descriptor >> 6 === 0 ? Number(isSingle) : 1 << (descriptor >> 6);
  const contentBytes = fieldBytes === 0 ? Infinity : contentBytesAt(input, at + fieldAt, fieldBytes);
  const windowBytes = isSingle ? contentBytes : 2 ** (7 + (window >> 3)) * (8 + (window & 7));
  return { sizeBytes: fieldAt + fieldBytes, windowBytes: contentBytes <= KAFKA_READ_BYTES ? null : windowBytes };
}

/** An upper bound on the decoded size, or why Kafka's reader refuses the frames. */
export function measureFrames(input: Uint8Array): { boundBytes: number } | { reason: string } {
  let boundBytes = 0;
  for (let at = 0; at < input.length; ) {
    const [magic, descriptor] = [uint32LittleAt(input, at), input[at + 4] ?? 0];
    if ((magic & ~0xf) === SKIPPABLE_MAGIC) {
      at += 8 + uint32LittleAt(input, at + 4);
      continue;
    }
    if (magic !== FRAME_MAGIC) break;
    const { sizeBytes: headerBytes, windowBytes } = frameHeaderAt(input, at);
    if (windowBytes !== null && windowBytes > MAX_WINDOW_BYTES)
      return { reason: `the zstd frame needs a window of ${windowBytes} bytes, and Kafka allows 128 MiB` };
    const maxBlockBytes = Math.min(windowBytes ?? MAX_BLOCK_BYTES, MAX_BLOCK_BYTES);
    at += headerBytes;
    for (let header = 0; !(header & 1) && at < input.length; ) {
      header = uint32LittleAt(input, at) & 0xff_ffff;
      const [type, sizeBytes] = [(header >> 1) & 3, header >> 3];
      if (sizeBytes > maxBlockBytes) return { reason: OVERFULL_BLOCK };
      boundBytes += type === COMPRESSED_BLOCK ? maxBlockBytes : sizeBytes;
      at += 3 + (type === REPEATED_BLOCK ? 1 : sizeBytes);
    }
    if (descriptor & HAS_CHECKSUM) at += 4;
  }
  return { boundBytes };
}
