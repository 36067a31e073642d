import { printableJson } from "./escape.js";

/** JSON for a report or a finding, with each bigint as a decimal string. */
export function toJson(value: unknown): string {
  return printableJson(
    JSON.stringify(value, (_, field: unknown) => (typeof field === "bigint" ? String(field) : field)),
  );
}
