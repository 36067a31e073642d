// Follows producers through a log as a broker's recovery does.

import { FLAG_HAS_PRODUCER } from "../../assembly/abi.js";
import { CONTROL, TRANSACTIONAL } from "../../assembly/kafka-format.js";
import { int32At } from "../base/bytes.js";
import { lower } from "../base/longs.js";
import { CONTROL_TYPES, type Marker } from "../format/batch/control-records.js";
import { type ProducerState, sequencePlus } from "../format/files/side-indexes.js";
import type { BatchTable } from "../kernel/batch-table.js";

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

/** A marker ends with its coordinator's epoch and a header count of zero. */
const COORDINATOR_EPOCH_FROM_END = 5;

export class ProducerStates {
  readonly producers = new Map<bigint, ProducerState>();
  readonly open = new Map<bigint, OpenTransaction>();
  private readonly markers = new Map<bigint, bigint>();

  /** The first offset of the oldest open transaction, or `next` if there is none. */
  stableOffset(next: bigint): bigint {
    // Transactions are added as they start, so the first is the oldest.
    return lower(this.open.values().next().value?.firstOffset ?? next, next);
  }

  /** Returns the batch as a marker, if it is one. */
  add(table: BatchTable, row: number): SeenMarker | null {
    const flags = table.flags(row);
    if (!(flags & FLAG_HAS_PRODUCER)) return null;
    const state = this.stateOf(BigInt(table.producerKey(row)), table.producerEpoch(row));
    state.timestamp = table.maxTimestamp(row);
    if (flags & CONTROL) return this.addControl(state, table, row);
    state.offsetDelta = table.offsetCount(row) - 1;
    state.lastSequence = sequencePlus(table.baseSequence(row), state.offsetDelta);
    state.lastOffset = table.lastOffset(row);
    if (!(flags & TRANSACTIONAL) || table.recordCount(row) === 0) return null;
    const { firstOffset = table.firstOffset(row) } = this.open.get(state.producerId) ?? {};
    this.open.set(state.producerId, { firstOffset, latestOffset: state.lastOffset });
    if (state.transactionFirstOffset < 0n) state.transactionFirstOffset = firstOffset;
    return null;
  }

  /** A new epoch discards the previous epoch's batch state. */
  private stateOf(producerId: bigint, producerEpoch: number): ProducerState {
    const known = this.producers.get(producerId);
    if (known?.producerEpoch === producerEpoch) return known;
    const { coordinatorEpoch = -1, transactionFirstOffset = -1n } = known ?? {};
    const noBatch = { lastSequence: -1, lastOffset: -1n, offsetDelta: 0, timestamp: -1n };
    const state = { producerId, producerEpoch, ...noBatch, coordinatorEpoch, transactionFirstOffset };
    this.producers.set(producerId, state);
    return state;
  }

  private addControl(state: ProducerState, table: BatchTable, row: number): SeenMarker | null {
    const outcome = CONTROL_TYPES[table.controlType(row)];
    if (outcome !== "abort" && outcome !== "commit") return null;
    const { producerId } = state;
    const offset = table.lastOffset(row);
    const [ended = null, previousOffset = -1n] = [this.open.get(producerId), this.markers.get(producerId)];
    state.coordinatorEpoch = int32At(table.bytesOf(row), table.sizeOf(row) - COORDINATOR_EPOCH_FROM_END);
    state.transactionFirstOffset = -1n;
    this.open.delete(producerId);
    this.markers.set(producerId, offset);
    return { producerId, offset, outcome, ended, previousOffset };
  }
}
