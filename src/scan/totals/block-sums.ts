// Sums of batch hashes over blocks of offsets. A block's bounds are multiples of its size, and sums add up, so two
// replicas can be compared whatever their segments' boundaries and the size of their blocks.
import { FLAG_THINNED, FLAG_UNOPENED } from "../../../assembly/abi.js";
import { DELETE_HORIZON } from "../../../assembly/kafka-format.js";
import { firstIndex } from "../../base/collections.js";
import type { BatchTable } from "../../kernel/batch-table.js";

export const MAX_BLOCKS = 16;
/** Replicas compact at their own pace, and an unopened wrapper's record count is unknown. */
const INCOMPARABLE = FLAG_THINNED | DELETE_HORIZON | FLAG_UNOPENED;

/** A batch counts in the block of its last offset. */
export interface BlockSums {
  /** A block holds 2^bits offsets. */
  bits: bigint;
  firstBlock: bigint;
  /** Null for a block that lacks a record, and so may differ from a healthy replica's. */
  sums: (number | null)[];
}

export const noBlocks = (): BlockSums => ({ bits: 0n, firstBlock: 0n, sums: [] });

function addAt(blocks: BlockSums, offset: bigint, sum: number | null): void {
  const at = Number((offset >> blocks.bits) - blocks.firstBlock);
  const known = blocks.sums[at] ?? null;
  blocks.sums[at] = known === null || sum === null ? null : (known + sum) >>> 0;
}

/** The same sums in blocks of at least 2^`leastBits` offsets, with room for `first` to `last` too. */
export function regrouped(blocks: BlockSums, first: bigint, last: bigint, leastBits = 0n): BlockSums {
  const { firstBlock, sums } = blocks;
  const [ownFirst, ownLast] = [firstBlock << blocks.bits, (firstBlock + BigInt(sums.length - 1)) << blocks.bits];
  const low = sums.length > 0 && ownFirst < first ? ownFirst : first;
  const high = sums.length > 0 && ownLast > last ? ownLast : last;
  let bits = leastBits > blocks.bits ? leastBits : blocks.bits;
  while ((high >> bits) - (low >> bits) >= MAX_BLOCKS) bits++;
  const count = Number((high >> bits) - (low >> bits)) + 1;
  if (bits === blocks.bits && count === sums.length) return blocks;
  const wider = { bits, firstBlock: low >> bits, sums: new Array<number | null>(count).fill(0) };
  addBlocks(wider, blocks);
  return wider;
}

/** `into` must have room for them, in blocks no smaller. */
export function addBlocks(into: BlockSums, { bits, firstBlock, sums }: BlockSums): void {
  for (const [at, sum] of sums.entries()) addAt(into, (firstBlock + BigInt(at)) << bits, sum);
}

/** Marks the blocks of these offsets as not comparable. */
export function voidOffsets(blocks: BlockSums, first: bigint, last: bigint): void {
  const indexOf = (offset: bigint): number => Math.max(Number((offset >> blocks.bits) - blocks.firstBlock), -1);
  if (first <= last) blocks.sums.fill(null, Math.max(indexOf(first), 0), indexOf(last) + 1);
}

/** Follows the intact batches of one segment. */
export class BlockSummer {
  blocks = noBlocks();
  private expected: bigint | null = null;

  add(table: BatchTable): void {
    const last = table.lastOffset(table.count - 1);
    const blocks = regrouped(this.blocks, table.firstOffset(0), last);
    this.blocks = blocks;
    for (let from = 0; from < table.count; ) {
      const blockEnd = ((table.lastOffset(from) >> blocks.bits) + 1n) << blocks.bits;
      const to = last < blockEnd ? table.count : firstIndex(table.count, (row) => table.lastOffset(row) >= blockEnd);
      const { flags, greatestGap, hash } = table.slice(from, to).overview;
      const first = table.firstOffset(from);
      addAt(blocks, blockEnd - 1n, hash);
      if (flags & INCOMPARABLE || greatestGap > 0) voidOffsets(blocks, first, blockEnd - 1n);
      voidOffsets(blocks, this.expected ?? first, first - 1n);
      this.expected = table.lastOffset(to - 1) + 1n;
      from = to;
    }
  }
}
