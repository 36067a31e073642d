// What a scan of one segment returns. It is plain data, so that it can cross threads.

import type { ScanLimit } from "../base/errors.js";
import type { Offsets } from "../base/ranges.js";
import type { Span } from "../base/span.js";
import type { BatchFailure } from "../format/batch/open-batch.js";
import type { FileKind } from "../format/files/sniff.js";
import type { BlockSums } from "./totals/block-sums.js";
import type { IndexFindings } from "./totals/index-audit.js";
import type { ProducerFindings } from "./totals/producers.js";
import type { SegmentUsage } from "./totals/usage.js";

export interface FlippedBit {
  position: number;
  /** 0 is the least significant. */
  bit: number;
}

/** What the damaged bytes look like, which points at the cause. */
export type Shape =
  | BatchFailure
  | { code: "preallocated-tail" }
  | { code: "torn-tail"; missingBytes: number | null }
  | { code: "torn-write"; missingBytes: number }
  | { code: "zero-hole"; zeros: Span }
  | { code: "crc-mismatch"; storedCrc: number | null; computedCrc: number | null; flippedBit: FlippedBit | null }
  | { code: "foreign-bytes" }
  | { code: "unreadable-sector"; unreadableBytes: number }
  | { code: "bad-length"; storedLength: number; restoredLength: number }
  | { code: "bad-magic"; storedMagic: number; restoredMagic: number | null }
  | { code: "offset-regression"; foundOffset: bigint };

/** Bytes that hold no intact batch. */
export interface Fault extends Span {
  shape: Shape;
  /** How many batches the span holds, if its headers still show that. */
  batches: number | null;
  /** The highest offset in its headers, if their lengths lead from its start to its end; else null. */
  highestOffset: bigint | null;
  /** The offsets in its own headers, if they look plausible. */
  claimedFirst: bigint | null;
  claimedLast: bigint | null;
  /** Whether a matching CRC confirms how many offsets it covers. */
  proven: boolean;
  /** It holds valid batches that may or may not belong to the log. */
  undecided: boolean;
  /** Headers that the search had no budget to test. */
  untestedHeaders: number;
  /** Whether it ends in a run of zeros, which may reach into the next batch's offset. */
  endsInZeros: boolean;
  /** Set if it is valid batches that do not belong here. */
  misplaced: Misplaced | null;
}

/** The offsets of valid batches that are out of place. */
export interface Misplaced extends Offsets {
  /** Whether the evidence shows that they came from elsewhere, and are not another history of this log. */
  isStray: boolean;
}

export function faultOf(span: Span, shape: Shape, known: Partial<Fault> = {}): Fault {
  const unknown = { batches: null, highestOffset: null, claimedFirst: null, claimedLast: null };
  const { position, sizeBytes } = span;
  const unremarkable = { proven: false, undecided: false, untestedHeaders: 0, endsInZeros: false, misplaced: null };
  return { position, sizeBytes, shape, ...unknown, ...unremarkable, ...known };
}

export function isTail({ shape }: Fault): boolean {
  return shape.code === "preallocated-tail" || shape.code === "torn-tail";
}

/** A fault, with the offsets and timestamps on either side of it. */
export interface Damage extends Fault {
  /** The offset that should come next at its start, if earlier batches or the file name show that. */
  fromOffset: bigint | null;
  /** The first offset after it in this segment. */
  toOffset: bigint | null;
  timestampBefore: bigint | null;
  timestampAfter: bigint | null;
  /** How many intact data records the segment has before it. */
  recordsBefore: number;
  /** The first later offset in this segment that a broker can look up. */
  seek: { offset: bigint; recordsBefore: number } | null;
}

/** Intact batches, from the first one's start to the last one's end. */
export interface Extent extends Span {
  firstOffset: bigint;
  lastOffset: bigint;
}

/** Adjacent intact batches of one magic and leader epoch. */
export interface EpochRange extends Extent {
  lastBatchPosition: number;
  magic: number;
  leaderEpoch: number;
  batches: number;
}

/** Offsets skipped between two adjacent intact batches. */
export interface Gap {
  position: number;
  fromOffset: bigint;
  toOffset: bigint;
}

/** Batches beside damage that are kept because their offsets fit, though nothing confirms their place. */
export interface Unconfirmed extends Extent {
  /** The gaps at its ends, which may be what it has overwritten. */
  gaps: Gap[];
  /** Whether the damage beside it is other than zeros, or it touches neither end of the file. */
  mayBeForeign: boolean;
  /** Whether the bytes beside it come from some other file, so that it may too. */
  isSuspect: boolean;
}

export interface SegmentScan {
  /** The input's size; for a scan that stopped early, what is known of it. */
  sizeBytes: number;
  batches: number;
  /** Data records by the batches' headers. An unopened legacy wrapper counts as the offsets that it spans. */
  records: number;
  /** The first and last intact batches' offsets and greatest timestamps. */
  ends: { firstOffset: bigint; lastOffset: bigint; firstTimestamp: bigint; lastTimestamp: bigint } | null;
  damage: Damage[];
  epochRanges: EpochRange[];
  /** The damaged spans that are valid batches with out-of-order offsets. */
  conflictingBatches: (Span & Misplaced)[];
  unconfirmed: Unconfirmed[];
  /** Only the first `maxGaps` are kept. */
  gaps: Gap[];
  hasMoreGaps: boolean;
  hasThinnedBatch: boolean;
  /** The greatest timestamp of the last batch that a producer wrote. Markers go by the broker's clock instead. */
  lastDataTimestamp: bigint | null;
  /** `expectedOffset` is the offset after the previous batch, or null after damage. */
  lastBatch: (Extent & { expectedOffset: bigint | null; magic: number; controlType: number }) | null;
  indexes: IndexFindings;
  producers: ProducerFindings;
  blocks: BlockSums;
  /** Offset ranges in which some offsets may have no record. */
  sparse: Offsets[];
  /** With a sieve: where the batches that it let through lie. Null if there are too many places. */
  hits?: Span[] | null;
  usage?: SegmentUsage;
  belowBase: Extent | null;
  overflow: Extent | null;
  overlap: Extent | null;
  /** Set when the input shows no sign of being a segment. */
  otherKind: FileKind | null;
  stoppedAt: { position: number; limit: ScanLimit } | null;
}
