// The records of Kafka's internal topics. A coordinator's key starts with an int16 type and its value with an int16
// version. A metadata value starts with three unsigned varints: frame version, type and version.
import { int16At } from "../../base/bytes.js";
import type { LogRecord } from "../batch/records.js";
import {
  METADATA_TOPIC,
  OFFSETS_TOPIC,
  REMOTE_LOG_TOPIC,
  SHARE_STATE_TOPIC,
  TRANSACTIONS_TOPIC,
} from "../files/names.js";
import { consumerAssignment, consumerSubscription, groupRecordTypes } from "./group-schemas.js";
import { metadataRecordTypes } from "./metadata-schemas.js";
import { MalformedMessage, MessageReader } from "./reader.js";
import type { RecordType, RecordTypes } from "./record-type.js";
import { inVersions, type MessageSchema, type Struct } from "./schema.js";
import { remoteLogRecordTypes, shareRecordTypes, transactionRecordTypes } from "./state-schemas.js";

/** By the status in a `__transaction_state` value. */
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

interface Known {
  typeId: number;
  type: RecordType;
  key: Struct | null;
}

export type InternalRecord =
  | (Known & { kind: "value"; version: number; value: Struct })
  | (Known & { kind: "tombstone" })
  | (Known & { kind: "unknown-version"; version: number })
  | { kind: "unknown-type"; typeId: number }
  | { kind: "malformed"; typeId: number | null; reason: string };

export type InternalDecoder = (record: Pick<LogRecord, "key" | "value">) => InternalRecord;

const FRAME_VERSION = 1;

function decodeKeyed(types: RecordTypes, key: Uint8Array, value: Uint8Array | null, typeId: number): InternalRecord {
  const type = types[typeId];
  if (type?.key == null) return { kind: "unknown-type", typeId };
  const known = { typeId, type, key: new MessageReader(key, 2).read(type.key, 0) };
  if (value === null) return { kind: "tombstone", ...known };
  if (value.length < 2) return { kind: "malformed", typeId, reason: "its value has no version" };
  const version = int16At(value, 0);
  if (!inVersions(type.value.versions, version)) return { kind: "unknown-version", ...known, version };
  return { kind: "value", ...known, version, value: new MessageReader(value, 2).read(type.value, version) };
}

function decodeFramed(types: RecordTypes, reader: MessageReader, typeId: number): InternalRecord {
  const [type, version] = [types[typeId], reader.unsignedVarint("the version")];
  if (type === undefined) return { kind: "unknown-type", typeId };
  if (!inVersions(type.value.versions, version)) return { kind: "unknown-version", typeId, type, key: null, version };
  const value = reader.read(type.value, version);
  if (reader.leftBytes > 0) return { kind: "malformed", typeId, reason: `${reader.leftBytes} bytes follow its fields` };
  return { kind: "value", typeId, type, key: null, version, value };
}

function decoderOf(types: RecordTypes): InternalDecoder {
  const isFramed = types[0]?.key === null;
  return ({ key, value }) => {
    let typeId: number | null = null;
    try {
      if (!isFramed) {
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
  };
}

const TABLES: ReadonlyMap<string | null, () => RecordTypes> = new Map([
  [OFFSETS_TOPIC, groupRecordTypes],
  [TRANSACTIONS_TOPIC, transactionRecordTypes],
  [SHARE_STATE_TOPIC, shareRecordTypes],
  [METADATA_TOPIC, metadataRecordTypes],
  [REMOTE_LOG_TOPIC, remoteLogRecordTypes],
]);

export function recordTypesOf(topic: string | null): RecordTypes | null {
  return TABLES.get(topic)?.() ?? null;
}

/** Null unless the topic is an internal one. */
export function internalDecoderFor(topic: string | null): InternalDecoder | null {
  const types = recordTypesOf(topic);
  return types && decoderOf(types);
}

/** A classic consumer's subscription or assignment, or null if the bytes are not one. Later versions only add fields. */
export function decodeConsumerField(
  name: "subscription" | "assignment",
  bytes: Uint8Array,
): { schema: MessageSchema; version: number; value: Struct } | null {
  const [schema, version] = [
    name === "subscription" ? consumerSubscription() : consumerAssignment(),
    int16At(bytes, 0),
  ];
  try {
    return bytes.length < 2 ? null : { schema, version, value: new MessageReader(bytes, 2).read(schema, version) };
  } catch (error) {
    if (error instanceof MalformedMessage) return null;
    throw error;
  }
}
