import { ioError } from "../base/errors.js";
import type { BoundedSource } from "./byte-source.js";
import { type DirectoryEntry, type FileStatus, type Storage, StorageLayer } from "./storage.js";

/** A storage as it would be if some of its files were replaced by others, added, or (null) removed. */
export class OverlayStorage extends StorageLayer {
  constructor(
    base: Storage,
    private readonly replacements: ReadonlyMap<string, string | null>,
  ) {
    super(base);
  }

  private realPath(path: string): string {
    const replacement = this.replacements.get(path);
    if (replacement === null) throw ioError("ENOENT", `${path} is to be removed`);
    return replacement ?? path;
  }

  async status(path: string): Promise<FileStatus> {
    return this.base.status(this.realPath(path));
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    const kept = (await this.base.list(directory)).filter(
      ({ name }) => !this.replacements.has(this.join(directory, name)),
    );
    const added = [...this.replacements].flatMap(([path, replacement]) => {
      const { name } = this.split(path);
      return replacement !== null && this.join(directory, name) === path ? { name, isDirectory: false } : [];
    });
    return [...kept, ...added];
  }

  async open(path: string): Promise<BoundedSource> {
    return this.base.open(this.realPath(path));
  }
}
