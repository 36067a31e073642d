// Everything that a path can name on this machine: its files, and the buckets that it can reach.

import type { BoundedSource } from "../storage/byte-source.js";
import { overlapped } from "../storage/overlapped-storage.js";
import { type DirectoryEntry, type FileStatus, isBucketPath, type Storage } from "../storage/storage.js";
import { type DiskOptions, DiskStorage } from "./disk-storage.js";
import { BucketStorage } from "./s3/bucket-storage.js";

export class MachineStorage implements Storage {
  readonly maxRequests: number;
  private readonly disk: DiskStorage;
  private readonly buckets: BucketStorage;

  /** @param paths What will be read. Requests are overlapped only if a bucket is among them. */
  constructor(paths: readonly string[], options: DiskOptions = {}) {
    this.disk = new DiskStorage(options);
    this.buckets = new BucketStorage(options.rateLimit);
    this.maxRequests = (paths.some(isBucketPath) ? this.buckets : this.disk).maxRequests;
  }

  private of(path: string): Storage {
    return isBucketPath(path) ? this.buckets : this.disk;
  }

  status(path: string): Promise<FileStatus> {
    return this.of(path).status(path);
  }

  list(directory: string): Promise<DirectoryEntry[]> {
    return this.of(directory).list(directory);
  }

  open(path: string): Promise<BoundedSource> {
    return this.of(path).open(path);
  }

  join(directory: string, name: string): string {
    return this.of(directory).join(directory, name);
  }

  split(path: string): { directory: string; name: string } {
    return this.of(path).split(path);
  }

  close(): void {
    this.buckets.close();
  }
}

/** For a command that reads one file, and so opens no logs. */
export async function withStorageOf<T>(path: string, use: (storage: Storage) => Promise<T>): Promise<T> {
  const storage = new MachineStorage([path]);
  try {
    return await use(overlapped(storage));
  } finally {
    storage.close();
  }
}
