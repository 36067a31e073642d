// Walks the paths that were given, and finds the partitions and log directories under them.

import { mapConcurrently } from "../base/tasks.js";
import { type Observation, observe, observeFailure } from "../findings/observation.js";
import {
  baseOffsetInName,
  EPOCH_FILE,
  isKraftSnapshot,
  isSegmentName,
  METADATA_FILE,
  marksLogDirectory,
  type PartitionName,
  parsePartitionName,
} from "../format/files/names.js";
import { failureOf, nullIfUnreadable } from "../storage/failures.js";
import { STANDARD_INPUT, type Storage } from "../storage/storage.js";
import { fileNamesIn, type Listing, listDirectory, type Partition } from "./partition.js";

/** A partition, before it is linked to its log directory and its archive. */
export type FoundPartition = Pick<Partition, "path" | "name" | "directory" | "file" | "loneSegment" | "segmentNames">;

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
  /** Its `.log` files that do not have a segment's name. */
  otherLogs: string[];
  hasPartitionFiles: boolean;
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

const hasPartitionFiles = (names: ReadonlySet<string>): boolean => names.has(METADATA_FILE) || names.has(EPOCH_FILE);

class Discoverer {
  readonly unread: Observation[] = [];
  readonly logDirectories: string[] = [];
  private readonly seen = new Set<string>();
  /** The directories of lone files, each listed once. */
  private readonly parents = new Map<string, Listing | null>();

  constructor(private readonly storage: Storage) {}

  async under(path: string): Promise<FoundPartition[]> {
    try {
      const { kind, identity } = await this.storage.status(path);
      if (this.seen.has(identity)) return [];
      if (kind !== "directory") {
        this.seen.add(identity);
        return [await this.loneFile(path)];
      }
      const walk: Walk = { partitions: [], otherLogs: [], isPartial: false };
      await this.visit(await this.read(path), walk);
      // Beside real partitions, other .log files are a broker's own text logs. Alone, they may be renamed segments.
      if (walk.partitions.length > 0) return walk.partitions;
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
    const [{ identity }, entries] = await Promise.all([storage.status(path), storage.list(path)]);
    const names = fileNamesIn(entries);
    return {
      path,
      identity,
      name: parsePartitionName(storage.split(path).name),
      segmentNames: [...names].filter(isSegmentName).sort(),
      otherLogs: [...names].filter((name) => /\.log$/i.test(name) && !isSegmentName(name)).sort(),
      hasPartitionFiles: hasPartitionFiles(names),
      isLogDirectory: [...names].some(marksLogDirectory),
      children: sortedByName(entries.filter(({ isDirectory }) => isDirectory).map(({ name }) => name)),
    };
  }

  private async visit(directory: Directory, walk: Walk): Promise<void> {
    const { path, identity, name, segmentNames } = directory;
    walk.isPartial ||= this.seen.has(identity);
    if (this.seen.has(identity)) return;
    this.seen.add(identity);
    if (directory.isLogDirectory) this.logDirectories.push(path);
    if (segmentNames.length > 0 || (name !== null && directory.hasPartitionFiles))
      walk.partitions.push({ path, name, directory: path, file: null, loneSegment: null, segmentNames });
    else {
      for (const log of directory.otherLogs) {
        if (baseOffsetInName(log) === null) walk.otherLogs.push(this.storage.join(path, log));
        else walk.partitions.push(await this.loneFile(this.storage.join(path, log)));
      }
    }
    await this.visitChildren(directory, walk);
  }

  /** Children are listed concurrently and then visited in order, so that the result does not depend on timing. */
  private async visitChildren({ path, children }: Directory, walk: Walk): Promise<void> {
    const listed = await mapConcurrently(children, this.storage.maxRequests, (child) => {
      const childPath = this.storage.join(path, child);
      return this.read(childPath).catch((error: unknown) => {
        const failure = failureOf(error);
        // A broker deletes directories as it runs, and lost+found belongs to root.
        return failure.errorCode === "ENOENT" || child === "lost+found" ? null : observeFailure(childPath, failure);
      });
    });
    for (const child of listed) {
      if (child === null) continue;
      if ("fact" in child) {
        this.unread.push(child);
        walk.isPartial = true;
      } else await this.visit(child, walk);
    }
  }

  private async loneFile(path: string): Promise<FoundPartition> {
    const { directory, name: file } = this.storage.split(path);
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
  return { partitions, logDirectories: discoverer.logDirectories, unread: discoverer.unread };
}
