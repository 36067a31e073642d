// The records of Kafka's internal topics. A coordinator's key starts with an int16 type and its value with an int16
// version. A metadata value starts with three unsigned varints: frame version, type and version.

import { ByteWriter } from "../../base/byte-writer.js";
import { int16At } from "../../base/bytes.js";
import type { LogRecord } from "../batch/records.js";
import {
  METADATA_TOPIC,
  OFFSETS_TOPIC,
  REMOTE_LOG_TOPIC,
  SHARE_STATE_TOPIC,
  TRANSACTIONS_TOPIC,
} from "../files/names.js";
import { type Decoded, type RecordTable, schemaOf } from "./declare.js";
import { CONSUMER_ASSIGNMENT, CONSUMER_SUBSCRIPTION, GROUP_RECORDS } from "./group-schemas.js";
import { METADATA_RECORDS } from "./metadata-schemas.js";
import { MalformedMessage, MessageReader, unlessMalformed } from "./reader.js";
import { type Field, inVersions, type MessageSchema, type Struct } from "./schema.js";
import { REMOTE_LOG_RECORDS, SHARE_RECORDS, TRANSACTION_RECORDS } from "./state-schemas.js";
import { type Writable, writeMessage } from "./writer.js";

/** Indexed by the status in a `__transaction_state` value. */
export const TRANSACTION_STATES = [
  "Empty",
  "Ongoing",
  "PrepareCommit",
  "PrepareAbort",
  "CompleteCommit",
  "CompleteAbort",
  "Dead",
  "PrepareEpochFence",
];

/** One kind of record in an internal topic. */
export interface RecordType {
  name: string;
  key: MessageSchema | null;
  value: MessageSchema;
}

/** Keyed by the type id that the records carry. */
export type RecordTypes = Readonly<Partial<Record<number, RecordType>>>;

type KnownRecord<Name, Key, Value> = { typeId: number; name: Name; type: RecordType; key: Key } & (
  | { kind: "value"; version: number; value: Value }
  | { kind: "tombstone" }
  | { kind: "unknown-version"; version: number }
);
type OtherRecord =
  { kind: "unknown-type"; typeId: number } | { kind: "malformed"; typeId: number | null; reason: string };
type KeyOf<Declared> = Declared extends { key: infer Key } ? Decoded<Key> : null;

/** A record of any internal topic, for code that only prints it. */
export type InternalRecord = KnownRecord<string, Struct | null, Struct> | OtherRecord;

/** A record of one table. Testing `kind` and `name` gives the types of its key and value. */
export type RecordOf<Table extends RecordTable> =
  | { [Name in keyof Table]: KnownRecord<Name, KeyOf<Table[Name]>, Decoded<Table[Name]["value"]>> }[keyof Table]
  | OtherRecord;

export type StoredRecord = Pick<LogRecord, "key" | "value">;

export const FRAME_VERSION = 1;

const TABLES: ReadonlyMap<string | null, RecordTable> = new Map<string, RecordTable>([
  [OFFSETS_TOPIC, GROUP_RECORDS],
  [TRANSACTIONS_TOPIC, TRANSACTION_RECORDS],
  [SHARE_STATE_TOPIC, SHARE_RECORDS],
  [METADATA_TOPIC, METADATA_RECORDS],
  [REMOTE_LOG_TOPIC, REMOTE_LOG_RECORDS],
]);

const typesByTable = new Map<RecordTable, RecordTypes>();

export function recordTypesOf(table: RecordTable): RecordTypes {
  const types =
    typesByTable.get(table) ??
    Object.fromEntries(
      Object.entries(table).map(([name, { id, key, value, versions = "0", flexible = "0+" }]) => {
        const keySchema = key === undefined ? null : schemaOf({ versions: "0+", flexible: "none", fields: key });
        return [id, { name, key: keySchema, value: schemaOf({ versions, flexible, fields: value }) } as RecordType];
      }),
    );
  typesByTable.set(table, types);
  return types;
}

/** Null unless the topic is an internal one. */
export function tableOf(topic: string | null): RecordTable | null {
  return TABLES.get(topic) ?? null;
}

