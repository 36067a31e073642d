import { encodeBase64 } from "../codec/bytes.js";
import { type Field, type FieldType, inVersions, type Struct, type Value } from "../format/message-schema.js";

function valueJson(type: FieldType, value: Value, version: number): string {
  if (value instanceof Uint8Array) return `"${encodeBase64(value)}"`;
  if (typeof type === "string" || value === null)
    return typeof value === "bigint" ? String(value) : JSON.stringify(value);
  if ("struct" in type) return messageJson(type.struct, value as Struct, version);
  return `[${(value as readonly Value[]).map((item) => valueJson(type.array, item, version)).join(",")}]`;
}

/** A message as Kafka's tools print it: the fields of its version, with 64-bit values as bare numbers. */
export function messageJson(fields: readonly Field[], struct: Struct, version: number): string {
  const present = fields.filter((field) => inVersions(field.versions, version));
  return `{${present.map(({ name, type }) => `"${name}":${valueJson(type, struct[name] ?? null, version)}`).join(",")}}`;
}
