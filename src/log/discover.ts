// Walks the paths that were given, and finds the partitions and log directories under them.

import { HEADER_BYTES, MIN_LENGTH } from "../../assembly/kafka-format.js";
import { ascending } from "../base/collections.js";
import { mapConcurrently } from "../base/tasks.js";
import { type Observation, observe, observeFailure } from "../findings/observation.js";
import { RawHeader } from "../format/batch/raw-header.js";
import {
  baseOffsetInName,
  EPOCH_FILE,
  isDesktopLitter,
  isKraftSnapshot,
  isNamedByOffset,
  isSegmentName,
  METADATA_FILE,
  marksLogDirectory,
  type PartitionName,
  parsePartitionName,
} from "../format/files/names.js";
import { parseObjectName, parseRemoteDirectory, type RemoteDirectoryName } from "../format/files/remote-names.js";
import { failureOf, NOT_A_FILE, nullIfUnreadable } from "../storage/failures.js";
import { readStart } from "../storage/read-file.js";
import { type DirectoryEntry, STANDARD_INPUT, type Storage } from "../storage/storage.js";
import { fileNamesIn, type Listing, listDirectory, type Partition } from "./partition.js";
import type { RemotePlace } from "./remote/place.js";
import { observeEntry } from "./unread-entries.js";

/** A partition, before it is linked to its log directory and its archive. */
export type FoundPartition = Pick<
  Partition,
  "path" | "name" | "directory" | "file" | "loneSegment" | "segmentNames"
> & {
  remote?: Pick<RemotePlace, "layout" | "topicId" | "directories">;
};

export interface Discovery {
  partitions: FoundPartition[];
  /** The directories that hold log directory files, such as checkpoints. */
  logDirectories: string[];
  /** The paths that could not be read, or held nothing. */
  unread: Observation[];
}

/** What one listing shows of a directory. */
interface Directory {
  path: string;
  identity: string;
  name: PartitionName | null;
  segmentNames: string[];
  /** Empty if it has segments. Then it is a partition, and whoever reads it reports its files. */
  entries: DirectoryEntry[];
  hasPartitionFiles: boolean;
  /** Whether it holds a partition's objects in tiered storage. */
  isRemote: boolean;
  isLogDirectory: boolean;
  children: string[];
}

/** What the walk of one path has found. */
interface Walk {
  partitions: FoundPartition[];
  otherLogs: string[];
  /** Set if a part of it was unreadable, or had been reached through another path. */
  isPartial: boolean;
}

