// Presents any archives among the given paths as directories.

import { ioError } from "../../base/errors.js";
import { unlessAborted } from "../../base/tasks.js";
import { isSegmentName, siblingName } from "../../format/files/names.js";
import { MANIFEST, parseObjectName } from "../../format/files/remote-names.js";
import { SNIFF_BYTES } from "../../format/files/sniff.js";
import type { BoundedSource } from "../byte-source.js";
import { nullIfUnreadable, type ReadFailure } from "../failures.js";
import type { ScanControls } from "../options.js";
import {
  type DirectoryEntry,
  type FileStatus,
  normalPath,
  STANDARD_INPUT,
  type Storage,
  StorageLayer,
} from "../storage.js";
import { ChunkPool } from "./chunk-pool.js";
import { type Archive, type KeptMember, readArchive } from "./contents.js";

import type { ChunkStream, Member } from "./members.js";
import { type ArchiveKind, archiveKindOf, streamedMembers, withinLimits } from "./unpack.js";

/** What a runtime must supply to read archives. */
export interface ArchiveHost {
  unpackerFor(path: string, kind: ArchiveKind): Unpacker;
}

/** For one archive. */
export interface Unpacker {
  gunzip(chunks: ChunkStream): ChunkStream;
  /** @param release To be called with each chunk of the body that is no longer needed, so that it can be reused. */
  keep(member: Member, set: (file: KeptMember) => void, release: (chunk: Uint8Array) => void): Promise<void>;
}

class MountedStorage extends StorageLayer {
  readonly files = new Map<string, KeptMember | ReadFailure>();
  private readonly directories = new Map<string, DirectoryEntry[]>();
  /** Streams that were opened to see what they hold, and can be opened only once. */
  readonly opened = new Map<string, BoundedSource>();

  mount({ root, files, directories }: Archive): void {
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
    throw ioError("ENOENT", `${path} is not in the archive`);
  }

  async status(path: string): Promise<FileStatus> {
    const file = this.files.get(path);
    const known = { identity: `archive:${path}`, stamp: "" };
    const {
      sizeBytes = 0,
      isThreadBound = true,
      isReadAgain = false,
    } = file !== undefined && "open" in file ? file : {};
    if (file !== undefined)
      return { ...known, kind: "file", sizeBytes, isThreadBound, wasRead: isThreadBound && !isReadAgain };
    return this.directories.has(path)
      ? { ...known, kind: "directory", sizeBytes: 0 }
      : this.base.status(this.requireOutside(path));
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    return this.directories.get(directory) ?? this.base.list(directory);
  }

  async open(path: string): Promise<BoundedSource> {
    const file = this.files.get(path);
    if (file === undefined) return this.opened.get(path) ?? this.base.open(this.requireOutside(path));
    if ("open" in file) return file.open();
    throw ioError(file.errorCode ?? "EINVAL", file.reason);
  }
}

async function* chunksOfSource(
  source: BoundedSource,
  pool: ChunkPool,
  onRead: (sizeBytes: number) => void,
  signal: AbortSignal | undefined,
): ChunkStream {
  for (let doneBytes = 0, room: Uint8Array = new Uint8Array(0); ; ) {
    if (room.length === 0) room = pool.take();
    const readBytes = await unlessAborted(Promise.resolve(source.readSome(doneBytes, room)), signal);
    if (readBytes === 0) return;
    doneBytes += readBytes;
    onRead(readBytes);
    yield room.subarray(0, readBytes);
    room = room.subarray(readBytes);
  }
}

