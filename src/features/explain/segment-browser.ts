// Random access to a segment's batches and records, by number, offset or position.

import { firstIndex } from "../../base/collections.js";
import { DamageError } from "../../findings/damage-error.js";
import type { Batch } from "../../format/batch/batch.js";
import { controlTypeOf } from "../../format/batch/control-records.js";
import type { LogRecord } from "../../format/batch/records.js";
import { isMetadataRecord, type ShownRecord } from "../../format/messages/plain.js";
import { decodeRecordBytes } from "../../log/decode-batches.js";
import { logOfSource, readLog } from "../../log/record-stream.js";
import type { SegmentRange } from "../../scan/order/evidence.js";
import { type BoundedSource, bytesAt } from "../../storage/byte-source.js";
import { withSource } from "../../storage/input.js";
import { batchCells, recordCells } from "./record-cells.js";
import { type SegmentStatistics, StatisticsCollector } from "./segment-statistics.js";

/** Adjacent intact batches, few enough to decode at once. */
interface Page {
  position: number;
  end: number;
  lastOffset: bigint;
  /** How many batches and records come before this page. */
  batches: number;
  records: number;
}

export type RowKind = "batches" | "records";

/** A batch or a record, as text for a table. */
export interface Row {
  /** Its number in the segment's table. */
  row: number;
  /** The position of its batch. */
  position: number;
  cells: string[];
}

/** Where a batch is, in the file and in both tables. */
export interface Location extends Record<RowKind, number> {
  position: number;
  end: number;
  baseOffset: bigint;
  count: number;
}

const PAGE_BYTES = 128 * 1024;

/** Decodes a record, and says whether it holds a secret. */
export type Show = (record: LogRecord) => ShownRecord | undefined;

export interface FoundRecord {
  batch: Batch;
  /** Of the batch, in the file. */
  position: number;
  record: LogRecord;
}

/** A batch's records, or why they cannot be read, which only shows when the batch is opened. */
function recordsOrReason(batch: Batch): LogRecord[] | string {
  try {
    return batch.records();
  } catch (error) {
    if (error instanceof DamageError) return error.finding.message;
    throw error;
  }
}

/** Undefined if it shows nothing. Only KRaft writes control records that end no transaction. */
function isOfMetadata(batch: Batch): boolean | undefined {
  const [first] = batch.records();
  return first && (batch.control ? !batch.transactional && controlTypeOf(first) !== null : isMetadataRecord(first));
}

export class SegmentBrowser {
  private constructor(
    private readonly openSource: () => Promise<BoundedSource>,
    private readonly pages: readonly Page[],
    readonly statistics: SegmentStatistics,
    /** Whether its first record is one of the metadata log's, whatever the file is called. */
    readonly looksLikeMetadata: boolean,
  ) {}

  /** Reads the whole segment once, and keeps a few numbers for each page of it. */
  static async open(
    openSource: () => Promise<BoundedSource>,
    range: SegmentRange,
    onPosition?: (position: number) => void,
  ): Promise<SegmentBrowser> {
    let looksLikeMetadata: boolean | undefined;
    const pages: Page[] = [];
    const seen = new StatisticsCollector();
    for await (const item of readLog(logOfSource(await openSource(), range), { onPosition })) {
      for (const batch of "batches" in item ? item.batches : []) {
        const { position, lastOffset } = batch;
        const [page, end] = [pages.at(-1), position + batch.sizeBytes];
        if (page?.end === position && end - page.position <= PAGE_BYTES) Object.assign(page, { end, lastOffset });
        else pages.push({ position, end, lastOffset, batches: seen.batches, records: seen.records });
        seen.add(batch);
        looksLikeMetadata ??= isOfMetadata(batch);
      }
    }
    return new SegmentBrowser(openSource, pages, seen.result, looksLikeMetadata ?? false);
  }

  /** The file is released after each use, since a log may have thousands of browsers. */
  async read<T>(use: (source: BoundedSource) => Promise<T>): Promise<T> {
    return withSource(await this.openSource(), use);
  }

