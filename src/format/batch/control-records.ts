import { int16At } from "../../base/bytes.js";
import { type Message, schemaOf } from "../messages/declare.js";
import { MessageReader, unlessMalformed } from "../messages/reader.js";
import { inVersions, type MessageSchema, type Struct } from "../messages/schema.js";
import type { LogRecord } from "./records.js";

/** Indexed by the type in a control record's key. */
export const CONTROL_TYPES = [
  "abort",
  "commit",
  "leader-change",
  "snapshot-header",
  "snapshot-footer",
  "kraft-version",
  "kraft-voters",
] as const;
export type ControlType = (typeof CONTROL_TYPES)[number];

/** Ends a transaction. */
export type Marker = "abort" | "commit";

/** The number in a control record's key, or null if the key is too short to have one. */
export function controlTypeIdOf({ key }: LogRecord): number | null {
  return key === null || key.length < 4 ? null : int16At(key, 2);
}

export function controlTypeOf(record: LogRecord): ControlType | null {
  return CONTROL_TYPES[controlTypeIdOf(record) ?? -1] ?? null;
}

export function markerOf(record: LogRecord): Marker | null {
  const type = controlTypeOf(record);
  return type === "abort" || type === "commit" ? type : null;
}

const END_MARKER = {
  versions: "0",
  flexible: "none",
  fields: { version: "int16", coordinatorEpoch: "int32" },
} as const;
const VOTER = { voterId: "int32", voterDirectoryId: { type: "uuid", versions: "1+" } } as const;
const VOTER_WITH_ENDPOINTS = {
  voterId: "int32",
  voterDirectoryId: "uuid",
  endpoints: [{ name: "string", host: "string", port: "uint16" }],
  kRaftVersionFeature: { type: { minSupportedVersion: "int16", maxSupportedVersion: "int16" } },
} as const;

/** The values of control records. Each starts with its own version. */
export const CONTROL_MESSAGES = {
  abort: END_MARKER,
  commit: END_MARKER,
  "leader-change": {
    versions: "0-1",
    flexible: "0+",
    fields: { version: "int16", leaderId: "int32", voters: [VOTER], grantingVoters: [VOTER] },
  },
  "snapshot-header": {
    versions: "0",
    flexible: "0+",
    fields: { version: "int16", lastContainedLogTimestamp: "int64" },
  },
  "snapshot-footer": { versions: "0", flexible: "0+", fields: { version: "int16" } },
  "kraft-version": { versions: "0", flexible: "0+", fields: { version: "int16", kRaftVersion: "int16" } },
  "kraft-voters": { versions: "0", flexible: "0+", fields: { version: "int16", voters: [VOTER_WITH_ENDPOINTS] } },
} as const satisfies Record<ControlType, Message>;

/** A control record's value, or null if its type is unknown or it does not parse. */
export function decodeControl(
  record: LogRecord,
): { type: ControlType; schema: MessageSchema; version: number; fields: Struct } | null {
  const type = controlTypeOf(record);
  const { value } = record;
  if (type === null || value === null) return null;
  const schema: MessageSchema = schemaOf(CONTROL_MESSAGES[type]);
  // Kafka reads a later version as the first.
  const version = inVersions(schema.versions, int16At(value, 0)) ? int16At(value, 0) : 0;
  const fields = unlessMalformed(() => new MessageReader(value).read(schema, version));
  return fields && { type, schema, version, fields };
}
