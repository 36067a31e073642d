// Lists a partition's objects, and pairs them with the remote metadata.

import { ascending, sum } from "../../base/collections.js";
import { ioError } from "../../base/errors.js";
import { greatestOf } from "../../base/longs.js";
import { mapConcurrently } from "../../base/tasks.js";
import type { Observation } from "../../findings/observation.js";

import { INDEXES, type Layout, MANIFEST, parseObjectName } from "../../format/files/remote-names.js";
import { failureOf } from "../../storage/failures.js";
import type { DirectoryEntry, FileStatus } from "../../storage/storage.js";
import { observePartitionEntry } from "../unread-entries.js";
import { startOf } from "./lineage.js";
import {
  type LocalLog,
  type RecordedPartition,
  type RecordedSegment,
  type RemotePartition,
  readLocalLog,
} from "./place.js";

/** One attempt to copy a segment. It may have objects, a record, or both. */
export interface Copy {
  id: string;
  baseOffset: bigint;
  /** The path of its objects, without their suffix. */
  stem: string;
  /** The same, as findings name it. */
  fileStem: string;
  /** By suffix. */
  objects: Map<string, FileStatus>;
  record: RecordedSegment | null;
}

export interface Inventory {
  layout: Layout;
  /** Whether it is a whole directory, named as Aiven's plugin names them. */
  isPluginDirectory: boolean;
  local: LocalLog | null;
  /** Null unless the partition's metadata was read whole. */
  recorded: RecordedPartition | null;
  /** Why not, if it was looked for. */
  unrecordedReason: string | null;
  logStartOffset: bigint | null;
  /** By base offset. */
  copies: Copy[];
  /** What else the directory holds that may be records. */
  unread: Observation[];
}

function layoutOf({ remote }: RemotePartition, copies: readonly Copy[]): Layout {
  if (copies.some(({ objects }) => objects.has(MANIFEST) || objects.has(INDEXES))) return "aiven";
  if (copies.some(({ objects }) => objects.size > Number(objects.has(".log")))) return "kafka";
  return remote.layout ?? "aiven";
}

async function listCopies(partition: RemotePartition, unread: Observation[]): Promise<Map<string, Copy>> {
  const { storage, directories } = partition.remote;
  const onlyStem = parseObjectName(partition.file ?? "")?.stem;
  const copies = new Map<string, Copy>();
  for (const directory of directories) {
    const fileOf = (name: string): string => (directory === directories[0] ? name : storage.join(directory, name));
    const take = async (entry: DirectoryEntry): Promise<void> => {
      const name = entry.isDirectory ? null : parseObjectName(entry.name);
      if (onlyStem !== undefined && name?.stem !== onlyStem) return;
      if (name === null) {
        unread.push(...observePartitionEntry(entry));
        return;
      }
      const { segmentId: id, baseOffset, stem, suffix } = name;
      const status = await storage.objects.status(storage.join(directory, entry.name)).catch(failureOf);
      if ("errorCode" in status && status.errorCode === "ENOENT") return;
      // The whole listing fails, so that an object which is there is never called missing.
      if ("errorCode" in status) throw ioError(status.errorCode ?? "EINVAL", `${entry.name}: ${status.reason}`);
      const place = { stem: storage.join(directory, stem), fileStem: fileOf(stem) };
      const copy = copies.get(stem) ?? { id, baseOffset, ...place, objects: new Map(), record: null };
      copies.set(stem, copy);
      if (copy.stem === place.stem) copy.objects.set(suffix, status);
    };
    const entries = await storage.list(directory).catch((error: unknown) => {
      // A prefix is gone with its last object.
      if (failureOf(error).errorCode === "ENOENT") return [];
      throw error;
    });
    await mapConcurrently(entries, storage.maxRequests, take);
  }
  return copies;
}

