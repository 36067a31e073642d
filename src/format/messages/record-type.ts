import type { Field, MessageSchema, Versions } from "./schema.js";

/** One kind of record in an internal topic. */
export interface RecordType {
  name: string;
  /** Null where the key says nothing, and the value starts with the type. */
  key: MessageSchema | null;
  value: MessageSchema;
}

/** By the number that the records carry. */
export type RecordTypes = Readonly<Partial<Record<number, RecordType>>>;

export function recordType(
  name: string,
  key: readonly Field[] | null,
  fields: readonly Field[],
  versions: Versions = "0",
  flexible: Versions = "0+",
): RecordType {
  return { name, key: key && { versions: "0+", flexible: "none", fields: key }, value: { versions, flexible, fields } };
}
