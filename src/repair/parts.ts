// The unit that a repair moves about: adjacent valid batches of one magic and leader epoch, with rising offsets.
import { HEADER_BYTES } from "../../assembly/layout.js";
import { changedInput } from "../errors.js";
import { HIGHEST_MAX_BATCH_BYTES } from "../format/open-batch.js";
import { RawHeader } from "../format/raw-header.js";
import type { Run } from "../kernel/run.js";
import { scanEvents } from "../scan/drive.js";
import type { Damage, Stretch } from "../scan/summary.js";
import { type Piece, type PieceReader, sizeOfPieces, slicePieces } from "./pieces.js";

/** A stretch whose positions count from the start of its own pieces. */
export interface Part extends Omit<Stretch, "position"> {
  pieces: Piece[];
  /** The base offset of the segment that it belongs in. */
  home: bigint;
}

export function partOfStretch({ position, ...stretch }: Stretch, pieces: readonly Piece[], home: bigint): Part {
  return {
    ...stretch,
    lastBatchPosition: stretch.lastBatchPosition - position,
    pieces: slicePieces(pieces, position, position + stretch.sizeBytes),
    home,
  };
}

/** One batch, whose bytes are these unless `pieces` says where they lie. */
export function partOfBatch(bytes: Uint8Array, firstOffset: bigint, home: bigint, pieces?: Piece[]): Part {
  const header = new RawHeader(0, bytes);
  const { magic, leaderEpoch } = header;
  const extent = { firstOffset, lastOffset: header.lastOffset(), sizeBytes: bytes.length, lastBatchPosition: 0 };
  return { ...extent, magic, leaderEpoch, batches: 1, pieces: pieces ?? [{ bytes }], home };
}

export function byOffset(a: Part, b: Part): number {
  return Number(a.firstOffset - b.firstOffset);
}

const BAD_CONTENTS = ["bad-records", "bad-compression", "bad-base-offset"];
const RESCAN = { emit: true, checkOffsets: false, sniff: false, maxBatchBytes: HIGHEST_MAX_BATCH_BYTES };

/** The batches among some pieces whose CRCs hold and whose records cannot be read. */
export async function unreadableIn(reader: PieceReader, pieces: readonly Piece[]): Promise<Damage[]> {
  const found: Damage[] = [];
  for await (const event of scanEvents(reader.sourceOf(pieces), { ...RESCAN, deep: true })) {
    if (event.kind === "damage" && BAD_CONTENTS.includes(event.damage.shape.code)) found.push(event.damage);
  }
  return found;
}

/** The batches of pieces that were found valid before. A run is valid until the next is asked for. */
export async function* runsOf(reader: PieceReader, pieces: readonly Piece[]): AsyncGenerator<Run> {
  for await (const event of scanEvents(reader.sourceOf(pieces), RESCAN)) {
    if (event.kind === "run") {
      yield event.run;
      continue;
    }
    const [piece] = slicePieces(pieces, event.damage.position, Number.POSITIVE_INFINITY);
    throw changedInput(piece !== undefined && "path" in piece ? piece.path : "A segment");
  }
}

/** Reads valid batches into parts. A new part starts wherever `groupOf` changes, too. */
export async function readParts(
  reader: PieceReader,
  { pieces, home }: Pick<Part, "pieces" | "home">,
  groupOf: (firstOffset: bigint, lastOffset: bigint) => unknown = () => null,
): Promise<Part[]> {
  const stretches: Stretch[] = [];
  let latestGroup: unknown;
  for await (const run of runsOf(reader, pieces)) {
    for (let row = 0; row < run.count; row++) {
      const [firstOffset, lastOffset, position] = [run.firstOffset(row), run.lastOffset(row), run.positionOf(row)];
      const [magic, leaderEpoch, group] = [run.magic(row), run.leaderEpoch(row), groupOf(firstOffset, lastOffset)];
      const batch = { firstOffset, lastOffset, position, sizeBytes: run.sizeOf(row), magic, leaderEpoch };
      addBatch(stretches, batch, group === latestGroup);
      latestGroup = group;
    }
  }
  return stretches.map((stretch) => partOfStretch(stretch, pieces, home));
}

/** Adds a batch to the last stretch if it may and does go on from it, and else starts another. */
export function addBatch(
  stretches: Stretch[],
  batch: Omit<Stretch, "batches" | "lastBatchPosition">,
  mayJoin: boolean,
): void {
  const { position, sizeBytes, firstOffset, lastOffset, magic, leaderEpoch } = batch;
  const last = stretches.at(-1);
  const goesOn =
    mayJoin &&
    last?.magic === magic &&
    last.leaderEpoch === leaderEpoch &&
    last.lastOffset < firstOffset &&
    last.position + last.sizeBytes === position;
  if (goesOn) {
    last.batches++;
    last.sizeBytes += sizeBytes;
    last.lastOffset = lastOffset;
    last.lastBatchPosition = position;
  } else {
    const extent = { position, sizeBytes, firstOffset, lastOffset };
    stretches.push({ ...extent, magic, leaderEpoch, batches: 1, lastBatchPosition: position });
  }
}

/** The header of a part's first or last batch. */
export async function edgeOf(reader: PieceReader, part: Part, edge: "first" | "last"): Promise<RawHeader> {
  const from = edge === "first" ? 0 : part.lastBatchPosition;
  const bytes = await reader.bytesOf(slicePieces(part.pieces, from, from + HEADER_BYTES));
  const header = new RawHeader(0, bytes);
  return new RawHeader(0, bytes.subarray(0, Math.min(header.end, sizeOfPieces(part.pieces))));
}

/** The index of the first of some sorted parts that reaches `offset` or lies above it. */
export function indexFrom(parts: readonly Part[], offset: bigint): number {
  let [low, high] = [0, parts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((parts[middle] as Part).lastOffset >= offset) high = middle;
    else low = middle + 1;
  }
  return low;
}
