// The leader epochs of a partition's remote segments, for a checkpoint that has lost them.

import { mapConcurrently } from "../../base/tasks.js";
import { type EpochEntry, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { REMOTE_EPOCHS } from "../../format/files/remote-names.js";
import { type Copy, type Inventory, inventoryOf, servedCopies } from "../../log/remote/inventory.js";
import { historyOf } from "../../log/remote/lineage.js";
import type { RemotePartition } from "../../log/remote/place.js";
import { inspectCopy } from "../../log/remote/segment.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";

/** From the remote metadata, or else the segment's manifest, or else its own copy of the checkpoint. */
async function epochsOf(
  { remote: { storage } }: RemotePartition,
  copy: Copy,
  { layout }: Inventory,
): Promise<EpochEntry[]> {
  const { epochs } = copy.record ?? (await inspectCopy(storage, copy, layout));
  if (epochs.length > 0) return epochs;
  const bytes = await readFile(storage, copy.stem + REMOTE_EPOCHS).catch(nullIfUnreadable);
  const parsed = bytes && parseEpochCheckpoint(bytes);
  return Array.isArray(parsed) ? parsed : [];
}

/** The checkpoint's entries from the log's start on. Null unless the epochs of every remote segment are known. */
export async function remoteHistoryOf(tier: RemotePartition): Promise<EpochEntry[] | null> {
  const inventory = await inventoryOf(tier).catch(nullIfUnreadable);
  if (inventory === null || tier.mayLackFiles) return null;
  const { recorded, local } = inventory;
  const start = local?.logStartOffset ?? null;
  const segments = await mapConcurrently(servedCopies(inventory), tier.storage.maxRequests, async (copy) => ({
    epochs: await epochsOf(tier, copy, inventory),
  }));
  const history = historyOf(segments);
  const [first] = history;
  if (first === undefined || segments.some(({ epochs }) => epochs.length === 0)) return null;
  if (start === null) return history;
  // Objects that were not found here may have earlier epochs, and a broker would delete them.
  if (recorded === null && first.startOffset > start) return null;
  const from = Math.max(
    history.findLastIndex(({ startOffset }) => startOffset <= start),
    0,
  );
  return history.slice(from).map((entry, at) => (at === 0 ? { ...entry, startOffset: start } : entry));
}
