import { uint32LittleAt } from "../base/bytes.js";
import { Workspace } from "../kernel/workspace.js";
import { ZSTD_OUTPUT_TOO_SMALL, zstdDecompress } from "../kernel/zstd.js";
import { type Decompressed, malformed, TOO_LARGE } from "./outcome.js";

const FIRST_OUTPUT_BYTES = 4 * 1024 * 1024;

// Frame (RFC 8878), little-endian:  magic u32 | descriptor u8 | window u8? | dictionary id? | content size?
// Then blocks, each after three bytes (last:1, type:2, size:21), and perhaps a checksum u32.
const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const SINGLE_SEGMENT = 0x20;
const HAS_CHECKSUM = 0x04;
const REPEATED_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
const MAX_BLOCK_BYTES = 128 * 1024;

function frameHeaderBytes(descriptor: number): number {
  const windowBytes = descriptor & SINGLE_SEGMENT ? 0 : 1;
  const contentSizeBytes = descriptor >> 6 === 0 ? 1 - windowBytes : 1 << (descriptor >> 6);
  return 5 + windowBytes + ((1 << (descriptor & 3)) >> 1) + contentSizeBytes;
}

/** An upper bound on the decoded size, from the block headers. */
function boundOf(input: Uint8Array): number {
  let boundBytes = 0;
  for (let at = 0; at < input.length; ) {
    const [magic, descriptor] = [uint32LittleAt(input, at), input[at + 4] ?? 0];
    if ((magic & ~0xf) === SKIPPABLE_MAGIC) {
      at += 8 + uint32LittleAt(input, at + 4);
      continue;
    }
    if (magic !== FRAME_MAGIC) break;
    at += frameHeaderBytes(descriptor);
    for (let header = 0; !(header & 1) && at < input.length; ) {
      header = uint32LittleAt(input, at) & 0xff_ffff;
      const [type, sizeBytes] = [(header >> 1) & 3, header >> 3];
      boundBytes += type === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : sizeBytes;
      at += 3 + (type === REPEATED_BLOCK ? 1 : sizeBytes);
    }
    if (descriptor & HAS_CHECKSUM) at += 4;
  }
  return boundBytes;
}

/** Java's frames state no size, so the output grows until it fits. Frames may follow one another. */
export function decodeZstd(input: Uint8Array, maxBytes: number): Decompressed {
  for (let outBytes = Math.max(FIRST_OUTPUT_BYTES, input.length * 4); ; outBytes *= 4) {
    const output = zstdDecompress(input, Math.min(outBytes, maxBytes));
    if (typeof output !== "number") return Workspace.with(output);
    if (output !== ZSTD_OUTPUT_TOO_SMALL) return malformed(`the zstd frame does not decode (error ${-output})`);
    // zstd also reports "output too small" for some bad blocks, however large the output buffer is.
    if (Math.min(outBytes, maxBytes) >= boundOf(input)) return malformed("a zstd block holds more than a block can");
    if (outBytes >= maxBytes) return TOO_LARGE;
  }
}
