// A gzip file may have several members, with zeros between and after them.

import { Z_BUF_ERROR, Z_NO_FLUSH, Z_OK, Z_STREAM_END, ZStream, zlibInflate, zlibInflateInit2 } from "pako";
import type { ChunkStream } from "./members.js";

/** Inflates from a gzip header on. */
export interface Inflater {
  /** Yields what the bytes hold. Returns those that follow the end of its data, or null if it may go on. */
  write(bytes: Uint8Array): AsyncGenerator<Uint8Array, Uint8Array | null>;
  /** Throws if its data is unfinished. */
  end(): Promise<void>;
}

export const INFLATED_CHUNK_BYTES = 256 * 1024;
const [GZIP_WINDOW_BITS, RAW_WINDOW_BITS] = [15 + 16, -15];
const NO_BYTES = new Uint8Array(0);

/** An inflater whose state can be saved, to go on from there later. */
export interface CopyableInflater extends Inflater {
  copy(): CopyableInflater;
}

/**
 * For a runtime with no zlib. A browser's own decoder refuses all that follows the first member.
 * @param isRaw For a zip's entry, which has no gzip header.
 */
export function portableInflater(isRaw = false): CopyableInflater {
  const stream = new ZStream();
  zlibInflateInit2(stream, isRaw ? RAW_WINDOW_BITS : GZIP_WINDOW_BITS);
  return inflaterOf(stream);
}

function inflaterOf(stream: ZStream): CopyableInflater {
  return {
    // The state is plain data, with the last 32 KiB of output in a window of its own.
    copy: () => inflaterOf(structuredClone(Object.assign(stream, { input: NO_BYTES, output: NO_BYTES }))),
    async *write(input) {
      Object.assign(stream, { input, next_in: 0, avail_in: input.length });
      do {
        const output = new Uint8Array(INFLATED_CHUNK_BYTES);
        Object.assign(stream, { output, next_out: 0, avail_out: output.length });
        const status = zlibInflate(stream, Z_NO_FLUSH);
        if (stream.next_out > 0) yield output.subarray(0, stream.next_out);
        if (status === Z_STREAM_END) return input.subarray(stream.next_in);
        if (status !== Z_OK && status !== Z_BUF_ERROR) throw new Error(stream.msg);
      } while (stream.avail_in > 0 || stream.avail_out === 0);
      return null;
    },
    end: () => Promise.reject(new Error("unexpected end of file")),
  };
}

/**
 * @param inflater Set to go on in the middle of a member.
 * @param onChunk Called once a chunk's output has been taken, with the inflater that the next would go to.
 */
export async function* gunzip<Own extends Inflater>(
  chunks: ChunkStream,
  newInflater: () => Own,
  inflater: Own | null = null,
  onChunk?: (sizeBytes: number, inflater: Own | null) => void,
): ChunkStream {
  for await (const chunk of chunks) {
    for (let rest: Uint8Array | null = chunk; rest !== null; ) {
      const start: number = inflater === null ? rest.findIndex((byte) => byte !== 0) : 0;
      if (start < 0) break;
      inflater ??= newInflater();
      rest = yield* inflater.write(rest.subarray(start));
      if (rest !== null) inflater = null;
    }
    onChunk?.(chunk.length, inflater);
  }
  await inflater?.end();
}