/** The open archive at `path`, or null for anything else. An unreadable path is left for the check to report. */
async function openArchive(
  storage: MountedStorage,
  path: string,
  signal: AbortSignal | undefined,
): Promise<{ source: BoundedSource; kind: ArchiveKind } | null> {
  let source: BoundedSource | undefined;
  try {
    const status = await storage.status(path);
    if (status.kind === "directory" || storage.opened.has(path) || isSegmentName(storage.split(path).name)) return null;
    // A compressed object of tiered storage is read through its manifest.
    const isObject = parseObjectName(storage.split(path).name)?.suffix === ".log";
    if (isObject && (await storage.status(siblingName(path, MANIFEST)).catch(nullIfUnreadable))) return null;
    source = await storage.open(path);
    const head = new Uint8Array(SNIFF_BYTES);
    const kind = archiveKindOf(head.subarray(0, await unlessAborted(source.read(0, head), signal)));
    if (kind === null && status.kind === "stream") storage.opened.set(path, source);
    else if (kind === null) await source.close();
    return kind && { source, kind };
  } catch (error) {
    await source?.close();
    signal?.throwIfAborted();
    return nullIfUnreadable(error);
  }
}

/** A zip that comes through a pipe is first kept whole. */
async function keptWhole(chunks: ChunkStream, host: Unpacker, pool: ChunkPool): Promise<BoundedSource> {
  let kept: KeptMember | undefined;
  const member: Member = { parts: ["archive"], kind: "file", target: [], reason: "", sizeBytes: null, body: chunks };
  await host.keep(member, (file) => (kept = file), pool.passed);
  return (kept as KeptMember).open();
}

async function unpack(
  storage: Storage,
  path: string,
  { source, kind }: { source: BoundedSource; kind: ArchiveKind },
  host: Unpacker,
  { signal, onProgress }: ScanControls,
): Promise<Archive> {
  const [pool, root, totalBytes] = [new ChunkPool(), normalPath(storage, path), source.sizeBytes ?? null];
  let readBytes = 0;
  const onRead = (sizeBytes: number): void => {
    signal?.throwIfAborted();
    readBytes += sizeBytes;
    onProgress?.({ doneBytes: Math.min(readBytes, totalBytes ?? readBytes), totalBytes });
  };
  const chunks = chunksOfSource(source, pool, onRead, signal);
  const members =
    kind === "zip"
      ? (await import("./zip.js")).zipMembers(
          totalBytes === null ? await keptWhole(chunks, host, pool) : source,
          onRead,
        )
      : streamedMembers(chunks, kind, path === STANDARD_INPUT ? "" : storage.split(path).name, host.gunzip);
  return readArchive(
    withinLimits(members, () => totalBytes ?? readBytes),
    (parts) => (parts.length === 0 ? root : storage.join(root, parts.join("/"))),
    (member, set) => host.keep(member, set, pool.passed),
  );
}

/** The file that a path leads through, as `logs.tar/orders-0` does; otherwise the path itself. */
async function fileOnPath(storage: Storage, path: string): Promise<string> {
  for (let [above, below] = [path, ""]; above !== below; [above, below] = [storage.split(above).directory, above]) {
    const status = await storage.status(above).catch(nullIfUnreadable);
    if (status !== null) return status.kind === "file" ? above : path;
  }
  return path;
}

export interface Mounted {
  storage: Storage;
  paths: string[];
  archives: Archive[];
}

/** Reads each archive among the paths once, from start to end. Use the result in place of `base` and `paths`. */
export async function mountArchives(
  base: Storage,
  paths: readonly string[],
  host: ArchiveHost,
  controls: ScanControls,
): Promise<Mounted> {
  const storage = new MountedStorage(base);
  const mounted = { storage, paths: [...paths], archives: [] as Archive[] };
  for (const [at, given] of paths.entries()) {
    const path = await fileOnPath(base, given);
    const opened = await openArchive(storage, path, controls.signal);
    if (path !== given) mounted.paths[at] = normalPath(storage, given);
    if (opened === null) continue;
    try {
      const archive = await unpack(storage, path, opened, host.unpackerFor(path, opened.kind), controls);
      controls.signal?.throwIfAborted();
      storage.mount(archive);
      if (path === given) mounted.paths[at] = archive.path;
      mounted.archives.push(archive);
    } finally {
      await opened.source.close();
    }
  }
  return mounted;
}
