import { Workspace } from "../kernel/workspace.js";
import { decodeGzip } from "./gzip.js";
import { decodeLz4 } from "./lz4.js";
import { type Decompressed, malformed } from "./outcome.js";
import { decodeSnappy } from "./snappy.js";
import { decodeZstd } from "./zstd.js";

/** A batch's compression, by Kafka's name for it. */
export type Codec = "none" | "gzip" | "snappy" | "lz4" | "zstd";

/** Indexed by the codec id in a batch's attributes. */
export const CODECS: readonly Codec[] = ["none", "gzip", "snappy", "lz4", "zstd"];

/** Puts at most `maxBytes` of decoded bytes in the workspace. `input` must not be a view of the workspace. */
export function decompress(codecId: number, input: Uint8Array, maxBytes: number, magic: number): Decompressed {
  switch (CODECS[codecId]) {
    case "none":
      return Workspace.with(input);
    case "gzip":
      return decodeGzip(input, maxBytes);
    case "snappy":
      return decodeSnappy(input, maxBytes);
    case "lz4":
      return decodeLz4(input, maxBytes, magic);
    case "zstd":
      return magic < 2 ? malformed(`magic ${magic} has no zstd`) : decodeZstd(input, maxBytes);
    default:
      return malformed(`codec ${codecId} does not exist`);
  }
}
