// What is kept of one partition's check, and the sums over all of them.

import { OFFSET_INDEX_ENTRY_BYTES, TIME_INDEX_ENTRY_BYTES } from "../../../assembly/kafka-format.js";
import { sum } from "../../base/collections.js";
import { CODECS } from "../../codec/codecs.js";
import { isLeftover, isSegmentName } from "../../format/files/names.js";
import type { Partition } from "../../log/partition.js";
import { DAY_MS, OTHERS } from "../../scan/totals/usage.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { type PartitionFacts, scannedSegments } from "../check/facts.js";
import { type Contents, contentsOf } from "../survivors/replicas.js";
import { type OpenTransaction, openTransactionsOf } from "../transactions/open-transactions.js";
import type { Segment } from "./causes.js";
import type { Totals, UsageReport } from "./result.js";

export interface Measured extends Totals {
  contents: Contents;
  segments: Segment[];
  /** Whether its log directory's checkpoints were there to read. */
  isWholeCopy: boolean;
  open: OpenTransaction[];
  days: Map<number, number>;
  producers: [id: bigint, sizeBytes: number][];
  /** What its indexes' entries take, and the names of the files that are neither those nor segments. */
  indexBytes: number;
  otherNames: string[];
}

const LARGEST_PRODUCERS = 100;
/** The year 9999. */
const LAST_DAY = 2_932_896;

function merged<Key>(
  lists: readonly (ReadonlyMap<Key, number> | readonly (readonly [Key, number])[])[],
): Map<Key, number> {
  const totals = new Map<Key, number>();
  for (const list of lists) for (const [key, sizeBytes] of list) totals.set(key, (totals.get(key) ?? 0) + sizeBytes);
  return totals;
}

const largest = <Key>(totals: Map<Key, number>): [Key, number][] =>
  [...totals].sort((a, b) => b[1] - a[1]).slice(0, LARGEST_PRODUCERS);

export function totalsOf(parts: readonly Totals[]): Totals {
  return {
    sizeBytes: sum(parts, ({ sizeBytes }) => sizeBytes),
    batches: sum(parts, ({ batches }) => batches),
    records: sum(parts, ({ records }) => records),
    codecs: Object.fromEntries(
      [...merged(parts.map(({ codecs }) => Object.entries(codecs)))].filter(([, sizeBytes]) => sizeBytes > 0),
    ),
  };
}

export function measuredOf(facts: PartitionFacts): Measured {
  const scanned = scannedSegments(facts);
  const usages = scanned.flatMap(({ scan }) => scan.usage ?? []);
  const producers = merged(usages.map((usage) => usage.producers));
  producers.delete(OTHERS);
  const segments = scanned.map(({ baseOffset, endOffset, scan: { sizeBytes, ends, usage } }): Segment => {
    const { expiredBytes = 0, greatestTime = -1, greatestPastTime = -1, futureOffset = null } = usage ?? {};
    const first = baseOffset ?? ends?.firstOffset ?? 0n;
    const place = { baseOffset: first, endOffset: endOffset ?? (ends === null ? first : ends.lastOffset + 1n) };
    return {
      ...place,
      sizeBytes,
      firstTimestamp: ends?.firstTimestamp ?? -1n,
      expiredBytes,
      greatestTime,
      greatestPastTime,
      futureOffset,
    };
  });
  return {
    ...totalsOf(
      scanned.map(({ scan }) => ({
        ...scan,
        codecs: Object.fromEntries(CODECS.map((codec, id) => [codec, scan.usage?.codecs[id] ?? 0])),
      })),
    ),
    contents: contentsOf(facts),
    segments,
    isWholeCopy: facts.side?.isWholeCopy ?? false,
    open: openTransactionsOf(facts),
    days: merged(usages.map(({ days }) => days)),
    producers: largest(producers).map(([id, sizeBytes]) => [BigInt(id), sizeBytes]),
    indexBytes: sum(
      scanned,
      ({ indexFiles }) =>
        OFFSET_INDEX_ENTRY_BYTES * (indexFiles?.offsets?.entries ?? 0) +
        TIME_INDEX_ENTRY_BYTES * (indexFiles?.times?.entries ?? 0),
    ),
    otherNames: [...(facts.side?.names ?? [])].filter(
      (name) => !isSegmentName(name) && !/\.(time)?index($|\.)/.test(name),
    ),
  };
}

export async function otherFilesOf(
  { storage, path }: Partition,
  { otherNames }: Measured,
): Promise<{ sizeBytes: number; leftovers: number[] }> {
  const [sizes, leftovers] = [[] as number[], [] as number[]];
  for (const name of otherNames) {
    const { sizeBytes = 0 } = (await storage.status(storage.join(path, name)).catch(nullIfUnreadable)) ?? {};
    sizes.push(sizeBytes);
    if (isLeftover(name)) leftovers.push(sizeBytes);
  }
  return { sizeBytes: sum(sizes, Number), leftovers };
}

export function daysOf(all: readonly Measured[]): UsageReport["days"] {
  const days = merged(
    all.map((own) => Array.from(own.days, ([day, sizeBytes]) => [day > LAST_DAY ? OTHERS : day, sizeBytes] as const)),
  );
  return [...days]
    .sort((a, b) => a[0] - b[0])
    .map(([day, sizeBytes]) => ({
      day: day === OTHERS ? null : new Date(day * DAY_MS).toISOString().slice(0, 10),
      sizeBytes,
    }));
}

export function producersOf(byTopic: ReadonlyMap<string | null, readonly Measured[]>): UsageReport["producers"] {
  const all = [...byTopic].flatMap(([topic, own]) =>
    largest(merged(own.map(({ producers }) => producers))).map(([producerId, sizeBytes]) => ({
      producerId,
      topic,
      sizeBytes,
    })),
  );
  return all.sort((a, b) => b.sizeBytes - a.sizeBytes).slice(0, LARGEST_PRODUCERS);
}
