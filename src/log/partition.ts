// A partition in a storage, and its segments.

import { ascending, firstIndex } from "../base/collections.js";
import { type Observation, observe } from "../findings/observation.js";
import {
  baseOffsetInName,
  isBrokerFileName,
  isDesktopLitter,
  isSegmentName,
  METADATA_FILE,
  offsetsNaming,
  type PartitionName,
  siblingName,
} from "../format/files/names.js";
import { topicIdIn } from "../format/files/text-files.js";
import { nullIfUnreadable } from "../storage/failures.js";
import { readFile } from "../storage/read-file.js";
import type { DirectoryEntry, Storage } from "../storage/storage.js";
import type { LogDirectory } from "./log-directory.js";
import type { SegmentPlace } from "./places.js";
import type { RemotePartition, RemotePlace } from "./remote/place.js";
import { observePartitionEntry } from "./unread-entries.js";

/** A partition directory, or one file that was named by itself. */
export interface Partition {
  storage: Storage;
  path: string;
  /** Null if the directory's name does not give one. */
  name: PartitionName | null;
  /** The partition directory. Null for a file that is not in one. */
  directory: string | null;
  /** Set when only this file is wanted. */
  file: string | null;
  /** That file, placed among its neighbours. */
  loneSegment: SegmentFile | null;
  /** A directory's segments when the logs were opened, in offset order. `listFiles` gives them as they are now. */
  segmentNames: string[];
  /** The directory above it, whether or not that is under the paths. */
  logDirectory: LogDirectory | null;
  /** Whether its own path was given, rather than one above it. */
  isGiven: boolean;
  /** The archive that contains it, if any. */
  archive: string | null;
  /** Set if that archive is cut short, and may lack some of the directory's files. */
  mayLackFiles: boolean;
  /** Set if it lies in tiered storage. Its files are then objects, which `listFiles` does not list. */
  remote?: RemotePlace | undefined;
  /** For a local partition that was opened with its bucket: its part there. */
  tier?: RemotePartition | undefined;
}

export interface SegmentFile extends SegmentPlace {
  path: string;
}

export interface Listing {
  /** In offset order. */
  segments: SegmentFile[];
  /** Every file in the partition directory. */
  names: ReadonlySet<string>;
  /** The entries that are anything but a broker's own files, in a state to be opened. Usually there are none. */
  oddEntries: readonly DirectoryEntry[];
}

/** A directory in the place of a broker's file counts as that file, which then cannot be read. */
export function fileNamesIn(entries: readonly DirectoryEntry[]): Set<string> {
  return new Set(
    entries
      .filter(({ name, isDirectory }) => (!isDirectory || isBrokerFileName(name)) && !isDesktopLitter(name))
      .map(({ name }) => name),
  );
}

/** The offsets of indexes whose segment is gone, and is not being deleted. In order. */
export function orphanOffsets(names: ReadonlySet<string>): bigint[] {
  const isOrphan = (name: string): boolean =>
    name.endsWith(".index") &&
    ![".log", ".log.deleted", ".log.swap"].some((suffix) => names.has(name.replace(/\.index$/, suffix)));
  return offsetsNaming(new Set([...names].filter(isOrphan)), ".index");
}

export async function listDirectory(storage: Storage, directory: string): Promise<Listing> {
  const entries = await storage.list(directory);
  const names = fileNamesIn(entries);
  const files = [...names].filter(isSegmentName).sort();
  const offsets = files.map(baseOffsetInName);
  const orphans = orphanOffsets(names);
  const segments = files.map((file, at) => ({
    file,
    path: storage.join(directory, file),
    baseOffset: offsets[at] ?? null,
    endOffset: offsets[at + 1] ?? null,
    hasIndex: names.has(siblingName(file, ".index")),
    orphanOffset: orphans[firstIndex(orphans.length, (next) => (orphans[next] as bigint) > (offsets[at] ?? 0n))],
  }));
  const oddEntries = entries.filter(
    ({ name, isDirectory, failure }) => isDirectory || failure || !isBrokerFileName(name),
  );
  return { segments, names, oddEntries };
}

/** What a reader of the listed segments would miss. A segment that cannot be opened is left for that reader. */
export function observeUnlisted({ name }: Partition, { segments, oddEntries }: Listing): Observation[] {
  const found = oddEntries
    .filter((entry) => !isSegmentName(entry.name))
    .sort((a, b) => ascending(a.name, b.name))
    .flatMap(observePartitionEntry);
  // A broker empties a directory before it removes it.
  if (segments.length > 0 || name?.state === "delete") return found;
  return [observe({ code: "nothing-to-check", topics: [], isPartition: true }, "warning"), ...found];
}

/**
 * A partition's files as they are now: a running broker may have rolled or deleted segments since the logs were opened.
 * @param isRepeat A lone file's directory is listed again only if this is set, since a shell glob can name thousands of
 * files in one directory.
 */
export async function listFiles(partition: Partition, isRepeat = false): Promise<Listing> {
  const { storage, path, directory, file, loneSegment } = partition;
  const segments = loneSegment === null ? [] : [loneSegment];
  if (directory === null || (file !== null && !isRepeat)) return { segments, names: new Set(), oddEntries: [] };
  if (file === null) return listDirectory(storage, directory);
  const listing = await listDirectory(storage, directory).catch(nullIfUnreadable);
  const now = listing?.segments.find((segment) => segment.file === file);
  return { segments: now === undefined ? segments : [{ ...now, path }], names: new Set(), oddEntries: [] };
}

/** Whether it is a whole directory that a broker serves, and not one that it has set aside. */
export function isServed({ name, file, remote }: Partition): boolean {
  return name?.state === null && file === null && remote === undefined;
}

/** A KRaft snapshot is read like a segment. Its batches are numbered from 0. */
export function kraftSnapshotFile(storage: Storage, directory: string, file: string): SegmentFile {
  return { file, path: storage.join(directory, file), baseOffset: 0n, endOffset: null, hasIndex: false };
}

/** The paths of the segments that were there when the logs were opened. */
export function segmentPaths({ storage, path, loneSegment, segmentNames }: Partition): string[] {
  return loneSegment === null ? segmentNames.map((name) => storage.join(path, name)) : [path];
}

/** A directory that no discovery has found, with nothing around it. */
export function barePartition(storage: Storage, path: string, name: PartitionName | null): Partition {
  const place = { storage, path, name, directory: path, file: null, loneSegment: null, logDirectory: null };
  return { ...place, segmentNames: [], isGiven: false, archive: null, mayLackFiles: false };
}

/** One file of a partition, as if it had been named by itself. */
export function onlySegment(partition: Partition, segment: SegmentFile): Partition {
  return { ...partition, path: segment.path, file: segment.file, loneSegment: segment, segmentNames: [] };
}

/** The id in a partition directory's `partition.metadata`, if that is there and usable. */
export async function topicIdAt(storage: Storage, directory: string): Promise<string | null> {
  const bytes = await readFile(storage, storage.join(directory, METADATA_FILE)).catch(nullIfUnreadable);
  return topicIdIn(bytes)?.slice(0, 22) ?? null;
}
