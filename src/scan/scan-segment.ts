import { FLAG_IMPOSSIBLE, FLAG_UNOPENED } from "../../assembly/abi.js";
import { CODEC_MASK } from "../../assembly/kafka-format.js";
import { codeOf, LimitReached } from "../base/errors.js";
import { MAX_INT64 } from "../base/longs.js";
import { endOf } from "../base/span.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import { crcHolds } from "../format/batch/raw-header.js";
import type { OffsetIndex } from "../format/files/offset-index.js";
import type { TimeIndex } from "../format/files/side-indexes.js";
import { kindByContent, kindBySignature, SNIFF_BYTES } from "../format/files/sniff.js";
import { BatchTable } from "../kernel/batch-table.js";
import { Walker } from "../kernel/walker.js";
import { type ContentOptions, openWrappers, withoutBadContents } from "./contents.js";
import { MAX_FINDINGS, SAMPLE_GAPS } from "./limits.js";
import type { LogEvidence, SegmentRange } from "./order/evidence.js";
import { OffsetOrder, type ScanItem } from "./order/order.js";
import { resynchronise } from "./resync/resync.js";
import { BatchSearch } from "./resync/search.js";
import { Hits, type Sieve } from "./sieve.js";
import { type Damage, type EpochRange, type Fault, isTail, type SegmentScan } from "./summary.js";
import { BlockSummer } from "./totals/block-sums.js";
import { IndexAudit } from "./totals/index-audit.js";
import { ProducerFollower } from "./totals/producers.js";
import { ScanRecorder } from "./totals/recorder.js";
import { SparseRanges } from "./totals/sparse-ranges.js";
import { UsageTally, type UsageTimes } from "./totals/usage.js";
import { BatchWalk } from "./walk.js";
import { type Reading, type Request, Window } from "./window.js";

export interface ScanOptions extends Partial<SegmentRange> {
  sizeBytes?: number | undefined;
  lookBackBytes?: number | undefined;
  index?: OffsetIndex | null;
  timeIndex?: TimeIndex | null;
  log?: LogEvidence | null;
  maxGaps?: number | undefined;
  /** Open every batch. */
  deep?: boolean | undefined;
  maxBatchBytes?: number | undefined;
  /** Yield intact batches and damage as they are settled, and keep neither. */
  emit?: boolean;
  /** False for bytes on their way to a broker, which has yet to assign offsets. */
  checkOffsets?: boolean;
  /** If false, treat the input as batches even if it looks like another kind of file. */
  sniff?: boolean | undefined;
  maxFindings?: number;
  /** Fill in `blocks` and `sparse`, which only a digest needs. */
  digest?: boolean;
  /** Verify runs of batches with one CRC. Faults in two batches of a run can be made to cancel, so only `check` does. */
  chainsCrcs?: boolean | undefined;
  /** Flags the batches that a search rules out. Unless `emit` is set, `hits` has the others. */
  sieve?: Sieve | undefined;
  /** Fill in `usage`. */
  usage?: UsageTimes | undefined;
  /** Whether the driver answers requests for rows. */
  isHelped?: boolean;
  /** The driver has rows for the batches before this, which were verified as deeply as this scan would. */
  intactBytes?: number | undefined;
  /** Start at this batch rather than at the first. */
  position?: number;
}

/** A table is valid only until the scan's next step. */
export type ScanEvent = { kind: "batches"; table: BatchTable } | { kind: "damage"; damage: Damage };
export type Scanning<T = SegmentScan> = Generator<Request | ScanEvent, T, number>;

class SegmentScanner {
  private readonly walk: BatchWalk;
  private readonly search: BatchSearch;
  private readonly order: OffsetOrder | null;
  private readonly recorder: ScanRecorder;
  private readonly contents: ContentOptions;
  private readonly needsBytes: boolean;
  private readonly indexes: IndexAudit;
  private readonly producers = new ProducerFollower();
  private readonly summer = new BlockSummer();
  private readonly sparse = new SparseRanges();
  private readonly hits: Hits;
  private readonly usage: UsageTally | undefined;
  /** Each of these is given every intact batch. */
  private readonly followers: { add(table: BatchTable): void }[];
  private position: number;
  private followsWrapper = false;
  /** How many damaged spans the search has found. The latest may not be recorded yet. */
  private faults = 0;
  private previousMagic: number | null = null;
  /** The first bytes of an input that does not start with an intact batch. */
  private head: Uint8Array | null = null;

