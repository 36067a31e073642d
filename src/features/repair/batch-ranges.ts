// A batch range is the unit that a repair moves: adjacent valid batches of one magic and leader epoch, with rising
// offsets.

import { HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { firstIndex } from "../../base/collections.js";
import { changedInput } from "../../base/errors.js";
import { HIGHEST_MAX_BATCH_BYTES } from "../../format/batch/open-batch.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { scanEvents } from "../../scan/drive.js";
import type { Damage, EpochRange } from "../../scan/summary.js";
import { type FilePart, type FilePartReader, sizeOfParts, sliceParts } from "./file-parts.js";

/** An epoch range whose positions are relative to the start of its own file parts. */
export interface BatchRange extends Omit<EpochRange, "position"> {
  parts: FilePart[];
  /** The base offset of the segment that it belongs in. */
  segmentBase: bigint;
}

export function rangeInFile(
  { position, ...epochRange }: EpochRange,
  parts: readonly FilePart[],
  segmentBase: bigint,
): BatchRange {
  return {
    ...epochRange,
    lastBatchPosition: epochRange.lastBatchPosition - position,
    parts: sliceParts(parts, position, position + epochRange.sizeBytes),
    segmentBase,
  };
}

/** A range of one batch. It is stored as `bytes`, unless `parts` says where it is in a file. */
export function rangeOfBatch(
  bytes: Uint8Array,
  firstOffset: bigint,
  segmentBase: bigint,
  parts?: FilePart[],
): BatchRange {
  const header = new RawHeader(0, bytes);
  const { magic, leaderEpoch } = header;
  const extent = { firstOffset, lastOffset: header.lastOffset(), sizeBytes: bytes.length, lastBatchPosition: 0 };
  return { ...extent, magic, leaderEpoch, batches: 1, parts: parts ?? [{ bytes }], segmentBase };
}

export function byOffset(a: BatchRange, b: BatchRange): number {
  return Number(a.firstOffset - b.firstOffset);
}

const RESCAN = { emit: true, checkOffsets: false, sniff: false, maxBatchBytes: HIGHEST_MAX_BATCH_BYTES };

/** Any other fault here means that the file has changed, which the next read of it reports. */
const isContentsFault = ({ shape }: Damage): boolean => "reason" in shape || shape.code === "bad-base-offset";

/** The batches in some file parts that have a valid CRC, but whose records cannot be read. */
export async function unreadableIn(reader: FilePartReader, parts: readonly FilePart[]): Promise<Damage[]> {
  const found: Damage[] = [];
  for await (const event of scanEvents(reader.sourceOf(parts), { ...RESCAN, deep: true })) {
    if (event.kind === "damage" && isContentsFault(event.damage)) found.push(event.damage);
  }
  return found;
}

/** Rescans file parts that were found valid before. Each table is valid until the next is asked for. */
export async function* tablesOf(reader: FilePartReader, parts: readonly FilePart[]): AsyncGenerator<BatchTable> {
  for await (const event of scanEvents(reader.sourceOf(parts), RESCAN)) {
    if (event.kind === "batches") {
      yield event.table;
      continue;
    }
    const [part] = sliceParts(parts, event.damage.position, Number.POSITIVE_INFINITY);
    throw changedInput(part !== undefined && "path" in part ? part.path : "A segment");
  }
}

/** Reads valid batches into batch ranges. A new range also starts wherever `groupOf` changes. */
export async function readRanges(
  reader: FilePartReader,
  { parts, segmentBase }: Pick<BatchRange, "parts" | "segmentBase">,
  groupOf: (firstOffset: bigint, lastOffset: bigint) => unknown = () => null,
): Promise<BatchRange[]> {
  const epochRanges: EpochRange[] = [];
  let latestGroup: unknown;
  for await (const table of tablesOf(reader, parts)) {
    for (let row = 0; row < table.count; row++) {
      const [firstOffset, lastOffset, position] = [
        table.firstOffset(row),
        table.lastOffset(row),
        table.positionOf(row),
      ];
      const [magic, leaderEpoch, group] = [table.magic(row), table.leaderEpoch(row), groupOf(firstOffset, lastOffset)];
      const batch = { firstOffset, lastOffset, position, sizeBytes: table.sizeOf(row), magic, leaderEpoch };
      addBatch(epochRanges, batch, group === latestGroup);
      latestGroup = group;
    }
  }
  return epochRanges.map((epochRange) => rangeInFile(epochRange, parts, segmentBase));
}

/** Adds a batch to the last epoch range if `mayJoin` is set and it continues that range. Otherwise starts a new one. */
export function addBatch(
  epochRanges: EpochRange[],
  batch: Omit<EpochRange, "batches" | "lastBatchPosition">,
  mayJoin: boolean,
): void {
  const { position, sizeBytes, firstOffset, lastOffset, magic, leaderEpoch } = batch;
  const last = epochRanges.at(-1);
  const continues =
    mayJoin &&
    last?.magic === magic &&
    last.leaderEpoch === leaderEpoch &&
    last.lastOffset < firstOffset &&
    last.position + last.sizeBytes === position;
  if (continues) {
    last.batches++;
    last.sizeBytes += sizeBytes;
    last.lastOffset = lastOffset;
    last.lastBatchPosition = position;
  } else {
    const extent = { position, sizeBytes, firstOffset, lastOffset };
    epochRanges.push({ ...extent, magic, leaderEpoch, batches: 1, lastBatchPosition: position });
  }
}

/** The header of a range's first or last batch. */
export async function edgeOf(reader: FilePartReader, range: BatchRange, edge: "first" | "last"): Promise<RawHeader> {
  const from = edge === "first" ? 0 : range.lastBatchPosition;
  const bytes = await reader.bytesOf(sliceParts(range.parts, from, from + HEADER_BYTES));
  const header = new RawHeader(0, bytes);
  return new RawHeader(0, bytes.subarray(0, Math.min(header.end, sizeOfParts(range.parts))));
}

/** The index of the first of some sorted ranges that ends at or above `offset`. */
export function indexFrom(ranges: readonly BatchRange[], offset: bigint): number {
  return firstIndex(ranges.length, (at) => (ranges[at] as BatchRange).lastOffset >= offset);
}
