// Random access to a segment's batches and records, by number, offset or position.

import { DamageError } from "../../findings/damage-error.js";
import type { Batch } from "../../format/batch/batch.js";
import { controlTypeOf } from "../../format/batch/control-records.js";
import { contentsText, fieldText, timeText } from "../../format/batch/record-text.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { ShownRecord } from "../../format/messages/plain.js";
import { decodeRecordBytes } from "../../log/decode-batches.js";
import { logOfSource, readLog } from "../../log/record-stream.js";
import type { SegmentRange } from "../../scan/order/evidence.js";
import { type BoundedSource, bytesAt } from "../../storage/byte-source.js";
import { printable } from "../../text/escape.js";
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
const PREVIEW_BYTES = 400;
const DECODED_LENGTH = 4000;

/** Decodes the records of an internal topic. */
type Show = ((record: LogRecord) => ShownRecord) | null;

function preview(bytes: Uint8Array | null): string {
  if (bytes === null || bytes.length <= PREVIEW_BYTES) return fieldText(bytes, "auto");
  let end = PREVIEW_BYTES;
  // Cutting inside a character would make text look like binary.
  while (end > PREVIEW_BYTES - 3 && ((bytes[end] as number) & 0xc0) === 0x80) end--;
  return `${fieldText(bytes.subarray(0, end), "auto")}…`;
}

function recordCells(record: LogRecord, batch: Batch, show: Show): string[] {
  const headers = record.headers
    .slice(0, 20)
    .map(({ key, value }) => `${printable(key.slice(0, PREVIEW_BYTES))}: ${preview(value)}`)
    .join(", ");
  const contents = batch.control
    ? ["", `(control record: ${controlTypeOf(record) ?? "unknown"})`]
    : contentsText(record, show?.(record), preview).map((text) => printable(text.slice(0, DECODED_LENGTH)));
  return [String(record.offset), timeText(record.timestamp), ...contents, headers];
}

function batchCells(batch: Batch): string[] {
  const { baseOffset, lastOffset, maxTimestamp, count, position, sizeBytes, codec, magic, control } = batch;
  const offsets = baseOffset === lastOffset ? String(baseOffset) : `${baseOffset} to ${lastOffset}`;
  return [
    offsets,
    timeText(maxTimestamp),
    control ? "control" : String(count),
    String(position),
    String(sizeBytes),
    `${codec}, magic ${magic}`,
  ];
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

export class SegmentBrowser {
  private constructor(
    private readonly source: BoundedSource,
    private readonly pages: readonly Page[],
    readonly statistics: SegmentStatistics,
  ) {}

  /** Reads the whole segment once, and keeps a few numbers for each page of it. */
  static async open(source: BoundedSource, range: SegmentRange): Promise<SegmentBrowser> {
    const pages: Page[] = [];
    const seen = new StatisticsCollector();
    for await (const item of readLog(logOfSource(source, range))) {
      for (const batch of "batches" in item ? item.batches : []) {
        const { position, lastOffset } = batch;
        const [page, end] = [pages.at(-1), position + batch.sizeBytes];
        if (page?.end === position && end - page.position <= PAGE_BYTES) Object.assign(page, { end, lastOffset });
        else pages.push({ position, end, lastOffset, batches: seen.batches, records: seen.records });
        seen.add(batch);
      }
    }
    return new SegmentBrowser(source, pages, seen.result);
  }

  private async *batchesFrom(firstPage: number): AsyncGenerator<{ batch: Batch; location: Location }> {
    for (let at = Math.max(firstPage, 0); at < this.pages.length; at++) {
      const page = this.pages[at] as Page;
      let { batches, records } = page;
      for (const batch of decodeRecordBytes(
        await bytesAt(this.source, page.position, page.end - page.position),
        {},
        true,
      ).batches) {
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
  async rows(kind: RowKind, from: number, to: number, show: Show = null): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const { batch, location } of this.batchesFrom(this.pages.findLastIndex((page) => page[kind] <= from))) {
      const { position, [kind]: first } = location;
      const last = Math.min(first + (kind === "batches" ? 1 : batch.count), to);
      if (first >= to) break;
      if (last <= from) continue;
      const records = kind === "batches" ? null : recordsOrReason(batch);
      for (let row = Math.max(first, from); row < last; row++) {
        const cells =
          records === null
            ? batchCells({ ...batch, position })
            : typeof records === "string"
              ? ["", "", "", `(${records})`, ""]
              : recordCells(records[row - first] as LogRecord, batch, show);
        rows.push({ position, cells });
      }
    }
    return rows;
  }

  /** The first intact batch that ends after `position`. */
  async atPosition(position: number): Promise<Location | null> {
    const page = this.pages.findIndex(({ end }) => end > position);
    for await (const { location } of this.batchesFrom(page < 0 ? this.pages.length : page))
      if (location.end > position) return location;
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
