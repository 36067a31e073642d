// One line for a record or a batch, as JSON or for a person.

import { FRAGMENT_BYTES } from "../../../assembly/abi.js";
import { encodeBase64, encodeHex, viewOf } from "../../base/bytes.js";
import { decodeStrictly } from "../../base/utf8.js";
import { printable, printableJson } from "../../text/escape.js";
import { toJson } from "../../text/json.js";
import { counted, formatOffsets, formatTime } from "../../text/units.js";
import { HIDDEN, type ShownRecord } from "../messages/plain.js";
import type { Batch } from "./batch.js";
import { controlTypeOf } from "./control-records.js";
import { openBatch } from "./open-batch.js";
import type { LogRecord, RecordHeader } from "./records.js";

export const ENCODINGS = ["auto", "base64", "hex"] as const;
export type Encoding = (typeof ENCODINGS)[number];

/** Where records come from. A frame of version 13 or later has an id in place of the name. */
export interface Origin {
  topic: string | null;
  partition: number | null;
  topicId?: string;
}

export interface LineFormat {
  /** @param shown The decoded form of a record from an internal topic. */
  record(record: LogRecord, batch: Batch, shown?: ShownRecord): string;
  batch(batch: Batch): string;
  /**
   * A much faster equivalent of calling `record` on every record of a data batch, as UTF-8 that is valid until the next
   * batch is opened. Returns null if it does not apply.
   */
  allRecords?(batch: Batch): Uint8Array | null;
}

const MAX_KERNEL_BATCH_BYTES = 2 * 1024 * 1024;

export function encodeBytes(bytes: Uint8Array, encoding: "base64" | "hex"): string {
  return encoding === "hex" ? encodeHex(bytes) : encodeBase64(bytes);
}

function jsonField(bytes: Uint8Array | null, encoding: Encoding): string {
  if (bytes === null) return "null";
  if (encoding !== "auto") return `"${encodeBytes(bytes, encoding)}"`;
  const text = decodeStrictly(bytes);
  return text === null ? `{"base64":"${encodeBase64(bytes)}"}` : printableJson(JSON.stringify(text));
}

/** The constant fragments of a line, in the order of the kernel's slots. Null if one is too long for its slot. */
function fragmentsOf(start: string): Uint8Array | null {
  const texts = [
    `${start},"offset":"`,
    '","timestamp":"',
    '","key":',
    ',"value":',
    ',"headers":[',
    '{"key":',
    "]}\n",
    "null",
  ];
  const slots = new Uint8Array(texts.length * FRAGMENT_BYTES);
  for (const [at, text] of texts.entries()) {
    const { read, written } = new TextEncoder().encodeInto(
      text,
      slots.subarray(at * FRAGMENT_BYTES + 2, (at + 0.75) * FRAGMENT_BYTES),
    );
    if (read < text.length) return null;
    viewOf(slots).setUint16(at * FRAGMENT_BYTES, written, true);
  }
  return slots;
}

function kernelLines(batch: Batch, fragments: Uint8Array | null): Uint8Array | null {
  if (fragments === null || batch.magic < 2 || batch.timestampType !== "CreateTime") return null;
  const opened = openBatch(batch.bytes, { maxBatchBytes: MAX_KERNEL_BATCH_BYTES, checkOffsets: true }, true);
  return "code" in opened ? null : opened.workspace.recordLines(opened.walk, fragments);
}

/** Lossless: every byte of keys, values and headers can be recovered. */
export function jsonLines(origin: Origin, encoding: Encoding): LineFormat {
  const start = toJson(origin).slice(0, -1);
  const fragments = encoding === "auto" ? fragmentsOf(start) : null;
  const header = ({ key, value, keyBytes }: RecordHeader): string =>
    `{"key":${toJson(key)},${keyBytes === undefined ? "" : `"keyBase64":"${encodeBase64(keyBytes)}",`}"value":${jsonField(value, encoding)}}`;
  return {
    record: (record, batch, shown) => {
      const { offset, timestamp, key, value, headers } = record;
      const control = batch.control
        ? `,"control":"${controlTypeOf(record) ?? "unknown"}","producerId":"${batch.producerId}"`
        : "";
      const decoded = shown === undefined ? "" : `,"decoded":${toJson(shown.decoded)}`;
      const valueJson = shown?.hasSecret ? '{"hidden":true}' : jsonField(value, encoding);
      const headerList = headers.length === 0 ? "" : headers.map(header).join(",");
      return `${start},"offset":"${offset}","timestamp":"${timestamp}","key":${jsonField(key, encoding)},"value":${valueJson},"headers":[${headerList}]${control}${decoded}}\n`;
    },
    batch: (batch) => `${toJson({ ...origin, ...batch })}\n`,
    allRecords: (batch) => kernelLines(batch, fragments),
  };
}

