// A directory as its planned repair would leave it, read from the files that exist. Nothing is written.

import { ioError } from "../../base/errors.js";
import { BoundedSource } from "../../storage/byte-source.js";
import { type DirectoryEntry, type FileStatus, type Storage, StorageLayer } from "../../storage/storage.js";
import { type FilePart, FilePartReader, sizeOfParts } from "./file-parts.js";
import type { Changes } from "./files.js";

export class PlannedStorage extends StorageLayer {
  constructor(
    base: Storage,
    private readonly directory: string,
    private readonly changes: Changes,
  ) {
    super(base);
  }

  /** Undefined for a file that the repair leaves alone. */
  private partsOf(path: string): FilePart[] | undefined {
    const { name } = this.split(path);
    const parts = this.join(this.directory, name) === path ? this.changes.get(name) : undefined;
    if (parts === null) throw ioError("ENOENT", `${path} is to be removed`);
    return parts;
  }

  async status(path: string): Promise<FileStatus> {
    const parts = this.partsOf(path);
    if (parts === undefined) return this.base.status(path);
    return { kind: "file", sizeBytes: sizeOfParts(parts), identity: `planned ${path}`, stamp: "", isThreadBound: true };
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    const entries = await this.base.list(directory);
    if (directory !== this.directory) return entries;
    const added = [...this.changes].flatMap(([name, parts]) => (parts === null ? [] : { name, isDirectory: false }));
    return [...entries.filter(({ name }) => !this.changes.has(name)), ...added];
  }

  async open(path: string): Promise<BoundedSource> {
    const parts = this.partsOf(path);
    if (parts === undefined) return this.base.open(path);
    const reader = new FilePartReader(this.base);
    const source = reader.sourceOf(parts);
    return new BoundedSource({
      sizeBytes: sizeOfParts(parts),
      read: (position, into) => source.readSome(position, into),
      close: () => reader.close(),
    });
  }
}
