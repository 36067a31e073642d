// Reads a repaired log back, batch by batch, from its planned or its written files.

import { firstIndex } from "../../../base/collections.js";
import type { Offsets } from "../../../base/ranges.js";
import { HIGHEST_MAX_BATCH_BYTES } from "../../../format/batch/open-batch.js";
import { scanEvents } from "../../../scan/drive.js";
import type { FilePart, FilePartReader } from "../file-parts.js";

export interface WrittenSegment {
  baseOffset: bigint;
  parts: readonly FilePart[];
}

/** Valid until the next one is read. */
export interface SeenBatch extends Offsets {
  bytes: Uint8Array;
}

const SCAN = { emit: true, checkOffsets: false, sniff: false, maxBatchBytes: HIGHEST_MAX_BATCH_BYTES };

/** The batches with a valid CRC in some file parts, a table's worth at a time. */
export async function* batchesIn(reader: FilePartReader, parts: readonly FilePart[]): AsyncGenerator<SeenBatch[]> {
  for await (const event of scanEvents(reader.sourceOf(parts), SCAN)) {
    if (event.kind === "damage") continue;
    const { table } = event;
    yield Array.from({ length: table.count }, (_, row) => ({
      first: table.firstOffset(row),
      last: table.lastOffset(row),
      bytes: table.bytesOf(row),
    }));
  }
}

/** Looking offsets up in rising order costs one pass. Segments with no wanted offset are not read. */
export class WrittenLog {
  private segment = -1;
  private tables: AsyncGenerator<SeenBatch[]> | null = null;
  private batches: SeenBatch[] = [];
  private row = 0;
  private asked = -1n;

  /** @param segments In offset order. */
  constructor(
    private readonly reader: FilePartReader,
    private readonly segments: readonly WrittenSegment[],
  ) {}

  /** Like `from`, but undefined wherever that would have to read. */
  peek(offset: bigint): SeenBatch | undefined {
    if (offset < this.asked) return undefined;
    this.asked = offset;
    while ((this.batches[this.row]?.last ?? offset) < offset) this.row++;
    return this.batches[this.row];
  }

  /** The first batch that ends at or above `offset`. */
  async from(offset: bigint): Promise<SeenBatch | undefined> {
    const { segments } = this;
    const holder = Math.max(
      firstIndex(segments.length, (at) => (segments[at] as WrittenSegment).baseOffset > offset) - 1,
      0,
    );
    if (offset < this.asked || holder > this.segment) await this.open(holder);
    this.asked = offset;
    while (this.peek(offset) === undefined && this.tables !== null) {
      const next = await this.tables.next();
      if (next.done) await this.open(this.segment + 1);
      else [this.batches, this.row] = [next.value, 0];
    }
    return this.peek(offset);
  }

  private async open(segment: number): Promise<void> {
    await this.close();
    const parts = this.segments[segment]?.parts;
    this.tables = parts === undefined ? null : batchesIn(this.reader, parts);
    [this.segment, this.batches, this.row] = [segment, [], 0];
  }

  async close(): Promise<void> {
    await this.tables?.return(undefined);
  }
}
