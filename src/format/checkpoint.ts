// The text checkpoints: a line with the version, a line with the count, then one entry a line.
import { decodeLossily } from "./utf8.js";

export type CheckpointProblem =
  | { problem: "version"; line: string }
  | { problem: "line"; lineNumber: number; line: string }
  | { problem: "count"; declared: number; found: number };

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

function parseCheckpoint<T>(bytes: Uint8Array, parseEntry: (fields: string[]) => T | null): T[] | CheckpointProblem {
  const [version, count, ...lines] = linesOf(bytes);
  if (version === undefined) return [];
  const versionNumber = parseJavaInteger(version, 32);
  if (versionNumber === null) return { problem: "line", lineNumber: 1, line: version };
  if (versionNumber !== 0n) return { problem: "version", line: version };
  if (count === undefined) return [];
  const declared = parseJavaInteger(count, 32);
  if (declared === null) return { problem: "line", lineNumber: 2, line: count };

  const entries: T[] = [];
  for (const line of lines) {
    const fields = line.split(/[ \t\v\f]+/);
    if (fields.at(-1) === "") fields.pop();
    const entry = parseEntry(fields);
    if (entry === null) return { problem: "line", lineNumber: entries.length + 3, line };
    entries.push(entry);
  }
  return entries.length === Number(declared)
    ? entries
    : { problem: "count", declared: Number(declared), found: entries.length };
}

/** Offsets by `topic-partition`. */
export function parseOffsetCheckpoint(bytes: Uint8Array): Map<string, bigint> | CheckpointProblem {
  const entries = parseCheckpoint(bytes, (fields): [string, bigint] | null => {
    const [partition, offset] = [parseJavaInteger(fields[1], 32), parseJavaInteger(fields[2], 64)];
    return fields.length !== 3 || partition === null || offset === null ? null : [`${fields[0]}-${partition}`, offset];
  });
  return Array.isArray(entries) ? new Map(entries) : entries;
}
