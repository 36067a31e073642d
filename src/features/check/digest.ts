// A summary of a replica's contents, for comparing it with replicas on other hosts.

import { higher } from "../../base/longs.js";
import { appendOffsets, type Offsets, without } from "../../base/ranges.js";
import type { Observation } from "../../findings/observation.js";
import { METADATA_FILE } from "../../format/files/names.js";
import { topicIdIn } from "../../format/files/text-files.js";
import type { ScannedSegment } from "../../log/places.js";
import { addBlocks, type BlockSums, noBlocks, regrouped, voidOffsets } from "../../scan/totals/block-sums.js";
import { type PartitionFacts, scannedSegments } from "./facts.js";
import { showsCompaction } from "./rules/missing-offsets.js";

export interface Digest {
  topicId: string | null;
  highWatermark: bigint | null;
  /** The offsets that can be read, or that compaction has emptied. In order. */
  held: Offsets[];
  /** Where an offset may have no record, as after compaction or a repair. In order. */
  sparse: Offsets[];
  /** From the first to the last intact batch of each leader epoch. In order. */
  epochs: (Offsets & { leaderEpoch: number })[];
  blocks: BlockSums;
}

const MAX_SPARSE_RANGES = 16;

/** The offsets whose records are known to be present. */
export const wholeOffsets = ({ held, sparse }: Digest): Offsets[] => without(held, sparse);

function sparseOf(segments: readonly ScannedSegment[]): Offsets[] {
  const ranges: Offsets[] = [];
  let expected: bigint | null = null;
  for (const { scan } of segments) {
    if (scan.ends === null) continue;
    const gap: Offsets = { first: expected ?? scan.ends.firstOffset, last: scan.ends.firstOffset - 1n };
    for (const { first, last } of gap.first <= gap.last ? [gap, ...scan.sparse] : scan.sparse)
      appendOffsets(ranges, first, last);
    expected = scan.ends.lastOffset + 1n;
  }
  // The cleaner works from the start of the log, so merging the oldest ranges loses the least precision.
  const oldest = ranges.splice(0, Math.max(ranges.length - MAX_SPARSE_RANGES, 0));
  if (oldest[0] !== undefined) (ranges[0] as Offsets).first = oldest[0].first;
  return ranges;
}

function blocksOf(segments: readonly ScannedSegment[]): BlockSums {
  let [blocks, expected]: [BlockSums, bigint | null] = [noBlocks(), null];
  for (const { scan } of segments) {
    if (scan.blocks.sums.length === 0) continue;
    const { bits, firstBlock, sums } = scan.blocks;
    blocks = regrouped(blocks, firstBlock << bits, (firstBlock + BigInt(sums.length - 1)) << bits, bits);
    addBlocks(blocks, scan.blocks);
    const first = scan.ends?.firstOffset ?? 0n;
    // The first call covers a gap between segments, and the second an overlap.
    voidOffsets(blocks, expected ?? first, first - 1n);
    voidOffsets(blocks, first, (expected ?? first) - 1n);
    expected = higher(expected ?? 0n, (scan.ends?.lastOffset ?? 0n) + 1n);
  }
  return blocks;
}

/** Null unless this is a replica that a broker serves. */
export function digestOf(facts: PartitionFacts, observations: readonly Observation[]): Digest | null {
  const { side } = facts;
  if (side === undefined || facts.name?.state !== null) return null;
  const segments = scannedSegments(facts);
  // Without signs of compaction a gap may be a loss, so this replica must not be offered as a copy of those offsets.
  const compacted =
    showsCompaction(segments, side) && !observations.some(({ fact }) => fact.code === "missing-segment");
  const gaps = compacted ? [] : segments.flatMap(({ scan }) => scan.gaps);
  const [held, epochs]: [Digest["held"], Digest["epochs"]] = [[], []];
  let isUnbroken = false;
  for (const segment of facts.segments) {
    for (const epochRange of "scan" in segment ? segment.scan.epochRanges : []) {
      const { firstOffset: first, lastOffset: last, leaderEpoch } = epochRange;
      const [range, epoch] = [held.at(-1), epochs.at(-1)];
      if (last < first || last <= (range?.last ?? -1n)) continue;
      // An unopened legacy wrapper shows only its last offset.
      const mayBridge = isUnbroken && (compacted || epochRange.magic < 2);
      if (range !== undefined && (first <= range.last + 1n || mayBridge)) range.last = last;
      else held.push({ first, last });
      if (epoch?.leaderEpoch === leaderEpoch) epoch.last = last;
      else if (leaderEpoch >= 0) epochs.push({ first: higher(first, (epoch?.last ?? -1n) + 1n), last, leaderEpoch });
      isUnbroken = true;
    }
    if (!("scan" in segment) || segment.scan.stoppedAt !== null) isUnbroken = false;
  }

  const missing = observations.flatMap(({ fact, lostOffsets }): Offsets[] => {
    if (fact.code === "offset-gap") return [{ first: fact.firstOffset, last: fact.lastOffset }];
    return lostOffsets?.first == null || lostOffsets.last === null
      ? []
      : [{ first: lostOffsets.first, last: lostOffsets.last }];
  });
  return {
    topicId: topicIdIn(side.contents.get(METADATA_FILE)),
    highWatermark: side.highWatermark,
    held: without(held, [
      ...missing,
      ...gaps.map(({ fromOffset, toOffset }) => ({ first: fromOffset, last: toOffset - 1n })),
    ]),
    sparse: sparseOf(segments),
    epochs,
    blocks: blocksOf(segments),
  };
}
