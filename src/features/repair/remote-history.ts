// The leader epochs of a partition's remote segments, for a checkpoint that has lost them.

import { higher } from "../../base/longs.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type EpochEntry, epochAt, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { REMOTE_EPOCHS } from "../../format/files/remote-names.js";
import { type Copy, type Inventory, inventoryOf, servedCopies } from "../../log/remote/inventory.js";
import { type EpochSpan, historyOf } from "../../log/remote/lineage.js";
import type { RemotePartition } from "../../log/remote/place.js";
import { inspectCopy } from "../../log/remote/segment.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";

export interface RemoteHistory {
  /** From the log's start on. */
  entries: EpochEntry[];
  /** They are known to hold below this offset. */
  endOffset: bigint;
}

/** From the remote metadata, or else the segment's manifest, or else its own copy of the checkpoint. */
async function spanOf(
  { remote: { storage } }: RemotePartition,
  copy: Copy,
  { layout }: Inventory,
): Promise<EpochSpan | null> {
  const { baseOffset, record, stem } = copy;
  if (record !== null) return record;
  const { epochs, endOffset } = await inspectCopy(storage, copy, layout);
  if (endOffset !== null) return { baseOffset, lastOffset: endOffset - 1n, epochs };
  const bytes = await readFile(storage, stem + REMOTE_EPOCHS).catch(nullIfUnreadable);
  const parsed = bytes && parseEpochCheckpoint(bytes);
  // That copy has the whole history so far.
  return Array.isArray(parsed) && parsed[0]
    ? { baseOffset: parsed[0].startOffset, lastOffset: baseOffset, epochs: parsed }
    : null;
}

/** Null unless the bucket shows where each remote epoch starts. */
export async function remoteHistoryOf(tier: RemotePartition): Promise<RemoteHistory | null> {
  const inventory = await inventoryOf(tier).catch(nullIfUnreadable);
  if (inventory === null || tier.mayLackFiles) return null;
  const { recorded, local } = inventory;
  const start = local?.logStartOffset ?? null;
  const read = await mapConcurrently(servedCopies(inventory), tier.storage.maxRequests, (copy) =>
    spanOf(tier, copy, inventory),
  );
  const spans = read.filter((span) => span !== null);
  const history = historyOf(spans);
  const [first] = history;
  if (first === undefined || spans.length < read.length) return null;
  // Objects that were not found here may have earlier epochs, and a broker would delete them.
  if (recorded === null && start !== null && first.startOffset > start) return null;
  let endOffset = spans[0]?.baseOffset ?? 0n;
  for (const { baseOffset, lastOffset } of spans) {
    // An epoch may have started anywhere in a hole.
    if (baseOffset > endOffset && epochAt(history, baseOffset) !== epochAt(history, endOffset - 1n)) return null;
    endOffset = higher(endOffset, lastOffset + 1n);
  }
  const from = history.findLastIndex(({ startOffset }) => startOffset <= (start ?? -1n));
  const entries = history
    .slice(Math.max(from, 0))
    .map((entry, at) => (at === 0 ? { ...entry, startOffset: start ?? entry.startOffset } : entry));
  return { entries, endOffset };
}
