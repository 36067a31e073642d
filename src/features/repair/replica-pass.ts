// One pass over a replica, which holds some of this log's batches against the replica's.

import { sameBytes } from "../../base/bytes.js";
import { ascending } from "../../base/collections.js";
import { lower, MAX_INT64 } from "../../base/longs.js";
import type { Offsets } from "../../base/ranges.js";
import { appendOffsets, touches } from "../../base/ranges.js";
import type { Batch } from "../../format/batch/batch.js";
import { isCompactedFormOf, type RawHeader } from "../../format/batch/raw-header.js";
import type { BatchRange } from "./batch-ranges.js";
import { edgeOf } from "./batch-ranges.js";
import type { Hole, WorkingLog } from "./working-log.js";

/** Offsets from `from` up to `to`; null for no end. */
export type OffsetWindow = Pick<Hole, "from" | "to">;

export interface Replica {
  path: string;
  /** Whether both directories give the same topic id. */
  hasSameTopicId: boolean;
  highWatermark: bigint | null;
  /** Offsets below this have been compacted. Null if there is no log directory to say. */
  cleanedUpTo: bigint | null;
  /** Reads at least the windows, which are in order, and verifies every record. It also says what it cannot read. */
  read(
    windows: readonly OffsetWindow[],
  ): AsyncIterable<
    { path: string; batches: readonly Batch[] } | { unreadable: OffsetWindow } | { unconfirmed: Offsets }
  >;
}

/** An intact batch of this log next to a hole or in doubt, and whether the replica has the same batch there. */
export interface BoundaryBatch {
  header: RawHeader;
  lastOffset: bigint;
  verdict: "same" | "differs" | null;
  /** The leader epoch of the replica's batch there; null if it has none. */
  replicaEpoch: number | null;
}

/** With no cleaner checkpoint, assume that the replica is compacted if this log appears to be. */
export const mayBeCleaned = (log: WorkingLog, { cleanedUpTo }: Replica, offset: bigint): boolean =>
  cleanedUpTo === null ? log.isCompacted : offset < cleanedUpTo;

function judge(boundary: BoundaryBatch, batch: Batch, mayBeCompacted: boolean): void {
  const { header } = boundary;
  boundary.replicaEpoch = batch.leaderEpoch;
  if (sameBytes(header.bytes, batch.bytes.subarray(0, header.bytes.length))) boundary.verdict = "same";
  else if (!mayBeCompacted || !isCompactedFormOf(header, batch.bytes)) boundary.verdict = "differs";
}

export class ReplicaPass {
  private readonly boundaries = new Map<bigint, BoundaryBatch>();
  /** The offsets that the replica cannot supply or confirm. In order. */
  private readonly unreadable: Offsets[] = [];
  /** Those of them that have valid batches, which may be from another log. In order. */
  private readonly doubtful: Offsets[] = [];
  /** Whether the two have the same topic id, or a batch in common. */
  isSameLog = false;
  /** The last offset of the last compared batch that the two have in common. */
  lastShared = -1n;

  constructor(
    private readonly log: WorkingLog,
    private readonly replica: Replica,
  ) {}

  /** Asks for a range's first or last batch to be compared. */
  async compare(range: BatchRange | undefined, edge: "first" | "last"): Promise<BoundaryBatch | undefined> {
    if (range === undefined) return undefined;
    const header = await edgeOf(this.log.reader, range, edge);
    const lastOffset = header.lastOffset();
    if (!this.boundaries.has(lastOffset))
      this.boundaries.set(lastOffset, { header, lastOffset, verdict: null, replicaEpoch: null });
    return this.boundaries.get(lastOffset);
  }

  /** @param onBatch Gets every batch that is read, in offset order. */
  async read(windows: readonly OffsetWindow[], onBatch?: (path: string, batch: Batch) => void): Promise<void> {
    const { log, replica } = this;
    const boundaries = [...this.boundaries.values()].sort((a, b) => ascending(a.lastOffset, b.lastOffset));
    const [unreadable, unconfirmed]: [OffsetWindow[], Offsets[]] = [[], []];
    let [next, end] = [0, 0n];
    for await (const item of replica.read(windows)) {
      if ("unreadable" in item) unreadable.push(item.unreadable);
      if ("unconfirmed" in item) unconfirmed.push(item.unconfirmed);
      if (!("batches" in item)) continue;
      for (const batch of item.batches) {
        if (batch.baseOffset < end) continue;
        end = batch.lastOffset + 1n;
        for (; (boundaries[next]?.lastOffset ?? end) < end; next++) {
          const boundary = boundaries[next] as BoundaryBatch;
          if (boundary.lastOffset >= batch.baseOffset)
            judge(boundary, batch, log.isCompacted || mayBeCleaned(log, replica, batch.baseOffset));
        }
        onBatch?.(item.path, batch);
      }
    }
    const shared = boundaries.flatMap(({ verdict, lastOffset: last }) =>
      verdict === "same" ? { first: last, last } : [],
    );
    this.isSameLog = replica.hasSameTopicId || shared.length > 0;
    this.lastShared = shared.at(-1)?.last ?? -1n;
    for (const offsets of unconfirmed) if (!touches(shared, offsets)) this.doubtful.push(offsets);
    unreadable.push({ from: lower(end, replica.highWatermark ?? end), to: null });
    const lacking = [...unreadable.map(offsetsIn), ...this.doubtful].filter(({ first, last }) => first <= last);
    for (const { first, last } of lacking.sort((a, b) => ascending(a.first, b.first)))
      appendOffsets(this.unreadable, first, last);
  }

  isReadable(window: OffsetWindow): boolean {
    return !touches(this.unreadable, offsetsIn(window));
  }

  isDoubtful(offsets: Offsets): boolean {
    return touches(this.doubtful, offsets);
  }
}

export const offsetsIn = ({ from, to }: OffsetWindow): Offsets => ({
  first: from,
  last: to === null ? MAX_INT64 : to - 1n,
});
