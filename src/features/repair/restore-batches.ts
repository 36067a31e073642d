// Restores batches from the damaged bytes themselves, where a body matches its CRC or would with one bit flipped.

import {
  HEADER_BYTES,
  LEADER_EPOCH_AT,
  LENGTH_AT,
  MAGIC_AT,
  MIN_LENGTH,
  PREFIX_BYTES,
} from "../../../assembly/kafka-format.js";
import { concatBytes, int64At, sameBytes, viewOf } from "../../base/bytes.js";
import type { DamagedSpan } from "../../findings/verdict.js";
import { HIGHEST_MAX_BATCH_BYTES, openBatch } from "../../format/batch/open-batch.js";
import { computedCrc, crcHolds, RawHeader } from "../../format/batch/raw-header.js";
import { MAX_EXPLAINED_BYTES } from "../../scan/limits.js";
import { flippedBitOdds, flippedBitOf } from "../../scan/resync/body-check.js";
import type { FlippedBit } from "../../scan/summary.js";
import { type BatchRange, rangeOfBatch } from "./batch-ranges.js";
import { provenEpoch } from "./epochs.js";
import { overwriteParts } from "./file-parts.js";
import type { Action, HeaderField } from "./steps.js";
import type { Hole, WorkingLog } from "./working-log.js";

const FIELDS: readonly [HeaderField, from: number, to: number][] = [
  ["offset", 0, LENGTH_AT],
  ["length", LENGTH_AT, PREFIX_BYTES],
  ["leader epoch", LEADER_EPOCH_AT, MAGIC_AT],
  ["magic", MAGIC_AT, MAGIC_AT + 1],
];
const OPEN = { maxBatchBytes: HIGHEST_MAX_BATCH_BYTES, checkOffsets: true };

/** A batch with a valid CRC whose records parse. Its offset and leader epoch are still unproven. */
interface Body {
  /** Relative to the damaged span. */
  position: number;
  bytes: Uint8Array;
  offsets: bigint;
  flippedBit: FlippedBit | null;
}

export interface RestoredBatch {
  range: BatchRange;
  /** Its header with the original offset, if the offset has been changed. */
  formerHeader: RawHeader | null;
  action: Extract<Action, { action: "restore-header" | "fix-bit" | "keep-undecided" }>;
}

const isPossibleSize = (sizeBytes: number, magic: number): boolean =>
  sizeBytes >= (magic === 2 ? HEADER_BYTES : PREFIX_BYTES + MIN_LENGTH);

/** How many offsets a batch covers, whatever its header's offset says; null if its records do not parse. */
function offsetsCoveredBy(batch: Uint8Array): bigint | null {
  const bytes = batch.slice().fill(0, 0, LENGTH_AT);
  const header = new RawHeader(0, bytes);
  const opened = openBatch(bytes, { ...OPEN, checkOffsets: header.magic === 2 }, false);
  if ("code" in opened) return null;
  if (header.firstOffset() !== null) return header.lastOffset() + 1n;
  const { first, last } = opened.workspace.messageOffsets();
  return last - first + 1n;
}

function bodyOf(position: number, bytes: Uint8Array, flippedBit: FlippedBit | null): Body | null {
  const offsets = crcHolds(bytes) ? offsetsCoveredBy(bytes) : null;
  return offsets === null ? null : { position, bytes, offsets, flippedBit };
}

/** The batch from `position` to `end`, with whichever magic makes its CRC match. */
function bodyEndingAt(span: Uint8Array, position: number, end: number): Body | null {
  const bytes = span.slice(position, end);
  for (const magic of [2, 1, 0].filter((candidate) => isPossibleSize(bytes.length, candidate))) {
    viewOf(bytes).setInt32(LENGTH_AT, bytes.length - PREFIX_BYTES);
    bytes[MAGIC_AT] = magic;
    const body = bodyOf(position, bytes, null);
    if (body !== null) return body;
  }
  return null;
}

function bodyWithBitFixed(span: Uint8Array, { position, end, magic }: RawHeader): Body | null {
  if (magic > 2 || !isPossibleSize(end - position, magic)) return null;
  const bytes = span.slice(position, end);
  const flippedBit = flippedBitOf(new RawHeader(0, bytes), computedCrc(bytes));
  if (flippedBit === null) return null;
  (bytes[flippedBit.position] as number) ^= 1 << flippedBit.bit;
  return bodyOf(position, bytes, flippedBit);
}

/** Follows the span's lengths for as long as they make sense. */
function bodiesIn(span: Uint8Array): Body[] {
  const bodies: Body[] = [];
  for (let position = 0; position < span.length; ) {
    const header = new RawHeader(position, span.subarray(position));
    const isFramed = header.length >= MIN_LENGTH && header.end <= span.length;
    const body =
      (isFramed ? bodyEndingAt(span, position, header.end) : null) ??
      (position === 0 || !isFramed ? bodyEndingAt(span, position, span.length) : null) ??
      (isFramed ? bodyWithBitFixed(span, header) : null);
    if (body !== null) bodies.push(body);
    if (body === null && !isFramed) break;
    position = body === null ? header.end : position + body.bytes.length;
  }
  return bodies;
}

/** Valid batches at any position, with offsets in the hole. Failed CRCs may cost a few times the span's size. */
function undecidedBodiesIn(span: Uint8Array, { from, to }: Hole): Body[] {
  const bodies: Body[] = [];
  for (let [position, budgetBytes] = [0, 8 * span.length]; position < span.length && budgetBytes > 0; position++) {
    if ((span[position + MAGIC_AT] ?? 3) > 2) continue;
    const offset = int64At(span, position);
    if (offset < from || (to !== null && offset >= to)) continue;
    const { end, magic } = new RawHeader(position, span.subarray(position));
    if (end > span.length || !isPossibleSize(end - position, magic)) continue;
    const body = bodyOf(position, span.slice(position, end), null);
    if (body === null) budgetBytes -= end - position;
    else {
      bodies.push(body);
      position = end - 1;
    }
  }
  return bodies;
}

