// A record or a batch as a row of a table. Long fields are cut.

import type { Batch } from "../../format/batch/batch.js";
import { controlTypeOf } from "../../format/batch/control-records.js";
import { contentsText, fieldText, timeText } from "../../format/batch/record-text.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { ShownRecord } from "../../format/messages/plain.js";
import { printable } from "../../text/escape.js";
import { grouped } from "../../text/units.js";

const PREVIEW_BYTES = 400;
const DECODED_LENGTH = 1000;
const PREVIEW_HEADERS = 5;

export function preview(bytes: Uint8Array | null, maxBytes = PREVIEW_BYTES): string {
  if (bytes === null || bytes.length <= maxBytes) return fieldText(bytes, "auto");
  let end = maxBytes;
  // Cutting inside a character would make text look like binary.
  while (end > maxBytes - 3 && ((bytes[end] as number) & 0xc0) === 0x80) end--;
  return `${fieldText(bytes.subarray(0, end), "auto")}…`;
}

/** Its offset, time, key, value and headers. */
export function recordCells(record: LogRecord, isControl: boolean, shown: ShownRecord | undefined): string[] {
  const headers = record.headers
    .slice(0, PREVIEW_HEADERS)
    .map(({ key, value }) => `${printable(key.slice(0, PREVIEW_BYTES))}: ${preview(value)}`);
  const count = record.headers.length > PREVIEW_HEADERS ? `(${grouped(record.headers.length)} in all) ` : "";
  const cut = (text: string): string => (text.length > DECODED_LENGTH ? `${text.slice(0, DECODED_LENGTH)}…` : text);
  const contents = isControl
    ? ["", `(control record: ${controlTypeOf(record) ?? "unknown"})`]
    : contentsText(record, shown, (bytes) => preview(bytes)).map((text) => printable(cut(text)));
  return [String(record.offset), timeText(record.timestamp), ...contents, count + headers.join(", ")];
}

export function batchCells(batch: Batch): string[] {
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
