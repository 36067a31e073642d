// Reads a tiered partition as one log: its remote segments, then its local ones.

import { lower, MAX_INT64 } from "../../base/longs.js";
import { mapConcurrently, once } from "../../base/tasks.js";
import { inBucket, type Observation, observeFailure } from "../../findings/observation.js";
import type { AbortedTransaction } from "../../format/files/side-indexes.js";
import { readIndexes, readSibling } from "../../scan/scan-file.js";
import { failureOf } from "../../storage/failures.js";
import type { Bounds } from "../bounds.js";
import type { Partition } from "../partition.js";
import { type LogItem, type LogSegment, segmentAbout } from "../scan-log.js";
import { abortedIn, logOfPartition, type PartitionLog, seekIn, stableOffsetIn } from "../seek.js";
import { chainOf, type Link } from "./chain.js";
import {
  endingBefore,
  observeCopies,
  observeGap,
  observeUnconfirmed,
  observeUnreadable,
  REMOTE_PLACE,
  RemoteDamage,
} from "./damage.js";
import { observeRemoteEpochs } from "./epoch-rule.js";
import { inventoryOf, isUnderWay } from "./inventory.js";
import type { RemotePartition } from "./place.js";

/** A link's items: the scan's, up to the end of its share, and then the gap before the next. */
async function* itemsOf(
  { remote }: RemotePartition,
  { endOffset, nextOffset, inspect }: Link,
  startOffset: bigint,
  own: LogSegment,
  scanned: AsyncGenerator<LogItem>,
): AsyncGenerator<LogItem> {
  const segment = await inspect();
  const damage = new RemoteDamage(segment);
  /** Null once a loss or a failure leaves it unknown. */
  let unseen = segment.state === "readable" ? own.baseOffset : null;
  let isThinned = false;
  const tell = (found: readonly Observation[]): LogItem[] =>
    found.flatMap((observation) => {
      const { lostOffsets, fact } = observation;
      if (lostOffsets !== null || fact.code === "unreadable-file")
        unseen = lostOffsets?.last == null ? null : lostOffsets.last + 1n;
      if ((lostOffsets?.last ?? startOffset) < startOffset) return [];
      return { segment: own, observation: endingBefore(observation, endOffset ?? nextOffset) };
    });
  const isDone = (): boolean => endOffset !== null && unseen !== null && unseen >= endOffset;

  if (segment.state !== "readable") yield* tell(observeUnreadable(segment, remote.storage.keyring !== null));
  else {
    for await (const item of scanned) {
      if ("observation" in item) yield* tell([damage.restate(item.observation)]);
      else {
        const ofSegment = item.batches.filter(
          ({ baseOffset }) => baseOffset >= segment.baseOffset && baseOffset < (segment.endOffset ?? MAX_INT64),
        );
        const batches = ofSegment.filter(
          ({ baseOffset, lastOffset }) => lastOffset >= startOffset && baseOffset < (endOffset ?? MAX_INT64),
        );
        for (const { baseOffset, lastOffset } of ofSegment) {
          isThinned ||= unseen !== null && baseOffset > unseen;
          unseen = lastOffset + 1n;
        }
        if (batches.length > 0) yield { ...item, batches };
      }
      if (isDone()) break;
    }
    if (!isDone()) yield* tell(damage.atEnd(unseen));
  }
  // A manifest's end counts only as far as the batches bear it out.
  const isBorneOut = endOffset === null || segment.copy.record !== null || isThinned || unseen === null;
  const reached = isBorneOut ? (endOffset ?? unseen) : lower(endOffset, unseen as bigint);
  if (reached !== null && nextOffset !== null && reached < nextOffset)
    yield { segment: own, observation: observeGap(reached, nextOffset - 1n, segment.copy.record !== null) };
}

/** A segment's manifest and indexes are fetched only when the reader gets there, or has to start inside it. */
async function segmentOf(
  partition: RemotePartition,
  link: Link,
  startOffset: bigint,
  from: bigint | null,
  since: bigint | null,
): Promise<LogSegment> {
  const { storage } = partition;
  const { copy, inspect } = link;
  const [file, path] = [`${copy.fileStem}.log`, `${copy.stem}.log`];
  const isInside = (from !== null && from > copy.baseOffset) || since !== null;
  const inspected = isInside || copy.record === null ? await inspect() : null;
  const start = isInside && inspected?.state === "readable" ? await seekIn(partition, inspected, from, since) : null;
  const own: LogSegment = {
    file,
    baseOffset: start?.baseOffset ?? copy.baseOffset,
    endOffset: copy.record === null ? (inspected?.endOffset ?? null) : copy.record.lastOffset + 1n,
    hasIndex: false,
    position: start?.position ?? 0,
    open: () => storage.open(path).catch((error: unknown) => inBucket(observeFailure(file, failureOf(error)))),
    indexes: async () => readIndexes(storage, await inspect()),
    remote: { place: REMOTE_PLACE, itemsOf: (scanned) => itemsOf(partition, link, startOffset, own, scanned) },
  };
  return own;
}

