// Compares two replicas by their digests.

import { higher, lower } from "../../base/longs.js";
import type { Offsets } from "../../base/ranges.js";
import { type BlockSums, regrouped } from "../../scan/totals/block-sums.js";
import type { Digest } from "../check/digest.js";

/** Where two replicas first hold different records. */
export interface Divergence extends Offsets {
  /** `leader-epoch`: they differ from `first` on. `contents`: somewhere in the range. `topic-id`: throughout. */
  kind: "topic-id" | "leader-epoch" | "contents";
  /** Whether it is above one replica's high watermark, so that the replica drops those records when it next follows. */
  isUncommitted: boolean;
}

function epochsDiffer(ours: Digest["epochs"], theirs: Digest["epochs"]): Offsets | null {
  for (let [i, j] = [0, 0]; ; ) {
    const [a, b] = [ours[i], theirs[j]];
    if (a === undefined || b === undefined) return null;
    const [first, last] = [higher(a.first, b.first), lower(a.last, b.last)];
    if (first <= last && a.leaderEpoch !== b.leaderEpoch) return { first, last };
    if (a.last < b.last) i++;
    else j++;
  }
}

const boundsOf = ({ held }: Digest): Offsets => ({ first: held[0]?.first ?? 0n, last: held.at(-1)?.last ?? -1n });

function sumsDiffer(ours: Digest, theirs: Digest): Offsets | null {
  const [a, b] = [boundsOf(ours), boundsOf(theirs)];
  const [first, last] = [higher(a.first, b.first), lower(a.last, b.last)];
  if (first > last) return null;
  const bits = higher(ours.blocks.bits, theirs.blocks.bits);
  const [left, right] = [ours, theirs].map(({ blocks }) => {
    const own = blocks.firstBlock << blocks.bits;
    return regrouped(blocks, own, own, bits);
  }) as [BlockSums, BlockSums];
  // Skip a block in which only one of them starts or ends: it is expected to hold different batches.
  const [from, to] = [(first >> bits) + BigInt(a.first !== b.first), (last >> bits) - BigInt(a.last !== b.last)];
  for (const [at, sum] of left.sums.entries()) {
    const block = left.firstBlock + BigInt(at);
    const other = right.sums[Number(block - right.firstBlock)] ?? null;
    if (block >= from && block <= to && sum !== null && other !== null && sum !== other)
      return { first: higher(block << bits, first), last: lower(((block + 1n) << bits) - 1n, last) };
  }
  return null;
}

export function divergenceOf(ours: Digest, theirs: Digest): Divergence | null {
  if (ours.topicId !== null && theirs.topicId !== null && ours.topicId !== theirs.topicId)
    return {
      kind: "topic-id",
      first: 0n,
      last: higher(boundsOf(ours).last, boundsOf(theirs).last),
      isUncommitted: false,
    };
  const [byEpoch, bySums] = [epochsDiffer(ours.epochs, theirs.epochs), sumsDiffer(ours, theirs)];
  // A batch is summed in the block where it ends, so the sums can differ one block before the epochs do.
  const isByEpoch = byEpoch !== null && (bySums === null || byEpoch.first <= bySums.last + 1n);
  const offsets = isByEpoch ? byEpoch : bySums;
  if (offsets === null) return null;
  const isUncommitted = [ours, theirs].some(
    ({ highWatermark }) => highWatermark !== null && highWatermark <= offsets.first,
  );
  return { kind: isByEpoch ? "leader-epoch" : "contents", ...offsets, isUncommitted };
}
