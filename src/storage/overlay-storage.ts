import type { BoundedSource } from "./byte-source.js";
import type { DirectoryEntry, FileStatus, Storage } from "./storage.js";

/** A tree as it would be if some of its files were replaced by others, added, or (null) removed. */
export class OverlayStorage implements Storage {
  constructor(
    private readonly base: Storage,
    private readonly replacements: ReadonlyMap<string, string | null>,
  ) {}

  private realPath(path: string): string {
    const replacement = this.replacements.get(path);
    if (replacement === null) throw Object.assign(new Error(`${path} is to be removed`), { code: "ENOENT" });
    return replacement ?? path;
  }

  status(path: string): FileStatus {
    return this.base.status(this.realPath(path));
  }

  list(directory: string): DirectoryEntry[] {
    const kept = this.base.list(directory).filter(({ name }) => !this.replacements.has(this.join(directory, name)));
    const added = [...this.replacements].flatMap(([path, replacement]) => {
      const { name } = this.split(path);
      return replacement !== null && this.join(directory, name) === path ? { name, isDirectory: false } : [];
    });
    return [...kept, ...added];
  }

  open(path: string): BoundedSource {
    return this.base.open(this.realPath(path));
  }

  join(directory: string, name: string): string {
    return this.base.join(directory, name);
  }

  split(path: string): { directory: string; name: string } {
    return this.base.split(path);
  }
}
