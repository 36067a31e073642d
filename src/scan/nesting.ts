// Record values can hold whole valid batches: mirrors and dead-letter topics store them. So a good CRC
// inside damage is only a candidate, and these rules decide whether it belongs to the log.
import { HEADER_BYTES } from "../../assembly/layout.js";
import { int32At } from "../codec/bytes.js";
import type { OffsetIndex } from "../format/offset-index.js";
import { headerAt, leadsOn } from "./landing.js";
import { MAX_NESTED_BYTES } from "./limits.js";
import type { SpanProfile } from "./span-profile.js";
import type { BatchWalk } from "./walk.js";
import { MAX_WINDOWED_BYTES, type Reading, type Window } from "./window.js";

export interface Surroundings {
  window: Window;
  walk: BatchWalk;
  profile: SpanProfile;
  index: OffsetIndex | null;
  /** The last offset before the damage. */
  previousOffset: bigint | null;
}

/** Null accepts the candidate. Otherwise the search goes on from `skipTo`. */
export type Rejection = { skipTo: number; undecided: boolean } | null;

interface Probe {
  end: number;
  firstSizeBytes: number;
  firstOffset: bigint;
  lastOffset: bigint;
  /** Whether one of its batches ends at the marked position. */
  endsAtMark: boolean;
  tooLongToNest: boolean;
}

function* probe(walk: BatchWalk, start: number, mark: number): Reading<Probe> {
  const result = { end: start, firstSizeBytes: 0, firstOffset: 0n, lastOffset: 0n, endsAtMark: false };
  while (result.end - start <= MAX_NESTED_BYTES) {
    const run = yield* walk.runAt(result.end);
    if (run === null) return { ...result, tooLongToNest: false };
    if (result.end === start) Object.assign(result, { firstSizeBytes: run.sizeOf(0), firstOffset: run.firstOffset(0) });
    for (let row = 0; row < run.count && run.positionOf(row) < mark; row++) {
      result.endsAtMark ||= run.positionOf(row) + run.sizeOf(row) === mark;
    }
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

/** Judges the run of valid batches at `start`, inside the damage that `profile` has been advanced through. */
export function* judgeCandidate(around: Surroundings, start: number): Reading<Rejection> {
  const { window, profile } = around;
  // The damaged batches' own lengths lead here.
  if (profile.nextHeaderAt === start) return null;
  // Only the length or magic of the batch before is damaged.
  if ((yield* profile.body.magicIfEndingAt(start)) !== null) return null;

  const host = profile.nextHeaderAt > start && profile.fits(profile.lastHeader) ? profile.lastHeader : null;
  const before = yield* window.peek(Math.max(start - 5, 0), Math.min(start, 5));
  const legacyLength = int32At(before, before.length - 4);
  const run = yield* probe(around.walk, start, host?.end ?? 0);
  const skipRun = (undecided: boolean): Rejection => ({ skipTo: Math.max(run.end, start + 1), undecided });
  if (run.end === start) return skipRun(false);

  if (followsLength(before, run.end - start) && !run.tooLongToNest) return skipRun(false);
  // A legacy message ends with its value, so batches nested there run straight into the real ones.
  if (host !== null && run.endsAtMark) {
    const sizeBytes = host.end - start;
    return { skipTo: host.end, undecided: legacyLength !== sizeBytes && !followsLength(before, sizeBytes) };
  }
  if (host === null && legacyLength === run.firstSizeBytes) return { skipTo: start + legacyLength, undecided: true };
  if (run.tooLongToNest) return null;

  const insideHost = host !== null && run.end < host.end;
  const hostIsNear = insideHost && host.end - start <= window.reachBytes;
  if (hostIsNear && host.end - host.position <= MAX_NESTED_BYTES && (yield* leadsOn(window, host.end, host.offset)))
    return skipRun(false);
  if (around.index?.pointsInto(start, run.end)) return null;
  // After a write that failed part-way, the log goes on with that batch's offset or the next.
  const takesOver = host !== null && [host.offset, host.lastOffset() + 1n].includes(run.firstOffset);
  const isSuspect = insideHost && (!takesOver || followsLength(before, run.end - start, host.end - start));
  const mayBeValue = isSuspect && (yield* profile.hostFields.cover(host, start, run.end));
  if (!mayBeValue && (yield* leadsOn(window, run.end, run.lastOffset))) return null;

  // The run ends in further damage. It is kept unless something suggests that it is a value.
  const leavesNoRoom = around.previousOffset !== null && run.firstOffset <= around.previousOffset + 1n;
  return mayBeValue || leavesNoRoom || (yield* recordGoesOn(around, run.end)) ? skipRun(true) : null;
}
