// Every write of a repair goes through here, and is on the disk when its call returns.

import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fchmodSync,
  fchownSync,
  fsync,
  fsyncSync,
  futimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.js";
import { type FilePart, FilePartReader } from "../../features/repair/file-parts.js";
import { crc32c } from "../../kernel/checksums.js";
import { isMediaError } from "../../scan/window.js";
import { BLOCK_BYTES, type BoundedSource } from "../../storage/byte-source.js";
import { DiskStorage } from "../disk-storage.js";

const CHUNK_BYTES = 1024 * 1024;
/** How much is flushed at a time, in the background, while the next part is copied. */
const FLUSH_BYTES = 64 * 1024 * 1024;

export interface Checksum {
  sizeBytes: number;
  crc32c: number;
}

export interface Attributes {
  mode: number;
  uid: number;
  gid: number;
  atimeMs: number;
  mtimeMs: number;
}

export function attributesOf({ mode, uid, gid, atimeMs, mtimeMs }: Stats): Attributes {
  return { mode: mode & 0o7777, uid, gid, atimeMs, mtimeMs };
}

export interface WriteOptions {
  attributes?: Attributes | undefined;
  /** Whether failing to set the owner is an error. */
  needsOwner?: boolean;
  /** Writes zeros in place of a bad sector, for copies where that is better than nothing. */
  skipsBadSectors?: boolean;
}

function withFile<T>(path: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, "r");
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function applyAttributes(descriptor: number, { attributes, needsOwner }: WriteOptions): void {
  if (attributes === undefined) return;
  try {
    fchownSync(descriptor, attributes.uid, attributes.gid);
  } catch (error) {
    if (needsOwner || !["EPERM", "EINVAL", "ENOTSUP"].includes(codeOf(error) ?? "")) throw error;
  }
  fchmodSync(descriptor, attributes.mode);
  futimesSync(descriptor, attributes.atimeMs / 1000, attributes.mtimeMs / 1000);
}

/** Flushes a file, or the names in a directory. */
export function sync(path: string, options: WriteOptions = {}): void {
  withFile(path, (descriptor) => {
    applyAttributes(descriptor, options);
    fsyncSync(descriptor);
  });
}

export function makeDirectory(path: string): void {
  if (statSync(path, { throwIfNoEntry: false }) !== undefined) return;
  makeDirectory(dirname(path));
  mkdirSync(path);
  sync(dirname(path));
}

/** None, if the directory is yet to be made. */
export function namesIn(directory: string, recursive = false): string[] {
  return existsSync(directory) ? readdirSync(directory, { recursive, encoding: "utf8" }) : [];
}

export function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(resolve(path)));
}

async function readChunk(source: BoundedSource, position: number, into: Uint8Array, skips: boolean): Promise<number> {
  try {
    return await source.read(position, into);
  } catch (error) {
    if (!skips || !isMediaError(error)) throw error;
    if (into.length <= BLOCK_BYTES) return into.fill(0).length;
    for (let at = 0; at < into.length; at += BLOCK_BYTES)
      await readChunk(source, position + at, into.subarray(at, at + BLOCK_BYTES), true);
    return into.length;
  }
}

async function readThrough(
  parts: readonly FilePart[],
  skips: boolean,
  use?: (chunk: Uint8Array) => unknown,
): Promise<Checksum> {
  const reader = new FilePartReader(new DiskStorage());
  const source = reader.sourceOf(parts);
  const checksum = { sizeBytes: 0, crc32c: 0 };
  const buffer = new Uint8Array(Math.min(source.sizeBytes ?? 0, CHUNK_BYTES));
  try {
    while (checksum.sizeBytes < (source.sizeBytes ?? 0)) {
      const chunk = buffer.subarray(0, (source.sizeBytes ?? 0) - checksum.sizeBytes);
      checksum.sizeBytes += await readChunk(source, checksum.sizeBytes, chunk, skips);
      checksum.crc32c = crc32c(chunk, checksum.crc32c);
      await use?.(chunk);
    }
    return checksum;
  } finally {
    await reader.close();
  }
}

function wholeFile(path: string): FilePart[] {
  return [{ path, position: 0, sizeBytes: statSync(path).size }];
}

/** Null for a file that does not exist. A bad sector counts as zeros, as it does in a backup. */
export async function checksumOf(path: string): Promise<Checksum | null> {
  return statSync(path, { throwIfNoEntry: false }) === undefined ? null : readThrough(wholeFile(path), true);
}

export function isSame(a: Checksum | null, b: Checksum | null): boolean {
  return a?.sizeBytes === b?.sizeBytes && a?.crc32c === b?.crc32c;
}

/** Creates a file. It never writes through a name that exists, which could be a link to the only copy. */
export async function writeParts(
  path: string,
  parts: readonly FilePart[],
  options: WriteOptions = {},
): Promise<Checksum> {
  rmSync(path, { force: true });
  const descriptor = openSync(path, "wx", options.attributes === undefined ? 0o666 : 0o600);
  let [flushing, unflushedBytes]: [Promise<unknown>, number] = [Promise.resolve(), 0];
  const settle = async (): Promise<void> => {
    const failure = await flushing;
    if (failure !== undefined) throw failure;
  };
  try {
    const checksum = await readThrough(parts, options.skipsBadSectors ?? false, async (chunk) => {
      for (let at = 0; at < chunk.length; ) at += writeSync(descriptor, chunk, at);
      unflushedBytes += chunk.length;
      if (unflushedBytes < FLUSH_BYTES) return;
      await settle();
      [flushing, unflushedBytes] = [promisify(fsync)(descriptor).catch((error: unknown) => error), 0];
    });
    await settle();
    applyAttributes(descriptor, options);
    fsyncSync(descriptor);
    return checksum;
  } finally {
    await flushing;
    closeSync(descriptor);
  }
}

/** Copies a file with its owner, mode and times, as a clone where the file system can. */
export async function copyFile(from: string, to: string, options: WriteOptions = {}): Promise<void> {
  const whole = { attributes: attributesOf(statSync(from)), ...options };
  rmSync(to, { force: true });
  try {
    copyFileSync(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
  } catch (error) {
    if (!isMediaError(error)) throw error;
    return void (await writeParts(to, wholeFile(from), whole));
  }
  sync(to, whole);
}

/** Replaces a small file in one step. */
export async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  await writeParts(`${path}.tmp`, [{ bytes }]);
  renameSync(`${path}.tmp`, path);
  sync(dirname(path));
}
