import { isBytes, wrongType } from "../base/arguments.js";
import { readFromBytes } from "../base/bytes.js";
import { BlobReader } from "./blob-reader.js";
import { BoundedSource, type ByteReader, type ByteSource } from "./byte-source.js";
import { chunksOf, StreamReader } from "./stream-reader.js";

/** Anything that segscan can read a segment from. */
export type Input =
  Uint8Array | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | ByteSource | ByteReader;

/** Options of everything that reads one {@link Input}. */
export interface InputOptions {
  /** If false, the file or stream is left open, so that a server can still answer the request. Default true. */
  release?: boolean | undefined;
}

export function sourceOf(input: Input, { release = true }: InputOptions = {}): BoundedSource {
  if (input instanceof BoundedSource) return release ? input : input.slice(0);
  if (isBytes(input)) {
    return new BoundedSource({
      sizeBytes: input.length,
      read: (position, into) => readFromBytes(input, position, into),
    });
  }
  if (typeof input === "object" && input !== null) {
    if ("arrayBuffer" in input && "stream" in input) return new BoundedSource(new BlobReader(input));
    if ("getReader" in input || Symbol.asyncIterator in input)
      return new BoundedSource(new StreamReader(chunksOf(input, release)));
    // A Node FileHandle has a `read` too, with other arguments.
    if (typeof input.read === "function" && !("fd" in input)) return new BoundedSource(input, 0, undefined, release);
  }
  throw wrongType("input", "a Uint8Array, Blob, ReadableStream, async iterable of bytes or ByteSource", input);
}

/** Gives any input the bounds and slices of a {@link ByteSource}. A stream keeps its last 32 MiB for reading again. */
export function byteSource(input: Input): ByteSource {
  return sourceOf(input);
}

/** Runs `use` on the input as a source, and then releases it. */
export async function withSource<T>(input: Input, use: (source: BoundedSource) => Promise<T>): Promise<T> {
  const source = sourceOf(input);
  const release = source.borrow();
  try {
    return await use(source);
  } finally {
    await release();
  }
}
