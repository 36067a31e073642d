import { int16At } from "../../base/bytes.js";
import { MalformedMessage, MessageReader } from "../messages/reader.js";
import { arrayOf, field, inVersions, type MessageSchema, type Struct, struct } from "../messages/schema.js";
import type { LogRecord } from "./records.js";

/** By the type in a control record's key. */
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

function controlSchema(type: ControlType): MessageSchema {
  const version = field("version", "int16");
  const kraft = (...fields: MessageSchema["fields"]): MessageSchema => ({
    versions: "0",
    flexible: "0+",
    fields: [version, ...fields],
  });
  const voters = arrayOf(field("voterId", "int32"), field("voterDirectoryId", "uuid", "1+"));
  switch (type) {
    case "abort":
    case "commit":
      return { versions: "0", flexible: "none", fields: [version, field("coordinatorEpoch", "int32")] };
    case "leader-change":
      return {
        ...kraft(field("leaderId", "int32"), field("voters", voters), field("grantingVoters", voters)),
        versions: "0-1",
      };
    case "snapshot-header":
      return kraft(field("lastContainedLogTimestamp", "int64"));
    case "snapshot-footer":
      return kraft();
    case "kraft-version":
      return kraft(field("kRaftVersion", "int16"));
    case "kraft-voters": {
      const endpoints = arrayOf(field("name", "string"), field("host", "string"), field("port", "uint16"));
      const feature = struct(field("minSupportedVersion", "int16"), field("maxSupportedVersion", "int16"));
      return kraft(
        field(
          "voters",
          arrayOf(
            field("voterId", "int32"),
            field("voterDirectoryId", "uuid"),
            field("endpoints", endpoints),
            field("kRaftVersionFeature", feature),
          ),
        ),
      );
    }
  }
}

/** A control record's value, or null if its type is unknown or it does not parse. */
export function decodeControl(
  record: LogRecord,
): { type: ControlType; schema: MessageSchema; version: number; fields: Struct } | null {
  const type = controlTypeOf(record);
  if (type === null || record.value === null) return null;
  const schema = controlSchema(type);
  const stored = int16At(record.value, 0);
  // Kafka reads a later version as the first.
  const version = inVersions(schema.versions, stored) ? stored : 0;
  try {
    return { type, schema, version, fields: new MessageReader(record.value).read(schema, version) };
  } catch (error) {
    if (error instanceof MalformedMessage) return null;
    throw error;
  }
}
