// Sound inputs for the mutators to start from.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ATTRIBUTES_AT, CODEC_MASK, HEADER_BYTES, MAGIC_AT } from "../../assembly/kafka-format.js";
import { legacyValueAt, RawHeader } from "../../src/format/batch/raw-header.js";
import { INTERNAL_TOPICS, offsetFileName } from "../../src/format/files/names.js";
import { recordTypesOf, tableOf } from "../../src/format/messages/internal-records.js";
import {
  type Field,
  type FieldType,
  type Struct,
  type Value,
  versionBounds,
} from "../../src/format/messages/schema.js";
import { MemoryStorage } from "../../src/storage/memory-storage.js";
import { type Mutator, mutateBytes, splitBatches } from "./mutate.js";
import type { Random } from "./random.js";

/** `name` tells a target how to read the bytes: usually it is the fixture's path. */
export interface Input {
  name: string;
  bytes: Buffer;
}

type Fields = { key?: Buffer | null; value: Buffer | null };

/** The part of test/support/internal.ts that is used here. That file has no types. */
interface Speller {
  internal(topic: string, name: string, key: Struct, value: Struct | null, version: number): Fields;
  logOf(batches: Fields[][]): Buffer;
}
const { internal, logOf } = (await import(new URL("../support/internal.ts", import.meta.url).href)) as Speller;

const ROOT = "test/fixtures";
const FIXTURES: readonly Input[] = readdirSync(ROOT, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => join(entry.parentPath, entry.name))
  .sort()
  .map((path) => ({ name: path.slice(ROOT.length + 1), bytes: readFileSync(path) }));

export const fixtures = (pattern: RegExp): Input[] => FIXTURES.filter(({ name }) => pattern.test(name));
export const texts = (...lines: string[]): Input[] => lines.map((name) => ({ name, bytes: Buffer.from(name) }));

export function mutated(samples: readonly Input[], mutate: Mutator): (random: Random) => Input {
  return (random) => {
    const { name, bytes } = random.pick(samples);
    return { name, bytes: mutate(random, bytes) };
  };
}

/** The log directory that the input came from, with the input in its place, and with one partition. */
export function logDirectoryWith({ name, bytes }: Input): { storage: MemoryStorage; path: string } {
  const [version, logs, first, second] = name.split("/");
  const path = `${version}/${logs}`;
  const partition = second === undefined ? "__consumer_offsets-0" : first;
  const beside = fixtures(new RegExp(`^${path}/(${partition}/|[^/]+$)`));
  const files = new Map(beside.map((file) => [file.name, file.bytes]));
  return { storage: new MemoryStorage(files.set(name, bytes)), path };
}

/** The compressed bytes of each batch, named by codec number and magic. */
export function compressedPayloads(): Input[] {
  const payloads = fixtures(/-(gzip|snappy|lz4|zstd)-0\/0+\.log$/)
    .flatMap(({ bytes }) => splitBatches(bytes))
    .map((batch) => {
      const magic = batch.readUInt8(MAGIC_AT);
      const codec = batch.readUInt8(magic === 2 ? ATTRIBUTES_AT + 1 : MAGIC_AT + 1) & CODEC_MASK;
      const start = magic === 2 ? HEADER_BYTES : legacyValueAt(new RawHeader(0, batch), magic);
      return { name: `${codec} ${magic}`, bytes: batch.subarray(start) };
    });
  // Clients other than Java's leave out xerial's header and the block's size.
  const bare = payloads
    .filter(({ name }) => name.startsWith("2 "))
    .map(({ name, bytes }) => ({ name, bytes: bytes.subarray(20, 20 + bytes.readInt32BE(16)) }));
  return [...payloads, ...bare];
}

function anyValue(random: Random, type: FieldType): Value {
  if (typeof type !== "string")
    return "struct" in type
      ? anyStruct(random, type.struct)
      : Array.from({ length: random.below(3) }, () => anyValue(random, type.array));
  // Few names, so that records meet the state that earlier ones left.
  if (type === "string")
    return random.pick(["a", "a", "consumer", "cleanup.policy", "__consumer_offsets", "__proto__"]);
  if (type === "uuid") return random.pick(["A", "Q"]).repeat(22);
  if (type === "bytes" || type === "records") return Buffer.alloc(random.below(20));
  if (type === "int64") return random.pick([0n, 1n, -1n, 2n ** 63n - 1n, -(2n ** 63n)]);
  return random.pick([0, 0, 1, 2, -1, 2 ** 31 - 1]);
}

function anyStruct(random: Random, fields: readonly Field[]): Struct {
  return Object.fromEntries(fields.map(({ name, type }) => [name, anyValue(random, type)]));
}

/** A log of an internal topic with good CRCs, of any types and versions: the fixtures have only a few of those. */
export function internalLog(random: Random): Input {
  const topic = random.pick(INTERNAL_TOPICS);
  const types = Object.values(recordTypesOf(tableOf(topic) ?? {})).filter((type) => type !== undefined);
  const spoil = (bytes: Buffer | null = null): Buffer | null =>
    bytes !== null && random.oneIn(12) ? mutateBytes(random, bytes) : bytes;
  const batches = Array.from({ length: 1 + random.below(20) }, () => {
    const type = random.pick(types);
    const { lowest, highest } = versionBounds(type.value.versions);
    const fields = type.key !== null && random.oneIn(5) ? null : anyStruct(random, type.value.fields);
    const version = lowest + random.below(Math.min(highest - lowest, 9) + 1);
    const { key, value } = internal(topic, type.name, anyStruct(random, type.key?.fields ?? []), fields, version);
    return [{ key: spoil(key), value: spoil(value) }];
  });
  return { name: `made/logs/${topic}-0/${offsetFileName(0n, ".log")}`, bytes: logOf(batches) };
}
