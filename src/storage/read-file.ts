// Reads a small file whole.

import { concatBytes } from "../base/bytes.js";
import { ioError } from "../base/errors.js";
import { formatSize } from "../text/units.js";
import { type ByteSource, bytesAt } from "./byte-source.js";
import { withSource } from "./input.js";
import type { Storage } from "./storage.js";

/** Six times Kafka's default `segment.index.bytes`. */
export const MAX_SIDE_FILE_BYTES = 64 * 1024 * 1024;

/** A multiple of the entry sizes of both indexes. */
const CHUNK_BYTES = 96 * 1024;

const TAIL_BYTES = 96;

/** Reads up to `maxBytes`, or one byte more of a stream. It stops early at a chunk that `isPadding`. */
async function startOf(
  source: ByteSource,
  maxBytes: number,
  isPadding?: (chunk: Uint8Array) => boolean,
): Promise<Uint8Array> {
  const end = source.sizeBytes === undefined ? maxBytes + 1 : Math.min(source.sizeBytes, maxBytes);
  // An index with no padding is read in one piece, since chunks would double the garbage.
  if (
    source.sizeBytes !== undefined &&
    end > CHUNK_BYTES &&
    !isPadding?.(await bytesAt(source, end - TAIL_BYTES, TAIL_BYTES))
  )
    return bytesAt(source, 0, end);
  const chunks: Uint8Array[] = [];
  for (let at = 0; at < end; at += CHUNK_BYTES) {
    const chunk = await bytesAt(source, at, Math.min(CHUNK_BYTES, end - at));
    chunks.push(chunk);
    if (chunk.length < CHUNK_BYTES || isPadding?.(chunk)) break;
  }
  return concatBytes(chunks);
}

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
  return withSource(await storage.open(path), async (source) => {
    const bytes = await startOf(source, maxBytes, isPadding);
    return { bytes, sizeBytes: source.sizeBytes ?? bytes.length };
  });
}

export function tooLarge(maxBytes = MAX_SIDE_FILE_BYTES): Error {
  return ioError("EFBIG", `It is larger than the ${formatSize(maxBytes)} limit for such a file.`);
}

/** Rejects with `EFBIG` if the file is longer than `maxBytes`. */
export async function readFile(storage: Storage, path: string, maxBytes = MAX_SIDE_FILE_BYTES): Promise<Uint8Array> {
  return withSource(await storage.open(path), async (source) => {
    const bytes = (source.sizeBytes ?? 0) > maxBytes ? null : await startOf(source, maxBytes);
    if (bytes !== null && bytes.length <= maxBytes) return bytes;
    throw tooLarge(maxBytes);
  });
}
