import { isBytes } from "../base/arguments.js";
import { encodeBase64 } from "../base/bytes.js";
import { decodeStrictly } from "../base/utf8.js";
import { printableJson } from "./escape.js";

function plainField(this: Record<string, unknown>, key: string, field: unknown): unknown {
  if (typeof field !== "object") return typeof field === "bigint" ? String(field) : field;
  // A Buffer has been through its own toJSON by now.
  const own = this[key];
  return isBytes(own) ? (decodeStrictly(own) ?? { base64: encodeBase64(own) }) : field;
}

/** JSON as the command prints it. A bigint is a decimal string. Bytes are text if they are UTF-8, or else `{"base64"}`. */
export function toJson(value: unknown): string {
  return printableJson(JSON.stringify(value, plainField));
}

const MAX_ITEMS_AT_ONCE = 100;

function hasLongList(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.length > MAX_ITEMS_AT_ONCE || value.some(hasLongList);
  if (value.constructor !== Object) return false;
  for (const key in value) if (hasLongList(value[key as keyof object])) return true;
  return false;
}

/** The text of `toJson` in small parts. Whole, a report takes more memory than its data, and can outgrow a string. */
export function* jsonParts(value: unknown): Generator<string> {
  if (!hasLongList(value)) return yield toJson(value ?? null);
  const isList = Array.isArray(value);
  let lead = isList ? "[" : "{";
  for (const [key, item] of isList ? value.entries() : Object.entries(value)) {
    if (item === undefined && !isList) continue;
    const start = isList ? lead : `${lead}${toJson(key)}:`;
    if (hasLongList(item)) {
      yield start;
      yield* jsonParts(item);
    } else yield start + toJson(item ?? null);
    lead = ",";
  }
  yield isList ? "]" : "}";
}
