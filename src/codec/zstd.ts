import { Workspace } from "../kernel/workspace.js";
import { ZSTD_OUTPUT_TOO_SMALL, zstdDecompress } from "../kernel/zstd.js";
import { type Decompressed, malformed, TOO_LARGE } from "./outcome.js";
import { measureFrames, OVERFULL_BLOCK } from "./zstd-frames.js";

const FIRST_OUTPUT_BYTES = 4 * 1024 * 1024;

/** Java's frames state no size, so the output grows until it fits. Frames may follow one another. */
export function decodeZstd(input: Uint8Array, maxBytes: number): Decompressed {
  const frames = measureFrames(input);
  if ("reason" in frames) return malformed(frames.reason);
  for (let outBytes = Math.max(FIRST_OUTPUT_BYTES, input.length * 4); ; outBytes *= 4) {
    const output = zstdDecompress(input, Math.min(outBytes, maxBytes));
    if (typeof output !== "number")
      return output.length > frames.boundBytes ? malformed(OVERFULL_BLOCK) : Workspace.with(output);
    if (output !== ZSTD_OUTPUT_TOO_SMALL) return malformed(`the zstd frame does not decode (error ${-output})`);
    // zstd also reports "output too small" for some bad blocks, however large the output buffer is.
    if (Math.min(outBytes, maxBytes) >= frames.boundBytes) return malformed(OVERFULL_BLOCK);
    if (outBytes >= maxBytes) return TOO_LARGE;
  }
}
