import { ioError } from "../base/errors.js";
import type { BoundedSource } from "./byte-source.js";
import { sourceOf } from "./input.js";
import type { DirectoryEntry, FileStatus, Storage } from "./storage.js";

function missing(path: string): Error {
  return ioError("ENOENT", `${path} does not exist`);
}

const bare = (directory: string): string => directory.replace(/\/$/, "");

/** Buffers or blobs, by paths with forward slashes. The root is the empty path. */
export class MemoryStorage implements Storage {
  readonly maxRequests: number = 1;
  private readonly directories = new Map<string, Map<string, boolean>>([["", new Map()]]);

  constructor(readonly files: ReadonlyMap<string, Uint8Array | Blob>) {
    for (const path of files.keys()) {
      for (let child = path; child !== ""; child = this.split(child).directory) {
        const { directory, name } = this.split(child);
        const entries = this.directories.get(directory) ?? new Map<string, boolean>();
        this.directories.set(directory, entries.set(name, child !== path));
      }
    }
  }

  async status(path: string): Promise<FileStatus> {
    const file = this.files.get(path);
    if (file === undefined && !this.directories.has(bare(path))) throw missing(path);
    const sizeBytes = file === undefined ? 0 : "size" in file ? file.size : file.length;
    return { kind: file === undefined ? "directory" : "file", sizeBytes, identity: bare(path), stamp: "" };
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    const entries = this.directories.get(bare(directory));
    if (entries === undefined) throw missing(directory);
    return Array.from(entries, ([name, isDirectory]) => ({ name, isDirectory }));
  }

  async open(path: string): Promise<BoundedSource> {
    const file = this.files.get(path);
    if (file === undefined) throw missing(path);
    return sourceOf(file);
  }

  join(directory: string, name: string): string {
    return directory === "" || directory.endsWith("/") ? directory + name : `${directory}/${name}`;
  }

  split(path: string): { directory: string; name: string } {
    const slash = path.lastIndexOf("/");
    return { directory: path.slice(0, Math.max(slash, 0)), name: path.slice(slash + 1) };
  }
}
