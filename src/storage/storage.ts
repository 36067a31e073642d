// Where files come from: a disk, memory, files dropped on a page, an archive or a bucket.

import type { BoundedSource } from "./byte-source.js";
import type { ReadFailure } from "./failures.js";

export interface FileStatus {
  /** A stream is a pipe or a device: it can be read once, from start to end. */
  kind: "file" | "directory" | "stream";
  sizeBytes: number;
  /** The same for every path to one file. */
  identity: string;
  /** Changes whenever the file does. */
  stamp: string;
  /** Set where a worker thread could not open the file by its path. */
  isThreadBound?: boolean;
  /** Set for a member of an archive that was checked as it streamed past. */
  wasRead?: boolean;
  /** When it was last written, if the storage knows. */
  modifiedMs?: number | undefined;
}

export interface DirectoryEntry {
  name: string;
  isDirectory: boolean;
  /** Set for a link that cannot be followed. It may stand for a file or for a whole directory. */
  failure?: ReadFailure;
}

/** A read-only set of files and directories. A failure rejects with a POSIX `code`, such as `ENOENT`. */
export interface Storage {
  /**
   * How many requests are worth having in flight: 1 where a request keeps the thread busy, as on a local disk, and
   * dozens where it waits for a network. Above 1, `openLogs` also reads ahead in each file.
   */
  readonly maxRequests: number;
  /** Set where reading ahead has been added already. */
  readonly isOverlapped?: boolean;
  status(path: string): Promise<FileStatus>;
  list(directory: string): Promise<DirectoryEntry[]>;
  open(path: string): Promise<BoundedSource>;
  join(directory: string, name: string): string;
  /** The directory that holds `path`, and its name there. */
  split(path: string): { directory: string; name: string };
}

/** The path of standard input, in a storage that has one. */
export const STANDARD_INPUT = "-";

export const BUCKET_SCHEME = "s3://";

export const isBucketPath = (path: string): boolean =>
  path.slice(0, BUCKET_SCHEME.length).toLowerCase() === BUCKET_SCHEME;

/** A storage that wraps another, and uses the same path syntax. */
export abstract class StorageLayer implements Storage {
  readonly maxRequests: number;
  readonly isOverlapped: boolean;

  constructor(protected readonly base: Storage) {
    this.maxRequests = base.maxRequests;
    this.isOverlapped = base.isOverlapped ?? false;
  }

  abstract status(path: string): Promise<FileStatus>;
  abstract list(directory: string): Promise<DirectoryEntry[]>;
  abstract open(path: string): Promise<BoundedSource>;

  join(directory: string, name: string): string {
    return this.base.join(directory, name);
  }

  split(path: string): { directory: string; name: string } {
    return this.base.split(path);
  }
}

/** Normalises a directory's path to the form that `split` returns for the files in it. */
export function normalPath(storage: Storage, directory: string): string {
  return storage.split(storage.join(directory, "file")).directory;
}
