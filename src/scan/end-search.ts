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
 * `isOpened` if the damage passed for a marker or a legacy message, which the broker opens when it replays the log.
 */
export type EndOutcome =
  | { kind: "fails" | "unknown" | "base" }
  | { kind: "ends"; offset: bigint | null; isBlocked: boolean; isOpened: boolean };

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
 * For damage whose headers are all below the entry's offset: whether the broker finds no batch with that offset. An
 * entry can stand for a whole append, so its offset may lie in the damage. And the broker settles on a batch only once
 * it has seen a higher header after it, unless the batch starts at that offset.
 */
async function losesEntry({ source, entry }: Search, { position, fromOffset }: Damage): Promise<boolean> {
  if (entry.offset === null) return false;
  if (entry.position >= position || (fromOffset !== null && fromOffset <= entry.offset)) return true;
  const header = new RawHeader(entry.position, await bytesAt(source, entry.position, HEADER_BYTES));
  return header.offset < entry.offset && header.end === position;
}

/** Null if the search passes the damage, or starts after it. */
async function outcomeAt(search: Search, damage: Damage): Promise<EndOutcome | null> {
  const { source, sizeBytes, entry } = search;
  if (endOf(damage) <= entry.position) return null;
  let [position, offset] = [Math.max(damage.position, entry.position), damage.fromOffset];
  let [isOpened, startsReachEntry] = [false, false];
  while (position !== endOf(damage) && position + MAGIC_AT + 1 < sizeBytes) {
    if (search.headersLeft-- <= 0) return UNKNOWN;
    const header = new RawHeader(position, await bytesAt(source, position, HEADER_BYTES));
    if (header.length < MIN_LENGTH) return { kind: "fails" };
    if (header.end > sizeBytes) break;
    // The magic is signed. The broker opens each legacy message until it has passed the entry's offset.
    const isLegacy = header.magic < 2 || header.magic > 0x7f;
    const isMisread = damage.shape.code === "bad-magic" && damage.shape.restoredMagic === 2;
    if (isLegacy && position === entry.position) return { kind: isMisread ? "fails" : "unknown" };
    if (isLegacy && offset !== null && entry.offset !== null && offset - 1n <= entry.offset) return UNKNOWN;
    [position, offset] = [header.end, header.lastOffset(isLegacy ? 1 : 2) + 1n];
    isOpened ||= header.isControl || isLegacy;
    startsReachEntry ||= header.offset >= (entry.offset ?? 0n);
  }
  if (position === entry.position) return { kind: "base" };
  const isBlocked = position < sizeBytes;
  if (position === endOf(damage) && isBlocked) return null;
  const isTooLow = !startsReachEntry && offset !== null && offset <= (entry.offset ?? 0n);
  if (isTooLow && (await losesEntry(search, damage))) return { kind: "base" };
  return { kind: "ends", offset, isBlocked, isOpened };
}

/** Whether the log has been cut short of its index's last entry. */
export function endsBeforeIndex({ damage, ends, sizeBytes }: SegmentScan, index: OffsetIndex): boolean {
  const last = index.count - 1;
  if (last < 0) return false;
  return (
    index.positionOf(last) >= sizeBytes || (damage.length === 0 && index.offsetOf(last) > (ends?.lastOffset ?? -1n))
  );
}

/** Each span is judged as if it were the only one. */
export async function searchForEnd(source: ByteSource, scan: SegmentScan, index: OffsetIndex): Promise<EndSearch[]> {
  const { damage, sizeBytes } = scan;
  const last = index.count - 1;
  const entry =
    last < 0 ? { position: 0, offset: null } : { position: index.positionOf(last), offset: index.offsetOf(last) };
  if (endsBeforeIndex(scan, index)) return [{ position: Math.max(sizeBytes - 1, 0), outcome: { kind: "base" } }];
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
