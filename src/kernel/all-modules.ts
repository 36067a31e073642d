import kernelBase64 from "#embedded/kernel.js";
import zstdBase64 from "#embedded/zstd.js";
import { moduleOf, type WasmModules } from "./modules.js";

/** For workers, which share compiled code and so embed no WASM of their own. */
export function allModules(): WasmModules {
  return { kernel: moduleOf("kernel", kernelBase64), zstd: moduleOf("zstd", zstdBase64) };
}
