import type { BatchAnatomy, ByteField } from "../../format/batch/fields.js";
import { counted, formatCrc, formatTime } from "../../text/units.js";

/** A field's value in words, for the hex views of the terminal and the page. */
export function fieldValueText(
  { value, unit, sizeBytes }: ByteField,
  { storedCrc, computedCrc, traits }: BatchAnatomy,
): string {
  if (value === null) return counted(sizeBytes, "byte");
  if (unit === "attributes") return `${value} (${traits.join(", ")})`;
  if (unit === "time") return formatTime(value) === String(value) ? String(value) : `${value} (${formatTime(value)})`;
  if (unit === "number") return String(value);
  if (computedCrc === null) return `stored ${formatCrc(storedCrc)}; not computed, as the length is unusable`;
  return `stored ${formatCrc(storedCrc)}, computed ${formatCrc(computedCrc)}: ${storedCrc === computedCrc ? "they match" : "MISMATCH"}`;
}

/** Null is a hidden byte. */
export const hexByte = (byte: number | null): string => byte?.toString(16).padStart(2, "0") ?? "**";
export const asciiOf = (byte: number | null): string =>
  byte === null ? "*" : byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : ".";
