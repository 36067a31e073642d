import { wrongType } from "../base/arguments.js";
import { decodeBase64 } from "../base/bytes.js";
import { SegscanError } from "../base/errors.js";

/** Compiled forms of the package's `segscan/kernel.wasm` and `segscan/zstd.wasm`. */
export interface WasmModules {
  /** Needed by everything. */
  kernel?: WebAssembly.Module;
  /** Needed only to read or write zstd. */
  zstd?: WebAssembly.Module;
}

const modules: WasmModules = {};

/**
 * Supplies compiled modules, for runtimes that forbid compiling WASM from bytes. Call it before anything else.
 * Elsewhere it is not needed: the same modules are embedded, and compiled on first use.
 */
export function useWasmModules(compiled: WasmModules): void {
  for (const name of ["kernel", "zstd"] as const) {
    const module = compiled?.[name];
    if (module === undefined) continue;
    if (!(module instanceof WebAssembly.Module)) throw wrongType(name, "a WebAssembly.Module", module);
    modules[name] = module;
  }
}

export function moduleOf(name: keyof WasmModules, base64: string): WebAssembly.Module {
  try {
    modules[name] ??= new WebAssembly.Module(decodeBase64(base64));
    return modules[name];
  } catch (cause) {
    const message = "segscan needs WebAssembly with SIMD. Where compiling is forbidden, call useWasmModules first.";
    throw new SegscanError("unsupported-runtime", message, { cause });
  }
}

const PAGE_BYTES = 65536;

/** A module's memory, with views that are renewed whenever growth detaches them. */
export class Heap {
  bytes: Uint8Array<ArrayBuffer>;
  longs: BigInt64Array<ArrayBuffer>;
  words: Int32Array<ArrayBuffer>;

  constructor(private readonly memory: WebAssembly.Memory) {
    this.bytes = new Uint8Array(memory.buffer);
    this.words = new Int32Array(memory.buffer);
    this.longs = new BigInt64Array(memory.buffer);
  }

  reserve(end: number): void {
    if (end <= this.bytes.length) return;
    // Each growth is slow, and pages cost nothing until they are touched.
    this.memory.grow(Math.ceil((Math.max(end, this.bytes.length * 1.25) - this.bytes.length) / PAGE_BYTES));
    this.bytes = new Uint8Array(this.memory.buffer);
    this.words = new Int32Array(this.memory.buffer);
    this.longs = new BigInt64Array(this.memory.buffer);
  }
}
