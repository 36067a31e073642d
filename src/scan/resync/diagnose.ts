// Names the shape of a damaged span from its profile.

import { LENGTH_AT, MAGIC_AT, MIN_LENGTH, PREFIX_BYTES } from "../../../assembly/kafka-format.js";
import { endOf } from "../../base/span.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import { BLOCK_BYTES } from "../../storage/byte-source.js";
import { type Fault, faultOf, type Shape } from "../summary.js";
import type { Reading, Window } from "../window.js";
import { explainMismatch } from "./body-check.js";
import { MIN_ZERO_RUN_BYTES } from "./landing.js";
import type { SpanProfile } from "./span-profile.js";

const SECTOR_BYTES = 512;
/** An intact batch can end in zeros of its own: an empty value and no headers, or a marker's fields. */
const MAX_NATURAL_ZEROS = 32;
const MARKER_ZEROS = 7;
/** Trailing zeros by codec: gzip's size, none for Snappy, LZ4's end mark, zstd's empty last block. */
const CODEC_ZEROS = [0, 3, 0, 4, 2];

/** The fault if the first batch's CRC matches up to `end`, so that only its length or magic is wrong. */
function* headerFault(profile: SpanProfile, end: number): Reading<Fault | null> {
  const magic = yield* profile.body.magicIfEndingAt(end);
  if (magic === null) return null;
  const header = profile.firstHeader;
  const span = { position: header.position, sizeBytes: end - header.position };
  const known = {
    batches: 1,
    claimedFirst: header.firstOffset(magic),
    claimedLast: header.lastOffset(magic),
    proven: true,
  };
  if (header.end !== end) {
    return faultOf(
      span,
      { code: "bad-length", storedLength: header.length, restoredLength: span.sizeBytes - PREFIX_BYTES },
      known,
    );
  }
  // The batch is valid, so the search never tested it: its offset is out of bounds, or the CRC budget ran out.
  if (header.magic === magic) return faultOf(span, { code: "foreign-bytes" }, { undecided: true });
  return faultOf(
    span,
    { code: "bad-magic", storedMagic: header.magic, restoredMagic: magic },
    { ...known, highestOffset: header.offset },
  );
}

function* chainedShape(window: Window, profile: SpanProfile, end: number): Reading<Shape> {
  const { firstHeader, longestZeros } = profile;
  const isOneBatch = firstHeader.end === end;
  if (isOneBatch && end - profile.position > window.reachBytes)
    return { code: "batch-too-large", limitBytes: window.reachBytes };
  if (isOneBatch && firstHeader.magic > 2)
    return { code: "bad-magic", storedMagic: firstHeader.magic, restoredMagic: null };
  const mismatch = isOneBatch ? yield* explainMismatch(window, firstHeader) : null;
  const zerosBytes = Math.min(endOf(longestZeros), end) - longestZeros.position;
  if (!mismatch?.flippedBit && zerosBytes >= SECTOR_BYTES) {
    return { code: "zero-hole", zeros: { position: longestZeros.position, sizeBytes: zerosBytes } };
  }
  return { code: "crc-mismatch", storedCrc: null, computedCrc: null, flippedBit: null, ...mismatch };
}

function brokenShape(profile: SpanProfile, end: number): Shape {
  const { longestZeros, brokenHeader, lastHeader } = profile;
  const zeros = {
    position: longestZeros.position,
    sizeBytes: Math.min(endOf(longestZeros), end) - longestZeros.position,
  };
  if (brokenHeader === null && profile.fits(lastHeader) && lastHeader.end > end) {
    return { code: "torn-write", missingBytes: lastHeader.end - end };
  }
  const zeroedLength = brokenHeader?.length === 0 && zeros.sizeBytes >= PREFIX_BYTES;
  const mostlyZeros = zeros.sizeBytes >= SECTOR_BYTES && zeros.sizeBytes * 2 >= end - profile.position;
  const zeroedOffset =
    brokenHeader !== null &&
    zeros.position < brokenHeader.position + MAGIC_AT &&
    endOf(zeros) > brokenHeader.position &&
    zeros.sizeBytes >= MIN_ZERO_RUN_BYTES;
  return zeroedLength || mostlyZeros || zeroedOffset ? { code: "zero-hole", zeros } : { code: "foreign-bytes" };
}

/**
 * Diagnoses the span up to `end`. `chain` is set if the length fields lead exactly there: it has the number of batches
 * and the last header.
 */
function* spanFault(
  window: Window,
  profile: SpanProfile,
  end: number,
  chain: { batches: number; last: RawHeader | null } | null,
): Reading<Fault> {
  const span = { position: profile.position, sizeBytes: end - profile.position };
  const unreadableBytes = window.unreadableBytes(span.position, end);
  if (unreadableBytes > 0) return faultOf(span, { code: "unreadable-sector", unreadableBytes });
  const restorable = yield* headerFault(profile, end);
  if (restorable !== null) return restorable;
  if (chain === null) return faultOf(span, brokenShape(profile, end));

  const { firstHeader } = profile;
  return faultOf(span, yield* chainedShape(window, profile, end), {
    batches: chain.batches,
    highestOffset: profile.highestOffset,
    claimedFirst: profile.fits(firstHeader) ? firstHeader.firstOffset() : null,
    claimedLast:
      profile.fits(chain.last) && (yield* isSelfConsistent(profile, chain.last)) ? chain.last.lastOffset() : null,
  });
}

