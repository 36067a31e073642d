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
import { headerAt, leadsOn, MIN_ZERO_RUN_BYTES } from "./landing.js";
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
  /** Those of the marked positions at which one of its batches ends. */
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
    const run = yield* walk.batchesAt(result.end);
    if (run === null) return { ...result, tooLongToNest: false };
    if (result.end === start) Object.assign(result, { firstSizeBytes: run.sizeOf(0), firstOffset: run.firstOffset(0) });
    for (const mark of marks.filter((position) => position > run.position && position <= run.end)) {
      for (let row = 0; row < run.count; row++)
        if (run.positionOf(row) + run.sizeOf(row) === mark) result.marksMet.add(mark);
    }
    result.isPlainMagic0 &&= (run.overview.flags & (CODEC_MASK | (3 << FLAG_MAGIC_SHIFT))) === 0;
    result.end = run.end;
    result.lastOffset = run.lastOffset(run.count - 1);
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

/** Whether what follows a value in a record is at `position`: headers, then a record, a batch or the end. */
function* recordGoesOn({ window, profile }: Surroundings, position: number): Reading<boolean> {
  const loadedBytes = yield* window.load(position, MAX_WINDOWED_BYTES / 2);
  const from = window.indexOf(position);
  const to = from + Math.min(loadedBytes, MAX_WINDOWED_BYTES / 2);
  const headersBytes = window.walker.measureHeaders(from, to);
  if (headersBytes === 0) return false;
  if (position + headersBytes === window.sizeBytes || window.walker.startsWithRecord(from + headersBytes, to))
    return true;
  const next = yield* headerAt(window, position + headersBytes);
  return next.bytes.length === HEADER_BYTES && profile.fits(next) && (yield* leadsOn(window, next.end, next.offset));
}

/** The damaged batch whose declared length reaches over `start`, if its header is credible. */
function* enclosingHeaderOf(
  { window, profile }: Surroundings,
  start: number,
): Reading<{ header: RawHeader; lands: boolean } | null> {
  const header = profile.lastHeader;
  if (header === null || header.end <= start) return null;
  const isNear = header.end - header.position <= MAX_NESTED_BYTES;
  const next = isNear ? yield* headerAt(window, header.end) : null;
  const lands = isNear && (profile.fits(next) || (yield* leadsOn(window, header.end, header.offset)));
  return lands || profile.fits(header) ? { header, lands } : null;
}

interface Candidate {
  start: number;
  run: ValidBatches;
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

/** A legacy message ends with its value, so batches nested there run straight on into the real ones. */
function* judgeLegacyValue(around: Surroundings, outer: RawHeader | null, candidate: Candidate): Reading<Rejection> {
  const { window, profile } = around;
  const { start, run, before, legacyLength } = candidate;
  const valueEnd = start + legacyLength;
  if (run.marksMet.has(valueEnd)) {
    if (valueEnd === outer?.end || (yield* profile.body.magicIfEndingAt(valueEnd)) !== null)
      return { skipTo: valueEnd, undecided: false };
    // A number in a value, or a marker's coordinator epoch, can equal a distance by chance. It needs a second sign.
    const isValue =
      (legacyLength === run.firstSizeBytes && (yield* hasLegacyNeighbour(around, valueEnd))) ||
      [0, 1].some((magic) => legacyValueAt(outer ?? profile.firstHeader, magic) === start);
    if (isValue && !around.index?.pointsInto(start, start + 1)) return { skipTo: valueEnd, undecided: true };
  }
  if (outer === null || !run.marksMet.has(outer.end)) return null;
  // Otherwise a damaged length has landed on a later batch.
  const isFramed = followsLength(before, outer.end - start);
  const ownEnd = outer.magic < 2 ? yield* profile.enclosingBatch.legacyEnd(outer) : null;
  // An end that leads nowhere shows that the key's or the value's length is the damaged one.
  const endsBefore =
    ownEnd === start || (ownEnd !== null && ownEnd < start && (yield* leadsOn(window, ownEnd, outer.offset)));
  const isInside =
    outer.magic < 2 ? !endsBefore : isFramed || (yield* profile.enclosingBatch.cover(outer, start, outer.end));
  return isInside ? { skipTo: outer.end, undecided: !isFramed } : null;
}

/** Whether a run that ends inside the host's declared length is a part of one of its records. */
function* liesInRecord(
  { profile }: Surroundings,
  outer: RawHeader,
  { start, run, before, legacyLength }: Candidate,
): Reading<boolean> {
  // After a write that failed part-way, the log goes on with that batch's offset or the next.
  const takesOver = run.firstOffset === outer.offset || run.firstOffset === outer.lastOffset() + 1n;
  const isFramed = legacyLength === outer.end - start || followsLength(before, run.end - start, outer.end - start);
  return (!takesOver || isFramed) && (yield* profile.enclosingBatch.cover(outer, start, run.end));
}

/** Judges the run of valid batches at `start`, inside the damage that `profile` has been advanced through. */
export function* judgeCandidate(around: Surroundings, start: number): Reading<Rejection> {
  const { window, profile } = around;
  // The damaged batches' own lengths lead here, or only the length or magic of the one before is damaged.
  if (profile.nextHeaderAt === start || (yield* profile.body.magicIfEndingAt(start)) !== null) return null;

  const { header: outer = null, lands = false } = (yield* enclosingHeaderOf(around, start)) ?? {};
  const before = yield* window.peek(Math.max(start - 5, 0), Math.min(start, 5));
  const legacyLength = int32At(before, before.length - 4);
  const run = yield* probe(around.walk, start, [outer?.end ?? 0, start + legacyLength]);
  const candidate = { start, run, before, legacyLength };
  const skipRun = (undecided: boolean): Rejection => ({ skipTo: Math.max(run.end, start + 1), undecided });
  if (run.end === start || (followsLength(before, run.end - start) && !run.tooLongToNest)) return skipRun(false);
  const legacyValue = yield* judgeLegacyValue(around, outer, candidate);
  if (legacyValue !== null || run.tooLongToNest) return legacyValue;

  const isInsideOuter = outer !== null && run.end < outer.end;
  const inRecord = isInsideOuter && (yield* liesInRecord(around, outer, candidate));
  if (
    isInsideOuter &&
    lands &&
    (inRecord || run.firstOffset !== outer.lastOffset() + 1n || (yield* recordGoesOn(around, run.end)))
  )
    return skipRun(false);
  if (around.index?.pointsInto(start, run.end)) return null;
  if (inRecord) return skipRun(legacyLength !== outer.end - start);
  // A codec that stored its input unchanged leaves a wrapper's messages in plain view, and in magic 0 their
  // offsets fit.
  const amongWrappers =
    around.followsWrapper || (profile.fits(profile.firstHeader) && profile.firstHeader.firstOffset() === null);
  if (
    amongWrappers &&
    run.isPlainMagic0 &&
    (yield* window.peek(run.end, MIN_ZERO_RUN_BYTES)).some((byte) => byte !== 0)
  )
    return skipRun(true);
  if (yield* leadsOn(window, run.end, run.lastOffset)) return null;

  // The run ends in further damage. It is kept unless something suggests that it is a value.
  const leavesNoRoom = around.previousOffset !== null && run.firstOffset <= around.previousOffset + 1n;
  return leavesNoRoom || (yield* recordGoesOn(around, run.end)) ? skipRun(true) : null;
}
