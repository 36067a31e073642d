// Splits the scan of one large file: all lanes verify its pieces, a little ahead of the one scan that judges them.
import type { Span } from "../scan/summary.js";
import { rowsFrom, type WalkedPiece } from "../scan/walk-piece.js";

export const PIECE_BYTES = 16 * 1024 * 1024;

const AHEAD_BYTES = 16 * 1024 * 1024;
const MAX_PIECES_AHEAD = 24;

export class WalkAhead {
  private readonly pieces = new Map<number, Promise<WalkedPiece | null>>();
  private wanted = 0;
  private nextPiece = 0;
  /** The most that a piece's rows have taken: up to 40% of its size, for the smallest batches. */
  private rowBytes = 0;

  /** @param walk Null where a piece cannot be read: the scan then meets that failure itself. */
  constructor(
    private readonly fileBytes: number,
    private readonly walk: (piece: Span) => Promise<WalkedPiece | null>,
    private readonly lanes: number,
    private readonly pieceBytes = PIECE_BYTES,
  ) {}

  readonly rowsAt = async (position: number): Promise<Int32Array | null> => {
    this.wanted = Math.floor(position / this.pieceBytes);
    for (const passed of this.pieces.keys()) if (passed < this.wanted) this.pieces.delete(passed);
    this.request();
    const piece = await this.pieces.get(this.wanted);
    return piece ? rowsFrom(piece, position) : null;
  };

  private request(): void {
    const { pieces, pieceBytes, wanted } = this;
    // Far enough ahead that no lane waits for a slower one, or for one that is still starting.
    const piecesAhead = Math.max(
      2 * this.lanes,
      Math.min(MAX_PIECES_AHEAD, Math.floor(AHEAD_BYTES / (this.rowBytes || AHEAD_BYTES))),
    );
    this.nextPiece = Math.max(this.nextPiece, wanted);
    for (; this.nextPiece <= wanted + piecesAhead && this.nextPiece * pieceBytes < this.fileBytes; this.nextPiece++) {
      const walked = this.walk({ position: this.nextPiece * pieceBytes, sizeBytes: pieceBytes });
      // The scan may end, or jump, and never ask for it.
      walked.then(
        (piece) => {
          this.rowBytes = Math.max(this.rowBytes, piece?.rows.byteLength ?? 0);
          this.request();
        },
        () => undefined,
      );
      pieces.set(this.nextPiece, walked);
    }
  }
}
