// Finds the partitions and lone segments under some paths.

import { observeFailure } from "../features/check/rules/segments.js";
import { type Observation, observe } from "../findings/observation.js";
import {
  baseOffsetInName,
  isDesktopLitter,
  isSegmentName,
  marksLogDirectory,
  type PartitionName,
  parsePartitionName,
} from "../format/files/names.js";
import { attempt, type DirectoryEntry, failureOf, type Storage } from "../storage/storage.js";

/** A partition directory, or one file. */
export interface Target {
  path: string;
  name: PartitionName | null;
  /** The partition directory, if there is one. */
  directory: string | null;
  /** Set when only this file is wanted. */
  file: string | null;
}

export interface Discovery {
  targets: Target[];
  /** The directories that hold a log directory's own files. */
  logDirectories: string[];
  /** The paths that could not be read, or held nothing. */
  observations: Observation[];
}

export const STANDARD_INPUT = "-";
const PARTITION_FILES = ["partition.metadata", "leader-epoch-checkpoint"];

/** Puts `orders-2` before `orders-10`. Intl's collator would cost more start-up time than the rest of a small check. */
function sortedByName(names: readonly string[]): string[] {
  const keyed = names.map((name) => ({ name, key: name.replace(/\d+/g, (digits) => digits.padStart(20, "0")) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0)).map(({ name }) => name);
}

const isLogFile = ({ name, isDirectory }: DirectoryEntry): boolean =>
  !isDirectory && /\.log$/i.test(name) && !isDesktopLitter(name);

function hasPartitionFiles(entries: readonly DirectoryEntry[]): boolean {
  return entries.some(({ name }) => PARTITION_FILES.includes(name));
}

class Discoverer {
  readonly observations: Observation[] = [];
  readonly logDirectories: string[] = [];
  private readonly seen = new Set<string>();

  constructor(private readonly tree: Storage) {}

  /** Null for a path that was reached before, or that failed. */
  under(path: string): Target[] | null {
    try {
      const { kind, identity } = this.tree.status(path);
      if (this.seen.has(identity)) return null;
      if (kind !== "directory") {
        this.seen.add(identity);
        return [this.loneFile(path)];
      }
      const [found, otherLogs]: [Target[], string[]] = [[], []];
      const sizeBefore = this.observations.length;
      const isWhole = this.walk(path, found, otherLogs);
      // Beside real partitions, other .log files are a broker's own text logs. Alone, they may be renamed segments.
      if (found.length === 0)
        return otherLogs.length > 0 || (isWhole && this.observations.length === sizeBefore)
          ? otherLogs.map((log) => this.loneFile(log))
          : null;
      return found;
    } catch (error) {
      this.observations.push(observeFailure(path, failureOf(error)));
      return null;
    }
  }

  private loneFile(path: string): Target {
    const { directory, name: file } = this.tree.split(path);
    const name = path === STANDARD_INPUT ? null : parsePartitionName(this.tree.split(directory).name);
    // Files that merely share a folder say nothing about each other.
    const inPartition =
      isSegmentName(file) && (name !== null || hasPartitionFiles(attempt(() => this.tree.list(directory)) ?? []));
    const isNamed = baseOffsetInName(file) !== null;
    return { path, name: isNamed ? name : null, directory: inPartition ? directory : null, file };
  }

  /** Returns false if part of the directory had been seen before. */
  private walk(directory: string, found: Target[], otherLogs: string[]): boolean {
    const { tree } = this;
    const { identity } = tree.status(directory);
    if (this.seen.has(identity)) return false;
    this.seen.add(identity);
    const entries = tree.list(directory);
    const name = parsePartitionName(tree.split(directory).name);
    if (entries.some((entry) => marksLogDirectory(entry.name))) this.logDirectories.push(directory);
    const logs = entries
      .filter(isLogFile)
      .map((entry) => entry.name)
      .sort();
    if (logs.some(isSegmentName) || (name !== null && hasPartitionFiles(entries)))
      found.push({ path: directory, name, directory, file: null });
    else {
      for (const log of logs) {
        if (baseOffsetInName(log) === null) otherLogs.push(tree.join(directory, log));
        else found.push(this.loneFile(tree.join(directory, log)));
      }
    }

    let isWhole = true;
    for (const child of sortedByName(entries.filter((entry) => entry.isDirectory).map((entry) => entry.name))) {
      const path = tree.join(directory, child);
      try {
        isWhole = this.walk(path, found, otherLogs) && isWhole;
      } catch (error) {
        const failure = failureOf(error);
        // A broker deletes directories as it runs, and lost+found belongs to root.
        if (failure.errorCode !== "ENOENT" && child !== "lost+found")
          this.observations.push(observeFailure(path, failure));
      }
    }
    return isWhole;
  }
}

/** @param topics If any are given, other topics are left out. */
export function discover(tree: Storage, paths: readonly string[], topics: readonly string[] = []): Discovery {
  const discoverer = new Discoverer(tree);
  const { observations, logDirectories } = discoverer;
  const found = paths.flatMap((path) => {
    const targets = discoverer.under(path);
    if (targets?.length === 0)
      observations.push(observe({ code: "nothing-to-check", topics: [] }, "warning", { file: path }));
    return targets ?? [];
  });
  if (topics.length === 0) return { targets: found, observations, logDirectories };

  const absent = topics.filter((topic) => !found.some(({ name }) => name?.topic === topic));
  if (absent.length > 0 && found.length > 0) {
    observations.push(observe({ code: "nothing-to-check", topics: absent }, "warning", { file: paths.join(", ") }));
  }
  return {
    targets: found.filter(({ name }) => name !== null && topics.includes(name.topic)),
    observations,
    logDirectories,
  };
}
