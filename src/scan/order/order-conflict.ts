// No CRC covers a batch's offset. When offsets disagree, these rules choose which batches to blame.
import { MAX_INT32 } from "../../base/longs.js";
import type { Offsets } from "../../base/ranges.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { type Fault, faultOf } from "../summary.js";
import { heaviestChain } from "./heaviest-chain.js";

/** The offset range implied by the file names of a segment and the next one. */
export interface SegmentRange {
  baseOffset: bigint | null;
  /** The next segment's base offset. */
  endOffset: bigint | null;
}

export const MAX_RELATIVE_OFFSET = BigInt(MAX_INT32);
/** No cleaner merges segments this far apart, so a lone offset beyond it is garbage rather than overflow. */
const MAX_OVERFLOW = 1n << 40n;

interface Entry extends Offsets {
  table: BatchTable;
  row: number;
  weight: number;
  bonus: number;
  /** How many of its two neighbours it adjoins exactly. Each is evidence that its offset is right. */
  adjoining: number;
  kept: boolean;
  undecided: boolean;
}

export function highestOffsetOf({ baseOffset, endOffset }: SegmentRange): bigint | null {
  if (endOffset !== null) return endOffset - 1n;
  return baseOffset === null ? null : baseOffset + MAX_RELATIVE_OFFSET;
}

export function differByOneBit(a: bigint, b: bigint): boolean {
  const difference = BigInt.asUintN(64, a ^ b);
  return difference !== 0n && (difference & (difference - 1n)) === 0n;
}

const follows = (a: Entry | undefined, b: Entry | undefined): boolean => a !== undefined && a.last + 1n === b?.first;
const spanOf = (entry: Entry): bigint => BigInt(entry.table.offsetCount(entry.row) || 1);

export class OrderConflict {
  private readonly entries: Entry[] = [];
  private readonly lowest: bigint;
  private readonly highest: bigint;

  /** @param settledLast The last offset of the batches before these, which are already accepted. */
  constructor(
    tables: readonly BatchTable[],
    private readonly settledLast: bigint | null,
    private readonly range: SegmentRange,
  ) {
    for (const table of tables) {
      for (let row = 0; row < table.count; row++) {
        const [first, last] = [table.firstOffset(row), table.lastOffset(row)];
        this.entries.push({
          table,
          row,
          first,
          last,
          weight: 2,
          bonus: 0,
          adjoining: 0,
          kept: false,
          undecided: false,
        });
      }
    }
    const typical = settledLast ?? this.entries[(this.entries.length - 1) >> 1]?.first ?? 0n;
    this.lowest = range.baseOffset ?? typical - MAX_RELATIVE_OFFSET;
    this.highest = highestOffsetOf(range) ?? typical + MAX_RELATIVE_OFFSET;
    this.choose();
  }

  private get nextOffset(): bigint | null {
    return this.settledLast === null ? this.range.baseOffset : this.settledLast + 1n;
  }

  private isOutside(entry: Entry | undefined): entry is Entry {
    return entry !== undefined && (entry.first < this.lowest || entry.last > this.highest);
  }

  /** Whether a batch is outside the segment's range, with no neighbour that supports its offset. */
  private isStray(at: number): boolean {
    const [before, entry, after] = [this.entries[at - 1], this.entries[at] as Entry, this.entries[at + 1]];
    if (entry.adjoining > 0 || (entry.first >= this.lowest && entry.last <= this.highest)) return false;
    if ((this.isOutside(before) && before.last < entry.first) || (this.isOutside(after) && entry.last < after.first))
      return false;
    const expected = before === undefined ? this.nextOffset : before.last + 1n;
    if (before === undefined && this.settledLast !== null && this.settledLast > this.highest)
      return entry.first - this.settledLast > MAX_RELATIVE_OFFSET;
    const mayOverflow =
      this.range.endOffset === null &&
      this.range.baseOffset !== null &&
      entry.last > this.highest &&
      entry.last - this.highest < MAX_OVERFLOW;
    return !mayOverflow || (expected !== null && differByOneBit(entry.first, expected));
  }

  private choose(): void {
    const { entries, nextOffset } = this;
    for (const [at, entry] of entries.entries()) {
      if (at === 0 ? entry.first === nextOffset : follows(entries[at - 1], entry)) entry.adjoining++;
      if (follows(entry, entries[at + 1])) entry.adjoining++;
    }
    // Keep batches that exactly continue the settled ones, as a scan that met no conflict would have.
    let floor = this.settledLast ?? -1n;
    let expected = nextOffset ?? (entries[0]?.adjoining ? entries[0].first : null);
    for (const entry of entries) {
      if (entry.first !== expected || entry.first <= floor || entry.last < entry.first) break;
      entry.kept = true;
      floor = entry.last;
      expected = floor + 1n;
    }
    const possible = entries.filter(
      (entry, at) => entry.first > floor && entry.last >= entry.first && !this.isStray(at),
    );
    for (const [at, entry] of possible.entries())
      entry.bonus = follows(possible[at - 1], entry) && entry.adjoining > 0 ? 1 : 0;
    for (const entry of heaviestChain(possible)) entry.kept = true;
    for (let at = 1; at < entries.length; at++) this.breakTie(at);
  }

