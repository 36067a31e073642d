// Reads a partition's objects in tiered storage, and holds them to its remote metadata.

import { sum } from "../../../base/collections.js";
import { mapConcurrently } from "../../../base/tasks.js";
import { inBucket, observeFailure } from "../../../findings/observation.js";
import { isTrouble } from "../../../findings/verdict.js";
import { endOffsetOf } from "../../../log/log-end.js";
import { REMOTE_PLACE } from "../../../log/remote/damage.js";
import { type Copy, type Inventory, inventoryOf, servedCopies, storedBytesOf } from "../../../log/remote/inventory.js";
import type { RemotePartition } from "../../../log/remote/place.js";
import { failureOf, nullIfUnreadable } from "../../../storage/failures.js";
import type { CheckContext, PartitionReading } from "../read-partition.js";
import { type CheckedCopy, checkCopy } from "./check-copy.js";
import { judgeRemoteLog } from "./rules.js";

/** Enough to keep the scans busy while other segments wait for their small objects. */
const COPIES_AT_ONCE = 24;

const versionOf = ({ objects, record }: Copy): string =>
  `${record?.state} ${Array.from(objects, ([suffix, { stamp }]) => suffix + stamp).sort()}`;

/** Like `PartitionReader`: a later read scans only the segments that have changed, or could not be fetched. */
export class RemoteReader {
  readonly canRepeat = true;
  private isRepeat = false;
  private readonly known = new Map<string, { version: string; checked: CheckedCopy }>();

  constructor(
    private readonly partition: RemotePartition,
    private readonly context: CheckContext,
  ) {}

  forget(): void {}

  async read(): Promise<PartitionReading> {
    const { partition, context } = this;
    const { owner, topicId, storage } = partition.remote;
    const place = { ...REMOTE_PLACE, name: partition.name };
    // A broker that was caught between two steps needs a moment.
    if (this.isRepeat) await context.settled();
    const inventory = await inventoryOf(partition, this.isRepeat).catch(failureOf);
    if ("errorCode" in inventory)
      return { facts: { segments: [], ...place }, observations: [inBucket(observeFailure(null, inventory))] };

    const all = await mapConcurrently(servedCopies(inventory), COPIES_AT_ONCE, (copy) =>
      this.checkOnce(copy, inventory),
    );
    this.isRepeat = true;
    const isTroubled = all.some(({ observations }) => observations.some(isTrouble));
    // A broker records a deletion before it starts on it.
    const now = isTroubled && inventory.recorded !== null ? await owner?.recorded(true) : undefined;
    const states = now !== undefined && "segments" in now ? now.segments : null;
    for (const one of states === null ? [] : all)
      if (states?.get(one.segment.copy.id)?.state !== "finished") one.observations = [];
    const localEnd =
      isTroubled && owner?.local ? await endOffsetOf(owner.local, context.controls).catch(nullIfUnreadable) : null;

    const { layout, recorded } = inventory;
    const evidence = { inventory, localEnd, hasKey: storage.keyring !== null };
    const { counted, observations } = judgeRemoteLog(partition, all, evidence);
    return {
      facts: { segments: counted.flatMap(({ scanned }) => scanned ?? []), ...place },
      observations,
      remote: {
        layout,
        topicId,
        hasMetadata: recorded !== null,
        segments: counted.length,
        storedBytes: sum(counted, ({ segment }) => storedBytesOf(segment.copy)),
      },
    };
  }

  private async checkOnce(copy: Copy, { layout }: Inventory): Promise<CheckedCopy> {
    const version = versionOf(copy);
    const known = this.known.get(copy.stem);
    const mayPass = known?.checked.observations.some(({ fact }) => fact.code === "unreadable-file");
    if (known?.version === version && !mayPass) return { ...known.checked };
    const checked = await checkCopy(this.partition, copy, layout, this.context, this.isRepeat);
    this.known.set(copy.stem, { version, checked });
    return { ...checked };
  }
}
