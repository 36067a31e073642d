// A partition while its repair is being planned. Each stage changes its batch ranges and holes, and adds steps.

import { ascending, firstIndex } from "../../base/collections.js";
import type { Offsets } from "../../base/ranges.js";
import type { Span } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import type { DamagedSpan } from "../../findings/verdict.js";
import type { RawHeader } from "../../format/batch/raw-header.js";
import { type EpochEntry, epochAt, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { baseOffsetInName, EPOCH_FILE, METADATA_TOPIC } from "../../format/files/names.js";
import { orphanOffsets } from "../../log/partition.js";

import { isCompacted } from "../check/rules/missing-offsets.js";
import type { Testimony } from "./account/ledger.js";
import { type BatchRange, byOffset, indexFrom, readRanges } from "./batch-ranges.js";
import type { FilePart, FilePartReader } from "./file-parts.js";
import type { RepairInput } from "./input.js";
import { indexedOffsetsOf } from "./input.js";
import type { Caution, Choices, Obstacle, Step, Subject } from "./steps.js";

/** Why some offsets are missing. */
export interface Loss {
  subject: Subject;
  /** The damaged spans that stand in their place. */
  spans: DamagedSpan[];
  /** How many damaged bytes have not been replaced yet. Null if their count means nothing. */
  missingBytes: number | null;
  /** False for a gap that is legal. */
  isDamage: boolean;
  /** Set if the file has lost bytes here, so that `missingBytes` is only a lower bound. */
  isCut?: boolean;
  /** What is left of the header of a batch that was cut. */
  cutHeader?: Uint8Array;
  /** The header at the start of the damage, which may be damaged itself. */
  ownHeader?: RawHeader;
  mayHoldMarker: boolean;
  wouldHelp: "fix-bits" | "keep-undecided" | null;
}

/** A loss that has left no damaged bytes. */
export function lossOf(subject: Subject, isDamage: boolean): Loss {
  return { subject, spans: [], missingBytes: null, isDamage, mayHoldMarker: true, wouldHelp: null };
}

/** Offsets from `from` up to `to` that no batch range holds. */
export interface Hole {
  from: bigint;
  /** Null at the end of a log, where the end of the hole is unknown. */
  to: bigint | null;
  segmentBase: bigint;
  loss: Loss;
  /** The path of a compacted replica of the same log that has no records here either. */
  cleanedOn?: string;
}

export function offsetsOf({ firstOffset, lastOffset }: Pick<BatchRange, "firstOffset" | "lastOffset">): Offsets {
  return { first: firstOffset, last: lastOffset };
}

export class WorkingLog {
  /** In offset order, once conflicts are resolved. */
  ranges: BatchRange[] = [];
  /** In offset order. */
  holes: Hole[] = [];
  readonly steps: Step[] = [];
  readonly cautions: Caution[] = [];
  readonly obstacles = new Set<Obstacle>();
  /** The bytes that are removed from the log, by the name of their quarantine file. */
  readonly quarantine = new Map<string, FilePart[]>();
  /** The observations that a step already addresses. */
  readonly answered = new Set<Observation>();
  /** From this offset on, the side files may describe batches that were not kept. */
  sideFilesStaleFrom: bigint | null = null;
  /** The highest log end offset that any file records. */
  logEnd = 0n;
  /** The log is to start here, and anything below is dropped. */
  startOffset = 0n;
  /** Offsets in doubt that a replica has settled. In order. */
  confirmed: Offsets[] = [];
  /** Set if the log is to end with no producer state. */
  forgetsProducers = false;
  readonly testimony: Testimony = {
    overruled: [],
    outvoted: [],
    settledSpans: new Set(),
    excused: [],
    removed: [],
    placeholders: new Set(),
  };
  readonly isCompacted: boolean;
  private readonly indexed: bigint[];
  private readonly orphans: ReadonlySet<bigint>;
  private readonly baseOffsets: ReadonlySet<bigint | null>;
  /** Empty unless the checkpoint is valid. */
  epochs: readonly EpochEntry[];

  constructor(
    readonly partition: RepairInput,
    readonly choices: Choices,
    readonly reader: FilePartReader,
  ) {
    const { side, segments, observations } = partition;
    const entries = parseEpochCheckpoint(side.contents.get(EPOCH_FILE) ?? new Uint8Array(0));
    const isValid = Array.isArray(entries) && !observations.some(({ fact }) => fact.code === "bad-epoch-checkpoint");
    this.epochs = isValid ? entries : [];
    this.isCompacted = isCompacted(segments, side);
    this.indexed = indexedOffsetsOf(partition);
    this.orphans = new Set(orphanOffsets(side.names));
    this.baseOffsets = new Set(segments.map(({ baseOffset }) => baseOffset));
  }

  get endOfRanges(): bigint {
    return (this.ranges.at(-1)?.lastOffset ?? -1n) + 1n;
  }

  get lastBaseOffset(): bigint {
    return this.partition.segments.at(-1)?.baseOffset ?? 0n;
  }

  segmentBaseOf(file: string | null): bigint {
    return baseOffsetInName(file ?? "") ?? 0n;
  }

  partsOf(file: string | null, { position, sizeBytes }: Span): FilePart[] {
    return [{ path: this.partition.pathOf(file ?? ""), position, sizeBytes }];
  }

  setAside(file: string | null, span: Span): void {
    this.quarantine.set(`${file}.${span.position}+${span.sizeBytes}.bin`, this.partsOf(file, span));
  }

  /** The leader epoch that the checkpoint gives an offset. */
  epochAt(offset: bigint): number | null {
    return epochAt(this.epochs, offset);
  }

  /** The ranges on either side of an offset that no range holds. */
  neighboursOf(offset: bigint): { before: BatchRange | undefined; after: BatchRange | undefined } {
    const at = indexFrom(this.ranges, offset);
    return { before: this.ranges[at - 1], after: this.ranges[at] };
  }

  /** Splits ranges so that none has batches on both sides of any of these offsets. */
  async splitAt(offsets: readonly bigint[]): Promise<void> {
    const cuts = offsets.toSorted(ascending);
    const sideOf = (offset: bigint): number => firstIndex(cuts.length, (at) => (cuts[at] as bigint) > offset);
    const split: BatchRange[][] = [];
    for (const range of this.ranges) {
      const isWhole = range.batches === 1 || sideOf(range.firstOffset) === sideOf(range.lastOffset);
      split.push(isWhole ? [range] : await readRanges(this.reader, range, sideOf));
    }
    this.ranges = split.flat();
  }

  /** The ranges that share offsets with these. */
  rangesIn({ first, last }: Offsets): BatchRange[] {
    const { ranges } = this;
    return ranges.slice(
      indexFrom(ranges, first),
      firstIndex(ranges.length, (at) => (ranges[at] as BatchRange).firstOffset > last),
    );
  }

  /** Whether an index entry, or the name of an index whose segment is gone, is among these offsets. */
  isIndexed({ from, to }: Pick<Hole, "from" | "to">, countsNames = true): boolean {
    const { indexed } = this;
    let at = firstIndex(indexed.length, (entry) => (indexed[entry] as bigint) >= from);
    while (!countsNames && at < indexed.length && this.orphans.has(indexed[at] as bigint)) at++;
    const offset = indexed[at];
    return offset !== undefined && (to === null || offset < to);
  }

  holeAt(offset: bigint): Hole | undefined {
    const { holes } = this;
    const hole = holes[firstIndex(holes.length, (at) => (holes[at] as Hole).from > offset) - 1];
    return hole !== undefined && (hole.to === null || offset < hole.to) ? hole : undefined;
  }

  /** Adds ranges, and takes their offsets out of the holes. */
  fill(added: readonly BatchRange[]): void {
    if (added.length === 0) return;
    const sorted = added.toSorted(byOffset);
    this.ranges = [...this.ranges, ...sorted].sort(byOffset);
    this.takeFromHoles(sorted);
  }

  /** @param sorted Ranges of the log. A file with the wrong name can hold the offsets of another's hole. */
  takeFromHoles(sorted: readonly BatchRange[]): void {
    const rest = this.holes.flatMap((hole) => {
      const left: Hole[] = [];
      let { from } = hole;
      for (let at = indexFrom(sorted, from); at < sorted.length; at++) {
        const { firstOffset, lastOffset, sizeBytes } = sorted[at] as BatchRange;
        if (hole.to !== null && firstOffset >= hole.to) break;
        if (firstOffset > from) left.push({ ...hole, from, to: firstOffset });
        from = lastOffset + 1n;
        if (hole.loss.missingBytes !== null) hole.loss.missingBytes -= sizeBytes;
      }
      return hole.to === null || from < hole.to ? [...left, { ...hole, from }] : left;
    });
    this.holes = rest.flatMap((hole) => this.remainderOf(hole));
  }

  /** Once every damaged byte is accounted for, the offsets that are left were not in those bytes. */
  remainderOf(hole: Hole): Hole[] {
    const { from, to, loss } = hole;
    const endsAsRecorded =
      to === null && from >= this.logEnd && this.partition.facts.recordedEnds.some(({ offset }) => offset === from);
    const isSpent = loss.isCut ? endsAsRecorded && (loss.missingBytes ?? 0) <= 0 : loss.missingBytes === 0;
    if (!isSpent) return [hole];
    const end = to ?? this.logEnd;
    const endsLog = from >= this.endOfRanges && end > this.lastBaseOffset;

    const isDamage =
      endsLog || this.isIndexed({ from, to: end }) || this.partition.facts.name?.topic === METADATA_TOPIC;
    if (from >= end || (this.isCompacted && !isDamage)) return [];
    const isMissingSegment = !endsLog && this.baseOffsets.has(end);
    const subject = { ...loss.subject, position: null, sizeBytes: null };
    return [
      { from, to: end, segmentBase: isMissingSegment ? from : hole.segmentBase, loss: lossOf(subject, isDamage) },
    ];
  }
}
