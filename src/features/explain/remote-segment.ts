// Finds the remote segment that holds an offset or a position.

import { UsageError } from "../../base/errors.js";
import { findingOf } from "../../findings/finding.js";
import type { Partition, SegmentFile } from "../../log/partition.js";
import { chainOf } from "../../log/remote/chain.js";
import { observeUnreadable } from "../../log/remote/damage.js";
import { inventoryOf } from "../../log/remote/inventory.js";
import { isRemote } from "../../log/remote/place.js";
import type { Focus } from "./locate.js";

export interface FoundSegment {
  /** The segment as a partition of one file, so that it can be checked by itself. */
  file: Partition;
  segment: SegmentFile;
}

/** Null if the partition has no remote part, or the focus is in its local one. */
export async function remoteSegmentFor(partition: Partition, focus: Focus): Promise<FoundSegment | null> {
  const tier = isRemote(partition) ? partition : partition.tier;
  const offset = "offset" in focus ? focus.offset : null;
  if (tier === undefined || (offset === null && tier.file === null)) return null;
  const inventory = await inventoryOf(tier);
  if (offset !== null && offset >= (inventory.local?.firstOffset ?? offset + 1n)) return null;
  const chain = await chainOf(tier, inventory, offset, offset);
  const link = chain.findLast(({ copy }) => copy.baseOffset <= (offset ?? 0n)) ?? chain[0];
  if (link === undefined) throw new UsageError(`${tier.path}: no remote segment has offset ${offset}.`);
  const segment = await link.inspect();
  const { storage } = tier.remote;
  const [refusal] = observeUnreadable(segment, storage.keyring !== null);
  if (refusal !== undefined) throw new UsageError(`${segment.path}: ${findingOf(refusal).message}`);
  const { sizeBytes } = await storage.status(segment.path);
  if ("position" in focus && focus.position >= sizeBytes)
    throw new UsageError(`${segment.path} has only ${sizeBytes} bytes.`);
  const { directory, name } = storage.split(segment.path);
  const remote = { ...tier.remote, directories: [directory], owner: null };
  return { file: { ...tier, path: segment.path, file: name, remote }, segment: { ...segment, file: name } };
}