  private async *batchesFrom(firstPage: number): AsyncGenerator<{ batch: Batch; location: Location }> {
    for (let at = Math.max(firstPage, 0); at < this.pages.length; at++) {
      const page = this.pages[at] as Page;
      let { batches, records } = page;
      const bytes = await this.read((source) => bytesAt(source, page.position, page.end - page.position));
      for (const batch of decodeRecordBytes(bytes, {}, true).batches) {
        const position = page.position + batch.position;
        yield {
          batch,
          location: {
            position,
            end: position + batch.sizeBytes,
            baseOffset: batch.baseOffset,
            count: batch.count,
            batches,
            records,
          },
        };
        batches++;
        records += batch.count;
      }
    }
  }

  /** Rows `from` up to `to` of a table. */
  async rows(kind: RowKind, from: number, to: number, show?: Show): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const { batch, location } of this.batchesFrom(this.pages.findLastIndex((page) => page[kind] <= from))) {
      const { position, [kind]: first } = location;
      const last = Math.min(first + (kind === "batches" ? 1 : batch.count), to);
      if (first >= to) break;
      if (last <= from) continue;
      const records = kind === "batches" ? null : recordsOrReason(batch);
      const cellsOf = (record: LogRecord): string[] =>
        recordCells(record, batch.control, batch.control ? undefined : show?.(record));
      for (let row = Math.max(first, from); row < last; row++) {
        const cells =
          records === null
            ? batchCells({ ...batch, position })
            : typeof records === "string"
              ? [`${batch.baseOffset}+`, "", "", `(${records})`, ""]
              : cellsOf(records[row - first] as LogRecord);
        rows.push({ row, position, cells });
      }
    }
    return rows;
  }

  /** The record in a row of the table, or why it cannot be read. */
  async recordAt(row: number): Promise<FoundRecord | string> {
    for await (const { batch, location } of this.batchesFrom(this.pages.findLastIndex((page) => page.records <= row))) {
      if (row >= location.records + batch.count) continue;
      const records = recordsOrReason(batch);
      return typeof records === "string"
        ? records
        : { batch, position: location.position, record: records[row - location.records] as LogRecord };
    }
    return "The file has changed since it was read.";
  }

  /** How many records lie in the batches that end at or before `position`. */
  async recordsBefore(position: number): Promise<number> {
    const page = this.pages[firstIndex(this.pages.length, (at) => (this.pages[at] as Page).end > position)];
    const next = page === undefined || page.position >= position ? page : await this.atPosition(position);
    return next?.records ?? this.statistics.records;
  }

  /** The first intact batch that ends after `position`. */
  async atPosition(position: number): Promise<Location | null> {
    const page = this.pages.findIndex(({ end }) => end > position);
    for await (const { location } of this.batchesFrom(page < 0 ? this.pages.length : page))
      if (location.end > position) return location;
    return null;
  }

  /** The first row of a batch that covers `offset`, and whose records do not parse. */
  async unparsedAt(offset: bigint): Promise<{ row: number; reason: string } | null> {
    const page = this.pages.findIndex(({ lastOffset }) => lastOffset >= offset);
    for await (const { batch, location } of this.batchesFrom(page < 0 ? this.pages.length : page)) {
      if (batch.lastOffset < offset) continue;
      const reason = batch.baseOffset <= offset && recordsOrReason(batch);
      return typeof reason === "string" ? { row: location.records, reason } : null;
    }
    return null;
  }

  /** The first readable record at or after `offset`, with its batch. */
  async atOffset(offset: bigint): Promise<{ location: Location; row: number; offset: bigint } | null> {
    const page = this.pages.findIndex(({ lastOffset }) => lastOffset >= offset);
    for await (const { batch, location } of this.batchesFrom(page < 0 ? this.pages.length : page)) {
      const records = batch.lastOffset < offset ? [] : recordsOrReason(batch);
      const index = typeof records === "string" ? -1 : records.findIndex((record) => record.offset >= offset);
      if (index >= 0) return { location, row: location.records + index, offset: (records[index] as LogRecord).offset };
    }
    return null;
  }
}
