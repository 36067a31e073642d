// The text checkpoints: a line with the version, a line with the count, then one entry a line.

import { firstIndex } from "../../base/collections.js";
import { markedEncoding, savedText } from "../../base/saved-text.js";
import { decodeLossily } from "../../base/utf8.js";

/** Splits as Java's BufferedReader does. A byte order mark stays, as it does there. */
export function linesOf(bytes: Uint8Array): string[] {
  const lines = decodeLossily(bytes).split(/\r\n|\r|\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** A signed whole number of at most `bits` bits, as Java parses one. */
export function parseJavaInteger(text: string | undefined, bits: 32 | 64): bigint | null {
  if (text === undefined || !/^[+-]?\d{1,40}$/.test(text)) return null;
  const value = BigInt(text);
  return BigInt.asIntN(bits, value) === value ? value : null;
}

/** Why a file cannot be used, as a clause. */
export type Unusable = { reason: string };

/** A reason that applies to the whole file, which is more helpful than a line number. */
export function wholeFileCauseOf(bytes: Uint8Array): string | null {
  if (bytes.length === 0) return "it is empty";
  if (bytes.every((byte) => byte === 0)) return "it is all zeros";
  const encoding = markedEncoding(bytes);
  if (encoding === "utf-8") return "it starts with a byte order mark, as some editors save it";
  return encoding && "it was saved as UTF-16";
}

function fieldsOf(line: string): string[] {
  const fields = line.split(/[ \t\v\f]+/);
  return fields.at(-1) === "" ? fields.slice(0, -1) : fields;
}

function parseCheckpoint<T>(bytes: Uint8Array, parseEntry: (fields: string[]) => T | null): T[] | Unusable {
  const [version, count, ...lines] = linesOf(bytes);
  const badLine = (number: number, line: string): Unusable => ({
    reason: wholeFileCauseOf(bytes) ?? `line ${number} is ${line.trim() === "" ? "blank" : "malformed"}`,
  });
  if (version === undefined) return [];
  const versionNumber = parseJavaInteger(version, 32);
  if (versionNumber === null) return badLine(1, version);
  if (versionNumber !== 0n) return { reason: `its version is ${versionNumber}` };
  if (count === undefined) return [];
  const declared = parseJavaInteger(count, 32);
  if (declared === null) return badLine(2, count);

  const entries: T[] = [];
  for (const line of lines) {
    const entry = parseEntry(fieldsOf(line));
    if (entry === null) return badLine(entries.length + 3, line);
    entries.push(entry);
  }
  return entries.length === Number(declared)
    ? entries
    : { reason: `it declares ${declared} entries and has ${entries.length}` };
}

function parseOffsetEntry(fields: string[]): [string, bigint] | null {
  const [partition, offset] = [parseJavaInteger(fields[1], 32), parseJavaInteger(fields[2], 64)];
  return fields.length !== 3 || partition === null || offset === null ? null : [`${fields[0]}-${partition}`, offset];
}

/** Offsets by `topic-partition`. */
export function parseOffsetCheckpoint(bytes: Uint8Array): Map<string, bigint> | Unusable {
  const entries = parseCheckpoint(bytes, parseOffsetEntry);
  return Array.isArray(entries) ? new Map(entries) : entries;
}

export interface EpochEntry {
  epoch: number;
  startOffset: bigint;
}

export function parseEpochCheckpoint(bytes: Uint8Array): EpochEntry[] | Unusable {
  return parseCheckpoint(bytes, (fields) => {
    const [epoch, startOffset] = [parseJavaInteger(fields[0], 32), parseJavaInteger(fields[1], 64)];
    return fields.length !== 2 || epoch === null || startOffset === null ? null : { epoch: Number(epoch), startOffset };
  });
}

export function encodeCheckpoint(lines: readonly string[]): Uint8Array {
  return new TextEncoder().encode(`${["0", lines.length, ...lines].join("\n")}\n`);
}

/**
 * The intact entries of a broken offset checkpoint. An unterminated last line is dropped, as it may have lost digits.
 */
export function salvageOffsetEntries(bytes: Uint8Array): string[] {
  const lines = savedText(bytes)
    .split(/\r\n|\r|\n/)
    .slice(0, -1);
  return lines
    .map((line) => fieldsOf(line.trim()))
    .filter((fields) => /^[\w.-]+$/.test(fields[0] ?? "") && parseOffsetEntry(fields) !== null)
    .map((fields) => fields.join(" "));
}

/** The leader epoch that a checkpoint's entries give an offset. */
export function epochAt(entries: readonly EpochEntry[], offset: bigint): number | null {
  const next = firstIndex(entries.length, (at) => (entries[at] as EpochEntry).startOffset > offset);
  return entries[next - 1]?.epoch ?? null;
}

/** A broker drops an entry unless its epoch is above the one before, and its offset is not below. */
export function areInOrder(entries: readonly EpochEntry[]): boolean {
  return entries.every(
    ({ epoch, startOffset }, at) =>
      epoch > (entries[at - 1]?.epoch ?? -1) && startOffset >= (entries[at - 1]?.startOffset ?? 0n),
  );
}
