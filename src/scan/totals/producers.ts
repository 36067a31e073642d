// Follows each producer through a segment: its sequences, and where its transactions start and end.

import {
  FLAG_HAS_PRODUCER,
  STREAK_FIRST,
  STREAK_FIRST_COMMIT,
  STREAK_LAST_COMMIT,
  STREAK_LAST_DATA,
  STREAK_OPENED,
  STREAK_WORDS,
} from "../../../assembly/abi.js";
import { CONTROL, TRANSACTIONAL } from "../../../assembly/kafka-format.js";
import { CONTROL_TYPES } from "../../format/batch/control-records.js";
import { sequencePlus } from "../../format/files/side-indexes.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { MAX_PRODUCERS, MAX_SEQUENCE_BREAKS } from "../limits.js";

/** A data batch of one producer. */
export interface ProducerBatch {
  producerEpoch: number;
  sequence: number;
  offset: bigint;
  position: number;
  timestamp: bigint;
}

export interface ProducerTrace {
  producerId: bigint;
  first: ProducerBatch | null;
  /** The epoch and sequence expected of its next batch; -1 before its first. */
  nextEpoch: number;
  nextSequence: number;
  /** Its first marker here, which ends any transaction that an earlier segment left open. */
  firstMarker: { offset: bigint; isAbort: boolean } | null;
  /** The offset of its last marker here. */
  lastMarker: bigint | null;
  /** Its transaction that is open at the segment's end. */
  open: ProducerBatch | null;
}

export interface SequenceBreak extends ProducerBatch {
  producerId: bigint;
  expectedSequence: number;
}

/** An abort marker. */
export interface Abort {
  producerId: bigint;
  offset: bigint;
  /** The offset of its data in this segment, if it has any. */
  firstOffset: bigint | null;
  /** The offset of its producer's previous marker in this segment. */
  markerBefore: bigint | null;
}

export interface ProducerFindings {
  traces: ProducerTrace[];
  aborts: Abort[];
  /** Up to one more than `MAX_SEQUENCE_BREAKS`, which shows that there are too many. */
  breaks: SequenceBreak[];
  isWhole: boolean;
}

/** A producer whose state has expired starts again from 0. */
export function breaksSequence(
  epoch: number,
  sequence: number,
  { nextEpoch, nextSequence }: Pick<ProducerTrace, "nextEpoch" | "nextSequence">,
): boolean {
  return epoch === nextEpoch && nextSequence >= 0 && sequence > 0 && sequence !== nextSequence;
}

function batchOf(table: BatchTable, row: number): ProducerBatch {
  return {
    producerEpoch: table.producerEpoch(row),
    sequence: table.baseSequence(row),
    offset: table.firstOffset(row),
    position: table.positionOf(row),
    timestamp: table.maxTimestamp(row),
  };
}

export class ProducerFollower {
  private readonly traces = new Map<number | bigint, ProducerTrace>();
  private readonly found: Omit<ProducerFindings, "traces"> = { aborts: [], breaks: [], isWhole: true };

  add(table: BatchTable): void {
    if (!(table.overview.flags & FLAG_HAS_PRODUCER)) return;
    const { kernel, at } = table.inKernel();
    const from = kernel.passAt / 4;
    const to = from + kernel.exports.findStreaks(at, table.count) * STREAK_WORDS;
    const { words } = kernel.heap;
    for (let streak = from; streak < to; streak += STREAK_WORDS) {
      const rowOf = (word: number): number => words[streak + word] as number;
      const trace = this.traceOf(table, rowOf(STREAK_FIRST));
      if (trace === undefined) continue;
      this.addBatch(trace, table, rowOf(STREAK_FIRST));
      if (rowOf(STREAK_FIRST_COMMIT) >= 0) {
        this.addMarker(trace, table, rowOf(STREAK_FIRST_COMMIT));
        this.addMarker(trace, table, rowOf(STREAK_LAST_COMMIT));
      }
      if (rowOf(STREAK_OPENED) >= 0) trace.open ??= batchOf(table, rowOf(STREAK_OPENED));
      const last = rowOf(STREAK_LAST_DATA);
      if (last < 0) continue;
      trace.nextEpoch = table.producerEpoch(last);
      trace.nextSequence = sequencePlus(table.baseSequence(last), table.offsetCount(last));
    }
  }

  /** The first batch of a streak. The kernel has found nothing odd in the others. */
  private addBatch(trace: ProducerTrace, table: BatchTable, row: number): void {
    const flags = table.flags(row);
    if (flags & CONTROL) {
      this.addMarker(trace, table, row);
      return;
    }
    const { breaks } = this.found;
    if (
      breaksSequence(table.producerEpoch(row), table.baseSequence(row), trace) &&
      breaks.length <= MAX_SEQUENCE_BREAKS
    )
      breaks.push({ ...batchOf(table, row), producerId: trace.producerId, expectedSequence: trace.nextSequence });
    trace.first ??= batchOf(table, row);
    if (flags & TRANSACTIONAL && table.recordCount(row) > 0) trace.open ??= batchOf(table, row);
  }

  private traceOf(table: BatchTable, row: number): ProducerTrace | undefined {
    const key = table.producerKey(row);
    let trace = this.traces.get(key);
    if (trace === undefined && this.traces.size < MAX_PRODUCERS) {
      trace = {
        producerId: BigInt(key),
        first: null,
        nextEpoch: -1,
        nextSequence: -1,
        firstMarker: null,
        lastMarker: null,
        open: null,
      };
      this.traces.set(key, trace);
    }
    if (trace === undefined) this.found.isWhole = false;
    return trace;
  }

  private addMarker(trace: ProducerTrace, table: BatchTable, row: number): void {
    const [offset, isAbort] = [table.lastOffset(row), CONTROL_TYPES[table.controlType(row)] === "abort"];
    if (isAbort)
      this.found.aborts.push({
        producerId: trace.producerId,
        offset,
        firstOffset: trace.open?.offset ?? null,
        markerBefore: trace.lastMarker,
      });
    trace.firstMarker ??= { offset, isAbort };
    trace.lastMarker = offset;
    trace.open = null;
  }

  finish(): ProducerFindings {
    return { ...this.found, traces: [...this.traces.values()] };
  }
}
