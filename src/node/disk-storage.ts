import {
  closeSync,
  constants,
  createReadStream,
  type Dirent,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, ioError } from "../base/errors.js";
import { isBrokerFileName, isSegmentName } from "../format/files/names.js";
import { BoundedSource, type ByteReader } from "../storage/byte-source.js";
import { attempt, failureOf, NOT_A_FILE } from "../storage/failures.js";
import { type DirectoryEntry, type FileStatus, STANDARD_INPUT, type Storage } from "../storage/storage.js";
import { chunksOf, StreamReader } from "../storage/stream-reader.js";
import { directReader } from "./direct-reader.js";
import { type RateLimit, throttled } from "./throttle.js";

/** Plain data, so that it can be sent to a worker. */
export interface DiskOptions {
  direct?: boolean | undefined;
  rateLimit?: RateLimit | undefined;
}

/** Opens without even changing the access time, where the file's owner allows that. */
function openToRead(path: string, flags: number): number {
  try {
    return openSync(path, flags | (constants.O_NOATIME ?? 0));
  } catch (error) {
    if (codeOf(error) !== "EPERM") throw error;
    return openSync(path, flags);
  }
}

function openDirect(path: string): number {
  try {
    if (constants.O_DIRECT !== undefined) return openToRead(path, constants.O_RDONLY | constants.O_DIRECT);
  } catch (error) {
    if (codeOf(error) !== "EINVAL") throw error;
  }
  throw ioError("EINVAL", "This file system has no direct I/O. Run again without --direct.");
}

/** A broker may delete a file at any time, so ENOENT is passed over. This gives its other causes a code of their own. */
function whyAbsent(path: string): Error | null {
  const [name, parent] = [basename(path), dirname(path)];
  const link = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  if (link) return link.isSymbolicLink() ? ioError("ENOLINK", `${path} is a link to nothing.`) : null;
  // Node puts this character in place of bytes that are not UTF-8, and then cannot name the file.
  if (name.includes("\ufffd")) return ioError("EILSEQ", `The name of ${path} is not UTF-8.`);
  return parent === path || existsSync(parent) ? null : whyAbsent(parent);
}

function statPath(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw (codeOf(error) === "ENOENT" && whyAbsent(path)) || error;
  }
}

function entryOf(directory: string, entry: Dirent): DirectoryEntry {
  const { name } = entry;
  if (!entry.isSymbolicLink()) return { name, isDirectory: entry.isDirectory() };
  try {
    return { name, isDirectory: statPath(join(directory, name)).isDirectory() };
  } catch (error) {
    const failure = failureOf(error);
    return failure.errorCode === "ENOENT" ? { name, isDirectory: false } : { name, isDirectory: false, failure };
  }
}

/** The machine's files, opened only to read. Reads are synchronous: that is what makes a warm scan fast. */
export class DiskStorage implements Storage {
  readonly maxRequests = 1;

  constructor(private readonly options: DiskOptions = {}) {}

  private stats(path: string): Stats {
    return path === STANDARD_INPUT ? fstatSync(0) : statPath(path);
  }

  async status(path: string): Promise<FileStatus> {
    const stats = this.stats(path);
    const kind =
      path === STANDARD_INPUT ? "stream" : stats.isDirectory() ? "directory" : stats.isFile() ? "file" : "stream";
    return {
      kind,
      isThreadBound: kind === "stream",
      sizeBytes: stats.isFile() ? stats.size : 0,
      // Some file systems have no inode numbers, or use numbers too large for a double to tell apart.
      identity: stats.ino > 0 && Number.isSafeInteger(stats.ino) ? `${stats.dev}:${stats.ino}` : resolve(path),
      stamp: `${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`,
      modifiedMs: stats.mtimeMs,
    };
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    return readdirSync(directory, { withFileTypes: true }).map((entry) => entryOf(directory, entry));
  }

  async open(path: string): Promise<BoundedSource> {
    const reader = this.readerOf(path);
    const { rateLimit } = this.options;
    return new BoundedSource(rateLimit === undefined ? reader : throttled(reader, rateLimit));
  }

  private readerOf(path: string): ByteReader {
    const isInput = path === STANDARD_INPUT;
    if (!this.stats(path).isFile()) {
      const name = basename(path);
      // A pipe in place of a side file could block for ever.
      if (isBrokerFileName(name) && !isSegmentName(name)) throw ioError("EINVAL", NOT_A_FILE.reason);
      return new StreamReader(chunksOf(isInput ? process.stdin : createReadStream(path)));
    }
    const direct = this.options.direct === true && /\.log$/i.test(path);
    const descriptor = isInput ? 0 : direct ? openDirect(path) : openToRead(path, constants.O_RDONLY);
    const sizeBytes = fstatSync(descriptor).size;
    if (direct) return directReader(descriptor, sizeBytes);
    const read = (position: number, into: Uint8Array): number => readSync(descriptor, into, 0, into.length, position);
    return { sizeBytes, read, close: () => (isInput ? undefined : closeSync(descriptor)) };
  }

  join(directory: string, name: string): string {
    const path = join(directory, name);
    return path === STANDARD_INPUT ? `./${path}` : path;
  }

  split(path: string): { directory: string; name: string } {
    const whole = ["", ".", ".."].includes(basename(path)) ? resolve(path) : path;
    return { directory: dirname(whole), name: basename(whole) };
  }
}
