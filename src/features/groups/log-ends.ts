import { groupBy } from "../../base/collections.js";
import { greatestOf } from "../../base/longs.js";
import type { Target } from "../../log/discover.js";
import { listTarget } from "../../log/partition.js";
import { type ReplayContext, replayLog } from "../../state/replay-log.js";
import { attempt } from "../../storage/storage.js";

type Named = { topic: string; partition: number };

/** Above any offset, so that a reading starts at the last index entry. */
const THE_END = 2n ** 63n - 1n;

const keyOf = (name: Named | null): string => `${name?.topic}-${name?.partition}`;

/** The partition directories under a command's paths, by name. */
export class LogEnds {
  private readonly targets: Map<string, Target[]>;
  private readonly ends = new Map<string, bigint | null>();

  constructor(
    readonly context: ReplayContext,
    targets: readonly Target[],
  ) {
    const served = targets.filter(({ name, file }) => name?.state === null && file === null);
    this.targets = groupBy(served, ({ name }) => keyOf(name));
  }

  replicasOf(name: Named): Target[] {
    return this.targets.get(keyOf(name)) ?? [];
  }

  /** Null if its last bytes cannot be read. */
  private async endOf(target: Target): Promise<bigint | null> {
    const baseOffset = attempt(() => listTarget(this.context.tree, target))?.segments.at(-1)?.baseOffset ?? null;
    if (baseOffset === null) return null;
    // After a crash the last index entry can lie past the last batch.
    for (const from of [THE_END, baseOffset]) {
      let end = null as bigint | null;
      const skipped = await replayLog(this.context, target, ({ lastOffset }) => (end = lastOffset + 1n), from);
      if (skipped.some(({ resumeOffset }) => resumeOffset === null || end === null || resumeOffset >= end)) return null;
      if (end !== null) return end;
    }
    return baseOffset;
  }

  /** The highest of any replica. Only the end of each is read. */
  async logEndOf(name: Named): Promise<bigint | null> {
    if (this.ends.has(keyOf(name))) return this.ends.get(keyOf(name)) ?? null;
    const ends: bigint[] = [];
    for (const target of this.replicasOf(name)) {
      const end = await this.endOf(target);
      if (end !== null) ends.push(end);
    }
    const end = ends.length === 0 ? null : greatestOf(ends, 0n);
    this.ends.set(keyOf(name), end);
    return end;
  }
}
