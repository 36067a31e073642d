// Internal topics' records as plain data, which shares no memory with the log and is ready for JSON.

import { encodeBase64 } from "../../base/bytes.js";
import type { LogRecord } from "../batch/records.js";
import { METADATA_TOPIC } from "../files/names.js";
import {
  decodeAnyRecord,
  decodeConsumerField,
  FRAME_VERSION,
  type InternalRecord,
  TRANSACTION_STATES,
  tableOf,
} from "./internal-records.js";
import { type Field, type FieldType, inVersions, type Struct, UNKNOWN_TAGS, type Value } from "./schema.js";
import { secretFieldsOf } from "./secrets.js";

type Plain = Record<string, unknown>;

export const HIDDEN = "(hidden)";

/** A record of one of Kafka's own topics, decoded. */
export interface PlainRecord {
  type: string | null;
  typeId: number | null;
  version?: number;
  key?: Plain;
  /** Null is a tombstone. */
  value?: Plain | null;
  /** Why there is no value. */
  problem?: string;
}

/** Which schema a key or a value was decoded with. */
export interface SchemaUsed {
  format: "AVRO" | "PROTOBUF" | "JSON";
  /** Each is null where it is not known. */
  id: number | null;
  guid: string | null;
  /** A Protobuf message's full name. */
  message?: string;
}

/** A record in Schema Registry's formats. A field that is not in one of them is absent. */
export interface DecodedFields {
  key?: unknown;
  keySchema?: SchemaUsed;
  value?: unknown;
  valueSchema?: SchemaUsed;
  /** Why a field that names a schema is absent. */
  problem?: string;
}

export interface ShownRecord {
  decoded: PlainRecord | DecodedFields;
  /** Why it does not decode. An unknown type or version does not count as a failure. */
  fault: string | null;
  /** Whether the raw value must not be shown. */
  hasSecret: boolean;
}

function plainValue(type: FieldType, value: Value, version: number): unknown {
  if (value instanceof Uint8Array) return { base64: encodeBase64(value) };
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (typeof type === "string" || value === null) return value;
  if ("struct" in type) return plainStruct(type.struct, value as Struct, version);
  return (value as readonly Value[]).map((item) => plainValue(type.array, item, version));
}

function plainStruct(fields: readonly Field[], struct: Struct, version: number): Plain {
  const plain: Plain = {};
  for (const { name, type, versions } of fields)
    if (inVersions(versions, version)) plain[name] = plainValue(type, struct[name] ?? null, version);
  const tags = struct[UNKNOWN_TAGS] as readonly { tag: number; data: Uint8Array }[] | undefined;
  if (tags !== undefined) plain[UNKNOWN_TAGS] = tags.map(({ tag, data }) => ({ tag, base64: encodeBase64(data) }));
  return plain;
}

/** Spells out the fields that Kafka keeps as a number or as nested bytes. */
function plainValueOf({ type, value, version }: Extract<InternalRecord, { kind: "value" }>): Plain {
  const plain = plainStruct(type.value.fields, value, version);
  if (type.name === "TransactionLog")
    plain.transactionStatus = TRANSACTION_STATES[value.transactionStatus as number] ?? value.transactionStatus;
  for (const [at, member] of (value.protocolType === "consumer" ? (value.members as Struct[]) : []).entries()) {
    for (const name of ["subscription", "assignment"] as const) {
      const inner = decodeConsumerField(name, member[name] as Uint8Array);
      const shown = (plain.members as Plain[])[at] as Plain;
      if (inner !== null) shown[name] = plainStruct(inner.fields, inner.value, inner.version);
    }
  }
  return plain;
}

export function decodedOf(record: InternalRecord): PlainRecord {
  const { typeId } = record;
  if (record.kind === "malformed") return { type: null, typeId, problem: `It does not decode: ${record.reason}.` };
  if (record.kind === "unknown-type") return { type: null, typeId, problem: `Type ${typeId} is unknown.` };
  const { type, key } = record;
  const known = { type: type.name, typeId, ...(key && { key: plainStruct(type.key?.fields ?? [], key, 0) }) };
  if (record.kind === "tombstone") return { ...known, value: null };
  const { version } = record;
  if (record.kind === "unknown-version") return { ...known, version, problem: `Version ${version} is unknown.` };
  return { ...known, version, value: plainValueOf(record) };
}

/** Null unless the topic is an internal one. */
export function internalRecordsOf(
  topic: string | null,
  showsSecrets: boolean,
): ((record: LogRecord) => ShownRecord & { decoded: PlainRecord }) | null {
  const table = tableOf(topic);
  if (table === null) return null;
  return (stored) => {
    const record = decodeAnyRecord(table, stored);
    const decoded = decodedOf(record);
    const secrets = topic === METADATA_TOPIC && !showsSecrets ? secretFieldsOf(record) : null;
    for (const name of secrets === null ? [] : [...secrets, UNKNOWN_TAGS])
      if (decoded.value?.[name] !== undefined) decoded.value[name] = HIDDEN;
    return { decoded, fault: record.kind === "malformed" ? record.reason : null, hasSecret: secrets !== null };
  };
}

/** Every metadata record passes this, and few others do. */
export const mayBeMetadata = ({ key, value }: LogRecord): boolean => key === null && value?.[0] === FRAME_VERSION;

export function isMetadataRecord(record: LogRecord): boolean {
  return mayBeMetadata(record) && internalRecordsOf(METADATA_TOPIC, true)?.(record).decoded.problem === undefined;
}

/** Hides a metadata record's secret where nothing names the topic, as in a renamed copy. Undefined for any other record. */
export function unnamedSecretOf(record: LogRecord): ShownRecord | undefined {
  const shown = mayBeMetadata(record) ? internalRecordsOf(METADATA_TOPIC, false)?.(record) : undefined;
  return shown?.hasSecret && shown.decoded.problem === undefined ? shown : undefined;
}
