// What is kept of an archive's member until the others have come: a row for each sound batch at the start of a
// segment, and the bytes of all else.
import { BATCH_WORDS } from "../../../assembly/layout.js";
import { concatBytes } from "../../codec/bytes.js";
import { SegscanError } from "../../errors.js";
import { isKraftSnapshot, METADATA_TOPIC, OFFSETS_TOPIC, parsePartitionName } from "../../format/names.js";
import type { Run } from "../../kernel/run.js";
import type { ContentOptions } from "../../scan/contents.js";
import { drive } from "../../scan/drive.js";
import { walkSoundPrefix } from "../../scan/sound-prefix.js";
import { endOf, type Span } from "../../scan/summary.js";
import { rowsFrom, type WalkedPiece } from "../../scan/walk-piece.js";
import { BLOCK_BYTES, LimitReached } from "../../scan/window.js";
import { BoundedSource } from "../../source/byte-source.js";
import { readFromBytes } from "../../source/input.js";
import type { SoundPrefix } from "../file-tree.js";
import { MAX_INDEX_BYTES } from "../scan-file.js";
import { ArchiveCut, type Member } from "./members.js";

/** Holds bytes until the check ends. */
export interface Spool {
  /** Copies the bytes, and returns what reads them back. */
  keep(bytes: Uint8Array): (position: number, into: Uint8Array) => number;
}

type Kept = Span & { read: ReturnType<Spool["keep"]> };

const PIECE_BYTES = 256 * 1024;
/** A row's start has 31 bits. */
const MAX_TABLE_SPAN_BYTES = 1024 * 1024 * 1024;

function keptAt<T extends Span>(pieces: readonly T[], position: number): T | undefined {
  let [low, high] = [0, pieces.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(pieces[middle] as T) <= position) low = middle + 1;
    else high = middle;
  }
  return (pieces[low]?.position ?? Number.POSITIVE_INFINITY) <= position ? pieces[low] : undefined;
}

function isAllZeros(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length; at++) if (bytes[at] !== 0) return false;
  return true;
}

/** Reads a body by position, with no copy of its own. It holds chunks until they are released. */
class BodyReader {
  private readonly held: (Span & { bytes: Uint8Array })[] = [];
  receivedBytes = 0;
  cut: ArchiveCut | null = null;

  constructor(
    private readonly chunks: AsyncIterator<Uint8Array>,
    private readonly onPassed: (chunk: Uint8Array) => void,
  ) {}

  private async receive(): Promise<boolean> {
    try {
      const { done, value } = await this.chunks.next();
      if (done) return false;
      this.held.push({ position: this.receivedBytes, sizeBytes: value.length, bytes: value });
      this.receivedBytes += value.length;
      return true;
    } catch (error) {
      if (!(error instanceof ArchiveCut)) throw error;
      this.cut = error;
      return false;
    }
  }

  /** The bytes from `position` to the end of their chunk; empty at the end of the body. */
  async bytesAt(position: number): Promise<Uint8Array> {
    while (position >= this.receivedBytes) if (!(await this.receive())) return new Uint8Array(0);
    const chunk = keptAt(this.held, position);
    if (chunk === undefined) throw new SegscanError("look-back", `byte ${position} of the member is no longer kept`);
    return chunk.bytes.subarray(position - chunk.position);
  }

  release(before: number): void {
    for (let [chunk] = this.held; chunk !== undefined && endOf(chunk) <= before; [chunk] = this.held) {
      this.held.shift();
      this.onPassed(chunk.bytes);
    }
  }
}

const blockStart = (position: number): number => position - (position % BLOCK_BYTES);

export class KeptFile implements SoundPrefix {
  sizeBytes = 0;
  soundBytes = 0;
  /** Where the archive's cut fell, if in this file. */
  private cutAt = Number.POSITIVE_INFINITY;
  private readonly pieces: Kept[] = [];
  private readonly tables: (Kept & { words: number })[] = [];
  private rows: Int32Array[] = [];
  private rowWords = 0;
  private loaded: WalkedPiece | null = null;

  constructor(private readonly spool: Spool) {}

