import { closeSync, read } from "node:fs";
import type { ByteReader } from "../storage/byte-source.js";
import { CHUNK_BYTES, CHUNKS, ReadAhead } from "../storage/read-ahead.js";

const WASM_PAGE_BYTES = 65536;
const spareBuffers: Uint8Array[][] = [];

/** O_DIRECT needs page-aligned buffers, and WASM memory is the only such memory that JavaScript can ask for. */
function alignedBuffers(): Uint8Array[] {
  const { buffer } = new WebAssembly.Memory({ initial: (CHUNKS * CHUNK_BYTES) / WASM_PAGE_BYTES });
  return Array.from({ length: CHUNKS }, (_, at) => new Uint8Array(buffer, at * CHUNK_BYTES, CHUNK_BYTES));
}

/** Reads a file opened with O_DIRECT. The operating system then reads nothing ahead, so this does. */
export function directReader(descriptor: number, sizeBytes: number): ByteReader {
  const buffers = spareBuffers.pop() ?? alignedBuffers();
  const file = {
    read: (position: number, into: Uint8Array): Promise<number> =>
      new Promise((resolve, reject) =>
        read(descriptor, into, 0, into.length, position, (error, count) => (error ? reject(error) : resolve(count))),
      ),
    close: (): void => {
      spareBuffers.push(buffers);
      closeSync(descriptor);
    },
  };
  return new ReadAhead(file, sizeBytes, buffers);
}