  constructor(
    private readonly window: Window,
    private readonly options: ScanOptions,
  ) {
    const { deep = false, emit = false, checkOffsets = true, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES } = options;
    const range = { baseOffset: options.baseOffset ?? null, endOffset: options.endOffset ?? null };
    const { index = null, timeIndex = null, log = null } = options;
    const contents = { deep, checkOffsets, maxBatchBytes };
    this.contents = contents;
    this.needsBytes = deep || emit;
    this.position = options.position ?? 0;
    const isWhole = this.position === 0;
    const isAudited = isWhole || emit;
    this.indexes = new IndexAudit(
      range.baseOffset ?? 0n,
      isAudited ? index : null,
      isAudited ? timeIndex : null,
      isWhole,
    );
    this.hits = new Hits(maxBatchBytes);
    this.usage = options.usage && new UsageTally(options.usage);
    this.followers = [
      this.indexes,
      ...(emit ? [] : [this.producers]),
      ...(options.digest ? [this.summer, this.sparse] : []),
      ...(options.sieve && !emit ? [this.hits] : []),
      ...(this.usage ? [this.usage] : []),
    ];
    this.walk = new BatchWalk(window, options.chainsCrcs, options.sieve);
    this.search = new BatchSearch(window, this.walk);
    this.recorder = new ScanRecorder(range, index, options.maxGaps ?? SAMPLE_GAPS);
    this.order = checkOffsets
      ? new OffsetOrder({
          baseOffset: range.baseOffset,
          endOffset: range.endOffset,
          log,
          index,
          timeIndex,
          position: this.position,
          keepBytes: this.needsBytes,
          openWrappers: (table, from, to) => openWrappers(table, contents, from, to),
        })
      : null;
  }

  *scan(): Scanning {
    const { scan } = this.recorder;
    try {
      while (yield* this.step()) {
        if (
          Math.max(scan.damage.length, this.options.emit ? 0 : this.faults) >=
          (this.options.maxFindings ?? MAX_FINDINGS)
        )
          throw new LimitReached("findings");
        if (this.recorder.totals.isFull && !this.options.emit) throw new LimitReached("stretches");
      }
    } catch (error) {
      if (!(error instanceof LimitReached) && codeOf(error) !== "look-back") throw error;
      scan.stoppedAt = { position: this.position, limit: error instanceof LimitReached ? error.limit : "look-back" };
    }
    yield* this.record(this.order?.finish(this.position) ?? []);
    scan.unconfirmed = this.order?.unconfirmed ?? [];
    const last = this.recorder.finish();
    // The last batches are recorded only now, and can reach the limit too.
    if (this.recorder.totals.isFull && !this.options.emit)
      scan.stoppedAt ??= { position: endOf(scan.epochRanges.at(-1) as EpochRange), limit: "stretches" };
    scan.sizeBytes = Number.isFinite(this.window.sizeBytes) ? this.window.sizeBytes : this.position;
    scan.indexes = this.indexes.finish(scan.lastBatch === null ? 0 : endOf(scan.lastBatch));
    scan.producers = this.producers.finish();
    scan.blocks = this.summer.blocks;
    scan.sparse = this.sparse.ranges;
    if (this.options.sieve) scan.hits = this.hits.spans;
    if (this.usage) scan.usage = this.usage.finish();
    this.nameOtherKind(last);
    if (scan.otherKind === null || this.options.baseOffset != null) yield* this.report(last);
    return scan;
  }

  /** Handles one batch table or one damaged span. Returns false at the end. */
  private *step(): Scanning<boolean> {
    const { isHelped = false, intactBytes = 0 } = this.options;
    const table = yield* this.needsBytes && this.position >= intactBytes
      ? this.walk.batchesAt(this.position)
      : this.walk.manyBatchesAt(this.position, isHelped, this.needsBytes ? intactBytes : Number.POSITIVE_INFINITY);
    if (table !== null) return yield* this.takeBatches(table);
    if (this.position === 0 && this.options.sniff !== false) {
      this.head = yield* this.window.peek(0, SNIFF_BYTES);
      // An archive holds valid batches, and a report on those would mislead.
      if (this.options.baseOffset == null) this.recorder.scan.otherKind = kindBySignature(this.head);
    }
    if (this.position >= this.window.sizeBytes || this.recorder.scan.otherKind !== null) return false;

    const { window, walk, search, order } = this;
    const bounds = order?.bounds ?? { minOffset: 0n, maxOffset: MAX_INT64 };
    const context = {
      window,
      walk,
      search,
      bounds,
      index: this.options.index ?? null,
      previousOffset: order?.latestOffset ?? null,
      followsWrapper: this.followsWrapper,
      previousMagic: this.previousMagic,
    };
    const faults = yield* resynchronise(context, this.position);
    // A live broker may have filled these bytes since they were read.
    if (!faults.every(isTail) && window.canReadAgain(this.position)) {
      window.forget();
      const written = yield* walk.batchesAt(this.position);
      if (written !== null) return yield* this.takeBatches(written);
    }
    this.faults += faults.length;
    for (const fault of faults) yield* this.take(fault);
    const last = faults.at(-1);
    if (last !== undefined) this.position = endOf(last);
    return last !== undefined;
  }

