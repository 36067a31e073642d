// Follows each producer through a segment: its sequences, and where its transactions start and end.
import { CONTROL, FLAG_HAS_PRODUCER, TRANSACTIONAL } from "../../assembly/layout.js";
import { CONTROL_TYPES } from "../format/control-records.js";
import { sequencePlus } from "../format/side-indexes.js";
import type { Run } from "../kernel/run.js";

/** A segment with more producers than this has the rest left unfollowed. */
const MAX_PRODUCERS = 20_000;
const MAX_SEQUENCE_BREAKS = 16;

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
  /** What its next batch should have; -1 if it has had none. */
  nextEpoch: number;
  nextSequence: number;
  /** Its first marker here, which ends any transaction that an earlier segment left open. */
  firstMarker: { offset: bigint; isAbort: boolean } | null;
  /** Its transaction that is open at the segment's end. */
  open: ProducerBatch | null;
}

export interface SequenceBreak extends ProducerBatch {
  producerId: bigint;
  expectedSequence: number;
}

export interface ProducerFindings {
  traces: ProducerTrace[];
  /** Every abort marker. `firstOffset` is that of its data in this segment, if it has any. */
  aborts: { producerId: bigint; offset: bigint; firstOffset: bigint | null }[];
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

function batchOf(run: Run, row: number): ProducerBatch {
  return {
    producerEpoch: run.producerEpoch(row),
    sequence: run.baseSequence(row),
    offset: run.firstOffset(row),
    position: run.positionOf(row),
    timestamp: run.maxTimestamp(row),
  };
}

export class ProducerFollower {
  private readonly traces = new Map<number | bigint, ProducerTrace>();
  private readonly found: Omit<ProducerFindings, "traces"> = { aborts: [], breaks: [], isWhole: true };

  add(run: Run): void {
    if (!(run.overview.flags & FLAG_HAS_PRODUCER)) return;
    for (let row = 0; row < run.count; row++) {
      const flags = run.flags(row);
      const trace = flags & FLAG_HAS_PRODUCER ? this.traceOf(run, row) : undefined;
      if (trace === undefined) continue;
      if (flags & CONTROL) {
        this.addMarker(trace, run, row);
        continue;
      }
      const [epoch, sequence] = [run.producerEpoch(row), run.baseSequence(row)];
      if (breaksSequence(epoch, sequence, trace) && this.found.breaks.length < MAX_SEQUENCE_BREAKS) {
        this.found.breaks.push({
          ...batchOf(run, row),
          producerId: trace.producerId,
          expectedSequence: trace.nextSequence,
        });
      }
      trace.first ??= batchOf(run, row);
      trace.nextEpoch = epoch;
      trace.nextSequence = sequencePlus(sequence, run.offsetCount(row));
      if (flags & TRANSACTIONAL && run.recordCount(row) > 0) trace.open ??= batchOf(run, row);
    }
  }

  private traceOf(run: Run, row: number): ProducerTrace | undefined {
    const key = run.producerKey(row);
    let trace = this.traces.get(key);
    if (trace === undefined && this.traces.size < MAX_PRODUCERS) {
      trace = { producerId: BigInt(key), first: null, nextEpoch: -1, nextSequence: -1, firstMarker: null, open: null };
      this.traces.set(key, trace);
    }
    if (trace === undefined) this.found.isWhole = false;
    return trace;
  }

  private addMarker(trace: ProducerTrace, run: Run, row: number): void {
    const [offset, isAbort] = [run.lastOffset(row), CONTROL_TYPES[run.controlType(row)] === "abort"];
    if (isAbort)
      this.found.aborts.push({ producerId: trace.producerId, offset, firstOffset: trace.open?.offset ?? null });
    trace.firstMarker ??= { offset, isAbort };
    trace.open = null;
  }

  finish(): ProducerFindings {
    return { ...this.found, traces: [...this.traces.values()] };
  }
}
