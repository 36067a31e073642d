// The sources that work in any runtime: files in hand, and a storage of the caller's own.

import { isBytes, requireInteger, requireStrings, wrongType } from "../base/arguments.js";
import { codeOf, ioError, messageOf } from "../base/errors.js";
import { unlessAborted } from "../base/tasks.js";
import { directoriesOf, withDirectories } from "../format/files/server-config.js";
import { openLogs } from "../log/open-logs.js";
import { withBucket } from "../state/remote/attach.js";
import { blobHost } from "../storage/archive/blob-host.js";
import { BoundedSource } from "../storage/byte-source.js";
import { MemoryStorage } from "../storage/memory-storage.js";
import type { DirectoryEntry, FileStatus } from "../storage/storage.js";
import { type LogSource, type Needs, type OpenLogs, Source } from "./source.js";

/** Files that the caller can list and read, such as those of an object store. Paths have forward slashes. */
export interface LogStorage {
  /** Every file, at any depth. It is asked once for each call. */
  list(signal?: AbortSignal): Iterable<StoredFile> | AsyncIterable<StoredFile> | Promise<Iterable<StoredFile>>;
  /** Returns a file's bytes from `position` on: `sizeBytes` of them, or at least one. A failure becomes a finding. */
  read(path: string, position: number, sizeBytes: number, signal?: AbortSignal): Uint8Array | Promise<Uint8Array>;
  /** How many reads may be in flight. Above 1, files are also read ahead, in large ranges. Default 1. */
  readonly maxRequests?: number | undefined;
}

/** One file of a {@link LogStorage}. */
export interface StoredFile {
  path: string;
  sizeBytes: number;
}

/** Options of {@link fromFiles} and {@link fromStorage}. */
export interface SourceOptions {
  /** What to read. Default: every file and directory at the top. */
  paths?: readonly string[] | undefined;
  /** The directory or archive that holds the logs' tiered storage. */
  remote?: string | undefined;
}

const plainPath = (path: string): string =>
  path
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/");

const NO_BYTES = new Uint8Array(0);

/** A tree of empty files gives the directories, and the caller gives sizes and bytes. */
class CallersStorage extends MemoryStorage {
  override readonly maxRequests: number;

  constructor(
    private readonly own: LogStorage,
    private readonly listed: ReadonlyMap<string, StoredFile>,
    private readonly signal: AbortSignal | undefined,
  ) {
    super(new Map(Array.from(listed.keys(), (path) => [path, NO_BYTES])));
    this.maxRequests = requireInteger("maxRequests", own.maxRequests ?? 1, 1, 1024);
  }

  override async status(path: string): Promise<FileStatus> {
    return { ...(await super.status(path)), sizeBytes: this.listed.get(path)?.sizeBytes ?? 0 };
  }

  /** A read that fails or comes up short says nothing about the file, and must not look like its end. */
  private async fill({ path, sizeBytes }: StoredFile, position: number, into: Uint8Array): Promise<number> {
    try {
      const bytes = await unlessAborted(
        Promise.resolve(this.own.read(path, position, into.length, this.signal)),
        this.signal,
      );
      if (!isBytes(bytes) || bytes.length === 0 || bytes.length > into.length)
        throw new Error(`a read of ${into.length} bytes at ${position} of ${sizeBytes} gave ${bytes?.length}`);
      into.set(bytes);
      return bytes.length;
    } catch (error) {
      this.signal?.throwIfAborted();
      throw ioError(codeOf(error) === "EACCES" ? "EACCES" : "EREMOTEIO", messageOf(error), error);
    }
  }

  override async open(path: string): Promise<BoundedSource> {
    const file = this.listed.get(path);
    if (file === undefined) return super.open(path);
    return new BoundedSource({ sizeBytes: file.sizeBytes, read: (position, into) => this.fill(file, position, into) });
  }
}

class PortableSource extends Source {
  constructor(
    private readonly storageFor: (signal: AbortSignal | undefined) => Promise<MemoryStorage>,
    private readonly options: SourceOptions,
  ) {
    requireStrings("paths", options.paths ?? []);
    super((options.paths ?? []).map(plainPath));
  }

  override pathOf(path: string): string {
    // To Kafka, a trailing slash makes another directory.
    return plainPath(path) + (path.endsWith("/") ? "/" : "");
  }

  async open({ config: given, readsTiers, ...controls }: Needs): Promise<OpenLogs> {
    const config = given && withDirectories(given, (path) => this.pathOf(path));
    const [storage, bucket] = [
      await unlessAborted(this.storageFor(controls.signal), controls.signal),
      this.options.remote && plainPath(this.options.remote),
    ];
    const atTop = (entries: DirectoryEntry[]): string[] => entries.flatMap(({ name }) => (name === bucket ? [] : name));
    const paths = config ? directoriesOf(config) : this.options.paths ? this.paths : atTop(await storage.list(""));
    const tiered = readsTiers ? { bucket } : undefined;
    const archives = blobHost((path) => {
      const file = storage.files.get(path);
      return file instanceof Blob ? file : undefined;
    });
    const logs = await openLogs(storage, paths, { ...controls, config, tiered, archives });
    return { logs: await withBucket(logs, controls), close: () => undefined };
  }
}

/**
 * Logs in files that are at hand: picked or dropped `File`s, or bytes by path. A `File` has its `webkitRelativePath`, or
 * else its name. An archive among them is unpacked for each call.
 */
export function fromFiles(
  files:
    | Iterable<File | readonly [path: string, content: Uint8Array | Blob]>
    | Readonly<Record<string, Uint8Array | Blob>>,
  options: SourceOptions = {},
): LogSource {
  if (typeof files !== "object" || files === null) throw wrongType("files", "a list of files, or bytes by path", files);
  const byPath = new Map<string, Uint8Array | Blob>();
  for (const entry of Symbol.iterator in files ? files : Object.entries(files)) {
    const [path, content] = entry instanceof Blob ? [entry.webkitRelativePath || entry.name, entry] : entry;
    if (typeof path !== "string" || !(isBytes(content) || content instanceof Blob))
      throw wrongType("each of files", "a File, or a path with a Uint8Array or Blob", entry);
    if (byPath.size === byPath.set(plainPath(path), content).size) throw new RangeError(`files has ${path} twice`);
  }
  return new PortableSource(async () => new MemoryStorage(byPath), options);
}

/** Logs in the caller's own storage. */
export function fromStorage(storage: LogStorage, options: SourceOptions = {}): LogSource {
  if (typeof storage?.list !== "function" || typeof storage.read !== "function")
    throw wrongType("storage", "an object with list and read", storage);
  return new PortableSource(async (signal) => {
    const listed = new Map<string, StoredFile>();
    for await (const { path, sizeBytes } of await storage.list(signal)) {
      signal?.throwIfAborted();
      if (!path.endsWith("/"))
        listed.set(plainPath(path), { path, sizeBytes: requireInteger("sizeBytes", sizeBytes, 0) });
    }
    return new CallersStorage(storage, listed, signal);
  }, options);
}
