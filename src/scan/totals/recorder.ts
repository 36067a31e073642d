import { endOf, type Span } from "../../base/span.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import type { SegmentRange } from "../order/evidence.js";
import { type Damage, type Fault, isTail, type Misplaced, type SegmentScan } from "../summary.js";
import { BatchTotals } from "./batch-totals.js";
import { noBlocks } from "./block-sums.js";
import { SeekPoints } from "./seek.js";

/** Next to other damage these are side effects, so the merged damage takes the other's code. */
const SECONDARY: readonly Fault["shape"]["code"][] = ["batch-too-large", "bad-base-offset", "offset-regression"];

function absorb(damage: Damage, next: Fault): void {
  const [rank, nextRank] = [damage, next].map(
    ({ shape }) => SECONDARY.indexOf(shape.code) + 1 || SECONDARY.length + 1,
  ) as [number, number];
  const nextLeads = nextRank > rank || (nextRank === rank && next.sizeBytes > damage.sizeBytes);
  if (nextLeads && next.shape.code !== damage.shape.code) damage.shape = next.shape;
  damage.sizeBytes += next.sizeBytes;
  damage.batches = damage.batches === null || next.batches === null ? null : damage.batches + next.batches;
  if (damage.highestOffset !== null && (next.highestOffset === null || next.highestOffset > damage.highestOffset)) {
    damage.highestOffset = next.highestOffset;
  }
  damage.claimedLast = next.claimedLast;
  damage.proven &&= next.proven;
  damage.undecided ||= next.undecided;
  damage.untestedHeaders += next.untestedHeaders;
}

/** Takes a segment's settled tables and faults in order, and gives each fault the offsets on either side of it. */
export class ScanRecorder {
  readonly scan: SegmentScan = {
    sizeBytes: 0,
    batches: 0,
    records: 0,
    ends: null,
    damage: [],
    epochRanges: [],
    conflictingBatches: [],
    unconfirmed: [],
    gaps: [],
    hasMoreGaps: false,
    hasThinnedBatch: false,
    lastDataTimestamp: null,
    lastBatch: null,
    indexes: { offsetIndex: null, timeIndex: null, indexedBeyond: null, maxTimestamp: -1 },
    producers: { traces: [], aborts: [], breaks: [], isWhole: true },
    blocks: noBlocks(),
    sparse: [],
    belowBase: null,
    overflow: null,
    overlap: null,
    otherKind: null,
    stoppedAt: null,
  };
  readonly totals: BatchTotals;
  private readonly seekPoints: SeekPoints;
  private open: Damage | null = null;
  private nextOffset: bigint | null;

  constructor(range: SegmentRange, index: OffsetIndex | null, maxGaps: number) {
    this.seekPoints = new SeekPoints(index);
    this.totals = new BatchTotals(this.scan, range, this.seekPoints, maxGaps);
    this.nextOffset = range.baseOffset;
  }

  /** Whether the next batch's first offset is needed, as the end of a loss or the start of the segment. */
  get needsFirstOffset(): boolean {
    return this.open !== null || this.scan.ends === null;
  }

  /** Returns the damage that this table ends, if any. */
  addBatches(table: BatchTable): Damage | null {
    const closed = this.close(table.firstOffset(0), table.maxTimestamp(0));
    this.totals.add(table, closed === null ? this.nextOffset : null);
    this.nextOffset = table.lastOffset(table.count - 1) + 1n;
    return closed;
  }

  /** Adjacent faults become one, unless they differ in kind and the offset between them is known. */
  addFault(fault: Fault): Damage | null {
    const { open } = this;
    if (fault.misplaced !== null) this.addConflict(fault, fault.misplaced);
    let closed: Damage | null = null;
    if (open !== null) {
      const boundary = this.boundary(open, fault);
      if (!isTail(fault) && (open.shape.code === fault.shape.code || boundary === null)) {
        absorb(open, fault);
        return null;
      }
      closed = this.close(isTail(fault) ? null : boundary, null);
      this.nextOffset = boundary ?? this.nextOffset;
    }
    this.open = {
      ...fault,
      fromOffset: this.nextOffset,
      toOffset: null,
      timestampBefore: this.scan.ends?.lastTimestamp ?? null,
      timestampAfter: null,
      recordsBefore: this.scan.records,
      seek: null,
    };
    return closed;
  }

  private addConflict({ position, sizeBytes }: Span, misplaced: Misplaced): void {
    const latest = this.scan.conflictingBatches.at(-1);
    if (
      latest !== undefined &&
      endOf(latest) === position &&
      latest.isStray === misplaced.isStray &&
      latest.last < misplaced.first
    ) {
      latest.sizeBytes += sizeBytes;
      latest.last = misplaced.last;
    } else this.scan.conflictingBatches.push({ position, sizeBytes, ...misplaced });
  }

  finish(): Damage | null {
    return this.close(null, null);
  }

  private boundary(open: Damage, next: Fault): bigint | null {
    const from = open.fromOffset ?? 0n;
    const endsKnown =
      open.proven && open.claimedLast !== null && (open.fromOffset === null || open.claimedFirst === from);
    if (endsKnown) return (open.claimedLast as bigint) + 1n;
    // A fault in a batch's contents comes after the order of its offsets was settled.
    const startsKnown = next.proven && next.shape.code !== "bad-length" && next.shape.code !== "bad-magic";
    return startsKnown && next.claimedFirst !== null && next.claimedFirst >= from ? next.claimedFirst : null;
  }

  private close(toOffset: bigint | null, timestampAfter: bigint | null): Damage | null {
    const damage = this.open;
    this.open = null;
    if (damage === null) return null;
    damage.toOffset = toOffset;
    damage.timestampAfter = timestampAfter;
    this.seekPoints.pass(damage);
    return damage;
  }
}
