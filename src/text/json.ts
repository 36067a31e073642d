import { printableJson } from "./escape.js";

/** JSON for a report or a finding, with each bigint as a decimal string. */
export function toJson(value: unknown): string {
  return printableJson(
    JSON.stringify(value, (_, field: unknown) => (typeof field === "bigint" ? String(field) : field)),
  );
}

const MAX_ITEMS_AT_ONCE = 100;

function hasLongList(value: unknown): value is object {
  if (Array.isArray(value)) return value.length > MAX_ITEMS_AT_ONCE || value.some(hasLongList);
  return value instanceof Object && value.constructor === Object && Object.values(value).some(hasLongList);
}

/** The text of `toJson` in small parts. Whole, a report takes more memory than its data, and can outgrow a string. */
export function* jsonParts(value: unknown): Generator<string> {
  if (!hasLongList(value)) return yield toJson(value ?? null);
  const isList = Array.isArray(value);
  let lead = isList ? "[" : "{";
  for (const [key, item] of isList ? value.entries() : Object.entries(value)) {
    if (item === undefined && !isList) continue;
    yield isList ? lead : `${lead}${toJson(key)}:`;
    yield* jsonParts(item);
    lead = ",";
  }
  yield isList ? "]" : "}";
}
