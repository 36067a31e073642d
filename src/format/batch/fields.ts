// Names the bytes of a batch, for hex views. The batch may be damaged or cut, and nothing in it is trusted.
import * as layout from "../../../assembly/kafka-format.js";
import { int16At, int32At, int64At } from "../../base/bytes.js";
import { CODECS } from "../../codec/codecs.js";
import { DEFAULT_MAX_BATCH_BYTES, openBatch } from "./open-batch.js";
import { computedCrc, legacyValueAt, type RawHeader } from "./raw-header.js";
import { recordPlacesOf } from "./records.js";

/** What a field is for, which picks its colour. */
export type FieldGroup = "framing" | "checksum" | "header" | "record" | "key" | "value";

export interface ByteField {
  name: string;
  group: FieldGroup;
  position: number;
  sizeBytes: number;
  /** Its value, where it is a number. */
  value: bigint | null;
  /** How that value is best shown. */
  unit: "number" | "time" | "crc" | "attributes";
}

export interface BatchAnatomy {
  fields: ByteField[];
  /** Null unless all of the batch's declared bytes are available. */
  computedCrc: number | null;
  storedCrc: number;
  /** The names of the attribute bits that are set. */
  traits: string[];
}

type FieldSpec = readonly [
  name: string,
  at: number,
  sizeBytes: 1 | 2 | 4 | 8,
  group: FieldGroup,
  unit?: ByteField["unit"],
];

function headerSpecs(magic: number): FieldSpec[] {
  const length: FieldSpec = ["length", layout.LENGTH_AT, 4, "framing"];
  const magicByte: FieldSpec = ["magic", layout.MAGIC_AT, 1, "framing"];
  if (magic < 2) {
    const time: FieldSpec[] = magic === 1 ? [["timestamp", layout.LEGACY_TIMESTAMP_AT, 8, "header", "time"]] : [];
    return [
      ["offset", 0, 8, "framing"],
      length,
      ["CRC", layout.LEGACY_CRC_AT, 4, "checksum", "crc"],
      magicByte,
      ["attributes", layout.LEGACY_ATTRIBUTES_AT, 1, "header", "attributes"],
      ...time,
      ["key length", magic === 1 ? layout.MAGIC_1_KEY_AT : layout.MAGIC_0_KEY_AT, 4, "record"],
    ];
  }
  return [
    ["base offset", 0, 8, "framing"],
    length,
    ["leader epoch", layout.LEADER_EPOCH_AT, 4, "framing"],
    magicByte,
    ["CRC", layout.CRC_AT, 4, "checksum", "crc"],
    ["attributes", layout.ATTRIBUTES_AT, 2, "header", "attributes"],
    ["last offset delta", layout.LAST_OFFSET_DELTA_AT, 4, "header"],
    ["base timestamp", layout.BASE_TIMESTAMP_AT, 8, "header", "time"],
    ["max timestamp", layout.MAX_TIMESTAMP_AT, 8, "header", "time"],
    ["producer id", layout.PRODUCER_ID_AT, 8, "header"],
    ["producer epoch", layout.PRODUCER_EPOCH_AT, 2, "header"],
    ["base sequence", layout.BASE_SEQUENCE_AT, 4, "header"],
    ["record count", layout.RECORD_COUNT_AT, 4, "header"],
  ];
}

function numberAt(bytes: Uint8Array, at: number, sizeBytes: number): bigint {
  return sizeBytes === 8
    ? int64At(bytes, at)
    : BigInt(sizeBytes === 4 ? int32At(bytes, at) : int16At(bytes, at) >> (8 * (2 - sizeBytes)));
}

function bodyFields(header: RawHeader, isWhole: boolean): ByteField[] {
  const { position, magic, codecId, bytes } = header;
  const part = (name: string, group: FieldGroup, from: number, to: number, value: bigint | null = null): ByteField => ({
    name,
    group,
    position: from,
    sizeBytes: to - from,
    value,
    unit: "number",
  });
  const compressed = codecId === 0 ? null : `records, compressed with ${CODECS[codecId] ?? `codec ${codecId}`}`;
  if (magic < 2) {
    const [keyAt, valueAt] = [
      position + 4 + (magic === 1 ? layout.MAGIC_1_KEY_AT : layout.MAGIC_0_KEY_AT),
      legacyValueAt(header, magic),
    ];
    if (valueAt > header.end) return [];
    const valueLength = part(
      "value length",
      "record",
      valueAt - 4,
      valueAt,
      numberAt(bytes, valueAt - 4 - position, 4),
    );
    return [
      part("key", "key", keyAt, valueAt - 4),
      valueLength,
      part(compressed ?? "value", "value", valueAt, header.end),
    ];
  }

  const from = position + layout.HEADER_BYTES;
  const opened =
    isWhole && compressed === null
      ? openBatch(bytes, { maxBatchBytes: DEFAULT_MAX_BATCH_BYTES, checkOffsets: false }, true)
      : null;
  if (opened === null || "code" in opened) return [part(compressed ?? "records", "value", from, header.end)];
  return recordPlacesOf(opened).flatMap(({ offset, start, key, value }, index, places) => [
    part(`record ${offset}: length, time and offset`, "record", from + start, from + key.start),
    part(`record ${offset}: key`, "key", from + key.start, from + key.end),
    part(`record ${offset}: value length`, "record", from + key.end, from + value.start),
    part(`record ${offset}: value`, "value", from + value.start, from + value.end),
    part(
      `record ${offset}: headers`,
      "record",
      from + value.end,
      from + (places[index + 1]?.start ?? header.end - from),
    ),
  ]);
}

/** @param header Its bytes reach the batch's declared end, or the end of the input if that comes first. */
export function anatomyOf(header: RawHeader): BatchAnatomy {
  const { position, bytes, magic } = header;
  const isWhole = header.length >= layout.MIN_LENGTH && bytes.length === header.end - position;
  // With no usable length, assume magic 2, the current format.
  const specs = headerSpecs(header.length === 0 ? 2 : magic).filter(
    ([, at, sizeBytes]) => at + sizeBytes <= bytes.length,
  );
  const fields = specs.map(([name, at, sizeBytes, group, unit = "number"]) => ({
    name,
    group,
    position: position + at,
    sizeBytes,
    value: numberAt(bytes, at, sizeBytes),
    unit,
  }));
  const attributes = Number(fields.find(({ unit }) => unit === "attributes")?.value ?? 0);
  const bits = {
    LogAppendTime: layout.LOG_APPEND_TIME,
    transactional: layout.TRANSACTIONAL,
    control: layout.CONTROL,
    "delete horizon": layout.DELETE_HORIZON,
  };
  return {
    fields: [...fields, ...(header.length >= layout.MIN_LENGTH ? bodyFields(header, isWhole) : [])].filter(
      ({ sizeBytes }) => sizeBytes > 0,
    ),
    computedCrc: isWhole ? computedCrc(bytes) : null,
    storedCrc: header.storedCrc(header.length === 0 ? 2 : magic),
    traits: [
      header.codecId === 0 ? "uncompressed" : (CODECS[header.codecId] ?? "no known codec"),
      ...Object.entries(bits)
        .filter(([, bit]) => attributes & bit)
        .map(([name]) => name),
    ],
  };
}
