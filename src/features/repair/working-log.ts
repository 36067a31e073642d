// A partition while its repair is being planned. Each stage changes its batch ranges and holes, and adds steps.

import type { OffsetRange } from "../../base/ranges.js";
import type { Span } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import { type EpochEntry, epochAt, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { baseOffsetInName, EPOCH_FILE, METADATA_TOPIC } from "../../format/files/names.js";
import type { ScannedSegment } from "../../log/places.js";
import type { PartitionFacts, SideFiles } from "../check/facts.js";
import { isCompacted } from "../check/rules/missing-offsets.js";
import { type BatchRange, byOffset, indexFrom } from "./batch-ranges.js";
import type { FilePart, FilePartReader } from "./file-parts.js";
import type { Caution, Choices, Obstacle, Step, Subject } from "./steps.js";

/** A partition directory as a deep check found it. */
export interface RepairInput {
  /** The directory's own name. */
  name: string;
  facts: PartitionFacts;
  segments: readonly ScannedSegment[];
  side: SideFiles;
  observations: readonly Observation[];
  pathOf(file: string): string;
}

/** Why some offsets are missing. */
export interface Loss {
  subject: Subject;
  /** How many damaged bytes have not been replaced yet. Null if their count means nothing. */
  missingBytes: number | null;
  /** False for a gap that is legal. */
  isDamage: boolean;
  mayHoldMarker: boolean;
  wouldHelp: "fix-bits" | "keep-undecided" | null;
}

/** A loss that has left no damaged bytes. */
export function lossOf(subject: Subject, isDamage: boolean): Loss {
  return { subject, missingBytes: null, isDamage, mayHoldMarker: true, wouldHelp: null };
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

export function offsetsOf({ firstOffset, lastOffset }: Pick<BatchRange, "firstOffset" | "lastOffset">): OffsetRange {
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
  readonly isCompacted: boolean;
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

  /** Adds ranges, and takes their offsets out of the holes. */
  fill(added: readonly BatchRange[]): void {
    if (added.length === 0) return;
    const sorted = added.toSorted(byOffset);
    this.ranges = [...this.ranges, ...sorted].sort(byOffset);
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
  private remainderOf(hole: Hole): Hole[] {
    const { from, to, loss } = hole;
    const isSpent = loss.missingBytes === 0 || (to === null && (loss.missingBytes ?? 0) < 0);
    if (!isSpent) return [hole];
    const end = to ?? this.logEnd;
    const endsLog = from >= this.endOfRanges && end > this.lastBaseOffset;
    const isDamage = endsLog || this.partition.facts.name?.topic === METADATA_TOPIC;
    if (from >= end || (this.isCompacted && !isDamage)) return [];
    const isMissingSegment = !endsLog && this.partition.segments.some(({ baseOffset }) => baseOffset === end);
    const subject = { ...loss.subject, position: null, sizeBytes: null };
    return [
      { from, to: end, segmentBase: isMissingSegment ? from : hole.segmentBase, loss: lossOf(subject, isDamage) },
    ];
  }
}
