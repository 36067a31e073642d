// Shows the archives among some paths as directories of a tree.

import { unlessAborted } from "../../base/tasks.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../../format/batch/open-batch.js";
import { isSegmentName } from "../../format/files/names.js";
import { SNIFF_BYTES } from "../../format/files/sniff.js";
import { ChunkPool } from "../../storage/archive/chunk-pool.js";
import { archiveKindOf, type ChunkStream, membersOf } from "../../storage/archive/members.js";
import type { BoundedSource } from "../../storage/byte-source.js";
import type { CheckOptions } from "../../storage/options.js";
import { type DirectoryEntry, type FileStatus, failureOf, type Storage } from "../../storage/storage.js";
import { STANDARD_INPUT } from "../discover.js";
import type { ReadFailure } from "../partition-facts.js";
import { type ArchiveContents, type ArchiveNotes, joinNotes, readContents } from "./contents.js";
import { KeptFile, type Spool } from "./kept-file.js";

export interface ArchiveHost {
  spool: Spool;
  gunzip(chunks: ChunkStream): AsyncIterable<Uint8Array>;
}

type ArchivedFile = KeptFile | ReadFailure;

class MountedTree implements Storage {
  readonly files = new Map<string, ArchivedFile>();
  private readonly directories = new Map<string, DirectoryEntry[]>();
  /** Streams that were opened to see what they hold, and can be opened only once. */
  readonly opened = new Map<string, BoundedSource>();

  constructor(private readonly base: Storage) {}

  mount(root: string, { files, directories }: ArchiveContents<ArchivedFile>): void {
    for (const directory of directories) this.directories.set(directory, []);
    for (const path of new Set([...directories, ...files.keys()])) {
      const { directory, name } = this.split(path);
      if (path !== root) this.directories.get(directory)?.push({ name, isDirectory: directories.has(path) });
    }
    for (const [path, file] of files) if (!directories.has(path)) this.files.set(path, file);
  }

  /** A name that an archive lacks must not be looked up on the disk. */
  private requireOutside(path: string): string {
    if (!this.directories.has(this.split(path).directory)) return path;
    throw Object.assign(new Error(`${path} is not in the archive`), { code: "ENOENT" });
  }

  status(path: string): FileStatus {
    const file = this.files.get(path);
    const known = { identity: `archive:${path}`, stamp: "" };
    if (file instanceof KeptFile) return { ...known, kind: "file", sizeBytes: file.sizeBytes, archived: file };
    if (file !== undefined) return { ...known, kind: "file", sizeBytes: 0, archived: null };
    return this.directories.has(path)
      ? { ...known, kind: "directory", sizeBytes: 0 }
      : this.base.status(this.requireOutside(path));
  }

  list(directory: string): DirectoryEntry[] {
    return this.directories.get(directory) ?? this.base.list(directory);
  }

  open(path: string): BoundedSource {
    const file = this.files.get(path);
    if (file === undefined) return this.opened.get(path) ?? this.base.open(this.requireOutside(path));
    if (file instanceof KeptFile) return file.open();
    throw Object.assign(new Error(file.reason), { code: file.errorCode });
  }

  join(directory: string, name: string): string {
    return this.base.join(directory, name);
  }

  split(path: string): { directory: string; name: string } {
    return this.base.split(path);
  }
}

async function* chunksOfSource(
  source: BoundedSource,
  pool: ChunkPool,
  { signal, onProgress }: CheckOptions,
): ChunkStream {
  for (let doneBytes = 0, room: Uint8Array = new Uint8Array(0); ; ) {
    if (room.length === 0) room = pool.take();
    const readBytes = await unlessAborted(Promise.resolve(source.readSome(doneBytes, room)), signal);
    if (readBytes === 0) return;
    doneBytes += readBytes;
    onProgress?.({ doneBytes, totalBytes: source.sizeBytes ?? null });
    yield room.subarray(0, readBytes);
    room = room.subarray(readBytes);
  }
}

/** The open archive at `path`, or null for anything else. What cannot be read is left to the check, which says so. */
async function openArchive(
  tree: MountedTree,
  path: string,
  signal: AbortSignal | undefined,
): Promise<{ source: BoundedSource; kind: "tar" | "gzip" } | null> {
  let source: BoundedSource | undefined;
  try {
    const status = tree.status(path);
    if (status.kind === "directory" || tree.opened.has(path) || isSegmentName(tree.split(path).name)) return null;
    source = tree.open(path);
    const head = new Uint8Array(SNIFF_BYTES);
    const kind = archiveKindOf(head.subarray(0, await unlessAborted(source.read(0, head), signal)));
    if (kind === null && status.kind === "stream") tree.opened.set(path, source);
    else if (kind === null) await source.close();
    return kind && { source, kind };
  } catch (error) {
    await source?.close();
    signal?.throwIfAborted();
    failureOf(error);
    return null;
  }
}

/** Reads each archive once, from start to end. The result is what to check in place of `base` and `paths`. */
export async function mountArchives(
  base: Storage,
  paths: readonly string[],
  host: ArchiveHost,
  options: CheckOptions,
): Promise<{ tree: Storage; paths: string[]; archives: ArchiveNotes | undefined }> {
  const { deep = false, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES, signal } = options;
  const tree = new MountedTree(base);
  const mounted = { tree, paths: [...paths], archives: undefined as ArchiveNotes | undefined };
  for (const [at, path] of paths.entries()) {
    const archive = await openArchive(tree, path, signal);
    if (archive === null) continue;
    try {
      const pool = new ChunkPool();
      const root = tree.split(tree.join(path, "member")).directory;
      const name = path === STANDARD_INPUT ? "" : tree.split(path).name;
      const contents = await readContents<ArchivedFile>(
        membersOf(chunksOfSource(archive.source, pool, options), archive.kind, name, host.gunzip),
        (parts) => (parts.length === 0 ? root : tree.join(root, parts.join("/"))),
        {
          keep: (member, set) => {
            const file = new KeptFile(host.spool);
            set(file);
            return file.take(member, { deep, maxBatchBytes, checkOffsets: true }, pool.passed);
          },
          unreadable: (failure) => failure,
        },
      );
      signal?.throwIfAborted();
      tree.mount(root, contents);
      mounted.paths[at] = contents.path;
      mounted.archives = joinNotes(mounted.archives, contents);
    } finally {
      await archive.source.close();
    }
  }
  return mounted;
}
