// Checks for the library's arguments. Each error names the argument.

import { MAX_INT64 } from "./longs.js";

function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  return typeof value === "object" ? (value.constructor?.name ?? "object") : typeof value;
}

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${name} must be ${expected}, not ${kindOf(value)}`);
}

/** Unlike `instanceof`, this is also true for an array made in another realm, as under Jest. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === "Uint8Array";
}

export function requireBytes(name: string, value: unknown): Uint8Array {
  if (!isBytes(value)) throw wrongType(name, "a Uint8Array", value);
  return value;
}

export function requireInteger(name: string, value: unknown, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  if (!Number.isInteger(value) || value < min || value > max) {
    throw new RangeError(`${name} must be a whole number from ${min} to ${max}, not ${value}`);
  }
  return value;
}

/** Accepts a bigint, or a number that is a safe integer. */
export function requireInt64(name: string, value: unknown, min = 0n): bigint {
  if (typeof value !== "bigint" && typeof value !== "number") throw wrongType(name, "a bigint", value);
  if ((typeof value === "number" && !Number.isSafeInteger(value)) || value < min || value > MAX_INT64) {
    throw new RangeError(`${name} must be a whole number from ${min} to 2^63 - 1, not ${value}`);
  }
  return BigInt(value);
}

export function optionalInt64(name: string, value: unknown, min = 0n): bigint | null {
  return value === undefined ? null : requireInt64(name, value, min);
}

export function requireOneOf<T extends string>(name: string, value: unknown, choices: readonly T[]): T {
  if (typeof value !== "string") throw wrongType(name, "a string", value);
  const choice = choices.find((candidate) => candidate === value);
  if (choice === undefined) throw new RangeError(`${name} must be one of ${choices.join(", ")}, not "${value}"`);
  return choice;
}

const OPTION_TYPES: Readonly<Record<string, "function" | "boolean">> = {
  onFinding: "function",
  onProgress: "function",
  compress: "function",
  deep: "boolean",
  copy: "boolean",
  control: "boolean",
  direct: "boolean",
  sealed: "boolean",
  showSecrets: "boolean",
  committed: "boolean",
  regex: "boolean",
  ignoreCase: "boolean",
  superseded: "boolean",
  quick: "boolean",
  history: "boolean",
  includeExpired: "boolean",
  skipDamage: "boolean",
  resetOutOfRange: "boolean",

  release: "boolean",
  transactional: "boolean",
};

/** Checks the options that mean the same in every function that takes them. */
export function requireOptions(options: unknown): void {
  if (typeof options !== "object" || options === null) throw wrongType("options", "an object", options);
  for (const [name, value] of Object.entries(options)) {
    const type = OPTION_TYPES[name];
    if (value === undefined) continue;
    if (type !== undefined && typeof value !== type) throw wrongType(name, `a ${type}`, value);
    if (name === "signal" && typeof value?.throwIfAborted !== "function")
      throw wrongType(name, "an AbortSignal", value);
  }
}

export function requireStrings(name: string, value: unknown): void {
  if (!Array.isArray(value) || value.some((item) => typeof item !== "string"))
    throw wrongType(name, "an array of strings", value);
}