/**
 * Gives a body its offset and leader epoch. Null if the epoch cannot be determined, or its records rule the offset out.
 */
function placed(
  log: WorkingLog,
  damage: DamagedSpan,
  span: Uint8Array,
  body: Body,
  firstOffset: bigint,
): RestoredBatch | null {
  const { bytes, position, offsets, flippedBit } = body;
  const header = new RawHeader(0, bytes);
  const view = viewOf(bytes);
  view.setBigInt64(0, header.magic === 2 ? firstOffset : firstOffset + offsets - 1n);
  if (header.magic === 2) {
    const epoch = provenEpoch(log, log.neighboursOf(firstOffset), firstOffset, header.leaderEpoch);
    if (epoch === null) return null;
    view.setInt32(LEADER_EPOCH_AT, epoch);
  }
  if ("code" in openBatch(bytes, OPEN, false)) return null;

  const start = damage.position + position;
  let parts = log.partsOf(damage.file, { position: start, sizeBytes: bytes.length });
  parts = overwriteParts(parts, 0, bytes.slice(0, MAGIC_AT + 1));
  const fields = FIELDS.filter(
    ([, from, to]) => !sameBytes(bytes.subarray(from, to), span.subarray(position + from, position + to)),
  ).map(([field]) => field);
  let action: RestoredBatch["action"] =
    fields.length > 0 ? { action: "restore-header", fields } : { action: "keep-undecided" };
  if (flippedBit !== null) {
    parts = overwriteParts(parts, flippedBit.position, bytes.slice(flippedBit.position, flippedBit.position + 1));
    const oneIn = flippedBitOdds(bytes.length);
    action = { action: "fix-bit", bitPosition: start + flippedBit.position, bit: flippedBit.bit, oneIn };
  }
  const former = concatBytes([span.subarray(position, position + LENGTH_AT), bytes.subarray(LENGTH_AT, HEADER_BYTES)]);
  const formerHeader = fields.includes("offset") ? new RawHeader(0, former) : null;
  return { range: rangeOfBatch(bytes, firstOffset, log.segmentBaseOf(damage.file), parts), formerHeader, action };
}

function firstOffsetOf({ bytes, offsets }: Body, storedOffset: bigint): bigint {
  return bytes[MAGIC_AT] === 2 ? storedOffset : storedOffset - offsets + 1n;
}

/** The bodies whose stored offsets fall inside the hole, in order. */
function byStoredOffsets(bodies: readonly Body[], { from, to }: Hole): [Body, bigint][] {
  let next = from;
  return bodies.flatMap((body): [Body, bigint][] => {
    const first = firstOffsetOf(body, int64At(body.bytes, 0));
    if (first < next || (to !== null && first + body.offsets > to)) return [];
    next = first + body.offsets;
    return [[body, first]];
  });
}

/** Damage that reaches a length from the batch before, or as a run of zeros, has passed over the offset too. */
function mayHaveLostOffset(span: Uint8Array, { position, bytes }: Body): boolean {
  const { offset, length } = new RawHeader(0, span.subarray(position));
  return length !== bytes.length - PREFIX_BYTES && (position > 0 || (offset === 0n && length === 0));
}

/** If the bodies make up the whole span and fill the whole hole, there is only one way to place them. */
function byNeighbours(bodies: readonly Body[], damage: DamagedSpan, { from, to }: Hole): [Body, bigint][] | null {
  let [next, sizeBytes] = [from, 0];
  const places = bodies.map((body): [Body, bigint] => {
    sizeBytes += body.bytes.length;
    next += body.offsets;
    return [body, next - body.offsets];
  });
  return sizeBytes === damage.sizeBytes && next === to ? places : null;
}

/** The batches that could be restored from a span. The caller decides which kinds to use. */
export async function restoreSpan(log: WorkingLog, damage: DamagedSpan, hole: Hole): Promise<RestoredBatch[]> {
  const { fact, doubts, sizeBytes } = damage;
  const limitBytes = doubts?.batches === 1 ? HIGHEST_MAX_BATCH_BYTES : MAX_EXPLAINED_BYTES;
  if (sizeBytes > limitBytes || fact.code === "unreadable-sector") return [];
  const span = await log.reader.bytesOf(log.partsOf(damage.file, damage));
  const place = (places: readonly [Body, bigint][]): RestoredBatch[] =>
    places.flatMap(([body, first]) => placed(log, damage, span, body, first) ?? []);

  const bodies = bodiesIn(span);
  const [body] = bodies;
  const exact = byNeighbours(bodies, damage, hole);
  if (exact !== null) return place(exact);
  if (fact.code === "bad-base-offset" && fact.restoredOffset !== null && doubts?.batches === 1 && body !== undefined)
    return place([[body, firstOffsetOf(body, fact.restoredOffset)]]);
  // No CRC covers the stored offset, so trust it only if the damage was a single flipped bit, length or magic.
  const restored = place(
    byStoredOffsets(
      bodies.filter((found) => !mayHaveLostOffset(span, found)),
      hole,
    ),
  ).filter(
    ({ action }) =>
      action.action === "fix-bit" ||
      (action.action === "restore-header" && ["length", "magic"].includes(action.fields.join())),
  );
  if (restored.length > 0 || !doubts?.undecided) return restored;
  return place(byStoredOffsets(undecidedBodiesIn(span, hole), hole)).map((found) => ({
    ...found,
    action: { action: "keep-undecided" },
  }));
}
