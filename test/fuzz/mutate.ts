import { CRC_AT, HEADER_BYTES, LENGTH_AT, MAGIC_AT, PREFIX_BYTES } from "../../assembly/kafka-format.js";
import { computedCrc, crcLayout } from "../../src/format/batch/raw-header.js";
import type { Random } from "./random.js";

export type Mutator = (random: Random, bytes: Buffer) => Buffer;

/** The limits of fixed integers in both byte orders, and of varints. */
const EDGES = (
  "00 01 02 7f 80 ff 7fff 8000 ffff 00000000 00000001 7fffffff 80000000 ffffffff ffffff7f 7ffffff4 " +
  "7fffffffffffffff 8000000000000000 ffffffffffffffff 0020000000000001 ffffffff07 feffffff0f ffffffffffffffffff01"
)
  .split(" ")
  .map((hex) => Buffer.from(hex, "hex"));

const TOKENS = [
  ...["", " ", "\t", "\n", "\r\n", "\0", "\ufeff", "\u2028", "-", "+", ".", ",", ":", "=", "\\", '"', "0x", "é", "٣"],
  ...["0", "-1", "24", "60", "99", "1e999", "2147483647", "2147483648", "9223372036854775807", "-9223372036854775808"],
  ...["__proto__", "constructor", "null"],
];
/** Long enough for a quadratic pattern to count as a hang. */
const LONG_RUN = 150_000;
const JSON_VALUES: readonly unknown[] = [null, true, -1, 0.5, 2 ** 53, 1e308, "", "x", "\0", "..", [], [null], {}];

function spliced(bytes: Buffer, at: number, removedBytes: number, added: Uint8Array = Buffer.alloc(0)): Buffer {
  return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removedBytes)]);
}

function editBytes(random: Random, bytes: Buffer): Buffer {
  // Most lengths and counts are near the start.
  const at = random.below(random.oneIn(3) ? Math.min(bytes.length, HEADER_BYTES + 16) : bytes.length);
  const sizeBytes = 1 + random.below(2 ** random.below(12));
  const put = (data: Uint8Array): Buffer => spliced(bytes, at, data.length, data);
  const piece = (): Buffer => bytes.subarray(random.below(bytes.length)).subarray(0, sizeBytes);
  return random.pick([
    () => put(Buffer.of((bytes[at] ?? 0) ^ (1 << random.below(8)))),
    () => put(Buffer.of((bytes[at] ?? 0) + random.pick([-2, -1, 1, 2]))),
    () => put(random.pick(EDGES)),
    () => put(random.pick(EDGES)),
    () => put(random.bytes(sizeBytes)),
    () => put(Buffer.alloc(sizeBytes)),
    () => put(piece()),
    () => spliced(bytes, at, 0, piece()),
    () => spliced(bytes, at, 1, random.pick(EDGES)),
    () => spliced(bytes, at, random.oneIn(2) ? sizeBytes : bytes.length),
  ])();
}

function editText(random: Random, bytes: Buffer): Buffer {
  if (random.oneIn(8)) return editBytes(random, bytes);
  if (random.oneIn(30)) return Buffer.from(`\ufeff${bytes}`, "utf16le");
  const words = String(bytes).split(/\b/);
  const token = random.pick(random.oneIn(3) ? words : TOKENS);
  const added = random.oneIn(40) ? "".padEnd(LONG_RUN, token) : token;
  words.splice(random.below(words.length + 1), random.below(2), added);
  return Buffer.from(words.join(""));
}

/** Replaces or removes one value, at any depth. */
function editJson(random: Random, bytes: Buffer): Buffer {
  const document: unknown = JSON.parse(String(bytes));
  let count = 0;
  JSON.stringify(document, (_, value: unknown) => {
    count++;
    return value;
  });
  let left = random.below(count);
  const replacer = (_: string, value: unknown): unknown =>
    left-- === 0 ? random.pick([undefined, ...JSON_VALUES]) : value;
  return Buffer.from(JSON.stringify(document, replacer) ?? "null");
}

/** A log's batches, by their lengths alone, and then whatever is left. */
export function splitBatches(log: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let at = 0; at < log.length; ) {
    const length = at + PREFIX_BYTES <= log.length ? log.readInt32BE(at + LENGTH_AT) : 0;
    const end = length > 0 ? at + PREFIX_BYTES + length : log.length;
    batches.push(log.subarray(at, end));
    at = end;
  }
  return batches;
}

/** Mends the length and the CRC afterwards, or the change would never reach the code behind them. */
function editSealed(random: Random, log: Buffer): Buffer {
  const batches = splitBatches(log);
  const at = random.below(batches.length);
  const batch = editBytes(random, batches[at] ?? log);
  if (batch.length >= CRC_AT + 4) {
    batch.writeInt32BE(batch.length - PREFIX_BYTES, LENGTH_AT);
    batch.writeUInt32BE(computedCrc(batch), crcLayout(batch.readUInt8(MAGIC_AT)).storedAt);
  }
  batches[at] = batch;
  return Buffer.concat(batches);
}

/** No CRC covers the offset, the length or the leader epoch, nor the order of batches. */
function editFraming(random: Random, log: Buffer): Buffer {
  const batches = splitBatches(log);
  const at = random.below(batches.length);
  const edge = random.pick(EDGES);
  if (random.oneIn(3)) batches.splice(random.below(batches.length), random.below(2), batches[at] ?? log);
  else batches[at] = spliced(batches[at] ?? log, random.pick([0, 0, 4, 7, 8, 12, 16]), edge.length, edge);
  return Buffer.concat(batches);
}

function several(...edits: readonly Mutator[]): Mutator {
  return (random, bytes) => {
    let changed = bytes;
    for (let left = random.pick([1, 1, 2, 3, 6]); left > 0; left--) changed = random.pick(edits)(random, changed);
    return changed;
  };
}

export const mutateBytes = several(editBytes);
export const mutateText = several(editText);
export const mutateSealed = several(editSealed);
export const mutateLog = several(editBytes, editSealed, editFraming);
export const mutateJson: Mutator = (random, bytes) => (random.oneIn(5) ? mutateText : several(editJson))(random, bytes);
