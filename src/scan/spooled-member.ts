// Keeps an archive's member until the rest of the archive has been read. For a check, the valid batches at the start
// of a segment are verified as they stream past, and only their rows are kept. All other bytes are kept whole.

import { BATCH_WORDS } from "../../assembly/abi.js";
import { concatBytes, readFromBytes } from "../base/bytes.js";
import { firstIndex } from "../base/collections.js";
import { LimitReached, SegscanError } from "../base/errors.js";
import { endOf, type Span } from "../base/span.js";
import {
  isKraftSnapshot,
  isSwapSegment,
  METADATA_TOPIC,
  OFFSETS_TOPIC,
  parsePartitionName,
} from "../format/files/names.js";
import type { BatchTable } from "../kernel/batch-table.js";
import type { KeptMember } from "../storage/archive/contents.js";
import { ArchiveCut, type Member } from "../storage/archive/members.js";
import { BLOCK_BYTES, BoundedSource } from "../storage/byte-source.js";
import { MAX_SIDE_FILE_BYTES } from "../storage/read-file.js";
import type { ContentOptions } from "./contents.js";
import { drive } from "./drive.js";
import { walkIntactPrefix } from "./intact-prefix.js";
import { rowsFrom, type VerifiedRange } from "./threads/verify-range.js";

/** Stores bytes until the check ends. */
export interface Spool {
  /** Copies the bytes, and returns a function that reads them back. */
  keep(bytes: Uint8Array): (position: number, into: Uint8Array) => number;
}

type Kept = Span & { read: ReturnType<Spool["keep"]> };

const CHUNK_BYTES = 256 * 1024;
/** A row's start has 31 bits. */
const MAX_TABLE_SPAN_BYTES = 1024 * 1024 * 1024;

function keptAt<T extends Span>(spans: readonly T[], position: number): T | undefined {
  const span = spans[firstIndex(spans.length, (at) => endOf(spans[at] as T) > position)];
  return span !== undefined && span.position <= position ? span : undefined;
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

export class SpooledMember implements KeptMember {
  readonly isThreadBound = true;
  sizeBytes = 0;
  private intactBytes = 0;
  /** Where the archive was cut short, if that was in this file. */
  private cutAt = Number.POSITIVE_INFINITY;
  private readonly spans: Kept[] = [];
  private readonly tables: (Kept & { words: number })[] = [];
  private rows: Int32Array[] = [];
  private rowWords = 0;
  private loaded: VerifiedRange | null = null;

  constructor(private readonly spool: Spool) {}

  /** @param contents How deeply a check will look; null keeps every byte, for a reader of records. */
  async take(
    { parts, body, sizeBytes }: Member,
    contents: ContentOptions | null,
    onPassed: (chunk: Uint8Array) => void,
  ): Promise<void> {
    const name = parts.at(-1) ?? "";
    const topic = parsePartitionName(parts.at(-2) ?? "")?.topic;
    const isSegment = /\.log$/i.test(name) || sizeBytes === null;
    // A check reads the records of these again.
    const isReplayed = topic === METADATA_TOPIC || (topic === OFFSETS_TOPIC && contents?.deep);
    const reader = new BodyReader(body[Symbol.asyncIterator](), onPassed);
    if (isSegment && contents !== null && !isReplayed) await this.takePrefix(reader, contents);
    const isUnread =
      (/\.(deleted|cleaned|swap)$/.test(name) && !isSwapSegment(name)) ||
      ((sizeBytes ?? 0) > MAX_SIDE_FILE_BYTES && !/^\d{20}\.|checkpoint$/.test(name));
    if (isSegment || !isUnread)
      await this.takeBytes(
        reader,
        isSegment || isSwapSegment(name) || isKraftSnapshot(name) ? Number.POSITIVE_INFINITY : MAX_SIDE_FILE_BYTES,
      );
    this.sizeBytes = sizeBytes ?? reader.receivedBytes + Number(reader.cut !== null);
    if (reader.cut === null) return;
    this.cutAt = reader.receivedBytes;
    throw reader.cut;
  }

  private async takePrefix(reader: BodyReader, contents: ContentOptions): Promise<void> {
    const source = new BoundedSource({
      read: async (position, into) => readFromBytes(await reader.bytesAt(position), 0, into),
    });
    for await (const event of drive(source, walkIntactPrefix(contents), {})) {
      if (event.kind !== "batches") continue;
      this.addRows(event.table);
      reader.release(blockStart(this.intactBytes));
    }
    this.flushRows();
  }

  private get tableStart(): number {
    return endOf(this.tables.at(-1) ?? { position: 0, sizeBytes: 0 });
  }

  private addRows(table: BatchTable): void {
    this.rows.push(table.rowsFrom(this.tableStart));
    this.rowWords += table.count * BATCH_WORDS;
    this.intactBytes = table.end;
    if (this.rowWords * 4 >= CHUNK_BYTES || this.intactBytes - this.tableStart >= MAX_TABLE_SPAN_BYTES)
      this.flushRows();
  }

  private flushRows(): void {
    if (this.rowWords === 0) return;
    const read = this.spool.keep(concatBytes(this.rows.map((rows) => new Uint8Array(rows.buffer))));
    const position = this.tableStart;
    this.tables.push({ position, sizeBytes: this.intactBytes - position, words: this.rowWords, read });
    [this.rows, this.rowWords] = [[], 0];
  }

  private async takeBytes(reader: BodyReader, maxBytes: number): Promise<void> {
    // A scan's reads start on a block boundary, so keep the whole block. If the file ends here, it reads nothing.
    if ((await reader.bytesAt(this.intactBytes)).length === 0 && reader.cut === null) return;
    for (let position = blockStart(this.intactBytes); position < maxBytes; ) {
      const bytes = (await reader.bytesAt(position)).subarray(0, CHUNK_BYTES);
      if (bytes.length === 0) return;
      const sizeBytes = bytes.length;
      // Running brokers pad their indexes and segments with zeros.
      const read: Kept["read"] = isAllZeros(bytes) ? zerosOf(sizeBytes) : this.spool.keep(bytes);
      this.spans.push({ position, sizeBytes, read });
      position += sizeBytes;
      reader.release(position);
    }
  }

  private readonly rowsAt = async (position: number): Promise<Int32Array | null> => {
    const table = keptAt(this.tables, position);
    if (table === undefined) return null;
    if (this.loaded?.position !== table.position) {
      // The scan is done with one table's rows before it asks for the next one's.
      const spare = this.loaded?.rows.buffer;
      const buffer = spare && spare.byteLength >= table.words * 4 ? spare : new ArrayBuffer(table.words * 5);
      this.loaded = { position: table.position, rows: new Int32Array(buffer, 0, table.words) };
      table.read(0, new Uint8Array(buffer, 0, table.words * 4));
    }
    return rowsFrom(this.loaded, position);
  };

  open(): BoundedSource {
    const read = (position: number, into: Uint8Array): number => {
      const span = keptAt(this.spans, position);
      if (span !== undefined) return span.read(position - span.position, into.subarray(0, endOf(span) - position));
      throw new LimitReached(position >= this.cutAt ? "cut-archive" : "look-back");
    };
    const close = (): void => {
      this.loaded = null;
    };
    const { sizeBytes, intactBytes, rowsAt } = this;
    const source = new BoundedSource({ sizeBytes, read, close });
    if (intactBytes > 0) source.intactPrefix = { intactBytes, rowsAt };
    return source;
  }
}

function zerosOf(sizeBytes: number): Kept["read"] {
  return (position, into) => Math.min(into.fill(0).length, sizeBytes - position);
}