function decodeKeyed(types: RecordTypes, key: Uint8Array, value: Uint8Array | null, typeId: number): InternalRecord {
  const type = types[typeId];
  if (type?.key == null) return { kind: "unknown-type", typeId };
  const known = { typeId, name: type.name, type, key: new MessageReader(key, 2).read(type.key, 0) };
  if (value === null) return { kind: "tombstone", ...known };
  if (value.length < 2) return { kind: "malformed", typeId, reason: "its value has no version" };
  const version = int16At(value, 0);
  if (!inVersions(type.value.versions, version)) return { kind: "unknown-version", ...known, version };
  return { kind: "value", ...known, version, value: new MessageReader(value, 2).read(type.value, version) };
}

function decodeFramed(types: RecordTypes, reader: MessageReader, typeId: number): InternalRecord {
  const [type, version] = [types[typeId], reader.unsignedVarint("the version")];
  if (type === undefined) return { kind: "unknown-type", typeId };
  const known = { typeId, name: type.name, type, key: null, version };
  if (!inVersions(type.value.versions, version)) return { kind: "unknown-version", ...known };
  const value = reader.read(type.value, version);
  if (reader.leftBytes > 0) return { kind: "malformed", typeId, reason: `${reader.leftBytes} bytes follow its fields` };
  return { kind: "value", ...known, value };
}

/** For code that only prints a record. It never throws: bad bytes give a `malformed` one. */
export function decodeAnyRecord(table: RecordTable, { key, value }: StoredRecord): InternalRecord {
  const types = recordTypesOf(table);
  let typeId: number | null = null;
  try {
    if (types[0]?.key !== null) {
      if (key === null || key.length < 2) return { kind: "malformed", typeId, reason: "it has no key with a type" };
      typeId = int16At(key, 0);
      return decodeKeyed(types, key, value, typeId);
    }
    const reader = new MessageReader(value ?? new Uint8Array(0));
    const frameVersion = reader.unsignedVarint("the frame version");
    if (frameVersion !== FRAME_VERSION)
      return { kind: "malformed", typeId, reason: `its frame version is ${frameVersion}` };
    typeId = reader.unsignedVarint("the type");
    return decodeFramed(types, reader, typeId);
  } catch (error) {
    if (error instanceof MalformedMessage) return { kind: "malformed", typeId, reason: error.message };
    throw error;
  }
}

/** The same, with the types that the table declares. */
export function decodeRecord<Table extends RecordTable>(table: Table, stored: StoredRecord): RecordOf<Table> {
  return decodeAnyRecord(table, stored) as RecordOf<Table>;
}

/** The stored key and value of a record. A null value is a tombstone. */
export function encodeRecord<Table extends RecordTable, Name extends keyof Table>(
  table: Table,
  name: Name,
  record: {
    key?: Writable<KeyOf<Table[Name]>>;
    value: Writable<Decoded<Table[Name]["value"]>> | null;
    version?: number;
  },
): StoredRecord {
  const { id } = table[name] as RecordTable[string];
  const type = recordTypesOf(table)[id] as RecordType;
  const { key, value, version = 0 } = record as { key?: object; value: object | null; version?: number };
  const start =
    type.key === null
      ? new ByteWriter().unsignedVarint(FRAME_VERSION).unsignedVarint(id).unsignedVarint(version)
      : new ByteWriter().int16(version);
  return {
    key:
      type.key && writeMessage(new ByteWriter().int16(id), type.key as MessageSchema<object>, 0, key ?? {}).written(),
    value: value && writeMessage(start, type.value as MessageSchema<object>, version, value).written(),
  };
}

const CONSUMER_FIELDS = { subscription: CONSUMER_SUBSCRIPTION, assignment: CONSUMER_ASSIGNMENT };

/** A classic consumer's subscription or assignment, or null if the bytes are not one. Later versions only add fields. */
export function decodeConsumerField<Name extends keyof typeof CONSUMER_FIELDS>(
  name: Name,
  bytes: Uint8Array,
): { fields: readonly Field[]; version: number; value: Decoded<(typeof CONSUMER_FIELDS)[Name]["fields"]> } | null {
  const [schema, version] = [schemaOf(CONSUMER_FIELDS[name]), int16At(bytes, 0)];
  const value = bytes.length < 2 ? null : unlessMalformed(() => new MessageReader(bytes, 2).read(schema, version));
  return value && { fields: schema.fields, version, value };
}