/** An offset at or below `offset` where no transaction is open. A remote snapshot is of its segment's end. */
async function stableStart({ storage }: Partition, chain: readonly Link[], offset: bigint): Promise<bigint | null> {
  const before = chain.findLast(({ endOffset }) => endOffset !== null && endOffset <= offset);
  const segment = await before?.inspect();
  if (segment?.state !== "readable" || segment.endOffset === null || segment.endOffset !== before?.endOffset)
    return null;
  return stableOffsetIn(await readSibling(storage, segment.path, ".snapshot"), segment.endOffset);
}

/** Null unless there is no gap, and every segment's transaction index was read or is known to be empty. */
async function readAborted({ storage }: Partition, chain: readonly Link[]): Promise<AbortedTransaction[] | null> {
  if (chain.some(({ endOffset, nextOffset }) => nextOffset !== null && (endOffset ?? -1n) < nextOffset)) return null;
  const files = await mapConcurrently(chain, storage.maxRequests, async ({ copy, inspect }) => {
    const { aiven, path } = await inspect();
    const isEmpty = copy.record?.hasTransactionIndex === false || aiven?.manifest.indexes.has(".txnindex") === false;
    return isEmpty ? new Uint8Array(0) : readSibling(storage, path, ".txnindex");
  });
  return abortedIn(files);
}

/** Like `logOfPartition`, for a directory in a bucket, with the local log if that is known. */
export async function logAcrossTiers(
  partition: RemotePartition,
  bounds: Bounds,
  committed: boolean,
): Promise<PartitionLog> {
  const { fromOffset, since } = bounds;
  // A marker can lie past the bounds.
  const to = committed ? null : bounds.toOffset;
  const inventory = await inventoryOf(partition);
  const owner = partition.remote.owner?.local ?? null;
  const localStart = inventory.local?.firstOffset ?? null;

  let chain = await chainOf(partition, inventory, fromOffset, to);
  const from = committed && fromOffset !== null ? await stableStart(partition, chain, fromOffset) : fromOffset;
  if (from !== fromOffset && inventory.recorded === null) chain = await chainOf(partition, inventory, from, to);
  const isWanted = ({ copy: { baseOffset, record }, endOffset, nextOffset }: Link): boolean => {
    const hasGap = endOffset === null || endOffset < (nextOffset ?? endOffset);
    const isOld =
      !committed && since !== null && record !== null && record.maxTimestamp >= 0n && record.maxTimestamp < since;
    const end = hasGap ? nextOffset : endOffset;
    return (from === null || end === null || end > from) && (to === null || baseOffset <= to) && (hasGap || !isOld);
  };
  const isOtherBucket = inventory.recorded !== null && !partition.remote.owner?.isBucketKnown;
  const wanted = chain.filter((link) => isWanted(link) && !isOtherBucket);
  const segments = await mapConcurrently(wanted, partition.storage.maxRequests, (link) =>
    segmentOf(partition, link, inventory.logStartOffset ?? 0n, from, committed || link !== wanted[0] ? null : since),
  );

  // Without the metadata, retention may have deleted what the checkpoint still counts.
  const [start, first] = [inventory.recorded && inventory.logStartOffset, chain[0]?.copy.baseOffset ?? localStart];
  if (start !== null && first !== null && start < first)
    segments.unshift(segmentAbout(observeGap(start, first - 1n, true)));
  const unread = [...inventory.unread];
  if (isOtherBucket && chain.some(isWanted)) unread.push(observeUnconfirmed("other-bucket", []));
  if (inventory.recorded === null)
    unread.push(
      ...observeCopies(
        "unused-objects",
        inventory.copies.filter((copy) => isUnderWay(copy, inventory)),
      ),
    );
  // A checkpoint that has the wrong epochs is the cause of the gaps that follow.
  const hasGap = chain.some(({ endOffset, nextOffset }) => endOffset !== null && endOffset < (nextOffset ?? 0n));
  const ofEpochs =
    inventory.local && (hasGap || (start !== null && start < (first ?? 0n)))
      ? observeRemoteEpochs(inventory.local, inventory.recorded)
      : [];
  const { logStartOffset, unrecordedReason: reason } = inventory;
  if (reason !== null && logStartOffset !== null && first !== null && (from ?? 0n) < first && logStartOffset < first)
    unread.push(observeUnconfirmed("log-start", [{ first: logStartOffset, last: first - 1n }]));

  const readsRemote = localStart === null || from === null || from < localStart;
  const local =
    owner && (await logOfPartition(owner, readsRemote ? { ...bounds, fromOffset: null } : bounds, committed));
  const aborted = once(async () => {
    const parts = await Promise.all([
      readAborted(partition, wanted),
      local === null ? [] : (local.aborted?.() ?? null),
    ]);
    return parts.every((part) => part !== null) ? parts.flat() : null;
  });
  return {
    partition: local?.partition ?? REMOTE_PLACE,
    segments: [...segments, ...(local?.segments ?? [])],
    aborted,
    unread: () => [...unread.map(inBucket), ...ofEpochs, ...(local?.unread() ?? [])],
  };
}
