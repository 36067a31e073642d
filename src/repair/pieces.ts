// A repaired file is described before it is written: as pieces of other files, and a few new bytes.
import { changedInput } from "../errors.js";
import { BoundedSource } from "../source/byte-source.js";
import { readFromBytes } from "../source/input.js";

export type Piece = { path: string; position: number; sizeBytes: number } | { bytes: Uint8Array };

const MAX_OPEN_FILES = 8;

const sizeOfPiece = (piece: Piece): number => ("bytes" in piece ? piece.bytes.length : piece.sizeBytes);

export function sizeOfPieces(pieces: readonly Piece[]): number {
  return pieces.reduce((total, piece) => total + sizeOfPiece(piece), 0);
}

export function slicePieces(pieces: readonly Piece[], from: number, to: number): Piece[] {
  const sliced: Piece[] = [];
  let start = 0;
  for (const piece of pieces) {
    const [low, high] = [Math.max(from - start, 0), Math.min(to - start, sizeOfPiece(piece))];
    start += sizeOfPiece(piece);
    if (low >= high) continue;
    sliced.push(
      "bytes" in piece
        ? { bytes: piece.bytes.subarray(low, high) }
        : { path: piece.path, position: piece.position + low, sizeBytes: high - low },
    );
  }
  return sliced;
}

/** The same bytes, with neighbouring pieces of one file made one. */
export function joinPieces(pieces: readonly Piece[]): Piece[] {
  const joined: Piece[] = [];
  for (const piece of pieces) {
    const last = joined.at(-1);
    const goesOn =
      last !== undefined &&
      "path" in last &&
      "path" in piece &&
      last.path === piece.path &&
      last.position + last.sizeBytes === piece.position;
    if (goesOn) last.sizeBytes += piece.sizeBytes;
    else joined.push({ ...piece });
  }
  return joined;
}

export function overwritePieces(pieces: readonly Piece[], position: number, bytes: Uint8Array): Piece[] {
  return [
    ...slicePieces(pieces, 0, position),
    { bytes },
    ...slicePieces(pieces, position + bytes.length, Number.POSITIVE_INFINITY),
  ];
}

/** Reads pieces, one read at a time, and keeps the latest few files open. */
export class PieceReader {
  private readonly files = new Map<string, BoundedSource>();

  constructor(private readonly open: (path: string) => BoundedSource) {}

  private file(path: string): BoundedSource {
    const source = this.files.get(path) ?? this.open(path);
    this.files.delete(path);
    this.files.set(path, source);
    for (const [oldest, idle] of this.files) {
      if (this.files.size <= MAX_OPEN_FILES) break;
      this.files.delete(oldest);
      void idle.close();
    }
    return source;
  }

  private readPiece(piece: Piece, from: number, into: Uint8Array): number | Promise<number> {
    if ("bytes" in piece) return readFromBytes(piece.bytes, from, into);
    const requireSome = (readBytes: number): number => {
      if (readBytes === 0) throw changedInput(piece.path);
      return readBytes;
    };
    const read = this.file(piece.path).readSome(piece.position + from, into.subarray(0, piece.sizeBytes - from));
    return typeof read === "number" ? requireSome(read) : read.then(requireSome);
  }

  sourceOf(pieces: readonly Piece[]): BoundedSource {
    let [at, start] = [0, 0];
    const read = (position: number, into: Uint8Array): number | Promise<number> => {
      while (position < start) start -= sizeOfPiece(pieces[--at] as Piece);
      while (position >= start + sizeOfPiece(pieces[at] as Piece)) start += sizeOfPiece(pieces[at++] as Piece);
      return this.readPiece(pieces[at] as Piece, position - start, into);
    };
    return new BoundedSource({ sizeBytes: sizeOfPieces(pieces), read });
  }

  async bytesOf(pieces: readonly Piece[]): Promise<Uint8Array> {
    const bytes = new Uint8Array(sizeOfPieces(pieces));
    await this.sourceOf(pieces).read(0, bytes);
    return bytes;
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.files.values(), (source) => source.close()));
    this.files.clear();
  }
}
