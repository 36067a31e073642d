// A dry run over one partition. It counts what would be sent, and maps old offsets to new ones.

import { sameBytes } from "../../base/bytes.js";
import { ascending } from "../../base/collections.js";
import type { Observation } from "../../findings/observation.js";
import type { LogRecord } from "../../format/batch/records.js";
import { isGapless, type Piece, recordsOfPiece, type Selection, select } from "./selection.js";

/** Records whose offsets follow each other in the source. They do so in the target too. */
export interface Run {
  sourceOffset: bigint;
  targetOffset: bigint;
  count: bigint;
}

export interface Measures {
  records: bigint;
  sizeBytes: number;
  largestBatchBytes: number;
  /** The least and the greatest of the batches' timestamps. Null if none has one. */
  times: { oldest: bigint; newest: bigint } | null;
  /** For each offset that was asked for: the new offset of the first record at or after it. */
  translated: Map<bigint, bigint>;
  /** Whether the records that the target was said to hold are those that belong at their offsets. */
  isPrefix: boolean;
  troubles: Observation[];
  /** Only looked for if `needsKeys` is set. */
  hasKeyless: boolean;
}

export interface Questions {
  offsets: readonly bigint[];
  /** Some of the target's records, in order. */
  held: readonly LogRecord[];
  /** Whether the topic is compacted, and so takes no record without a key. */
  needsKeys: boolean;
  onRun(run: Run): void;
}

function isSameRecord(a: LogRecord, b: LogRecord | undefined): boolean {
  return (
    a.timestamp === b?.timestamp &&
    sameBytes(a.key, b.key) &&
    sameBytes(a.value, b.value) &&
    a.headers.length === b.headers.length &&
    a.headers.every(({ key, value }, at) => key === b.headers[at]?.key && sameBytes(value, b.headers[at].value))
  );
}

class Tally {
  readonly measures: Measures = {
    records: 0n,
    sizeBytes: 0,
    largestBatchBytes: 0,
    times: null,
    translated: new Map(),
    isPrefix: true,
    troubles: [],
    hasKeyless: false,
  };
  private run: Run | null = null;
  /** The highest first. */
  private readonly asked: bigint[];
  private nextHeld = 0;

  constructor(private readonly questions: Questions) {
    this.asked = questions.offsets.toSorted((a, b) => ascending(b, a));
  }

  add(piece: Piece): void {
    const { measures } = this;
    const { batch, count, records } = piece;
    this.compare(piece);
    if (records === null && isGapless(batch)) this.addOffsets(batch.baseOffset, BigInt(count));
    else for (const { offset } of recordsOfPiece(piece)) this.addOffsets(offset, 1n);
    measures.hasKeyless ||= this.questions.needsKeys && recordsOfPiece(piece).some(({ key }) => key === null);
    measures.sizeBytes += batch.sizeBytes;
    measures.largestBatchBytes = Math.max(measures.largestBatchBytes, batch.sizeBytes);
    if (records === null && batch.maxTimestamp >= 0n) this.addTime(batch.maxTimestamp);
    else for (const { timestamp } of recordsOfPiece(piece)) if (timestamp >= 0n) this.addTime(timestamp);
  }

  private addTime(time: bigint): void {
    const times = this.measures.times ?? { oldest: time, newest: time };
    if (time < times.oldest) times.oldest = time;
    if (time > times.newest) times.newest = time;
    this.measures.times = times;
  }

  private compare(piece: Piece): void {
    const [{ held }, first] = [this.questions, this.measures.records];
    const isHere = (record: LogRecord | undefined): record is LogRecord =>
      record !== undefined && record.offset < first + BigInt(piece.count);
    if (!isHere(held[this.nextHeld])) return;
    const own = recordsOfPiece(piece);
    for (let record = held[this.nextHeld]; isHere(record); record = held[++this.nextHeld])
      this.measures.isPrefix &&= isSameRecord(record, own[Number(record.offset - first)]);
  }

  private addOffsets(sourceOffset: bigint, count: bigint): void {
    const { measures, asked, run } = this;
    for (let next = asked.at(-1); next !== undefined && next < sourceOffset + count; next = asked.at(-1))
      measures.translated.set(
        asked.pop() as bigint,
        measures.records + (next > sourceOffset ? next - sourceOffset : 0n),
      );
    if (run !== null && run.sourceOffset + run.count === sourceOffset) run.count += count;
    else {
      if (run !== null) this.questions.onRun(run);
      this.run = { sourceOffset, targetOffset: measures.records, count };
    }
    measures.records += count;
  }

  end(): Measures {
    const { measures, questions, run } = this;
    if (run !== null) questions.onRun(run);
    for (const offset of this.asked) measures.translated.set(offset, measures.records);
    measures.isPrefix &&= this.nextHeld === questions.held.length;
    return measures;
  }
}

export async function measure(selection: Selection, questions: Questions): Promise<Measures> {
  const tally = new Tally(questions);
  for await (const item of select(selection)) {
    if (Array.isArray(item)) for (const piece of item) tally.add(piece);
    else tally.measures.troubles.push(item);
  }
  return tally.end();
}
