import type { Batch } from "../../format/batch/batch.js";

export interface Tallied<Key> {
  key: Key;
  count: number;
}

export interface Timeline {
  /** Record counts by period of `periodMs`, keyed by its start. A record counts at its batch's greatest timestamp. */
  periods: Tallied<number>[];
  periodMs: number;
}

/** Statistics about a segment's intact batches. */
export interface SegmentStatistics extends Timeline {
  batches: number;
  /** Control records included. */
  records: number;
  codecs: Tallied<string>[];
  magics: Tallied<number>[];
  /** Batch counts by size, keyed by the next power of two above it. */
  sizes: Tallied<number>[];
}

const MAX_PERIODS = 48;
/** Each divides the next, so that periods can be merged. */
const PERIOD_FACTORS = [10, 10, 10, 5, 2, 6, 5, 2, 3, 2, 3, 4];
const LATEST_TIME = 8_640_000_000_000_000;

function addTo<Key>(counts: Map<Key, number>, key: Key, count = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + count);
}

const listOf = <Key extends string | number>(counts: Map<Key, number>): Tallied<Key>[] =>
  Array.from(counts, ([key, count]) => ({ key, count })).sort((a, b) => (a.key < b.key ? -1 : 1));

/** Counts records by time, in periods that grow to keep their number small. */
export class Periods {
  private counts = new Map<number, number>();
  private periodMs = 1;
  private widenings = 0;
  private earliest = Number.POSITIVE_INFINITY;
  private latest = 0;

  /** @param coversMs How long a time the records are spread over, from `time` on. */
  add(time: number, count: number, coversMs = 1): void {
    if (time < 0 || time > LATEST_TIME) return;
    this.earliest = Math.min(this.earliest, time);
    this.latest = Math.max(this.latest, time);
    while (this.periodMs < coversMs || this.latest - this.earliest >= this.periodMs * (MAX_PERIODS - 1)) this.widen();
    addTo(this.counts, time - (time % this.periodMs), count);
  }

  private widen(): void {
    this.periodMs *= PERIOD_FACTORS[this.widenings++] ?? 2;
    const narrow = this.counts;
    this.counts = new Map();
    for (const [start, count] of narrow) addTo(this.counts, start - (start % this.periodMs), count);
  }

  get result(): Timeline {
    const { periodMs } = this;
    const counts = new Map(this.counts);
    for (let start = this.earliest - (this.earliest % periodMs); start <= this.latest; start += periodMs)
      addTo(counts, start, 0);
    return { periods: listOf(counts), periodMs };
  }
}

export class StatisticsCollector {
  batches = 0;
  records = 0;
  private readonly codecs = new Map<string, number>();
  private readonly magics = new Map<number, number>();
  private readonly sizes = new Map<number, number>();
  private readonly periods = new Periods();

  add({ codec, magic, sizeBytes, count, maxTimestamp }: Batch): void {
    this.batches++;
    this.records += count;
    addTo(this.codecs, codec);
    addTo(this.magics, magic);
    addTo(this.sizes, 2 ** (32 - Math.clz32(sizeBytes)));
    this.periods.add(Number(maxTimestamp), count);
  }

  get result(): SegmentStatistics {
    const { batches, records, codecs, magics, sizes, periods } = this;
    return {
      batches,
      records,
      codecs: listOf(codecs),
      magics: listOf(magics),
      sizes: listOf(sizes),
      ...periods.result,
    };
  }
}
