import { concatBytes, hasAt, uint32LittleAt } from "../base/bytes.js";
import { crc32 } from "../kernel/checksums.js";
import { Workspace } from "../kernel/workspace.js";
import { inflate } from "./inflate.js";
import { type Decompressed, malformed } from "./outcome.js";

// Member (RFC 1952): magic, method, flags, six more bytes, optional fields, deflate data, CRC-32, size.
const MAGIC_AND_METHOD = [0x1f, 0x8b, 0x08];
const FIXED_HEADER_BYTES = 10;
const TRAILER_BYTES = 8;
const HAS_HEADER_CRC = 0x02;
const HAS_EXTRA = 0x04;
const HAS_NAME = 0x08;
const HAS_COMMENT = 0x10;

/** Where the data of the member at `start` begins, or -1 if no whole, valid header is there. */
function skipHeader(input: Uint8Array, start: number): number {
  if (!hasAt(input, start, MAGIC_AND_METHOD)) return -1;
  const flags = input[start + 3] ?? 0;
  let at = start + FIXED_HEADER_BYTES;
  if (flags & HAS_EXTRA) at += 2 + (uint32LittleAt(input, at) & 0xffff);
  for (const text of [HAS_NAME, HAS_COMMENT]) {
    if (flags & text) at = input.indexOf(0, at) + 1;
    if (at === 0) return -1;
  }
  if (flags & HAS_HEADER_CRC) {
    if (((crc32(input.subarray(start, at)) ^ uint32LittleAt(input, at)) & 0xffff) !== 0) return -1;
    at += 2;
  }
  return at <= input.length ? at : -1;
}

/** Like the JDK, reads every gzip member and ignores trailing bytes that are not one. */
export function decodeGzip(input: Uint8Array, maxBytes: number): Decompressed {
  const outputs: Uint8Array[] = [];
  let leftBytes = maxBytes;
  for (let at = skipHeader(input, 0); at >= 0; at = skipHeader(input, at + TRAILER_BYTES)) {
    const inflated = inflate(input.subarray(at), leftBytes);
    if ("failure" in inflated) return inflated;
    const { output } = inflated;
    at += inflated.consumedBytes;
    if (at + TRAILER_BYTES > input.length) return malformed("the gzip stream is cut short");
    if (uint32LittleAt(input, at) !== crc32(output) || uint32LittleAt(input, at + 4) !== output.length) {
      return malformed("the gzip checksum or size is wrong");
    }
    outputs.push(output);
    leftBytes -= output.length;
  }
  return outputs.length === 0 ? malformed("its data is not a gzip stream") : Workspace.with(concatBytes(outputs), true);
}
