// Follows producers through a log as a broker's recovery does.
import { CONTROL, FLAG_HAS_PRODUCER, TRANSACTIONAL } from "../../assembly/layout.js";
import { int32At } from "../codec/bytes.js";
import { CONTROL_TYPES, type Marker } from "../format/control-records.js";
import { leastOf } from "../format/longs.js";
import { type ProducerState, sequencePlus } from "../format/side-indexes.js";
import type { Run } from "../kernel/run.js";

/** A transaction with records in the log, and no marker so far. */
export interface OpenTransaction {
  firstOffset: bigint;
  latestOffset: bigint;
}

export interface SeenMarker {
  producerId: bigint;
  offset: bigint;
  outcome: Marker;
  /** Null if it ends no records that are in the log. */
  ended: OpenTransaction | null;
  /** The offset of the producer's marker before this one, or -1. */
  previousOffset: bigint;
}

/** A marker ends with its coordinator's epoch, and a count of no headers. */
const COORDINATOR_EPOCH_FROM_END = 5;

export class ProducerLedger {
  readonly producers = new Map<bigint, ProducerState>();
  readonly open = new Map<bigint, OpenTransaction>();
  private readonly markers = new Map<bigint, bigint>();

  /** The first offset of the oldest open transaction, or `next` if there is none. */
  stableOffset(next: bigint): bigint {
    return leastOf(
      Array.from(this.open.values(), ({ firstOffset }) => firstOffset),
      next,
    );
  }

  /** Returns the batch as a marker, if it is one. */
  add(run: Run, row: number): SeenMarker | null {
    const flags = run.flags(row);
    if (!(flags & FLAG_HAS_PRODUCER)) return null;
    const state = this.stateOf(BigInt(run.producerKey(row)), run.producerEpoch(row));
    state.timestamp = run.maxTimestamp(row);
    if (flags & CONTROL) return this.addControl(state, run, row);
    state.offsetDelta = run.offsetCount(row) - 1;
    state.lastSequence = sequencePlus(run.baseSequence(row), state.offsetDelta);
    state.lastOffset = run.lastOffset(row);
    if (!(flags & TRANSACTIONAL) || run.recordCount(row) === 0) return null;
    const { firstOffset = run.firstOffset(row) } = this.open.get(state.producerId) ?? {};
    this.open.set(state.producerId, { firstOffset, latestOffset: state.lastOffset });
    if (state.transactionFirstOffset < 0n) state.transactionFirstOffset = firstOffset;
    return null;
  }

  /** A new epoch forgets the batches of the one before. */
  private stateOf(producerId: bigint, producerEpoch: number): ProducerState {
    const known = this.producers.get(producerId);
    if (known?.producerEpoch === producerEpoch) return known;
    const { coordinatorEpoch = -1, transactionFirstOffset = -1n } = known ?? {};
    const noBatch = { lastSequence: -1, lastOffset: -1n, offsetDelta: 0, timestamp: -1n };
    const state = { producerId, producerEpoch, ...noBatch, coordinatorEpoch, transactionFirstOffset };
    this.producers.set(producerId, state);
    return state;
  }

  private addControl(state: ProducerState, run: Run, row: number): SeenMarker | null {
    const outcome = CONTROL_TYPES[run.controlType(row)];
    if (outcome !== "abort" && outcome !== "commit") return null;
    const { producerId } = state;
    const offset = run.lastOffset(row);
    const [ended = null, previousOffset = -1n] = [this.open.get(producerId), this.markers.get(producerId)];
    state.coordinatorEpoch = int32At(run.bytesOf(row), run.sizeOf(row) - COORDINATOR_EPOCH_FROM_END);
    state.transactionFirstOffset = -1n;
    this.open.delete(producerId);
    this.markers.set(producerId, offset);
    return { producerId, offset, outcome, ended, previousOffset };
  }
}
