// Generates logs of realistic JSON. They are kept between runs, since writing them takes longer than the benchmark.
import { existsSync, linkSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BatchBuilder } from "../src/format/batch/batch-builder.js";
import type { BatchOptions, NewRecord } from "../src/format/batch/pending-batch.js";

import { BrokerLog } from "./broker-log.js";

export const MIB = 1024 * 1024;
export const GIB = 1024 * MIB;
export const DATA_DIRECTORY = process.env.SEGSCAN_BENCH_DIR ?? join(tmpdir(), "segscan-bench-logs");
const PATTERN_BYTES = 8 * MIB;
const START_TIME = 1_750_000_000_000;

export function seededRandom(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

const CITIES = ["Lisbon", "Osaka", "Nairobi", "Quito", "Tartu", "Perth"];
const CITIES_AS_SPELLED = ["Lisboa", "大阪", "Nairobi", "São Paulo", "Zürich", "Київ"];
const STATES = ["created", "paid", "packed", "shipped"];

function order(random: (bound: number) => number, index: number, small: boolean, cities: readonly string[]): NewRecord {
  const id = 10_000_000 + random(89_999_999);
  const head = {
    id,
    state: STATES[random(STATES.length)],
    city: cities[random(cities.length)],
    cents: random(99_999),
    customer: `c-${random(999_999)}`,
  };
  const items = Array.from({ length: 1 + random(4) }, () => ({
    sku: `SKU-${random(99_999)}`,
    quantity: 1 + random(5),
    cents: random(9_999),
  }));
  return {
    key: `order-${id}`,
    value: JSON.stringify(small ? head : { ...head, items }),
    timestamp: START_TIME + index,
  };
}

export interface Shape extends Pick<BatchOptions, "codec" | "compress"> {
  /** Before compression; 0 for one small record a batch. */
  batchBytes: number;
  /** Whether most values have some text that is not ASCII. */
  isInternational?: boolean;
}

/** Batches of about `sizeBytes` in all, with offsets from 0. */
export function batchesOf({ batchBytes, isInternational, ...options }: Shape, sizeBytes = PATTERN_BYTES): Buffer[] {
  const random = seededRandom(1);
  const batches: Buffer[] = [];
  for (let [offset, total] = [0, 0]; total < sizeBytes; total += batches.at(-1)?.length ?? 0) {
    const builder = new BatchBuilder({ ...options, baseOffset: offset, leaderEpoch: 0 });
    do builder.append(order(random, offset++, batchBytes === 0, isInternational ? CITIES_AS_SPELLED : CITIES));
    while (builder.uncompressedBytes < batchBytes - 100);
    batches.push(Buffer.from(builder.build()));
  }
  return batches;
}

/** The same batches again and again with rising offsets, which no CRC covers. Each piece reuses one buffer. */
export function* endlessLog(shape: Shape): Generator<{ bytes: Buffer; baseOffset: number }, never> {
  const batches = batchesOf(shape);
  const bytes = Buffer.concat(batches);
  for (let offset = 0; ; ) {
    const baseOffset = offset;
    let at = 0;
    for (const batch of batches) {
      bytes.writeUInt32BE(Math.floor(offset / 2 ** 32), at);
      bytes.writeUInt32BE(offset % 2 ** 32, at + 4);
      offset += batch.readInt32BE(57);
      at += batch.length;
    }
    yield { bytes, baseOffset };
  }
}

export const segmentName = (baseOffset: number): string => `${String(baseOffset).padStart(20, "0")}.log`;

/** A directory under the data directory, filled by `write` if it is not there yet. */
export function cached(name: string, write: (directory: string) => void): string {
  const directory = join(DATA_DIRECTORY, name);
  if (existsSync(directory)) return directory;
  const partial = `${directory}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  write(partial);
  renameSync(partial, directory);
  return directory;
}

/** A partition as a broker leaves it, with `segments` segments of `segmentBytes`. */
export function partition(name: string, shape: Shape, segments: number, segmentBytes = GIB): string {
  return cached(`${name}-0`, (directory) => {
    const log = new BrokerLog(batchesOf(shape), START_TIME, seededRandom(3));
    for (let segment = 0; segment < segments; segment++) log.writeSegment(directory, segmentBytes);
  });
}

export function segmentsOf(directory: string): string[] {
  return readdirSync(directory, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".log"))
    .sort()
    .map((name) => join(directory, name));
}

/** A log directory of `copies` partitions that share one partition's segments, as hard links. */
export function linkedCopies(name: string, source: string, copies: number): string {
  return cached(name, (directory) => {
    for (let copy = 0; copy < copies; copy++) {
      mkdirSync(join(directory, `copy-${copy}`));
      for (const file of readdirSync(source)) linkSync(join(source, file), join(directory, `copy-${copy}`, file));
    }
  });
}

export const LARGE: Shape = { batchBytes: 16 * 1024 };
export const MEDIUM: Shape = { batchBytes: 1024 };
export const TINY: Shape = { batchBytes: 0 };
