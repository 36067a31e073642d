import { Z_NO_FLUSH, Z_OK, Z_STREAM_END, ZStream, zlibInflate, zlibInflateInit2 } from "pako";
import { concatBytes } from "../base/bytes.js";
import { codeOf } from "../base/errors.js";
import { type CodecFailure, malformed, TOO_LARGE } from "./outcome.js";

type Inflated = { output: Uint8Array; consumedBytes: number } | CodecFailure;

/** The part of the runtime's zlib that is used. With `info`, it also says where the stream ended. */
interface HostZlib {
  inflateRawSync(
    input: Uint8Array,
    options: { info: true; maxOutputLength: number; chunkSize: number },
  ): { buffer: Uint8Array; engine: { bytesWritten: number } };
}

const RAW_WINDOW_BITS = -15;
const BROKEN = "the gzip data does not decode";

/** Most batches fit in one chunk of this size, so that their output need not be concatenated. */
function chunkBytesFor(input: Uint8Array): number {
  return Math.min(input.length * 8 + 1024, 256 * 1024);
}

export function inflatePortably(input: Uint8Array, maxBytes: number): Inflated {
  const stream = new ZStream();
  zlibInflateInit2(stream, RAW_WINDOW_BITS);
  Object.assign(stream, { input, next_in: 0, avail_in: input.length });
  const chunks: Uint8Array[] = [];
  for (;;) {
    const output = new Uint8Array(chunkBytesFor(input));
    Object.assign(stream, { output, next_out: 0, avail_out: output.length });
    const status = zlibInflate(stream, Z_NO_FLUSH);
    chunks.push(output.subarray(0, stream.next_out));
    if (stream.total_out > maxBytes) return TOO_LARGE;
    if (status === Z_STREAM_END) return { output: concatBytes(chunks), consumedBytes: stream.next_in };
    if (status !== Z_OK) return malformed(BROKEN);
  }
}

/** Decodes one raw deflate stream, with the runtime's zlib where there is one: it is four times as fast. */
export function inflate(input: Uint8Array, maxBytes: number): Inflated {
  const zlib = globalThis.process?.getBuiltinModule?.("zlib") as unknown as HostZlib | undefined;
  if (zlib === undefined) return inflatePortably(input, maxBytes);
  try {
    const options = { info: true, maxOutputLength: maxBytes + 1, chunkSize: chunkBytesFor(input) } as const;
    const { buffer, engine } = zlib.inflateRawSync(input, options);
    return buffer.length > maxBytes ? TOO_LARGE : { output: buffer, consumedBytes: engine.bytesWritten };
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") return TOO_LARGE;
    if (codeOf(error)?.startsWith("Z_")) return malformed(BROKEN);
    throw error;
  }
}
