// Turns a partition into a log to read, starting as late as its indexes safely allow.

import { HEADER_BYTES, MIN_LENGTH } from "../../assembly/kafka-format.js";
import { firstIndex } from "../base/collections.js";
import { leastOf } from "../base/longs.js";
import { mapConcurrently, once } from "../base/tasks.js";
import { type Observation, observe, observeFailure } from "../findings/observation.js";
import { RawHeader } from "../format/batch/raw-header.js";
import { EPOCH_FILE, siblingName } from "../format/files/names.js";
import { OffsetIndex } from "../format/files/offset-index.js";
import {
  type AbortedTransaction,
  parseProducerSnapshot,
  parseTransactionIndex,
  TimeIndex,
  TRANSACTION_INDEX_ENTRY_BYTES,
} from "../format/files/side-indexes.js";
import { kindByName } from "../format/files/sniff.js";
import { readIndexes, readSibling } from "../scan/scan-file.js";
import { type BoundedSource, bytesAt } from "../storage/byte-source.js";
import { failureOf, NOT_A_FILE, nullIfUnreadable } from "../storage/failures.js";
import { withSource } from "../storage/input.js";
import { readFile } from "../storage/read-file.js";
import type { Storage } from "../storage/storage.js";
import { type Bounds, NO_BOUNDS } from "./bounds.js";
import { checkpointsOf } from "./log-directory.js";
import { placeOfPartition } from "./log-evidence.js";
import { type Listing, listFiles, observeUnlisted, type Partition, type SegmentFile } from "./partition.js";
import { LONE_INPUT } from "./places.js";
import { observeRemoteOffsets } from "./remote/place.js";
import { type Log, type LogSegment, scanLog } from "./scan-log.js";
import { observeUnreadIndexes, oncePerFile } from "./unread-entries.js";

/** How many entries to try, from the best one backwards, before ignoring the index. */
const MAX_TRIES = 4;

function wholeSegment({ storage, file: loneFile }: Partition, segment: SegmentFile): LogSegment {
  const { file, path } = segment;
  // A pipe can be opened only once, so a second reader shares it.
  const openStream = once(() => storage.open(path));
  const open = async (): Promise<BoundedSource | Observation> => {
    const kind = kindByName(file ?? "");
    if (kind !== null) return observe({ code: "not-a-segment", kind }, "warning", { file });
    try {
      const status = await storage.status(path);
      if (status.kind === "file") return await storage.open(path);
      // Opening a pipe that merely lies in a directory could wait for ever.
      return loneFile === null || status.kind === "directory" ? observeFailure(file, NOT_A_FILE) : await openStream();
    } catch (error) {
      return observeFailure(file, failureOf(error));
    }
  };
  return { ...segment, position: 0, open, indexes: () => readIndexes(storage, segment) };
}

/** Starts at an index entry at or below `offset`, if the batch that it points to confirms it. */
async function startingAt(partition: Partition, segment: SegmentFile, offset: bigint | null): Promise<LogSegment> {
  const whole = wholeSegment(partition, segment);
  const { path, hasIndex, baseOffset } = segment;
  if (offset === null || !hasIndex || offset <= (baseOffset ?? 0n)) return whole;
  const bytes = await readSibling(partition.storage, path, ".index");
  const index = new OffsetIndex(bytes ?? new Uint8Array(0), baseOffset ?? 0n);
  const best = firstIndex(index.count, (entry) => index.offsetOf(entry) > offset) - 1;
  const confirmed = async (source: BoundedSource): Promise<LogSegment> => {
    for (let entry = best; entry >= 0 && entry > best - MAX_TRIES; entry--) {
      const position = Math.max(index.positionOf(entry), 0);
      const header = new RawHeader(position, await bytesAt(source, position, HEADER_BYTES));
      // An older broker's entry names the last offset of several batches, and points at the first.
      const floor = entry === 0 ? (baseOffset ?? 0n) : index.offsetOf(entry - 1);
      const fits = header.offset > floor && header.offset <= index.offsetOf(entry) && index.offsetOf(entry) <= offset;
      if (fits && header.length >= MIN_LENGTH && header.magic <= 2)
        return { ...whole, position, baseOffset: header.firstOffset() ?? floor + 1n };
    }
    return whole;
  };
  const source = best < 0 ? null : await whole.open();
  if (source === null || "fact" in source) return whole;
  return (await withSource(source, confirmed).catch(nullIfUnreadable)) ?? whole;
}

/** Starts at the last time index entry below `since`, if the batch that it names has that timestamp. Null otherwise. */
async function startingAtTime(partition: Partition, segment: SegmentFile, since: bigint): Promise<LogSegment | null> {
  const bytes = segment.hasIndex ? await readSibling(partition.storage, segment.path, ".timeindex") : null;
  const index = new TimeIndex(bytes ?? new Uint8Array(0), segment.baseOffset ?? 0n);
  let entry = -1;
  while (entry + 1 < index.count && index.timestampOf(entry + 1) < since) entry++;
  if (entry < 0) return null;
  const offset = index.offsetOf(entry);
  const start = await startingAt(partition, segment, offset);
  for await (const item of scanLog({ partition: LONE_INPUT, segments: [start] }, {})) {
    if ("observation" in item) return null;
    const batch = item.batches.find(({ lastOffset }) => lastOffset >= offset);
    if (batch !== undefined) return batch.maxTimestamp === index.timestampOf(entry) ? start : null;
  }
  return null;
}

