// A search within a scan: batches that cannot hold some bytes are flagged as the walk passes them, on any thread.

import {
  FLAG_IMPOSSIBLE,
  FLAG_MAGIC_SHIFT,
  FLAG_SIFTED,
  MAX_NEEDLE_BYTES,
  NEEDLE_FIRST_PROBE,
  NEEDLE_FOLD,
  NEEDLE_LENGTH,
  NEEDLE_SECOND_PROBE,
  NEEDLE_THIRD_PROBE,
  NEEDLE_WORDS,
} from "../../assembly/abi.js";
import { CODEC_MASK, CONTROL, HEADER_BYTES, TRANSACTIONAL } from "../../assembly/kafka-format.js";
import { endOf, type Span } from "../base/span.js";
import { decompress } from "../codec/codecs.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import type { BatchTable } from "../kernel/batch-table.js";
import type { Walker } from "../kernel/walker.js";

/** Plain data, so that it can cross threads. */
export interface Sieve {
  needle: Uint8Array;
  /** A batch with one of these flags is never ruled out. */
  keptFlags: number;
  maxBatchBytes: number;
}

export interface SieveOptions {
  ignoresCase?: boolean | undefined;
  /** For a reader that must see every transaction, to know where the first open one starts. */
  keepsTransactions?: boolean | undefined;
  maxBatchBytes?: number | undefined;
}

/** In about the order of how often they are in records, the commonest first. */
const COMMON_BYTES = '\0",:e t0a1oi2nrs-3l4c5d6789u.mp{}fhg_bwyvk';
const LOWER_CASE_BIT = 0x20;
/** More places than this are quicker to reach by reading the whole segment again. */
const MAX_HITS = 4096;

/** Null if there are no bytes to look for. */
export function sieveFor(
  wanted: Uint8Array,
  { ignoresCase, keepsTransactions, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES }: SieveOptions,
): Sieve | null {
  if (wanted.length === 0) return null;
  const fold = ignoresCase ? LOWER_CASE_BIT : 0;
  const bytes = Array.from(wanted.subarray(0, MAX_NEEDLE_BYTES), (byte) => byte | fold);
  const rarity = (at: number): number =>
    COMMON_BYTES.indexOf(String.fromCharCode(bytes[at] as number)) + 1 || COMMON_BYTES.length + 1;
  const places = [...bytes.keys()].sort((a, b) => rarity(b) - rarity(a));
  // Neighbours often come together, so one further away rules more out.
  const nextProbe = (...taken: number[]): number =>
    places.find((at) => taken.every((other) => Math.abs(at - other) > 1)) ??
    places.find((at) => !taken.includes(at)) ??
    0;
  const first = nextProbe();
  const second = nextProbe(first);
  const needle = new Uint8Array(4 * NEEDLE_WORDS + bytes.length);
  const words = new Uint32Array(needle.buffer, 0, NEEDLE_WORDS);
  words[NEEDLE_LENGTH] = bytes.length;
  words[NEEDLE_FIRST_PROBE] = first;
  words[NEEDLE_SECOND_PROBE] = second;
  words[NEEDLE_THIRD_PROBE] = nextProbe(first, second);
  words[NEEDLE_FOLD] = fold;
  needle.set(bytes, 4 * NEEDLE_WORDS);
  return { needle, keptFlags: FLAG_IMPOSSIBLE | (keepsTransactions ? TRANSACTIONAL | CONTROL : 0), maxBatchBytes };
}

/** @param from Where the bytes of row `first` lie in the walker's window. */
export function sift(
  walker: Walker,
  first: number,
  rows: number,
  from: number,
  { needle, keptFlags, maxBatchBytes }: Sieve,
): void {
  walker.sift(first, rows, from, needle, keptFlags, (flags, batch) => {
    // A legacy wrapper, and a batch that does not decompress, are left to the reader, which says what is wrong.
    if (((flags >> FLAG_MAGIC_SHIFT) & 3) < 2) return true;
    const workspace = decompress(flags & CODEC_MASK, batch.subarray(HEADER_BYTES), maxBatchBytes, 2);
    return "failure" in workspace || workspace.hasNeedle(needle);
  });
}

/** Follows a scan, and keeps the places of the batches that the sieve has let through. */
export class Hits {
  /** Null once there are too many. */
  spans: Span[] | null = [];

  constructor(private readonly maxBatchBytes: number) {}

  add(table: BatchTable): void {
    for (let row = 0; row < table.count && this.spans !== null; row++) {
      if (table.flags(row) & FLAG_SIFTED) continue;
      const [last, position, sizeBytes] = [this.spans.at(-1), table.positionOf(row), table.sizeOf(row)];
      // Only a scan of the whole segment can report a batch that is too large to open.
      if (sizeBytes > this.maxBatchBytes) this.spans = null;
      else if (last !== undefined && endOf(last) === position) last.sizeBytes += sizeBytes;
      else if (this.spans.push({ position, sizeBytes }) > MAX_HITS) this.spans = null;
    }
  }
}
