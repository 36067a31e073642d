// Record values can hold whole valid batches: mirrors and dead-letter topics store them. So a good CRC
// inside damage is only a candidate, and these rules decide whether it belongs to the log.

import { FLAG_MAGIC_SHIFT } from "../../../assembly/abi.js";
import { CODEC_MASK, HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { int32At } from "../../base/bytes.js";
import { legacyValueAt, type RawHeader } from "../../format/batch/raw-header.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import { MAX_NESTED_BYTES } from "../limits.js";
import type { BatchWalk } from "../walk.js";
import { MAX_WINDOWED_BYTES, type Reading, type Window } from "../window.js";
import { headerAt, isFollowedPlausibly, MIN_ZERO_RUN_BYTES } from "./landing.js";
import type { SpanProfile } from "./span-profile.js";

export interface Surroundings {
  window: Window;
  walk: BatchWalk;
  profile: SpanProfile;
  index: OffsetIndex | null;
  /** The last offset before the damage. */
  previousOffset: bigint | null;
  /** Whether the batch before the damage is a legacy wrapper. */
  followsWrapper: boolean;
  /** The magic of that batch, if there is one. */
  previousMagic: number | null;
}

/** Null accepts the candidate. Otherwise the search goes on from `skipTo`. */
export type Rejection = { skipTo: number; undecided: boolean } | null;

interface ValidBatches {
  end: number;
  firstSizeBytes: number;
  firstOffset: bigint;
  lastOffset: bigint;
  /** The positions in `marks` at which one of these batches ends. */
  marksMet: Set<number>;
  /** Whether all are uncompressed magic 0 messages. */
  isPlainMagic0: boolean;
  tooLongToNest: boolean;
}

function* probe(walk: BatchWalk, start: number, marks: readonly number[]): Reading<ValidBatches> {
  const result = {
    end: start,
    firstSizeBytes: 0,
    firstOffset: 0n,
    lastOffset: 0n,
    marksMet: new Set<number>(),
    isPlainMagic0: true,
  };
  while (result.end - start <= MAX_NESTED_BYTES) {
    const batches = yield* walk.batchesAt(result.end);
    if (batches === null) return { ...result, tooLongToNest: false };
    if (result.end === start)
      Object.assign(result, { firstSizeBytes: batches.sizeOf(0), firstOffset: batches.firstOffset(0) });
    for (const mark of marks.filter((position) => position > batches.position && position <= batches.end)) {
      for (let row = 0; row < batches.count; row++)
        if (batches.positionOf(row) + batches.sizeOf(row) === mark) result.marksMet.add(mark);
    }
    result.isPlainMagic0 &&= (batches.overview.flags & (CODEC_MASK | (3 << FLAG_MAGIC_SHIFT))) === 0;
    result.end = batches.end;
    result.lastOffset = batches.lastOffset(batches.count - 1);
  }
  return { ...result, tooLongToNest: true };
}

/** Whether the bytes end with a record's zigzag varint for a length from `least` to `most`. */
function followsLength(bytes: Uint8Array, least: number, most = least): boolean {
  let zigzag = bytes.at(-1) ?? 0;
  if (zigzag >= 0x80) return false;
  for (let at = bytes.length - 2; ; at--) {
    if (zigzag % 2 === 0 && zigzag / 2 >= least && zigzag / 2 <= most) return true;
    const byte = bytes[at] ?? 0;
    if (byte < 0x80) return false;
    zigzag = zigzag * 128 + (byte & 0x7f);
  }
}

/**
 * Whether the rest of a record follows at `position`: its headers, and then a record, a batch or the end of the input.
 */
function* recordContinues({ window, profile }: Surroundings, position: number): Reading<boolean> {
  const loadedBytes = yield* window.load(position, MAX_WINDOWED_BYTES / 2);
  const from = window.indexOf(position);
  const to = from + Math.min(loadedBytes, MAX_WINDOWED_BYTES / 2);
  const headersBytes = window.walker.measureHeaders(from, to);
  if (headersBytes === 0) return false;
  if (position + headersBytes === window.sizeBytes || window.walker.startsWithRecord(from + headersBytes, to))
    return true;
  const next = yield* headerAt(window, position + headersBytes);
  return (
    next.bytes.length === HEADER_BYTES &&
    profile.fits(next) &&
    (yield* isFollowedPlausibly(window, next.end, next.offset))
  );
}

/** The damaged batch whose declared length reaches over `start`, if its header is credible. */
function* enclosingHeaderOf(
  { window, profile, previousMagic }: Surroundings,
  start: number,
): Reading<{ header: RawHeader; lands: boolean } | null> {
  const header = profile.lastHeader;
  if (header === null || header.end <= start) return null;
  // Any zero byte passes for a legacy magic, so a header that a false length led to needs more than that.
  if (header.magic < 2 && previousMagic === 2 && header.position > profile.position && !profile.fits(header))
    return null;
  const isNear = header.end - header.position <= MAX_NESTED_BYTES;
  const next = isNear ? yield* headerAt(window, header.end) : null;
  if (isNear && profile.fits(next)) return { header, lands: true };
  // Any false length can end in a zeroed block, so there the header must fit too.
  const mayLand = isNear && (yield* isFollowedPlausibly(window, header.end, header.offset));
  const isCredible = header.position === profile.position || profile.fits(header);
  return mayLand || profile.fits(header) ? { header, lands: mayLand && isCredible } : null;
}

interface Candidate {
  start: number;
  batches: ValidBatches;
  /** The few bytes before it, where a value's length would be. */
  before: Uint8Array;
  legacyLength: number;
}

/** Whether the damage could be a legacy message, by the batch before it and the one at `end`. */
function* hasLegacyNeighbour({ window, profile, previousMagic }: Surroundings, end: number): Reading<boolean> {
  const next = yield* headerAt(window, end);
  const magics = [previousMagic, profile.fits(next) ? next.magic : null].filter((magic) => magic !== null);
  return magics.length === 0 || magics.some((magic) => magic < 2);
}

/** A legacy message ends with its value, so batches nested there are directly followed by the real ones. */
function* judgeLegacyValue(around: Surroundings, outer: RawHeader | null, candidate: Candidate): Reading<Rejection> {
  const { window, profile } = around;
  const { start, batches, before, legacyLength } = candidate;
  const valueEnd = start + legacyLength;
  if (batches.marksMet.has(valueEnd)) {
    if (valueEnd === outer?.end || (yield* profile.body.magicIfEndingAt(valueEnd)) !== null)
      return { skipTo: valueEnd, undecided: false };
    // A number in a value, or a marker's coordinator epoch, can equal a distance by chance. It needs a second sign.
    const isValue =
      (legacyLength === batches.firstSizeBytes && (yield* hasLegacyNeighbour(around, valueEnd))) ||
      [0, 1].some((magic) => legacyValueAt(outer ?? profile.firstHeader, magic) === start);
    if (isValue && !around.index?.pointsInto(start, start + 1)) return { skipTo: valueEnd, undecided: true };
  }
  if (outer === null || !batches.marksMet.has(outer.end)) return null;
  // Otherwise a damaged length has landed on a later batch.
  const isFramed = followsLength(before, outer.end - start);
  const ownEnd = outer.magic < 2 ? yield* profile.enclosingBatch.legacyEnd(outer) : null;
  // If nothing plausible follows that end, the key's or the value's length is the damaged field.
  const endsBefore =
    ownEnd === start ||
    (ownEnd !== null && ownEnd < start && (yield* isFollowedPlausibly(window, ownEnd, outer.offset)));
  const isInside =
    outer.magic < 2 ? !endsBefore : isFramed || (yield* profile.enclosingBatch.cover(outer, start, outer.end));
  return isInside ? { skipTo: outer.end, undecided: !isFramed } : null;
}

/** Whether valid batches that end within the enclosing batch's declared length are part of one of its records. */
function* liesInRecord(
  { profile }: Surroundings,
  outer: RawHeader,
  { start, batches, before, legacyLength }: Candidate,
): Reading<boolean> {
  // After a write that failed part-way, the log goes on with that batch's offset or the next.
  const takesOver = batches.firstOffset === outer.offset || batches.firstOffset === outer.lastOffset() + 1n;
  const isFramed = legacyLength === outer.end - start || followsLength(before, batches.end - start, outer.end - start);
  return (!takesOver || isFramed) && (yield* profile.enclosingBatch.cover(outer, start, batches.end));
}

/** Decides whether the valid batches at `start` belong to the log. `profile` must have been advanced to `start`. */
export function* judgeCandidate(around: Surroundings, start: number): Reading<Rejection> {
  const { window, profile } = around;
  // The damaged batches' own lengths lead here, or only the length or magic of the one before is damaged.
  if (profile.nextHeaderAt === start || (yield* profile.body.magicIfEndingAt(start)) !== null) return null;

  const { header: outer = null, lands = false } = (yield* enclosingHeaderOf(around, start)) ?? {};
  const before = yield* window.peek(Math.max(start - 5, 0), Math.min(start, 5));
  const legacyLength = int32At(before, before.length - 4);
  const batches = yield* probe(around.walk, start, [outer?.end ?? 0, start + legacyLength]);
  const candidate = { start, batches, before, legacyLength };
  const skipBatches = (undecided: boolean): Rejection => ({ skipTo: Math.max(batches.end, start + 1), undecided });
  if (batches.end === start || (followsLength(before, batches.end - start) && !batches.tooLongToNest))
    return skipBatches(false);
  const legacyValue = yield* judgeLegacyValue(around, outer, candidate);
  if (legacyValue !== null || batches.tooLongToNest) return legacyValue;

  const isInsideOuter = outer !== null && batches.end < outer.end;
  const inRecord = isInsideOuter && (yield* liesInRecord(around, outer, candidate));
  if (
    isInsideOuter &&
    lands &&
    (inRecord || batches.firstOffset !== outer.lastOffset() + 1n || (yield* recordContinues(around, batches.end)))
  )
    return skipBatches(false);
  const endsSegment = batches.end === window.sizeBytes && batches.lastOffset === profile.bounds.maxOffset;
  if ((endsSegment && !batches.isPlainMagic0) || around.index?.pointsInto(start, batches.end)) return null;
  if (inRecord) return skipBatches(legacyLength !== outer.end - start);
  // A codec that stores its input uncompressed exposes a wrapper's inner messages, and in magic 0 their offsets fit.
  const amongWrappers =
    around.followsWrapper || (profile.fits(profile.firstHeader) && profile.firstHeader.firstOffset() === null);
  if (
    amongWrappers &&
    batches.isPlainMagic0 &&
    (yield* window.peek(batches.end, MIN_ZERO_RUN_BYTES)).some((byte) => byte !== 0)
  )
    return skipBatches(true);
  if (yield* isFollowedPlausibly(window, batches.end, batches.lastOffset)) return null;

  // More damage follows these batches. Keep them unless something suggests that they are a record's value.
  // Lower offsets than the last batch's may mean that it is the misplaced one, which is weighed later.
  const leavesNoRoom = batches.firstOffset - 1n === around.previousOffset;
  return leavesNoRoom || (yield* recordContinues(around, batches.end)) ? skipBatches(true) : null;
}
