// After a clean stop, a broker finds its log's end by following headers from the last index entry. It checks no CRC.
// This takes the same steps through each damaged span of a last segment.

import { HEADER_BYTES, MAGIC_AT, MIN_LENGTH } from "../../assembly/kafka-format.js";
import { endOf } from "../base/span.js";
import { RawHeader } from "../format/batch/raw-header.js";
import type { OffsetIndex } from "../format/files/offset-index.js";
import { type ByteSource, bytesAt } from "../storage/byte-source.js";
import { nullIfUnreadable } from "../storage/failures.js";
import type { Damage, SegmentScan } from "./summary.js";

/** Past this many headers in one segment, the outcome is `unknown`. */
const MAX_HEADERS = 10_000;

/**
 * `fails`: the broker throws. `base`: it finds no batch, and takes the segment's base offset as the end. `ends`: it
 * takes `offset` as the end; null if that is not known. `isBlocked` if bytes are left that it cannot get past.
 */
export type EndOutcome =
  { kind: "fails" | "unknown" | "base" } | { kind: "ends"; offset: bigint | null; isBlocked: boolean };

/** What the search makes of the damage at a position. */
export interface EndSearch {
  position: number;
  outcome: EndOutcome;
}

const UNKNOWN: EndOutcome = { kind: "unknown" };

interface Search {
  source: ByteSource;
  sizeBytes: number;
  /** The last index entry. With none, the search starts at position 0. */
  entry: { position: number; offset: bigint | null };
  headersLeft: number;
}

/**
 * The broker settles on the entry's batch only when it has seen the next header, unless the batch starts at the entry's
 * offset. So it finds nothing if all the headers from there on are too low.
 */
async function losesEntry({ source, entry }: Search, damage: Damage): Promise<boolean> {
  if (entry.offset === null) return false;
  const header = new RawHeader(entry.position, await bytesAt(source, entry.position, HEADER_BYTES));
  return header.offset < entry.offset && (header.end === damage.position || entry.position >= damage.position);
}

/** Null if the search passes the damage, or starts after it. */
async function outcomeAt(search: Search, damage: Damage): Promise<EndOutcome | null> {
  const { source, sizeBytes, entry } = search;
  if (endOf(damage) <= entry.position) return null;
  let [position, offset] = [Math.max(damage.position, entry.position), damage.fromOffset];
  let [hasMarker, startsReachEntry] = [false, false];
  while (position !== endOf(damage) && position + MAGIC_AT + 1 < sizeBytes) {
    if (search.headersLeft-- <= 0) return UNKNOWN;
    const header = new RawHeader(position, await bytesAt(source, position, HEADER_BYTES));
    if (header.length < MIN_LENGTH) return { kind: "fails" };
    if (header.end > sizeBytes) break;
    // The magic is signed. The broker opens a legacy message at the entry, and sometimes the one after it.
    const isLegacy = header.magic < 2 || header.magic > 0x7f;
    const isMisread = damage.shape.code === "bad-magic" && damage.shape.restoredMagic === 2;
    if (isLegacy && position === entry.position) return { kind: isMisread ? "fails" : "unknown" };
    if (isLegacy && offset !== null && offset - 1n === entry.offset) return UNKNOWN;
    [position, offset] = [header.end, header.lastOffset(isLegacy ? 1 : 2) + 1n];
    hasMarker ||= header.isControl;
    startsReachEntry ||= header.offset >= (entry.offset ?? 0n);
  }
  if (position === entry.position) return { kind: "base" };
  const isBlocked = position < sizeBytes;
  if (position === endOf(damage) && isBlocked) return null;
  const isTooLow = !startsReachEntry && offset !== null && offset <= (entry.offset ?? 0n);
  if (isTooLow && (await losesEntry(search, damage))) return { kind: "base" };
  // An earlier end makes the broker rebuild its producers' state, and for that it opens each marker.
  return isBlocked && hasMarker ? UNKNOWN : { kind: "ends", offset, isBlocked };
}

/** Each span is judged as if it were the only one. */
export async function searchForEnd(
  source: ByteSource,
  { damage, sizeBytes }: SegmentScan,
  index: OffsetIndex,
): Promise<EndSearch[]> {
  const last = index.count - 1;
  const entry =
    last < 0 ? { position: 0, offset: null } : { position: index.positionOf(last), offset: index.offsetOf(last) };
  if (entry.position >= sizeBytes && last >= 0)
    return [{ position: Math.max(sizeBytes - 1, 0), outcome: { kind: "base" } }];
  const search = { source, sizeBytes, entry, headersLeft: MAX_HEADERS };
  const found: EndSearch[] = [];
  for (const span of damage) {
    // A failing disk is not asked for the same bytes again.
    if (span.shape.code === "unreadable-sector") continue;
    const outcome = await outcomeAt(search, span).catch((error: unknown) => nullIfUnreadable(error) ?? UNKNOWN);
    if (outcome !== null) found.push({ position: span.position, outcome });
  }
  return found;
}
