import zstdBase64 from "#embedded/zstd.js";
import { moduleOf } from "./modules.js";

// The reference zstd, as @bokuweb/zstd-wasm compiles it. That package's own loader is asynchronous and
// fetches a file, so its binary is instantiated here. The one-letter names belong to the pinned version.
interface ZstdExports {
  f: WebAssembly.Memory;
  /** Runs static constructors. */
  g(): void;
  /** ZSTD_compress */
  m(out: number, outBytes: number, from: number, sizeBytes: number, level: number): number;
  /** ZSTD_createDCtx */
  n(): number;
  /** ZSTD_decompress_usingDict */
  q(context: number, out: number, outBytes: number, from: number, sizeBytes: number, dict: 0, dictBytes: 0): number;
  /** malloc */
  s(sizeBytes: number): number;
  /** free */
  t(at: number): void;
}

export const ZSTD_OUTPUT_TOO_SMALL = -70;
const ZSTD_OUT_OF_MEMORY = -64;
const MAX_KEPT_BYTES = 128 * 1024 * 1024;
const PAGE_BYTES = 65536;

interface Zstd {
  exports: ZstdExports;
  context: number;
  /** The last call's input and output, freed by the next call. */
  buffers: number;
}

let shared: Zstd | undefined;

function instantiate(): Zstd {
  const fail = (): never => {
    throw new Error("zstd aborted");
  };
  const resizeHeap = (sizeBytes: number): boolean => {
    try {
      exports.f.grow(Math.ceil(((sizeBytes >>> 0) - exports.f.buffer.byteLength) / PAGE_BYTES));
      return true;
    } catch {
      return false;
    }
  };
  const imports = { a: { a: fail, b: fail, c: fail, d: fail, e: resizeHeap } };
  const exports = new WebAssembly.Instance(moduleOf("zstd", zstdBase64), imports).exports as unknown as ZstdExports;
  exports.g();
  return { exports, context: exports.n(), buffers: 0 };
}

type Call = (zstd: ZstdExports, context: number, out: number, from: number) => number;

/** Returns a view that is valid until the next call, or zstd's negative error code. */
function transform(input: Uint8Array, outBytes: number, call: Call): Uint8Array | number {
  if (shared === undefined || shared.exports.f.buffer.byteLength > MAX_KEPT_BYTES) shared = instantiate();
  const { exports, context } = shared;
  exports.t(shared.buffers);
  const from = exports.s(input.length + outBytes) >>> 0;
  shared.buffers = from;
  if (from === 0) return ZSTD_OUT_OF_MEMORY;
  new Uint8Array(exports.f.buffer).set(input, from);
  const sizeBytes = call(exports, context, from + input.length, from);
  return sizeBytes < 0 ? sizeBytes : new Uint8Array(exports.f.buffer, from + input.length, sizeBytes);
}

export function zstdDecompress(input: Uint8Array, maxBytes: number): Uint8Array | number {
  return transform(input, maxBytes, (zstd, context, out, from) =>
    zstd.q(context, out, maxBytes, from, input.length, 0, 0),
  );
}

/** Returns a view that is valid until the next call. */
export function zstdCompress(input: Uint8Array, level: number): Uint8Array {
  // A little above zstd's own bound on what incompressible input can grow to.
  const outBytes = input.length + (input.length >>> 7) + 512;
  const output = transform(input, outBytes, (zstd, _, out, from) => zstd.m(out, outBytes, from, input.length, level));
  if (typeof output === "number")
    throw new RangeError(`zstd could not compress ${input.length} bytes (error ${-output})`);
  return output;
}
