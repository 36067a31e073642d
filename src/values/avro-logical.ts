// Avro's logical types, as exact text. One that does not fit its underlying type is ignored, as the specification says.

import { encodeHex, viewOf } from "../base/bytes.js";
import { AvroReader } from "./avro-reader.js";

export interface Annotated {
  logicalType?: unknown;
  scale?: unknown;
}

const DAY_SECONDS = 86_400n;
/** The years 0 to 9999, which ISO 8601 has without an agreement on more digits. */
const [FIRST_SECOND, LAST_SECOND] = [-62_167_219_200n, 253_402_300_799n];
const DIGITS: Readonly<Partial<Record<string, number>>> = { millis: 3, micros: 6, nanos: 9 };
/** Turning a longer integer into digits takes quadratic time. */
const MAX_DECIMAL_BYTES = 4096;
const MAX_SCALE = 10_000;

/** Such as `2025-03-10T08:00:00.123000`. Null for a time outside those years. */
function isoTime(value: bigint, digits: number): string | null {
  const unit = 10n ** BigInt(digits);
  const fraction = ((value % unit) + unit) % unit;
  const seconds = (value - fraction) / unit;
  if (seconds < FIRST_SECOND || seconds > LAST_SECOND) return null;
  const start = new Date(Number(seconds) * 1000).toISOString().slice(0, 19);
  return `${start}.${(digits === 0 ? "" : String(fraction)).padStart(digits, "0").padEnd(6, "0")}`;
}

/** Null if the type has no text for this value. */
export function logicalInteger({ logicalType }: Annotated, value: bigint): string | null {
  if (logicalType === "date") return isoTime(value * DAY_SECONDS, 0)?.slice(0, 10) ?? null;
  const [, kind, unit = ""] = /^(time|timestamp|local-timestamp)-(\w+)$/.exec(String(logicalType)) ?? [];
  const digits = DIGITS[unit];
  const text = typeof digits === "number" ? isoTime(value, digits) : null;
  if (kind === "time") return text?.startsWith("1970-01-01") ? text.slice(11) : null;
  return text && (kind === "timestamp" ? `${text}Z` : text);
}

function decimal(bytes: Uint8Array, scale: unknown): string | null {
  if (!Number.isInteger(scale) || Math.abs(scale as number) > MAX_SCALE || bytes.length > MAX_DECIMAL_BYTES)
    return null;
  const unscaled = BigInt.asIntN(8 * bytes.length, BigInt(`0x0${encodeHex(bytes)}`));
  const places = scale as number;
  if (places <= 0) return String(unscaled * 10n ** BigInt(-places));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(places + 1, "0");
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

export function uuidText(bytes: Uint8Array): string {
  return encodeHex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** Null if the type has no text for these bytes. */
export function logicalBytes({ logicalType, scale = 0 }: Annotated, bytes: Uint8Array): unknown {
  if (logicalType === "decimal") return decimal(bytes, scale);
  if (logicalType === "uuid" && bytes.length === 16) return uuidText(bytes);
  if (logicalType === "big-decimal") {
    const reader = new AvroReader(bytes);
    return decimal(reader.bytes(), reader.int());
  }
  if (logicalType !== "duration" || bytes.length !== 12) return null;
  const [months, days, milliseconds] = [0, 4, 8].map((at) => viewOf(bytes).getUint32(at, true));
  return { months, days, milliseconds };
}
