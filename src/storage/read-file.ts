// Reads a small file whole.

import { concatBytes } from "../base/bytes.js";
import { ioError } from "../base/errors.js";
import { formatSize } from "../text/units.js";
import { bytesAt } from "./byte-source.js";
import type { Storage } from "./storage.js";

/** Six times Kafka's default `segment.index.bytes`. */
export const MAX_SIDE_FILE_BYTES = 64 * 1024 * 1024;

/** A multiple of the entry sizes of both indexes. */
const CHUNK_BYTES = 96 * 1024;

/**
 * Reads up to `maxBytes` of a file or stream. `sizeBytes` exceeds `maxBytes` if the file is longer.
 * @param isPadding Stops the read early, at a chunk which shows that the rest is padding.
 */
export async function readStart(
  storage: Storage,
  path: string,
  maxBytes: number,
  isPadding?: (chunk: Uint8Array) => boolean,
): Promise<{ bytes: Uint8Array; sizeBytes: number }> {
  const source = await storage.open(path);
  try {
    const end = source.sizeBytes === undefined ? maxBytes + 1 : Math.min(source.sizeBytes, maxBytes);
    const chunks: Uint8Array[] = [];
    for (let at = 0; at < end; at += CHUNK_BYTES) {
      const chunk = await bytesAt(source, at, Math.min(CHUNK_BYTES, end - at));
      chunks.push(chunk);
      if (chunk.length < CHUNK_BYTES || isPadding?.(chunk)) break;
    }
    const bytes = concatBytes(chunks);
    return { bytes, sizeBytes: source.sizeBytes ?? bytes.length };
  } finally {
    await source.close();
  }
}

/** Rejects with `EFBIG` if the file is longer than `maxBytes`. */
export async function readFile(storage: Storage, path: string, maxBytes = MAX_SIDE_FILE_BYTES): Promise<Uint8Array> {
  const isTooLarge = (await storage.status(path)).sizeBytes > maxBytes;
  const start = isTooLarge ? null : await readStart(storage, path, maxBytes);
  if (start !== null && start.sizeBytes <= maxBytes) return start.bytes;
  throw ioError("EFBIG", `It is larger than the ${formatSize(maxBytes)} limit for such a file.`);
}
