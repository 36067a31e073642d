// Adds up a segment's bytes by day, codec and producer, from its batch headers.

import { FLAG_HAS_PRODUCER } from "../../../assembly/abi.js";
import { CODEC_MASK } from "../../../assembly/kafka-format.js";
import type { BatchTable } from "../../kernel/batch-table.js";

export const DAY_MS = 86_400_000;
/** Where bytes go once a segment has more days or producers than are followed. Also the day of a batch with no time. */
export const OTHERS = -1;
const MAX_ENTRIES = 4096;

export interface UsageTimes {
  /** A batch before this time is past its retention. */
  expiredBefore: number;
  /** A batch after it is in the future. */
  futureAfter: number;
}

export interface SegmentUsage {
  /** Bytes by the day since 1970, and by producer id. */
  days: Map<number, number>;
  producers: Map<number | bigint, number>;
  /** Bytes by codec id. */
  codecs: number[];
  expiredBytes: number;
  /** The greatest timestamp, and the greatest that is not in the future. -1 for none. */
  greatestTime: number;
  greatestPastTime: number;
  /** The last offset of the first batch in the future. */
  futureOffset: bigint | null;
}

function add<Key>(totals: Map<Key | typeof OTHERS, number>, key: Key, sizeBytes: number): void {
  const known = totals.get(key);
  const own = known !== undefined || totals.size < MAX_ENTRIES ? key : OTHERS;
  totals.set(own, (known ?? totals.get(own) ?? 0) + sizeBytes);
}

export class UsageTally {
  private readonly usage: SegmentUsage = {
    days: new Map(),
    producers: new Map(),
    codecs: new Array<number>(CODEC_MASK + 1).fill(0),
    expiredBytes: 0,
    greatestTime: -1,
    greatestPastTime: -1,
    futureOffset: null,
  };
  /** Recent producers, in slots by their ids. A map for each batch would double the time of a scan. */
  private readonly slotIds = new Float64Array(256).fill(-1);
  private readonly slotBytes = new Float64Array(256);

  constructor(private readonly times: UsageTimes) {}

  private emptySlot(slot: number): void {
    if ((this.slotBytes[slot] as number) > 0)
      add(this.usage.producers, this.slotIds[slot] as number, this.slotBytes[slot] as number);
    this.slotBytes[slot] = 0;
  }

  private addProducer(id: number | bigint, sizeBytes: number): void {
    if (typeof id === "bigint") {
      add(this.usage.producers, id, sizeBytes);
      return;
    }
    const slot = id & 0xff;
    if (this.slotIds[slot] !== id) this.emptySlot(slot);
    this.slotIds[slot] = id;
    (this.slotBytes[slot] as number) += sizeBytes;
  }

  add(table: BatchTable): void {
    const { usage } = this;
    const { expiredBefore, futureAfter } = this.times;
    let [day, dayStart, dayBytes, expiredBytes, past] = [
      OTHERS,
      Number.NEGATIVE_INFINITY,
      0,
      0,
      usage.greatestPastTime,
    ];
    for (let row = 0; row < table.count; row++) {
      const [sizeBytes, flags, time] = [table.sizeOf(row), table.flags(row), table.roughTimestamp(row)];
      if (time < dayStart || time >= dayStart + DAY_MS) {
        if (dayBytes > 0) add(usage.days, day, dayBytes);
        day = Math.max(Math.floor(time / DAY_MS), OTHERS);
        dayStart = day * DAY_MS;
        dayBytes = 0;
      }
      dayBytes += sizeBytes;
      (usage.codecs[flags & CODEC_MASK] as number) += sizeBytes;
      if (flags & FLAG_HAS_PRODUCER) this.addProducer(table.producerKey(row), sizeBytes);
      if (time < expiredBefore && time >= 0) expiredBytes += sizeBytes;
      if (time > futureAfter) usage.futureOffset ??= table.lastOffset(row);
      else if (time > past) past = time;
    }
    add(usage.days, day, dayBytes);
    usage.expiredBytes += expiredBytes;
    usage.greatestPastTime = past;
    usage.greatestTime = Math.max(usage.greatestTime, Number(table.overview.maxTimestamp));
  }

  finish(): SegmentUsage {
    for (const slot of this.slotIds.keys()) this.emptySlot(slot);
    return this.usage;
  }
}
