// One record whole: its fields in each form that fits them, its batch, and how its transaction ended.

import { encodeHex } from "../../base/bytes.js";
import { decodeStrictly } from "../../base/utf8.js";
import { controlTypeOf } from "../../format/batch/control-records.js";
import { timeText } from "../../format/batch/record-text.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { ShownRecord } from "../../format/messages/plain.js";
import type { Partition } from "../../log/partition.js";
import { openPartition } from "../../log/record-stream.js";
import { type Outcome, TransactionOutcomes } from "../../log/transaction-outcomes.js";
import { toJson } from "../../text/json.js";
import { counted, formatCrc, formatOffsets, formatSize } from "../../text/units.js";
import type { FoundRecord } from "./segment-browser.js";

export type FieldName = "key" | "value";
export type Form = "Decoded" | "JSON" | "Text" | "Hex";

const MAX_INDENT = 40;

/** Lays JSON out without parsing its numbers, which would round a 64-bit one. */
export function indentJson(json: string): string {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  let isInString = false;
  return json.trim().replace(/\\.|"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '"') isInString = !isInString;
    if (isInString || token === '"') return token;
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
    else if (token !== ",") return token === ":" ? ": " : token.replace(/\s/g, "");
    return token === "}" || token === "]" ? newLine() + token : token + newLine();
  });
}

function isJson(text: string): boolean {
  try {
    return /^\s*[{[]/.test(text) && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

function decodedField(field: FieldName, shown: ShownRecord | undefined): unknown {
  if (shown === undefined || !("type" in shown.decoded)) return shown?.decoded[field];
  const { type, version, key, value } = shown.decoded;
  if (field === "key") return key && { type, ...key };
  return value ? { type, version, ...value } : undefined;
}

/** The bytes, unless they hold a secret. */
export const openBytes = (record: LogRecord, field: FieldName, shown: ShownRecord | undefined): Uint8Array | null =>
  field === "value" && shown?.hasSecret ? null : record[field];

/** The forms that a field can be shown in, the most readable first. */
export function formsOf(record: LogRecord, field: FieldName, shown: ShownRecord | undefined): Form[] {
  const bytes = openBytes(record, field, shown);
  const text = bytes?.length ? decodeStrictly(bytes) : null;
  const fits: Record<Form, boolean> = {
    Decoded: decodedField(field, shown) !== undefined,
    JSON: text !== null && isJson(text),
    Text: text !== null,
    Hex: Boolean(bytes?.length),
  };
  return (Object.keys(fits) as Form[]).filter((form) => fits[form]);
}

export function fieldIn(form: Form, record: LogRecord, field: FieldName, shown: ShownRecord | undefined): string {
  if (form === "Decoded") return indentJson(toJson(decodedField(field, shown) ?? null));
  const bytes = openBytes(record, field, shown) ?? new Uint8Array(0);
  if (form === "Hex") return encodeHex(bytes);
  const text = decodeStrictly(bytes) ?? "";
  return form === "JSON" ? indentJson(text) : text;
}

export type Facts = [label: string, text: string][];

export function recordFacts({ record, batch }: FoundRecord): Facts {
  const time = record.timestamp < 0n ? "" : ` (${record.timestamp}, ${batch.timestampType})`;
  const control: Facts = batch.control
    ? [["Control", `${controlTypeOf(record) ?? "unknown"}. No consumer sees this record.`]]
    : [];
  return [["Offset", String(record.offset)], ["Time", timeText(record.timestamp) + time], ...control];
}

export function batchFacts({ batch, position }: FoundRecord, file: string | null): Facts {
  const { producerId, producerEpoch, baseSequence, magic, leaderEpoch } = batch;
  return [
    ["Holds", `${counted(batch.count, "record")}, ${formatOffsets(batch.baseOffset, batch.lastOffset)}`],
    ["Place", `${formatSize(batch.sizeBytes)} at position ${position} of ${file}`],
    [
      "Format",
      `magic ${magic}, ${batch.codec === "none" ? "uncompressed" : batch.codec}${magic < 2 ? "" : `, leader epoch ${leaderEpoch}`}`,
    ],
    ["CRC", `${formatCrc(batch.crc)}, which matches`],
    [
      "Producer",
      producerId < 0n ? "none is recorded" : `id ${producerId}, epoch ${producerEpoch}, first sequence ${baseSequence}`,
    ],
  ];
}

const OUTCOME_SENTENCES: Readonly<Record<Outcome, string>> = {
  commit: "Committed.",
  abort: "Aborted. A read_committed consumer never sees this record.",
  open: "Open: no marker follows in this log. A read_committed consumer stops before it.",
  unknown: "Unknown: its marker may be among offsets that are lost, or in a file that is not here.",
};

/**
 * Reads on from the record's batch to its producer's next marker.
 * @param hasGaps Whether the check found gaps that compaction is not known to explain.
 */
export async function outcomeSentence(
  partition: Partition,
  file: string | null,
  { batch, position }: FoundRecord,
  hasGaps: boolean,
  signal: AbortSignal | undefined,
): Promise<string> {
  const log = await openPartition(partition, { signal });
  const segment = log.segments.find((own) => own.file === file);
  if (segment === undefined) return OUTCOME_SENTENCES.unknown;
  const outcomes = new TransactionOutcomes(log, { signal });
  try {
    const outcome = await outcomes.of({ ...batch, position }, segment);
    const isPartial = partition.file !== null || partition.mayLackFiles || partition.remote !== undefined;
    if (outcome === "unknown" || (outcome === "open" && isPartial)) return OUTCOME_SENTENCES.unknown;
    if (!hasGaps || !outcomes.crossedGap) return OUTCOME_SENTENCES[outcome];
    return `Unknown: offsets after it are missing, and its marker may be among them. By the markers that are here: ${OUTCOME_SENTENCES[outcome]}`;
  } finally {
    await outcomes.close();
  }
}
