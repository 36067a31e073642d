// A repaired file is described before it is written, as a list of parts: ranges of existing files, and a few new bytes.

import { readFromBytes } from "../../base/bytes.js";
import { changedInput } from "../../base/errors.js";
import { BoundedSource } from "../../storage/byte-source.js";
import type { Storage } from "../../storage/storage.js";

export type FilePart = { path: string; position: number; sizeBytes: number } | { bytes: Uint8Array };

const MAX_OPEN_FILES = 8;

const sizeOfPart = (part: FilePart): number => ("bytes" in part ? part.bytes.length : part.sizeBytes);

export function sizeOfParts(parts: readonly FilePart[]): number {
  return parts.reduce((total, part) => total + sizeOfPart(part), 0);
}

export function sliceParts(parts: readonly FilePart[], from: number, to: number): FilePart[] {
  const sliced: FilePart[] = [];
  let start = 0;
  for (const part of parts) {
    const [low, high] = [Math.max(from - start, 0), Math.min(to - start, sizeOfPart(part))];
    start += sizeOfPart(part);
    if (low >= high) continue;
    sliced.push(
      "bytes" in part
        ? { bytes: part.bytes.subarray(low, high) }
        : { path: part.path, position: part.position + low, sizeBytes: high - low },
    );
  }
  return sliced;
}

/** The same bytes, with adjacent parts of one file merged. */
export function joinParts(parts: readonly FilePart[]): FilePart[] {
  const joined: FilePart[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    const continues =
      last !== undefined &&
      "path" in last &&
      "path" in part &&
      last.path === part.path &&
      last.position + last.sizeBytes === part.position;
    if (continues) last.sizeBytes += part.sizeBytes;
    else joined.push({ ...part });
  }
  return joined;
}

export function overwriteParts(parts: readonly FilePart[], position: number, bytes: Uint8Array): FilePart[] {
  return [
    ...sliceParts(parts, 0, position),
    { bytes },
    ...sliceParts(parts, position + bytes.length, Number.POSITIVE_INFINITY),
  ];
}

/** Reads file parts, one read at a time, and keeps the latest few files open. */
export class FilePartReader {
  private readonly files = new Map<string, BoundedSource>();

  constructor(private readonly storage: Storage) {}

  private async open(path: string): Promise<BoundedSource> {
    const [oldest] = this.files.size < MAX_OPEN_FILES ? [] : this.files;
    if (oldest !== undefined) {
      this.files.delete(oldest[0]);
      await oldest[1].close();
    }
    const source = await this.storage.open(path);
    this.files.set(path, source);
    return source;
  }

  private async readPart(part: FilePart, from: number, into: Uint8Array): Promise<number> {
    if ("bytes" in part) return readFromBytes(part.bytes, from, into);
    const source = this.files.get(part.path) ?? (await this.open(part.path));
    const readBytes = await source.readSome(part.position + from, into.subarray(0, part.sizeBytes - from));
    if (readBytes === 0) throw changedInput(part.path);
    return readBytes;
  }

  sourceOf(parts: readonly FilePart[]): BoundedSource {
    let [at, start] = [0, 0];
    const read = (position: number, into: Uint8Array): Promise<number> => {
      while (position < start) start -= sizeOfPart(parts[--at] as FilePart);
      while (position >= start + sizeOfPart(parts[at] as FilePart)) start += sizeOfPart(parts[at++] as FilePart);
      return this.readPart(parts[at] as FilePart, position - start, into);
    };
    return new BoundedSource({ sizeBytes: sizeOfParts(parts), read });
  }

  async bytesOf(parts: readonly FilePart[]): Promise<Uint8Array> {
    const bytes = new Uint8Array(sizeOfParts(parts));
    await this.sourceOf(parts).read(0, bytes);
    return bytes;
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.files.values(), (source) => source.close()));
    this.files.clear();
  }
}