/** A broker deletes a local segment only once its copy is recorded as finished. */
function isBehindLocalLog(copies: readonly Copy[], local: LocalLog | null): boolean {
  const ends = copies.flatMap(({ record }) => (record?.wasFinished ? record.lastOffset + 1n : []));
  const recordedEnd = greatestOf(ends, local?.logStartOffset ?? 0n);
  const isUnknown = ({ baseOffset, record }: Copy): boolean =>
    baseOffset >= recordedEnd && (record?.state ?? "copying") === "copying";
  return copies.some((copy) => isUnknown(copy) && copy.baseOffset < (local?.firstOffset ?? 0n));
}

/**
 * Reads the local log's start, then the metadata, then the bucket. In that order a running broker cannot make a
 * finished copy look unfinished.
 */
export async function inventoryOf(partition: RemotePartition, isFresh = false): Promise<Inventory> {
  const { owner, storage } = partition.remote;
  const local = owner?.local ? await readLocalLog(owner.local, isFresh) : null;
  const metadata = (await owner?.recorded(isFresh)) ?? null;
  const recorded = metadata !== null && "segments" in metadata ? metadata : null;
  if (isFresh && owner && partition.remote.directories.length === 0) {
    partition.remote.directories = await owner.findAgain();
    owner.isBucketKnown ||= partition.remote.directories.length > 0;
  }
  const unread: Observation[] = [];
  const byStem = await listCopies(partition, unread);
  for (const record of recorded?.segments.values() ?? []) {
    const { id, baseOffset, state } = record;
    const fileStem = `${String(baseOffset).padStart(20, "0")}-${id}`;
    const stored = byStem.get(fileStem);
    if (stored !== undefined) stored.record = record;
    else if (state === "finished")
      byStem.set(fileStem, {
        id,
        baseOffset,
        stem: storage.join(partition.path, fileStem),
        fileStem,
        objects: new Map(),
        record,
      });
  }
  const copies = [...byStem.values()].sort((a, b) => ascending(a.baseOffset, b.baseOffset) || ascending(a.id, b.id));
  const isBehind = recorded !== null && isBehindLocalLog(copies, local);
  if (isBehind && !isFresh) return inventoryOf(partition, true);
  const trusted = isBehind ? null : recorded;
  const ownReason = metadata !== null && "reason" in metadata ? metadata.reason : null;
  return {
    layout: layoutOf(partition, copies),
    isPluginDirectory: partition.remote.layout === "aiven" && partition.file === null,
    local,
    recorded: trusted,
    unrecordedReason: isBehind ? "the copy of it here is older than the local log" : ownReason,
    logStartOffset: startOf(local, recorded),
    copies: isBehind ? copies.flatMap((copy) => (copy.objects.size === 0 ? [] : { ...copy, record: null })) : copies,
    unread: unread.sort((a, b) => ascending(a.file ?? "", b.file ?? "")),
  };
}

/** The copies that a broker may serve. Without the metadata, that is any that is not wholly below the log's start. */
export function servedCopies(inventory: Inventory): Copy[] {
  const { copies, recorded, logStartOffset } = inventory;
  const start = logStartOffset ?? 0n;
  if (recorded !== null)
    return copies.filter(({ record }) => record?.state === "finished" && record.lastOffset >= start);
  const firstBase = copies.findLast(({ baseOffset }) => baseOffset <= start)?.baseOffset ?? 0n;

  return copies.filter((copy) => copy.baseOffset >= firstBase && !isUnderWay(copy, inventory));
}

/** Aiven's plugin writes the manifest last, so the newest copy is under way until it has one. */
export function isUnderWay({ baseOffset, objects }: Copy, { copies, isPluginDirectory, local }: Inventory): boolean {
  const isNewest = baseOffset === copies.at(-1)?.baseOffset && baseOffset >= (local?.firstOffset ?? 0n);
  return isPluginDirectory && isNewest && !objects.has(MANIFEST);
}

export const storedBytesOf = ({ objects }: Copy): number => sum([...objects.values()], ({ sizeBytes }) => sizeBytes);