  /**
   * When dropping either of two neighbours restores order, as in a compacted log, blames the one that fits elsewhere.
   */
  private breakTie(at: number): void {
    const [before, earlier, later, after] = [-2, -1, 0, 1].map((step) => this.entries[at + step]);
    if (!earlier?.kept || later === undefined || later.kept || earlier.adjoining + later.adjoining > 0) return;
    if (before?.kept === false || after?.kept === false || this.isStray(at)) return;
    const from = before === undefined ? (this.nextOffset ?? 0n) : before.last + 1n;
    const to = after?.first ?? this.highest + 1n;
    if (later.first < from || later.last >= to || (later.first === earlier.first && later.last === earlier.last))
      return;
    if (later.first - from < spanOf(earlier)) return;
    earlier.kept = false;
    const fillsGap =
      later.first - from === spanOf(earlier) || (differByOneBit(earlier.first, from) && after === undefined);
    later.kept = fillsGap || to - earlier.last - 1n < spanOf(later);
    earlier.undecided = !later.kept;
    later.undecided = !later.kept;
  }

  private faultFor(at: number, before: Entry | undefined, after: Entry | undefined): Fault {
    const entry = this.entries[at] as Entry;
    const { table, row, first, undecided } = entry;
    const span = { position: table.positionOf(row), sizeBytes: table.sizeOf(row) };
    const known = { batches: 1, highestOffset: first, undecided };
    const from = before === undefined ? this.nextOffset : before.last + 1n;
    const to = after?.first ?? this.range.endOffset;
    const offsets = spanOf(entry);
    const hasRoom = to === null || to - (from ?? 0n) >= offsets;
    const oneBitOff =
      from !== null && differByOneBit(first, from) && !(before?.first === first && before.last === entry.last);
    const adjoinsNeighbour = entry.adjoining > 0 && !undecided;
    if (
      !hasRoom ||
      adjoinsNeighbour ||
      (to === null && !oneBitOff && !undecided && first >= this.lowest && entry.last <= this.highest)
    ) {
      return faultOf(span, { code: "offset-regression", foundOffset: first }, known);
    }
    const isCertain = from !== null && (to === null ? oneBitOff : to - from === offsets);
    if (!isCertain) return faultOf(span, { code: "bad-base-offset", restoredOffset: null }, known);
    const [claimedFirst, claimedLast] = [from, from + offsets - 1n];
    // A legacy header holds the last offset.
    const restoredOffset = table.magic(row) === 2 ? claimedFirst : claimedLast;
    return faultOf(span, { code: "bad-base-offset", restoredOffset }, { ...known, claimedFirst, claimedLast });
  }

  /** Splits each table into the batches that are kept, and a fault for each batch that is not. */
  verdicts(): Map<BatchTable, (BatchTable | Fault)[]> {
    const { entries } = this;
    const verdicts = new Map<BatchTable, (BatchTable | Fault)[]>();
    let before: Entry | undefined;
    let afterAt = 0;
    let keptFrom = 0;
    for (const [at, entry] of entries.entries()) {
      const { table, row } = entry;
      if (row === 0) verdicts.set(table, []);
      const parts = verdicts.get(table) as (BatchTable | Fault)[];
      if (entry.kept) {
        if (row === 0 || !entries[at - 1]?.kept) keptFrom = row;
        if (row === table.count - 1 || !entries[at + 1]?.kept) parts.push(table.slice(keptFrom, row + 1));
        before = entry;
        continue;
      }
      for (afterAt = Math.max(afterAt, at); entries[afterAt]?.kept === false; ) afterAt++;
      const previous = parts.at(-1);
      const continuesRegression =
        previous !== undefined &&
        "shape" in previous &&
        previous.shape.code === "offset-regression" &&
        entry.adjoining > 0;
      if (continuesRegression) {
        previous.sizeBytes += table.sizeOf(row);
        previous.batches = (previous.batches ?? 0) + 1;
        if (entry.first > (previous.highestOffset ?? -1n)) previous.highestOffset = entry.first;
      } else parts.push(this.faultFor(at, before, entries[afterAt]));
    }
    return verdicts;
  }
}
