import { hasAt, int32At } from "../base/bytes.js";
import { Workspace } from "../kernel/workspace.js";
import { type CodecFailure, type Decompressed, malformed, TOO_LARGE } from "./outcome.js";

// Java clients frame blocks as xerial does: this magic and two versions, then blocks with int32 sizes.
// Other clients write one bare block.
const XERIAL_MAGIC = [0x82, 0x53, 0x4e, 0x41, 0x50, 0x50, 0x59, 0x00];
const XERIAL_HEADER_BYTES = 16;
// The densest element is a three-byte copy of 64 bytes.
const MAX_RATIO = 22;

function appendBlock(
  out: Workspace,
  input: Uint8Array,
  from: number,
  to: number,
  maxBytes: number,
): CodecFailure | null {
  let declaredBytes = 0;
  let at = from;
  for (let more = true; more; at++) {
    if (at >= to || at - from === 5) return malformed("a Snappy block has no size");
    const byte = input[at] as number;
    declaredBytes += (byte & 0x7f) * 2 ** (7 * (at - from));
    more = byte >= 0x80;
  }
  if (declaredBytes > (to - at) * MAX_RATIO) return malformed("a Snappy block declares more than it can hold");
  if (out.payloadBytes + declaredBytes > maxBytes) return TOO_LARGE;
  return out.appendBlock("snappy", at, to, declaredBytes) === declaredBytes
    ? null
    : malformed("a Snappy block does not decode");
}

export function decodeSnappy(input: Uint8Array, maxBytes: number): Decompressed {
  const out = Workspace.with(input).startOutput();
  if (!hasAt(input, 0, XERIAL_MAGIC)) return appendBlock(out, input, 0, input.length, maxBytes) ?? out;
  // Java's reader ends silently at fewer than four bytes.
  for (let at = 0; at + 4 <= input.length; ) {
    const isHeader = hasAt(input, at, XERIAL_MAGIC);
    const end = isHeader ? at + XERIAL_HEADER_BYTES : at + 4 + int32At(input, at);
    if (end < at + 4 || end > input.length) return malformed("the Snappy stream is cut short");
    const failure = isHeader ? null : appendBlock(out, input, at + 4, end, maxBytes);
    if (failure !== null) return failure;
    at = end;
  }
  return out;
}