/** Whether the last header of a chain is consistent, and its offset is a possible distance from the first's. */
function* isSelfConsistent(profile: SpanProfile, last: RawHeader): Reading<boolean> {
  const distance = last.offset - profile.firstHeader.offset;
  if (distance < 0n || distance > last.position - profile.position) return false;
  return last.magic < 2 ? (yield* profile.enclosingBatch.legacyEnd(last)) === last.end : last.countAgreesWithOffsets;
}

function chainTo(profile: SpanProfile, end: number): { batches: number; last: RawHeader | null } | null {
  if (profile.nextHeaderAt === end) return { batches: profile.headers, last: profile.lastHeader };
  return profile.lastHeader?.position === end ? { batches: profile.headers - 1, last: null } : null;
}

/** The fault between the damage's start and the next intact batch. */
export function* diagnoseHole(window: Window, profile: SpanProfile, end: number): Reading<Fault> {
  return yield* spanFault(window, profile, end, profile.nextHeaderAt === end ? chainTo(profile, end) : null);
}

/** Whether the first `writtenBytes` of a header could start the log's next batch. */
function couldStartBatch(header: RawHeader, writtenBytes: number, profile: SpanProfile): boolean {
  const padded = (fill: number): RawHeader => {
    const bytes = new Uint8Array(MAGIC_AT + 1).fill(fill);
    bytes.set(header.bytes.subarray(0, Math.min(writtenBytes, bytes.length)));
    return new RawHeader(header.position, bytes);
  };
  const [lowest, highest] = [padded(0), padded(0xff)];
  if (lowest.offset < 0n || lowest.offset > profile.bounds.maxOffset || highest.offset < profile.bounds.minOffset)
    return false;
  return lowest.magic <= 2 && (writtenBytes <= LENGTH_AT || highest.length >= MIN_LENGTH);
}

/** The header of a last batch that was only partly written, if there is one. */
function* tornHeader(window: Window, profile: SpanProfile): Reading<RawHeader | null> {
  const { lastHeader, brokenHeader, zerosFrom, end } = profile;
  if (brokenHeader !== null && brokenHeader.position < zerosFrom) {
    const writtenBytes = zerosFrom - brokenHeader.position;
    return writtenBytes <= MAGIC_AT && couldStartBatch(brokenHeader, writtenBytes, profile) ? brokenHeader : null;
  }
  if (lastHeader === null || !couldStartBatch(lastHeader, zerosFrom - lastHeader.position, profile)) return null;
  if (lastHeader.end > end) return lastHeader;

  // The file is long enough, as when it is preallocated: the batch is torn if zeros replace its end.
  const zeroedBytes = lastHeader.end - zerosFrom;
  const zerosGoOn = end - lastHeader.end >= MIN_ZERO_RUN_BYTES;
  if (zeroedBytes <= 0 || lastHeader.magic > 2 || (!zerosGoOn && zeroedBytes < MIN_ZERO_RUN_BYTES)) return null;
  const flippedBit = (yield* explainMismatch(window, lastHeader))?.flippedBit ?? null;
  const isTorn =
    flippedBit === null ? zeroedBytes > usualZerosOf(lastHeader) : zerosGoOn && flippedBit.position >= zerosFrom;
  return isTorn ? lastHeader : null;
}

/** How many zeros a whole batch of this kind can be expected to end with. */
function usualZerosOf(header: RawHeader): number {
  if (header.isControl) return MARKER_ZEROS;
  return header.codecId === 0 ? Number(header.magic === 2) : (CODEC_ZEROS[header.codecId] ?? 0);
}

/** The faults from the damage's start to the end of the input: damage, a torn or preallocated tail, or both. */
export function* diagnoseEnd(window: Window, profile: SpanProfile): Reading<Fault[]> {
  const { position, zerosFrom, nextHeaderAt, end } = profile;
  const tailFrom = (from: number, shape: Shape = { code: "preallocated-tail" }): Fault[] =>
    from < end ? [faultOf({ position: from, sizeBytes: end - from }, shape)] : [];
  if (zerosFrom === position) return tailFrom(position);

  // A last batch with a damaged length looks torn, until its CRC shows that all of it is there.
  const declaredEnd = profile.firstHeader.end;
  const ends = Array.from(
    { length: Math.min(end - zerosFrom, MAX_NATURAL_ZEROS) + 1 },
    (_, zeros) => zerosFrom + zeros,
  );
  for (const bodyEnd of [...ends, declaredEnd, end].filter((at) => at >= zerosFrom && at <= end)) {
    const restorable = yield* headerFault(profile, bodyEnd);
    if (restorable !== null) return [restorable, ...tailFrom(bodyEnd)];
  }

  const torn = window.unreadableBytes(position, end) === 0 ? yield* tornHeader(window, profile) : null;
  if (torn !== null) {
    const writtenTo = torn.end > end && end - zerosFrom < MIN_ZERO_RUN_BYTES ? end : zerosFrom;
    const missingBytes = writtenTo - torn.position >= PREFIX_BYTES ? torn.end - writtenTo : null;
    const tail = tailFrom(torn.position, { code: "torn-tail", missingBytes });
    if (torn.position === position) return tail;
    return [yield* spanFault(window, profile, torn.position, chainTo(profile, torn.position)), ...tail];
  }
  const chainEndsInZeros = nextHeaderAt >= zerosFrom && nextHeaderAt <= end;
  const damageEnd = chainEndsInZeros ? nextHeaderAt : end - zerosFrom >= BLOCK_BYTES ? zerosFrom : end;
  return [yield* diagnoseHole(window, profile, damageEnd), ...tailFrom(damageEnd)];
}
