// Counts a log's keys in fixed memory, however many it has.

import { encodeBase64 } from "../../base/bytes.js";
import { decodeStrictly } from "../../base/utf8.js";
import type { Batch } from "../../format/batch/batch.js";
import { DEFAULT_MAX_BATCH_BYTES, openBatch } from "../../format/batch/open-batch.js";
import { visitRecords } from "../../format/batch/records.js";
import type { Partition } from "../../log/partition.js";
import { openPartition, readOpened } from "../../log/record-stream.js";
import { TransactionOutcomes } from "../../log/transaction-outcomes.js";
import type { ReadControls } from "../../storage/options.js";
import type { KeyUsage } from "./result.js";

/** With this many keys in the sample, an estimate is within about 1%. */
const SAMPLE_KEYS = 32_768;
const COUNTERS = 1024;
const HOTTEST = 10;
const SHOWN_KEY_BYTES = 200;
/** About what a record takes besides its key and value. */
const RECORD_OVERHEAD_BYTES = 7;
const HASH_RANGE = 2 ** 53;

function mixed(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** 53 bits, evenly spread. */
function hashOf(bytes: Uint8Array, from: number, to: number): number {
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let at = from; at < to; at++) {
    high = Math.imul(high ^ (bytes[at] as number), 0x01000193);
    low = Math.imul(((low << 5) | (low >>> 27)) ^ (bytes[at] as number), 0x27d4eb2f);
  }
  return mixed(high ^ mixed(low)) * 2 ** 21 + (mixed(low) >>> 11);
}

class KeyTally {
  private readonly totals = { tombstones: 0, keyless: 0, uncompressedBytes: 0, storedBytes: 0 };
  /** The keys whose hashes lie below the limit, each with what its last record takes on the disk. */
  private readonly sample = new Map<number, number>();
  private hashLimit = HASH_RANGE;
  /** Misra and Gries: any key with more than a thousandth of the records is here, and no count is too high. */
  private readonly counters = new Map<number, { key: Uint8Array; records: number }>();

  private remember(hash: number, keptBytes: number): void {
    if (hash >= this.hashLimit || this.sample.set(hash, keptBytes).size <= SAMPLE_KEYS) return;
    this.hashLimit /= 2;
    for (const known of this.sample.keys()) if (known >= this.hashLimit) this.sample.delete(known);
  }

  private count(hash: number, bytes: Uint8Array, keyAt: number, keyBytes: number): void {
    const { counters } = this;
    const counter = counters.get(hash);
    if (counter !== undefined) counter.records++;
    else if (counters.size < COUNTERS)
      counters.set(hash, { key: bytes.slice(keyAt, keyAt + Math.min(keyBytes, SHOWN_KEY_BYTES)), records: 1 });
    else for (const [other, own] of counters) if (--own.records === 0) counters.delete(other);
  }

  /** @param isKept False for markers and aborted batches, which the cleaner removes. */
  add(batch: Batch, isKept: boolean, maxBatchBytes: number): void {
    const opened = openBatch(batch.bytes, { maxBatchBytes, checkOffsets: true }, true);
    if ("code" in opened) return;
    const { totals } = this;
    totals.storedBytes += batch.sizeBytes;
    totals.uncompressedBytes += opened.workspace.payloadBytes;
    const weightOf = (keyBytes: number, valueBytes: number): number =>
      Math.max(keyBytes, 0) + Math.max(valueBytes, 0) + RECORD_OVERHEAD_BYTES;
    let weight = 0;
    if (isKept)
      visitRecords(opened, batch.bytes, (_, __, keyBytes, ___, valueBytes) => {
        weight += weightOf(keyBytes, valueBytes);
        return true;
      });
    if (weight > 0)
      visitRecords(opened, batch.bytes, (bytes, keyAt, keyBytes, _, valueBytes) => {
        if (keyBytes < 0) return ++totals.keyless > 0;
        if (valueBytes < 0) totals.tombstones++;
        const hash = hashOf(bytes, keyAt, keyAt + keyBytes);
        // A record's share of its batch, which is how compression is counted.
        this.remember(hash, valueBytes < 0 ? 0 : (batch.sizeBytes * weightOf(keyBytes, valueBytes)) / weight);
        this.count(hash, bytes, keyAt, keyBytes);
        return true;
      });
  }

  finish(): KeyUsage {
    const { storedBytes, ...totals } = this.totals;
    const scale = HASH_RANGE / this.hashLimit;
    const keptBytes = scale * [...this.sample.values()].reduce((total, sizeBytes) => total + sizeBytes, 0);
    const hottest = [...this.counters.values()]
      .filter(({ records }) => records > 1)
      .sort((a, b) => b.records - a.records)
      .slice(0, HOTTEST);
    return {
      isExact: scale === 1,
      distinctKeys: scale * this.sample.size,
      reclaimableBytes: Math.max(Math.round(storedBytes - keptBytes), 0),
      ...totals,
      hottest: hottest.map(({ key, records }) => ({
        key: decodeStrictly(key) ?? { base64: encodeBase64(key) },
        records,
      })),
    };
  }
}

export async function countKeys(
  partition: Partition,
  { signal, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES }: ReadControls,
): Promise<KeyUsage> {
  const log = await openPartition({ ...partition, tier: undefined }, {});
  const [tally, outcomes] = [new KeyTally(), new TransactionOutcomes(log, { signal, maxBatchBytes })];
  try {
    for await (const item of readOpened(log, { signal, maxBatchBytes })) {
      if (!("batches" in item)) continue;
      for (const batch of item.batches) {
        if (batch.control) outcomes.pass(batch);
        const isRemoved =
          batch.control || (batch.transactional && (await outcomes.of(batch, item.segment)) === "abort");
        tally.add(batch, !isRemoved, maxBatchBytes);
      }
    }
  } finally {
    await outcomes.close();
  }
  return tally.finish();
}