/** Puts `orders-2` before `orders-10`. Intl's collator would cost more start-up time than the rest of a small check. */
function sortedByName(names: readonly string[]): string[] {
  const keyed = names.map((name) => ({ name, key: name.replace(/\d+/g, (digits) => digits.padStart(20, "0")) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0)).map(({ name }) => name);
}

/** No log gets near this offset, and the first bytes of most other files exceed it. */
const MAX_LIKELY_OFFSET = 2n ** 48n;

const hasPartitionFiles = (names: ReadonlySet<string>): boolean => names.has(METADATA_FILE) || names.has(EPOCH_FILE);

class Discoverer {
  readonly unread: Observation[] = [];
  readonly logDirectories: string[] = [];
  private readonly seen = new Set<string>();
  /** The directories of lone files, each listed once. */
  private readonly parents = new Map<string, Listing | null>();

  /** The identity of each file that the walk skips. */
  private readonly skipped = new Map<Observation, string>();

  constructor(private readonly storage: Storage) {}

  /** A file that one path's walk skips is read after all if it is a path itself. */
  isStillUnread(observation: Observation): boolean {
    const identity = this.skipped.get(observation);
    return identity === undefined || !this.seen.has(identity);
  }

  async under(path: string): Promise<FoundPartition[]> {
    try {
      const { kind, identity } = await this.storage.status(path);
      if (this.seen.has(identity)) return [];
      if (kind !== "directory") {
        this.seen.add(identity);
        return [await this.loneFile(path)];
      }
      const walk: Walk = { partitions: [], otherLogs: [], isPartial: false };
      await this.visit(await this.read(path), walk, false);
      // Beside real partitions, other .log files are mostly a broker's own text logs.
      if (walk.partitions.length > 0) {
        for (const log of walk.otherLogs)
          if (await this.startsLikeBatch(log)) walk.partitions.push(await this.loneFile(log));
        return walk.partitions;
      }
      if (walk.otherLogs.length === 0 && !walk.isPartial)
        this.unread.push(observe({ code: "nothing-to-check", topics: [] }, "warning", { file: path }));
      return await mapConcurrently(walk.otherLogs, 1, (log) => this.loneFile(log));
    } catch (error) {
      this.unread.push(observeFailure(path, failureOf(error)));
      return [];
    }
  }

  private async read(path: string): Promise<Directory> {
    const { storage } = this;
    // The status comes first, since its failure says more than that of a listing.
    const { identity } = await storage.status(path);
    const entries = await storage.list(path);
    const names = fileNamesIn(entries);
    const segmentNames = [...names].filter(isSegmentName).sort();
    return {
      path,
      identity,
      name: parsePartitionName(storage.split(path).name),
      segmentNames,
      entries: segmentNames.length > 0 ? [] : entries,
      hasPartitionFiles: hasPartitionFiles(names) || [...names].some(isNamedByOffset),
      isRemote: segmentNames.length === 0 && [...names].some((name) => parseObjectName(name) !== null),
      isLogDirectory: [...names].some(marksLogDirectory),
      children: sortedByName(entries.filter(({ isDirectory }) => isDirectory).map(({ name }) => name)),
    };
  }

  private remoteNameOf(path: string): RemoteDirectoryName | null {
    const { directory, name } = this.storage.split(path);
    return parseRemoteDirectory(name, this.storage.split(directory).name);
  }

  /** A directory whose name alone shows that it is in tiered storage. */
  private async unlisted(path: string): Promise<Directory> {
    const identity = (await this.storage.status(path).catch(nullIfUnreadable))?.identity ?? path;
    const empty = { name: null, segmentNames: [], entries: [], children: [] };
    return { path, identity, ...empty, hasPartitionFiles: false, isRemote: true, isLogDirectory: false };
  }

  private remoteAt(directory: string): FoundPartition {
    const { name = null, layout = null, topicId = null } = this.remoteNameOf(directory) ?? {};
    const remote = { layout, topicId, directories: [directory] };
    return { path: directory, name, directory: null, file: null, loneSegment: null, segmentNames: [], remote };
  }

  private miss(observation: Observation, walk: Walk): void {
    this.unread.push(observation);
    walk.isPartial = true;
  }

  private async visit(directory: Directory, walk: Walk, isInLogDirectory: boolean): Promise<void> {
    const { path, identity, name, segmentNames } = directory;
    walk.isPartial ||= this.seen.has(identity);
    if (this.seen.has(identity)) return;
    this.seen.add(identity);
    if (directory.isLogDirectory) this.logDirectories.push(path);
    if (directory.isRemote) walk.partitions.push(this.remoteAt(path));
    else if (segmentNames.length > 0 || (name !== null && (directory.hasPartitionFiles || isInLogDirectory)))
      walk.partitions.push({ path, name, directory: path, file: null, loneSegment: null, segmentNames });
    else await this.visitFiles(directory, walk);
    await this.visitChildren(directory, walk);
  }

  /** The files of a directory that is not a partition. */
  private async visitFiles({ path: directory, entries }: Directory, walk: Walk): Promise<void> {
    const { storage } = this;
    const isLog = ({ name, isDirectory }: DirectoryEntry): boolean =>
      !isDirectory && /\.log$/i.test(name) && !isDesktopLitter(name);
    const wanted = entries.filter((entry) => isLog(entry) || observeEntry(entry).length > 0);
    for (const entry of wanted.sort((a, b) => ascending(a.name, b.name))) {
      const path = storage.join(directory, entry.name);
      const [found] = observeEntry(entry, path);
      const status = await storage.status(path).catch(nullIfUnreadable);
      if (found?.fact.code === "skipped-file" && status !== null) {
        this.skipped.set(found, status.identity);
        // An archive that has been opened shows as a directory.
        if (status.sizeBytes > 0 || status.kind === "directory") this.miss(found, walk);
      } else if (found !== undefined) this.miss(found, walk);
      // Opening a pipe that merely lies in a directory could wait for ever.
      else if (status?.kind === "stream") this.miss(observeFailure(path, NOT_A_FILE), walk);
      else if (baseOffsetInName(entry.name) === null) walk.otherLogs.push(path);
      else walk.partitions.push(await this.loneFile(path));
    }
  }

  private async startsLikeBatch(path: string): Promise<boolean> {
    const start = await readStart(this.storage, path, HEADER_BYTES).catch(nullIfUnreadable);
    const { offset, length, magic } = new RawHeader(0, start?.bytes ?? new Uint8Array(0));
    return offset >= 0n && offset < MAX_LIKELY_OFFSET && length >= MIN_LENGTH && magic <= 2;
  }

  /** Children are listed concurrently and then visited in order, so that the result does not depend on timing. */
  private async visitChildren({ path, children, isLogDirectory }: Directory, walk: Walk): Promise<void> {
    const listed = await mapConcurrently(children, this.storage.maxRequests, (child) => {
      const childPath = this.storage.join(path, child);
      // A shard of a large bucket must list only its own partitions.
      if (this.remoteNameOf(childPath)?.isCertain) return this.unlisted(childPath);
      return this.read(childPath).catch((error: unknown) => {
        const failure = failureOf(error);
        // A broker deletes directories as it runs, and lost+found belongs to root.
        return failure.errorCode === "ENOENT" || child === "lost+found" ? null : observeFailure(childPath, failure);
      });
    });
    for (const child of listed) {
      if (child === null) continue;
      if ("fact" in child) this.miss(child, walk);
      else await this.visit(child, walk, isLogDirectory);
    }
  }

  private async loneFile(path: string): Promise<FoundPartition> {
    const { directory, name: file } = this.storage.split(path);
    const isObject = parseObjectName(file)?.suffix === ".log" && (await this.storage.status(path)).kind === "file";
    if (isObject) return { ...this.remoteAt(directory), path, file };
    const baseOffset = baseOffsetInName(file);
    const name = baseOffset === null ? null : parsePartitionName(this.storage.split(directory).name);
    if (isSegmentName(file) && !this.parents.has(directory))
      this.parents.set(directory, await listDirectory(this.storage, directory).catch(nullIfUnreadable));
    const parent = this.parents.get(directory);
    // Files that merely share a folder say nothing about each other.
    const isInPartition = isSegmentName(file) && (name !== null || hasPartitionFiles(parent?.names ?? new Set()));
    const listed = isInPartition ? parent?.segments.find((segment) => segment.file === file) : undefined;
    const alone = {
      file: path === STANDARD_INPUT ? null : file,
      baseOffset: isKraftSnapshot(file) ? 0n : baseOffset,
      endOffset: null,
      hasIndex: false,
    };
    return {
      path,
      name,
      directory: isInPartition ? directory : null,
      file,
      loneSegment: { ...(listed ?? alone), path },
      segmentNames: [],
    };
  }
}

export async function discover(storage: Storage, paths: readonly string[]): Promise<Discovery> {
  const discoverer = new Discoverer(storage);
  const partitions = (await mapConcurrently(paths, 1, (path) => discoverer.under(path))).flat();
  const unread = discoverer.unread.filter((observation) => discoverer.isStillUnread(observation));
  return { partitions, logDirectories: discoverer.logDirectories, unread };
}
