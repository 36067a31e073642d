// Walks two replicas of a partition side by side.

import { sameBytes } from "../../base/bytes.js";
import { higher, lower } from "../../base/longs.js";
import { type Offsets, without } from "../../base/ranges.js";
import type { Observation } from "../../findings/observation.js";
import { isUnread } from "../../findings/verdict.js";
import type { Batch } from "../../format/batch/batch.js";
import type { LogRecord } from "../../format/batch/records.js";
import { intactBatches, readPartition } from "../../log/record-stream.js";
import type { LogItem } from "../../log/scan-log.js";
import type { ReadControls } from "../../storage/options.js";
import { AbsentRecords } from "./absent-records.js";
import { type Replica, touches } from "./replica.js";

export interface Divergence {
  /** The first offset at which the two hold different things. */
  offset: bigint;
  /** -1 where a batch has none. */
  leaderEpochs: [number, number];
  /** Present if the two belong to different topics, and so differ throughout. */
  topicIds?: [string, string];
}

export interface PairWalk {
  divergence: Divergence | null;
  hasSharedRecord: boolean;
  /** For each side, the records that it lacks among the offsets that it spans and has not lost. */
  absent: [AbsentRecords, AbsentRecords];
  /** What the walk could not read. If there is any, records can seem absent that are not. */
  faults: { path: string; observation: Observation }[];
}

/** A position in one replica. */
class Cursor {
  batch: Batch | undefined;
  readonly absent: AbsentRecords;
  readonly faults: PairWalk["faults"] = [];
  /** The offsets that it would hold if nothing had been removed by the cleaner or by hand. */
  readonly expected: Offsets[];
  private readonly batches: AsyncIterator<Batch>;
  private decoded: LogRecord[] | null = null;
  private taken = 0;

  constructor(replica: Replica, isOfCompactedTopic: boolean, { signal, maxBatchBytes }: ReadControls) {
    const { partition, path, start, end, lost, verdict } = replica;
    const note = (observation: Observation): void => void this.faults.push({ path, observation });
    async function* items(): AsyncGenerator<LogItem> {
      for await (const item of readPartition(partition, { signal, maxBatchBytes, onBadRecords: note })) {
        if ("observation" in item && (isUnread(item.observation) || item.observation.fact.code === "file-vanished"))
          note(item.observation);
        yield item;
      }
    }
    this.batches = intactBatches(items());
    this.absent = new AbsentRecords(isOfCompactedTopic);
    this.expected = verdict === "incomplete" ? [] : without([{ first: start, last: end - 1n }], lost);
  }

  get isAtBatchStart(): boolean {
    return this.taken === 0;
  }

  records(): LogRecord[] {
    this.decoded ??= this.batch?.records() ?? [];
    return this.decoded;
  }

  /** The batch's next record, unless it is past `last`. */
  peek(last: bigint): LogRecord | undefined {
    const record = this.records()[this.taken];
    return record !== undefined && record.offset <= last ? record : undefined;
  }

  take(): void {
    this.taken++;
  }

  async next(): Promise<void> {
    this.batch = (await this.batches.next()).value as Batch | undefined;
    [this.decoded, this.taken] = [null, 0];
  }

  async close(): Promise<void> {
    await this.batches.return?.();
  }
}

const isSameBatch = (a: Batch, b: Batch): boolean =>
  a.crc === b.crc && a.baseOffset === b.baseOffset && a.sizeBytes === b.sizeBytes && a.leaderEpoch === b.leaderEpoch;

/** These decide whether a consumer gets a record at all. */
const isSameKind = (a: Batch, b: Batch): boolean =>
  a.control === b.control && a.transactional === b.transactional && a.producerId === b.producerId;

function sameRecord(a: LogRecord, b: LogRecord): boolean {
  const sameHeaders =
    a.headers.length === b.headers.length &&
    a.headers.every(({ key, value }, at) => key === b.headers[at]?.key && sameBytes(value, b.headers[at].value));
  return a.timestamp === b.timestamp && sameBytes(a.key, b.key) && sameBytes(a.value, b.value) && sameHeaders;
}

/** Takes the holder's next record, which the other side lacks. */
function takeAbsent(holder: Cursor, record: LogRecord, other: Cursor): void {
  const { offset } = record;
  if (touches(other.expected, { first: offset, last: offset })) other.absent.add(record, holder.batch as Batch);
  holder.take();
}