/** A key or value for display: shown as text if it is UTF-8, with control characters escaped. */
export function fieldText(bytes: Uint8Array | null, encoding: Encoding): string {
  if (bytes === null) return "(null)";
  if (bytes.length === 0) return "(empty)";
  if (encoding !== "auto") return encodeBytes(bytes, encoding);
  const text = decodeStrictly(bytes);
  return text === null ? `(base64) ${encodeBase64(bytes)}` : printable(text);
}

/** A record's key and value for display. Records of internal topics are decoded, unless `wantsBytes` is set. */
export function contentsText(
  record: LogRecord,
  shown: ShownRecord | undefined,
  textOf: (bytes: Uint8Array | null) => string,
  wantsBytes = false,
): [key: string, value: string] {
  const rawValue = (): string => (shown?.hasSecret ? HIDDEN : textOf(record.value));
  if (shown === undefined || wantsBytes) return [textOf(record.key), rawValue()];
  if (!("type" in shown.decoded)) {
    const { decoded } = shown;
    const textFor = (field: "key" | "value"): string =>
      field in decoded ? toJson(decoded[field]) : textOf(record[field]);
    return [
      textFor("key"),
      textFor("value") + (decoded.problem === undefined ? "" : `  (${printable(decoded.problem)})`),
    ];
  }
  const { type, key, version, value, problem } = shown.decoded;
  const keyText = type === null ? textOf(record.key) : key === undefined ? type : `${type} ${toJson(key)}`;
  if (problem !== undefined) return [keyText, `${rawValue()}  (${problem})`];
  return [keyText, value === null ? "(null)" : `v${version} ${toJson(value)}`];
}

export function originText({ topic, topicId, partition }: Origin): string {
  return partition === null ? "" : printable(`${topic ?? topicId}-${partition}`);
}

export const timeText = (timestamp: bigint): string => (timestamp === -1n ? "(no time)" : formatTime(timestamp));

function batchText(batch: Batch): string {
  const { count, magic, leaderEpoch, producerId, producerEpoch, baseSequence } = batch;
  return [
    formatOffsets(batch.baseOffset, batch.lastOffset),
    timeText(batch.maxTimestamp),
    counted(count, "record"),
    `${batch.sizeBytes} bytes at ${batch.position}`,
    `magic ${magic}`,
    batch.codec,
    ...(magic < 2 ? [] : [`leader epoch ${leaderEpoch}`]),
    ...(producerId < 0n ? [] : [`producer ${producerId} epoch ${producerEpoch} sequence ${baseSequence}`]),
    ...(batch.control ? ["control"] : batch.transactional ? ["transactional"] : []),
  ].join("  ");
}

/** Styles the matches in a field's text, which is printable already. */
export type Highlight = (text: string, place: "key" | "value" | "headers") => string;

export function textLines(origin: Origin, encoding: Encoding, highlight: Highlight = (text) => text): LineFormat {
  const start = origin.partition === null ? "" : `${originText(origin)}  `;
  return {
    record: (record, batch, shown) => {
      const place = `${start}${record.offset}  ${timeText(record.timestamp)}`;
      if (batch.control)
        return `${place}  control: ${controlTypeOf(record) ?? "unknown"}${batch.producerId < 0n ? "" : `  producer: ${batch.producerId}`}\n`;
      const headers = record.headers
        .map(
          ({ key, value }) =>
            `  header ${highlight(printable(key), "headers")}: ${highlight(fieldText(value, encoding), "headers")}`,
        )
        .join("");
      const [key, value] = contentsText(record, shown, (bytes) => fieldText(bytes, encoding), encoding !== "auto");
      return `${place}  key: ${highlight(key, "key")}${headers}  value: ${highlight(value, "value")}\n`;
    },
    batch: (batch) => `${start}${batchText(batch)}\n`,
  };
}
