// Splits the scan of one large file: all lanes verify its pieces, a little ahead of the one scan that judges them.
import type { Span } from "../scan/summary.js";
import { rowsFrom, type WalkedPiece } from "../scan/walk-piece.js";

export const PIECE_BYTES = 8 * 1024 * 1024;

export class WalkAhead {
  private readonly pieces = new Map<number, Promise<WalkedPiece | null>>();
  private nextPiece = 0;

  /**
   * @param walk Null where a piece cannot be read: the scan then meets that failure itself.
   * @param piecesAhead Enough to keep every lane busy. Each takes up to 40% of its size in memory.
   */
  constructor(
    private readonly fileBytes: number,
    private readonly walk: (piece: Span) => Promise<WalkedPiece | null>,
    private readonly piecesAhead: number,
    private readonly pieceBytes = PIECE_BYTES,
  ) {}

  readonly rowsAt = async (position: number): Promise<Int32Array | null> => {
    const { pieces, pieceBytes } = this;
    const wanted = Math.floor(position / pieceBytes);
    for (const passed of pieces.keys()) if (passed < wanted) pieces.delete(passed);
    this.nextPiece = Math.max(this.nextPiece, wanted);
    for (
      ;
      this.nextPiece <= wanted + this.piecesAhead && this.nextPiece * pieceBytes < this.fileBytes;
      this.nextPiece++
    ) {
      const walked = this.walk({ position: this.nextPiece * pieceBytes, sizeBytes: pieceBytes });
      // The scan may end, or jump, and never ask for it.
      walked.catch(() => undefined);
      pieces.set(this.nextPiece, walked);
    }
    const piece = await pieces.get(wanted);
    return piece ? rowsFrom(piece, position) : null;
  };
}