  async take(
    { parts, body, sizeBytes }: Member,
    contents: ContentOptions,
    onPassed: (chunk: Uint8Array) => void,
  ): Promise<void> {
    const name = parts.at(-1) ?? "";
    const topic = parsePartitionName(parts.at(-2) ?? "")?.topic;
    const isSegment = /\.log$/i.test(name) || sizeBytes === null;
    // A check reads the records of these again.
    const isReplayed = topic === METADATA_TOPIC || (topic === OFFSETS_TOPIC && contents.deep);
    const reader = new BodyReader(body[Symbol.asyncIterator](), onPassed);
    if (isSegment && !isReplayed) await this.takePrefix(reader, contents);
    const isUnread =
      /\.(deleted|cleaned|swap)$/.test(name) ||
      ((sizeBytes ?? 0) > MAX_INDEX_BYTES && !/^\d{20}\.|checkpoint$/.test(name));
    if (isSegment || !isUnread)
      await this.takeBytes(reader, isSegment || isKraftSnapshot(name) ? Number.POSITIVE_INFINITY : MAX_INDEX_BYTES);
    this.sizeBytes = sizeBytes ?? reader.receivedBytes + Number(reader.cut !== null);
    if (reader.cut === null) return;
    this.cutAt = reader.receivedBytes;
    throw reader.cut;
  }

  private async takePrefix(reader: BodyReader, contents: ContentOptions): Promise<void> {
    const source = new BoundedSource({
      read: async (position, into) => readFromBytes(await reader.bytesAt(position), 0, into),
    });
    for await (const event of drive(source, walkSoundPrefix(contents), {})) {
      if (event.kind !== "run") continue;
      this.addRows(event.run);
      reader.release(blockStart(this.soundBytes));
    }
    this.flushRows();
  }

  private get tableStart(): number {
    return endOf(this.tables.at(-1) ?? { position: 0, sizeBytes: 0 });
  }

  private addRows(run: Run): void {
    this.rows.push(run.rowsFrom(this.tableStart));
    this.rowWords += run.count * BATCH_WORDS;
    this.soundBytes = run.end;
    if (this.rowWords * 4 >= PIECE_BYTES || this.soundBytes - this.tableStart >= MAX_TABLE_SPAN_BYTES) this.flushRows();
  }

  private flushRows(): void {
    if (this.rowWords === 0) return;
    const read = this.spool.keep(concatBytes(this.rows.map((rows) => new Uint8Array(rows.buffer))));
    const position = this.tableStart;
    this.tables.push({ position, sizeBytes: this.soundBytes - position, words: this.rowWords, read });
    [this.rows, this.rowWords] = [[], 0];
  }

  private async takeBytes(reader: BodyReader, maxBytes: number): Promise<void> {
    // A scan's reads start at a whole block, but it makes none at the end of a file.
    if ((await reader.bytesAt(this.soundBytes)).length === 0 && reader.cut === null) return;
    for (let position = blockStart(this.soundBytes); position < maxBytes; ) {
      const bytes = (await reader.bytesAt(position)).subarray(0, PIECE_BYTES);
      if (bytes.length === 0) return;
      const sizeBytes = bytes.length;
      // Running brokers pad their indexes and segments with zeros.
      const read: Kept["read"] = isAllZeros(bytes) ? zerosOf(sizeBytes) : this.spool.keep(bytes);
      this.pieces.push({ position, sizeBytes, read });
      position += sizeBytes;
      reader.release(position);
    }
  }

  readonly rowsAt = async (position: number): Promise<Int32Array | null> => {
    const table = keptAt(this.tables, position);
    if (table === undefined) return null;
    if (this.loaded?.position !== table.position) {
      this.loaded = { position: table.position, rows: new Int32Array(table.words) };
      table.read(0, new Uint8Array(this.loaded.rows.buffer));
    }
    return rowsFrom(this.loaded, position);
  };

  open(): BoundedSource {
    const read = (position: number, into: Uint8Array): number => {
      const piece = keptAt(this.pieces, position);
      if (piece !== undefined) return piece.read(position - piece.position, into.subarray(0, endOf(piece) - position));
      throw new LimitReached(position >= this.cutAt ? "cut-archive" : "look-back");
    };
    const close = (): void => {
      this.loaded = null;
    };
    return new BoundedSource({ sizeBytes: this.sizeBytes, read, close });
  }
}

function zerosOf(sizeBytes: number): Kept["read"] {
  return (position, into) => Math.min(into.fill(0).length, sizeBytes - position);
}
