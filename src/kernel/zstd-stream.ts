// The reference zstd's streaming decoder, as zstddec compiles it. That package's own loop ignores errors, so its binary
// is driven here. Only archives need it: a batch is decoded whole, by zstd.ts.

import streamBase64 from "#embedded/zstd-stream.js";
import { decodeBase64 } from "../base/bytes.js";

interface StreamExports {
  memory: WebAssembly.Memory;
  malloc(sizeBytes: number): number;
  ZSTD_createDCtx(): number;
  /** Each buffer is a pointer, a size and a position. Returns 0 at a frame's end, or a negative error code. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

const BUFFER_BYTES = 256 * 1024;
const STRUCT_BYTES = 12;
const ERRORS: Readonly<Record<number, string>> = {
  16: "its zstd window is above 128 MiB, as with --long=28 or more",
  22: "its zstd checksum does not match",
};

/** Any number of frames. Throws if one is damaged, or the last is unfinished. */
export async function* unzstd(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  const imports = { env: { emscripten_notify_memory_growth: (): void => undefined } };
  const { instance } = await WebAssembly.instantiate(decodeBase64(streamBase64) as BufferSource, imports);
  const zstd = instance.exports as unknown as StreamExports;
  const [context, from, to, structs] = [
    zstd.ZSTD_createDCtx(),
    zstd.malloc(BUFFER_BYTES),
    zstd.malloc(BUFFER_BYTES),
    zstd.malloc(2 * STRUCT_BYTES),
  ];
  // A call can grow the memory, which detaches every view of it.
  const words = (): Uint32Array => new Uint32Array(zstd.memory.buffer, structs, 6);
  let status = 1;
  for await (const chunk of chunks)
    for (let at = 0; at < chunk.length; at += BUFFER_BYTES) {
      const piece = chunk.subarray(at, at + BUFFER_BYTES);
      new Uint8Array(zstd.memory.buffer).set(piece, from);
      for (
        let [usedBytes, outBytes] = [0, 0];
        usedBytes < piece.length || (outBytes === BUFFER_BYTES && status !== 0);
      ) {
        words().set([from, piece.length, usedBytes, to, BUFFER_BYTES, 0]);
        status = zstd.ZSTD_decompressStream(context, structs + STRUCT_BYTES, structs);
        if (status < 0) throw new Error(ERRORS[-status] ?? `its zstd data does not decode, with error ${-status}`);
        [usedBytes, outBytes] = [words()[2] ?? 0, words()[5] ?? 0];
        if (outBytes > 0) yield new Uint8Array(zstd.memory.buffer).slice(to, to + outBytes);
      }
    }
  if (status !== 0) throw new Error("it ends inside a zstd frame");
}
