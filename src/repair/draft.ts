// A partition on its way to being repaired. Each stage of the plan changes its parts and holes, and adds steps.
import { isCompacted } from "../check/extent-rules.js";
import type { Observation, OffsetRange } from "../check/observation.js";
import type { PartitionFacts, ScannedSegment, SideFiles } from "../check/partition-facts.js";
import { EPOCH_FILE } from "../check/side-file-rules.js";
import { type EpochEntry, epochAt, parseEpochCheckpoint } from "../format/checkpoint.js";
import { baseOffsetInName, METADATA_TOPIC } from "../format/names.js";
import type { Span } from "../scan/summary.js";
import { byOffset, indexFrom, type Part } from "./parts.js";
import type { Piece, PieceReader } from "./pieces.js";
import type { Caution, Choices, Obstacle, Step, Subject } from "./steps.js";

/** A partition directory as a deep check found it. */
export interface CheckedPartition {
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
  /** How many damaged bytes nothing has taken the place of yet. Null where their count says nothing. */
  missingBytes: number | null;
  /** False for a gap that is legal as it stands. */
  isDamage: boolean;
  mayHoldMarker: boolean;
  wouldHelp: "fix-bits" | "keep-undecided" | null;
}

/** A loss that has left no damaged bytes. */
export function lossOf(subject: Subject, isDamage: boolean): Loss {
  return { subject, missingBytes: null, isDamage, mayHoldMarker: true, wouldHelp: null };
}

/** Offsets from `from` up to `to` that no part holds. */
export interface Hole {
  from: bigint;
  /** Null at the end of a log, where nothing bounds it. */
  to: bigint | null;
  home: bigint;
  loss: Loss;
  /** A compacted replica that holds the same log has nothing here either. */
  cleanedOn?: string;
}

export function rangeOf({ firstOffset, lastOffset }: Pick<Part, "firstOffset" | "lastOffset">): OffsetRange {
  return { first: firstOffset, last: lastOffset };
}

export class Draft {
  /** In offset order, once rivals are settled. */
  parts: Part[] = [];
  /** In offset order. */
  holes: Hole[] = [];
  readonly steps: Step[] = [];
  readonly cautions: Caution[] = [];
  readonly obstacles = new Set<Obstacle>();
  /** The bytes that leave the log, by the name that they are kept under. */
  readonly quarantine = new Map<string, Piece[]>();
  /** The observations that a step already answers. */
  readonly answered = new Set<Observation>();
  /** From this offset on, the side files may describe batches that were not kept. */
  sideFilesStaleFrom: bigint | null = null;
  /** The highest log end offset that any file records. */
  logEnd = 0n;
  readonly isCompacted: boolean;
  /** Empty unless the checkpoint is sound. */
  epochs: readonly EpochEntry[];

  constructor(
    readonly partition: CheckedPartition,
    readonly choices: Choices,
    readonly reader: PieceReader,
  ) {
    const { side, segments, observations } = partition;
    const entries = parseEpochCheckpoint(side.contents.get(EPOCH_FILE) ?? new Uint8Array(0));
    const isSound = Array.isArray(entries) && !observations.some(({ fact }) => fact.code === "bad-epoch-checkpoint");
    this.epochs = isSound ? entries : [];
    this.isCompacted = isCompacted(segments, side);
  }

  get endOfParts(): bigint {
    return (this.parts.at(-1)?.lastOffset ?? -1n) + 1n;
  }

  get lastBaseOffset(): bigint {
    return this.partition.segments.at(-1)?.baseOffset ?? 0n;
  }

  homeOf(file: string | null): bigint {
    return baseOffsetInName(file ?? "") ?? 0n;
  }

  piecesOf(file: string | null, { position, sizeBytes }: Span): Piece[] {
    return [{ path: this.partition.pathOf(file ?? ""), position, sizeBytes }];
  }

  setAside(file: string | null, span: Span): void {
    this.quarantine.set(`${file}.${span.position}+${span.sizeBytes}.bin`, this.piecesOf(file, span));
  }

  /** The leader epoch that the checkpoint gives an offset. */
  epochAt(offset: bigint): number | null {
    return epochAt(this.epochs, offset);
  }

  /** The parts on either side of an offset that none holds. */
  neighboursOf(offset: bigint): { before: Part | undefined; after: Part | undefined } {
    const at = indexFrom(this.parts, offset);
    return { before: this.parts[at - 1], after: this.parts[at] };
  }

  /** Adds parts, and takes their offsets out of the holes. */
  fill(added: readonly Part[]): void {
    if (added.length === 0) return;
    const sorted = added.toSorted(byOffset);
    this.parts = [...this.parts, ...sorted].sort(byOffset);
    const rest = this.holes.flatMap((hole) => {
      const left: Hole[] = [];
      let { from } = hole;
      for (let at = indexFrom(sorted, from); at < sorted.length; at++) {
        const { firstOffset, lastOffset, sizeBytes } = sorted[at] as Part;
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
    const endsLog = from >= this.endOfParts && end > this.lastBaseOffset;
    const isDamage = endsLog || this.partition.facts.name?.topic === METADATA_TOPIC;
    if (from >= end || (this.isCompacted && !isDamage)) return [];
    const isMissingSegment = !endsLog && this.partition.segments.some(({ baseOffset }) => baseOffset === end);
    const subject = { ...loss.subject, position: null, sizeBytes: null };
    return [{ from, to: end, home: isMissingSegment ? from : hole.home, loss: lossOf(subject, isDamage) }];
  }
}
