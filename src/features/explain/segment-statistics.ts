import type { Batch } from "../../format/batch/batch.js";

export interface Tallied<Key> {
  key: Key;
  count: number;
}

/** Statistics about a segment's intact batches. */
export interface SegmentStatistics {
  batches: number;
  /** Control records included. */
  records: number;
  codecs: Tallied<string>[];
  magics: Tallied<number>[];
  /** Batch counts by size, keyed by the next power of two above it. */
  sizes: Tallied<number>[];
  /** Record counts by period of `periodMs`, keyed by its start. A record counts at its batch's greatest timestamp. */
  periods: Tallied<number>[];
  periodMs: number;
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

export class StatisticsCollector {
  batches = 0;
  records = 0;
  private readonly codecs = new Map<string, number>();
  private readonly magics = new Map<number, number>();
  private readonly sizes = new Map<number, number>();
  private periods = new Map<number, number>();
  private periodMs = 1;
  private widenings = 0;
  private earliest = Number.POSITIVE_INFINITY;
  private latest = 0;

  add({ codec, magic, sizeBytes, count, maxTimestamp }: Batch): void {
    this.batches++;
    this.records += count;
    addTo(this.codecs, codec);
    addTo(this.magics, magic);
    addTo(this.sizes, 2 ** (32 - Math.clz32(sizeBytes)));
    const time = Number(maxTimestamp);
    if (time < 0 || time > LATEST_TIME) return;
    this.earliest = Math.min(this.earliest, time);
    this.latest = Math.max(this.latest, time);
    while (this.latest - this.earliest >= this.periodMs * (MAX_PERIODS - 1)) this.widenPeriods();
    addTo(this.periods, time - (time % this.periodMs), count);
  }

  private widenPeriods(): void {
    this.periodMs *= PERIOD_FACTORS[this.widenings++] ?? 2;
    const narrow = this.periods;
    this.periods = new Map();
    for (const [start, count] of narrow) addTo(this.periods, start - (start % this.periodMs), count);
  }

  get result(): SegmentStatistics {
    const { batches, records, periodMs } = this;
    const periods = new Map(this.periods);
    for (let start = this.earliest - (this.earliest % periodMs); start <= this.latest; start += periodMs)
      addTo(periods, start, 0);
    return {
      batches,
      records,
      codecs: listOf(this.codecs),
      magics: listOf(this.magics),
      sizes: listOf(this.sizes),
      periods: listOf(periods),
      periodMs,
    };
  }
}