class Walk {
  hasSharedRecord = false;

  constructor(
    private readonly left: Cursor,
    private readonly right: Cursor,
  ) {}

  async run(): Promise<Divergence | null> {
    const { left, right } = this;
    await left.next();
    await right.next();
    for (;;) {
      const [a, b] = [left.batch, right.batch];
      if (a === undefined || b === undefined) break;
      if (a.lastOffset < b.baseOffset) await this.passAlone(left, right);
      else if (b.lastOffset < a.baseOffset) await this.passAlone(right, left);
      else {
        const isSame = left.isAtBatchStart && right.isAtBatchStart && isSameBatch(a, b);
        this.hasSharedRecord ||= isSame && a.count > 0;
        const divergence = isSame ? null : this.compareOverlap(a, b);
        if (divergence !== null) return divergence;
        if (a.lastOffset <= b.lastOffset) await this.leave(left, isSame);
        if (a.lastOffset >= b.lastOffset) await this.leave(right);
      }
    }
    await this.passRest(left, right);
    await this.passRest(right, left);
    return null;
  }

  /** Compares two different batches up to the end of one. Compaction only removes, so what both kept must match. */
  private compareOverlap(a: Batch, b: Batch): Divergence | null {
    const { left, right } = this;
    const leaderEpochs: [number, number] = [a.leaderEpoch, b.leaderEpoch];
    if (a.leaderEpoch >= 0 && b.leaderEpoch >= 0 && a.leaderEpoch !== b.leaderEpoch)
      return { offset: higher(a.baseOffset, b.baseOffset), leaderEpochs };
    for (const last = lower(a.lastOffset, b.lastOffset); ; ) {
      const [ours, theirs] = [left.peek(last), right.peek(last)];
      if (ours !== undefined && (theirs === undefined || ours.offset < theirs.offset)) takeAbsent(left, ours, right);
      else if (theirs === undefined) return null;
      else if (ours?.offset !== theirs.offset) takeAbsent(right, theirs, left);
      else if (!isSameKind(a, b) || !sameRecord(ours, theirs)) return { offset: ours.offset, leaderEpochs };
      else {
        this.hasSharedRecord = true;
        left.take();
        right.take();
      }
    }
  }

  /** Passes the rest of a batch that the other side has nothing of. */
  private async passAlone(holder: Cursor, other: Cursor): Promise<void> {
    const { baseOffset: first, lastOffset: last } = holder.batch as Batch;
    if (touches(other.expected, { first, last }))
      for (let record = holder.peek(last); record !== undefined; record = holder.peek(last))
        takeAbsent(holder, record, other);
    await this.leave(holder);
  }

  /** Goes on after the other side's last batch, for as long as that can show or explain an absent record. */
  private async passRest(holder: Cursor, other: Cursor): Promise<void> {
    const last = other.expected.at(-1)?.last ?? -1n;
    while (holder.batch !== undefined && (holder.batch.baseOffset <= last || this.isWaiting))
      await this.passAlone(holder, other);
  }

  private get isWaiting(): boolean {
    return this.left.absent.isWaiting || this.right.absent.isWaiting;
  }

  /** @param isRepeat Whether the other side has the same batch, which need not be decoded twice. */
  private leave(cursor: Cursor, isRepeat = false): Promise<void> {
    const batch = cursor.batch as Batch;
    cursor.absent.passOwn(batch);
    if (!isRepeat && this.isWaiting)
      for (const { absent } of [this.left, this.right]) if (absent.isWaiting) absent.pass(batch, cursor.records());
    return cursor.next();
  }
}

export async function walkPair(a: Replica, b: Replica, controls: ReadControls): Promise<PairWalk> {
  const isOfCompactedTopic = a.isOfCompactedTopic || b.isOfCompactedTopic;
  const [left, right] = [new Cursor(a, isOfCompactedTopic, controls), new Cursor(b, isOfCompactedTopic, controls)];
  try {
    const walk = new Walk(left, right);
    const divergence = await walk.run();
    const faults = [...left.faults, ...right.faults];
    return { divergence, hasSharedRecord: walk.hasSharedRecord, absent: [left.absent, right.absent], faults };
  } finally {
    await Promise.all([left.close(), right.close()]);
  }
}
