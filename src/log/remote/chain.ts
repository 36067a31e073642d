// Chooses the remote segments that make up a log, as a broker does: by offset and leader epoch.

import { lower, MAX_INT64 } from "../../base/longs.js";
import { mapConcurrently, once } from "../../base/tasks.js";
import type { EpochEntry } from "../../format/files/checkpoint.js";
import { type Copy, type Inventory, servedCopies } from "./inventory.js";
import { agreedEnds } from "./lineage.js";
import type { RemotePartition } from "./place.js";
import { inspectCopy, missingObjects, type RemoteSegment } from "./segment.js";

/** One segment's share of the log. */
export interface Link {
  copy: Copy;
  /** Where its share ends. Null if that is known only once it has been read. */
  endOffset: bigint | null;
  /** Where the next link or the local log starts. */
  nextOffset: bigint | null;
  inspect(): Promise<RemoteSegment>;
}

interface Candidate extends Omit<Link, "nextOffset"> {
  lastOffset: bigint | null;
  epochs: EpochEntry[];
  /** How far its objects look whole. */
  rank: number;
}

/** The least rank of a segment whose records are all there. */
const UNCUT = 3;

/** With no metadata only a manifest says where a segment ends, so none is fetched that the bounds rule out. */
function mayBeNeeded(inventory: Inventory, from: bigint | null, to: bigint | null): Copy[] {
  const served = servedCopies(inventory);
  const bound = to === null ? undefined : served.find(({ baseOffset }) => baseOffset > to)?.baseOffset;
  const copies = served.filter(({ baseOffset }) => baseOffset <= (bound ?? baseOffset));
  if (inventory.recorded !== null || from === null) return copies;
  const whole = copies.filter((copy) => copy.baseOffset <= from && missingObjects(copy, inventory.layout).length === 0);
  // The one before has the snapshot of the transactions that are open.
  const first = whole.at(-2)?.baseOffset ?? 0n;
  return copies.filter(({ baseOffset }) => baseOffset >= first);
}

async function candidateOf({ remote }: RemotePartition, { layout }: Inventory, copy: Copy): Promise<Candidate> {
  const inspect = once(() => inspectCopy(remote.storage, copy, layout));
  const { record, objects } = copy;
  const known = record === null ? await inspect() : null;
  const endOffset = record === null ? (known?.endOffset ?? null) : record.lastOffset + 1n;
  const isCut =
    known?.cutFromBytes != null ||
    (layout === "kafka" && (objects.get(".log")?.sizeBytes ?? 0) < (record?.sizeBytes ?? 0));
  const rank =
    objects.has(".log") && known?.state !== "lost"
      ? (isCut ? 1 : UNCUT) + Number(missingObjects(copy, layout).length === 0)
      : 0;
  return {
    copy,
    endOffset,
    lastOffset: endOffset && endOffset - 1n,
    inspect,
    epochs: (record ?? known)?.epochs ?? [],
    rank,
  };
}

const sizeOf = ({ copy }: Candidate): number => copy.objects.get(".log")?.sizeBytes ?? 0;

function isBetter(a: Candidate, b: Candidate): boolean {
  if (a.rank !== b.rank) return a.rank > b.rank;
  return a.endOffset === b.endOffset ? sizeOf(a) > sizeOf(b) : (a.endOffset ?? -1n) > (b.endOffset ?? -1n);
}

/** In log order. Links may overlap, and there may be gaps between them. */
export async function chainOf(
  partition: RemotePartition,
  inventory: Inventory,
  from: bigint | null,
  to: bigint | null,
): Promise<Link[]> {
  const { local } = inventory;
  const localStart = local?.firstOffset ?? null;
  const copies = mayBeNeeded(inventory, from, to).filter(
    ({ baseOffset }) => localStart === null || baseOffset < localStart,
  );
  const all = await mapConcurrently(copies, partition.storage.maxRequests, (copy) =>
    candidateOf(partition, inventory, copy),
  );
  const spans = all.map(({ copy: { baseOffset }, lastOffset, epochs }) => ({
    baseOffset,
    lastOffset: lastOffset ?? baseOffset,
    epochs,
  }));
  for (const [at, agreed] of agreedEnds(spans, local).entries()) {
    const candidate = all[at] as Candidate;
    if (candidate.lastOffset !== null) candidate.endOffset = lower(agreed, localStart ?? agreed);
  }
  const usable = all.filter(({ copy, endOffset }) => endOffset === null || endOffset > copy.baseOffset);

  const chain: Candidate[] = [];
  let open: Candidate[] = [];
  for (let next = 0, reached = -1n; ; ) {
    open = open.filter(({ endOffset }) => endOffset !== null && endOffset > reached);
    const nextBase = usable[next]?.copy.baseOffset;
    if (open.length === 0 && nextBase === undefined) break;
    const start = open.length === 0 && (nextBase as bigint) > reached ? (nextBase as bigint) : reached;
    for (; next < usable.length && (usable[next] as Candidate).copy.baseOffset <= start; next++) {
      const candidate = usable[next] as Candidate;
      const { endOffset, copy } = candidate;
      // Only the metadata is trusted to say that a whole segment need not be read.
      const isNew =
        copy.record === null && candidate.rank >= UNCUT && copy.baseOffset > (chain.at(-1)?.copy.baseOffset ?? -1n);
      if (isNew && endOffset !== null && endOffset <= reached) chain.push(candidate);
      else if (endOffset === null ? copy.baseOffset >= reached : endOffset > reached) open.push(candidate);
    }
    const best = open.reduce<Candidate | null>((a, b) => (a === null || isBetter(b, a) ? b : a), null);
    if (best === null) continue;
    chain.push(best);
    // Past a segment that is not whole, any that overlaps it may have some of its offsets.
    const isWhole = best.rank >= UNCUT && best.endOffset !== null;
    open = open.filter((other) => other !== best);
    reached = isWhole ? (best.endOffset as bigint) : start;
  }
  return chain.map(({ copy, endOffset, inspect, rank }, at) => {
    const nextOffset = chain[at + 1]?.copy.baseOffset ?? localStart;
    const isTakenOver = rank < UNCUT && (chain[at + 1]?.rank ?? 0) >= UNCUT;
    return {
      copy,
      inspect,
      nextOffset,
      endOffset: isTakenOver ? lower(endOffset ?? MAX_INT64, nextOffset as bigint) : endOffset,
    };
  });
}
