import { gzip } from "pako";
import { zstdCompress } from "../kernel/zstd.js";
import type { Codec } from "./codecs.js";

/** Compresses a batch's records, framed as Kafka's clients frame that codec. */
export type Compressor = (records: Uint8Array) => Uint8Array;

/** Kafka's default. */
const ZSTD_LEVEL = 3;

export const COMPRESSORS: Readonly<Partial<Record<Codec, Compressor>>> = {
  none: (records) => records,
  gzip: (records) => globalThis.process?.getBuiltinModule?.("zlib").gzipSync(records) ?? gzip(records),
  zstd: (records) => zstdCompress(records, ZSTD_LEVEL),
};