  private *takeBatches(found: BatchTable): Scanning<boolean> {
    const table = found.hasBytes || this.isKnownIntact(found) ? found : yield* this.withBytes(found);
    if (table === null) return true;
    this.previousMagic = table.magic(table.count - 1);
    this.followsWrapper = this.previousMagic < 2 && (table.flags(table.count - 1) & CODEC_MASK) !== 0;
    if (this.needsBytes) openWrappers(table, this.contents);
    this.position = table.end;
    yield* this.take(table);
    return true;
  }

  private isKnownIntact(table: BatchTable): boolean {
    return table.end <= (this.options.intactBytes ?? 0);
  }

  /** Reads a batch larger than the window again, if it is to be opened. Null if it has changed since. */
  private *withBytes(table: BatchTable): Reading<BatchTable | null> {
    const isNeeded = this.needsBytes || table.flags(0) & (FLAG_UNOPENED | FLAG_IMPOSSIBLE);
    if (!isNeeded || table.sizeOf(0) > this.contents.maxBatchBytes) return table;
    const bytes = yield* this.window.peek(table.position, table.sizeOf(0));
    return crcHolds(bytes) ? table.withBytes(bytes) : null;
  }

  private take(item: ScanItem): Scanning<void> {
    return this.record(this.order?.push(item) ?? [item]);
  }

  private *record(settled: readonly ScanItem[]): Scanning<void> {
    const { recorder, contents, options } = this;
    for (const item of settled) {
      const mustOpen =
        item instanceof BatchTable && !item.hasBytes && options.emit ? { ...contents, deep: true } : contents;
      for (const part of item instanceof BatchTable && !this.isKnownIntact(item)
        ? withoutBadContents(item, mustOpen, recorder.needsFirstOffset)
        : [item]) {
        const damage = part instanceof BatchTable ? recorder.addBatches(part) : recorder.addFault(part);
        if (damage !== null) yield* this.report(damage);
        if (!(part instanceof BatchTable)) continue;
        for (const follower of this.followers) follower.add(part);
        if (options.emit) yield { kind: "batches", table: part };
      }
    }
  }

  private *report(damage: Damage | null): Scanning<void> {
    if (damage === null) return;
    if (this.options.emit) yield { kind: "damage", damage };
    else this.recorder.scan.damage.push(damage);
  }

  /** With no intact batch and no plausible header, the input may not be a segment at all, so guess what it is. */
  private nameOtherKind(last: Fault | null): void {
    const { scan } = this.recorder;
    if (this.head === null || scan.batches > 0 || scan.stoppedAt !== null) return;
    const hasHeaders = (fault: Fault | null): boolean =>
      fault !== null &&
      (fault.proven ||
        fault.claimedFirst !== null ||
        fault.claimedLast !== null ||
        (fault.highestOffset !== null && fault.shape.code !== "crc-mismatch"));
    if (hasHeaders(last) || scan.damage.some(hasHeaders)) return;
    const kind = kindByContent(this.head);
    const isTorn =
      last?.shape.code === "torn-tail" &&
      last.position === 0 &&
      kind === "unknown" &&
      this.head.length > 16 &&
      this.head[0] === 0;
    if (!isTorn) scan.otherKind ??= kind;
  }
}

/** The one scanner: every check, reader and repair drives this. */
export function* scanSegment(options: ScanOptions): Scanning {
  const walker = Walker.acquire();
  const { sizeBytes = Number.POSITIVE_INFINITY, lookBackBytes = Number.POSITIVE_INFINITY } = options;
  let failed = false;
  try {
    return yield* new SegmentScanner(new Window(walker, sizeBytes, lookBackBytes), options).scan();
  } catch (error) {
    failed = true;
    throw error;
  } finally {
    // After an abort, a read may still be writing to the window.
    if (!failed) walker.release();
  }
}
