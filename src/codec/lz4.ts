import { uint32LittleAt } from "../base/bytes.js";
import { Workspace } from "../kernel/workspace.js";
import { type Decompressed, malformed, TOO_LARGE } from "./outcome.js";

// Frame, little-endian:  magic u32 | flags u8 | block size code u8 | content size u64? | header checksum u8
// Then blocks (size u32, data, checksum u32?) up to a size of 0. Kafka reads nothing after that.
const FRAME_MAGIC = 0x184d2204;
const VERSION_AND_RESERVED = 0xc3;
const VERSION_1 = 0x40;
const INDEPENDENT_BLOCKS = 0x20;
const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const STORED = 0x8000_0000;
const CUT_SHORT = "the LZ4 frame is cut short";

/** Accepts the frames that Kafka accepts. Magic 0 writers got the header checksum wrong, so there it is ignored. */
export function decodeLz4(input: Uint8Array, maxBytes: number, magic: number): Decompressed {
  const [flags = 0, sizeCode = 0] = input.subarray(4, 6);
  const checksumAt = flags & CONTENT_SIZE ? 14 : 6;
  if (uint32LittleAt(input, 0) !== FRAME_MAGIC) return malformed("its data is not an LZ4 frame");
  if (checksumAt >= input.length) return malformed(CUT_SHORT);
  if ((flags & VERSION_AND_RESERVED) !== VERSION_1 || (sizeCode & 0xcf) !== 0x40)
    return malformed("the LZ4 header is invalid");
  if (!(flags & INDEPENDENT_BLOCKS)) return malformed("the LZ4 blocks are linked, which Kafka does not support");
  const out = Workspace.with(input).startOutput();
  if (magic > 0 && ((out.xxhash32(4, checksumAt) >>> 8) & 0xff) !== input[checksumAt]) {
    return malformed("the LZ4 header checksum is wrong");
  }

  const maxBlockBytes = 1 << (8 + 2 * (sizeCode >> 4));
  for (let at = checksumAt + 1; at + 4 <= input.length; ) {
    const sizeField = uint32LittleAt(input, at);
    const from = at + 4;
    const to = from + (sizeField % STORED);
    if (to === from) return flags & CONTENT_CHECKSUM && to + 4 > input.length ? malformed(CUT_SHORT) : out;
    at = flags & BLOCK_CHECKSUMS ? to + 4 : to;
    if (to - from > maxBlockBytes) return malformed("an LZ4 block is larger than its frame allows");
    if (at > input.length) break;
    if (at > to && out.xxhash32(from, to) !== uint32LittleAt(input, to))
      return malformed("an LZ4 block checksum is wrong");
    if (sizeField >= STORED) out.appendStored(from, to);
    else if (out.appendBlock("lz4", from, to, maxBlockBytes) < 0) return malformed("an LZ4 block does not decode");
    if (out.payloadBytes > maxBytes) return TOO_LARGE;
  }
  return malformed(CUT_SHORT);
}
