import { type FileHandle, open } from "node:fs/promises";
import { resolve } from "node:path";
import { wrongType } from "../base/arguments.js";
import { ioError } from "../base/errors.js";
import { BoundedSource, type ByteReader, type ByteSource } from "../storage/byte-source.js";
import { sourceOf } from "../storage/input.js";

/** Holds a descriptor only while it is in use, so that no reader leaks one and the source can be read again. */
class FileReader implements ByteReader {
  constructor(
    private readonly path: string | URL,
    private readonly inode: number,
    readonly sizeBytes: number,
    private file: Promise<FileHandle> | null,
  ) {}

  private async reopen(): Promise<FileHandle> {
    const file = await open(this.path, "r");
    if ((await file.stat()).ino === this.inode) return file;
    await file.close();
    throw ioError("ESTALE", `${this.path} has been replaced since it was opened`);
  }

  async read(position: number, into: Uint8Array): Promise<number> {
    this.file ??= this.reopen();
    return (await (await this.file).read(into, 0, into.length, position)).bytesRead;
  }

  async close(): Promise<void> {
    const { file } = this;
    this.file = null;
    await (await file?.catch(() => null))?.close();
  }
}

/**
 * Opens a file to read, as it is now: bytes appended later are past the source's end. A check or a reader releases
 * the descriptor when it is done; after reading the source or its slices yourself, call `close`.
 */
export async function openFile(path: string | URL): Promise<ByteSource> {
  if (typeof path !== "string" && !(path instanceof URL)) throw wrongType("path", "a string or URL", path);
  const file = await open(path, "r");
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new RangeError(`path must be a file, but ${path} is a directory`);
    if (!stats.isFile()) return sourceOf(file.createReadStream());
    const fullPath = typeof path === "string" ? resolve(path) : path;
    return new BoundedSource(new FileReader(fullPath, stats.ino, stats.size, Promise.resolve(file)));
  } catch (error) {
    await file.close();
    throw error;
  }
}