/** Starts as late as either index allows. */
export async function seekIn(
  partition: Partition,
  segment: SegmentFile,
  from: bigint | null,
  since: bigint | null,
): Promise<LogSegment> {
  const byOffset = await startingAt(partition, segment, from);
  const byTime = since === null ? null : await startingAtTime(partition, segment, since);
  return byTime !== null && byTime.position > byOffset.position ? byTime : byOffset;
}

/** The first offset of any transaction that is open in a producer snapshot, or else the snapshot's own. */
export function stableOffsetIn(snapshot: Uint8Array | null, offset: bigint): bigint | null {
  const producers = snapshot === null ? null : parseProducerSnapshot(snapshot);
  if (!Array.isArray(producers)) return null;
  const starts = producers.map((producer) => producer.transactionFirstOffset).filter((start) => start >= 0n);
  return leastOf(starts, offset);
}

/** An offset at or below `offset` where no transaction is open, according to a producer snapshot; else null. */
async function stableStart(storage: Storage, { segments }: Listing, offset: bigint): Promise<bigint | null> {
  const segment = segments.findLast(({ baseOffset }) => baseOffset !== null && baseOffset <= offset);
  const bytes = segment?.hasIndex ? await readSibling(storage, segment.path, ".snapshot") : null;
  return stableOffsetIn(bytes, segment?.baseOffset ?? 0n);
}

/** Null unless every one of these transaction indexes is whole. */
export function abortedIn(files: readonly (Uint8Array | null)[]): AbortedTransaction[] | null {
  const isWhole = (bytes: Uint8Array | null): bytes is Uint8Array =>
    bytes !== null && bytes.length % TRANSACTION_INDEX_ENTRY_BYTES === 0;
  return files.every(isWhole) ? files.flatMap(parseTransactionIndex) : null;
}

async function readAborted(storage: Storage, { segments, names }: Listing): Promise<AbortedTransaction[] | null> {
  const indexed = segments.filter(({ file }) => names.has(siblingName(file ?? "", ".txnindex")));
  const files = await mapConcurrently(indexed, storage.maxRequests, ({ path }) =>
    readSibling(storage, path, ".txnindex"),
  );
  // With no such file at all, a copy that left them out looks the same as a log with no aborts.
  return files.length > 0 ? abortedIn(files) : null;
}

export interface PartitionLog extends Log {
  /** What the directory holds that was not read. It covers the indexes of the segments that were read so far. */
  unread(): Observation[];
}

/** The part of a partition that can hold records within the bounds. It may start before them. */
export async function logOfPartition(
  partition: Partition,
  bounds: Bounds = NO_BOUNDS,
  committed = false,
): Promise<PartitionLog> {
  const { fromOffset, since } = bounds;
  // The marker that ends a transaction can lie past the bounds.
  const toOffset = committed ? null : bounds.toOffset;
  const { storage } = partition;
  const checkpoints = await checkpointsOf(partition);
  const listing = await listFiles(partition);
  const epochFile = listing.names.has(EPOCH_FILE)
    ? await readFile(storage, storage.join(partition.path, EPOCH_FILE)).catch(nullIfUnreadable)
    : null;
  const place = placeOfPartition(partition, checkpoints, listing.names, epochFile);
  // A transaction that opened before the bounds can still hide what lies within them.
  const from = committed && fromOffset !== null ? await stableStart(storage, listing, fromOffset) : fromOffset;
  const wanted = listing.segments.filter(
    ({ baseOffset, endOffset }) =>
      (from === null || endOffset === null || endOffset > from) &&
      (toOffset === null || (baseOffset ?? 0n) <= toOffset),
  );
  const unread = observeUnlisted(partition, listing);
  const firstOffset = listing.segments[0]?.baseOffset ?? null;
  if (from === null || from < (firstOffset ?? 0n))
    unread.push(...observeRemoteOffsets(partition, { logStartOffset: checkpoints.logStartOffset, firstOffset }));
  const segments = await mapConcurrently(wanted, storage.maxRequests, async (segment) => {
    const start = await seekIn(partition, segment, from, committed ? null : since);
    const indexes = async (): ReturnType<typeof readIndexes> => {
      const read = await readIndexes(storage, segment);
      if (partition.file === null) unread.push(...observeUnreadIndexes(segment.file, read.indexFiles));
      return read;
    };
    return { ...start, indexes };
  });
  const aborted = once(() => readAborted(storage, listing));
  return { partition: place, segments, aborted, unread: () => oncePerFile(unread) };
}
