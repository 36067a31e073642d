// Messages as Kafka's tools print them.

import { encodeBase64 } from "../../base/bytes.js";
import { defaultOf, type Field, type FieldType, inVersions, type Struct, type Value } from "./schema.js";

/** Returns the JSON for a field that needs special formatting, or null for any other. */
export type Replacer = (name: string, value: Value) => string | null;

/** As Java's Double.toString. */
function javaDouble(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  const isPlain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);
  const [digits = "", exponent] = (isPlain ? String(value) : value.toExponential()).split("e");
  return `${Object.is(value, -0) ? "-" : ""}${digits}${digits.includes(".") ? "" : ".0"}${isPlain ? "" : `E${Number(exponent)}`}`;
}

function valueJson(type: FieldType, value: Value, version: number, replace?: Replacer): string {
  if (value instanceof Uint8Array) return `"${encodeBase64(value)}"`;
  if (type === "float64") return javaDouble(value as number);
  if (typeof value === "string")
    return JSON.stringify(value).replace(
      /\\(?:\\|u00[01][a-f])/g,
      (found) => found.slice(0, 2) + found.slice(2).toUpperCase(),
    );
  if (typeof type === "string" || value === null) return String(value);
  if ("struct" in type) return messageJson(type.struct, value as Struct, version, replace);
  return `[${(value as readonly Value[]).map((item) => valueJson(type.array, item, version, replace)).join(",")}]`;
}

/** Prints the fields of this version, except tagged ones at their default. 64-bit values are bare numbers. */
export function messageJson(fields: readonly Field[], struct: Struct, version: number, replace?: Replacer): string {
  const parts: string[] = [];
  for (const field of fields) {
    const value = struct[field.name] ?? null;
    if (!inVersions(field.versions, version)) continue;
    const json = replace?.(field.name, value) ?? valueJson(field.type, value, version, replace);
    if (field.tag === undefined || json !== valueJson(field.type, defaultOf(field), version))
      parts.push(`"${field.name}":${json}`);
  }
  return `{${parts.join(",")}}`;
}
