// What the side files and the surviving batches show about transactions whose markers may be lost.

import { CONTROL, TRANSACTIONAL } from "../../../assembly/kafka-format.js";
import { ascending, firstIndex } from "../../base/collections.js";
import { higher } from "../../base/longs.js";
import type { Marker } from "../../format/batch/control-records.js";
import { CONTROL_TYPES } from "../../format/batch/control-records.js";
import type { AbortedTransaction, ProducerState } from "../../format/files/side-indexes.js";
import type { OpenTransaction } from "../../state/producer-states.js";
import type { SideFiles } from "../check/facts.js";
import { recordedAborts, recordedSnapshots } from "../check/recorded-transactions.js";
import { tablesOf } from "./batch-ranges.js";
import type { Hole, WorkingLog } from "./working-log.js";

/** A producer's marker, or its first batch after a hole. */
export interface Sighting {
  offset: bigint;
  producerEpoch: number;
  /** Null for a data batch. */
  outcome: Marker | null;
}

/** A transaction that a side file shows to be open from `from` until `until`. */
interface OpenSpan {
  from: bigint;
  until: bigint;
}

function append<T>(lists: Map<bigint, T[]>, key: bigint, item: T): void {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  list.push(item);
}

function firstAbove<T extends { offset: bigint }>(list: readonly T[] = [], offset: bigint): T | undefined {
  return list[firstIndex(list.length, (at) => (list[at] as T).offset > offset)];
}

export class MarkerEvidence {
  /** In the order of their markers. */
  readonly aborts: AbortedTransaction[];
  /** All these are by producer, and in offset order. `until` is the greatest so far. */
  private readonly spans = new Map<bigint, OpenSpan[]>();
  private readonly sightings = new Map<bigint, Sighting[]>();
  private readonly markers = new Map<bigint, Sighting[]>();
  private readonly snapshotEpochs = new Map<bigint, { offset: bigint; producerEpoch: number }[]>();
  /** For the first offset of a transaction: the latest abort at which it pinned the last stable offset. */
  private readonly pins = new Map<bigint, bigint>();
  /** By producer: whether its markers carry a raised epoch, as under transaction.version 2. */
  private readonly raisesEpoch = new Map<bigint, boolean>();

  constructor(side: SideFiles) {
    this.aborts = recordedAborts(side);
    for (const { producerId, firstOffset, lastOffset, lastStableOffset } of this.aborts) {
      append(this.spans, producerId, { from: firstOffset, until: lastOffset });
      if (lastStableOffset < lastOffset) this.pins.set(lastStableOffset, lastOffset);
    }
    for (const { offset, producers } of recordedSnapshots(side)) {
      for (const { producerId, producerEpoch, transactionFirstOffset: from } of producers ?? []) {
        if (from >= 0n) append(this.spans, producerId, { from, until: offset });
        append(this.snapshotEpochs, producerId, { offset, producerEpoch });
      }
    }
    for (const spans of this.spans.values()) {
      spans.sort((a, b) => ascending(a.from, b.from));
      for (const [at, span] of spans.entries()) span.until = higher(span.until, spans[at - 1]?.until ?? 0n);
    }
  }

  /** Reads the log once. @param holes In offset order. */
  async read(log: WorkingLog, holes: readonly Hole[]): Promise<void> {
    const latest = new Map<bigint, { epoch: number; hole: number; isData: boolean }>();
    let hole = 0;
    for (const range of log.ranges.filter(({ magic }) => magic === 2)) {
      while ((holes[hole]?.from ?? range.firstOffset) < range.firstOffset) hole++;
      for await (const table of tablesOf(log.reader, range.parts)) {
        for (let row = 0; row < table.count; row++) {
          if (!(table.flags(row) & TRANSACTIONAL)) continue;
          const [producerId, producerEpoch] = [BigInt(table.producerKey(row)), table.producerEpoch(row)];
          const type = table.flags(row) & CONTROL ? CONTROL_TYPES[table.controlType(row)] : null;
          const sighting = {
            offset: table.lastOffset(row),
            producerEpoch,
            outcome: type === "abort" || type === "commit" ? type : null,
          };
          const before = latest.get(producerId);
          if (before?.hole !== hole) append(this.sightings, producerId, sighting);
          if (sighting.outcome !== null) append(this.markers, producerId, sighting);
          // Fencing raises an abort's epoch in every version, so only a commit or an equal epoch tells them apart.
          if (
            before?.isData &&
            before.hole === hole &&
            sighting.outcome !== null &&
            (type === "commit" || producerEpoch === before.epoch)
          )
            this.raisesEpoch.set(producerId, producerEpoch > before.epoch);
          latest.set(producerId, { epoch: producerEpoch, hole, isData: sighting.outcome === null });
        }
      }
    }
  }

  /** The offset up to which the transaction is known to have stayed open. */
  openUntil(producerId: bigint, { firstOffset, latestOffset }: OpenTransaction): bigint {
    const spans = this.spans.get(producerId) ?? [];
    const span = spans[firstIndex(spans.length, (at) => (spans[at] as OpenSpan).from > latestOffset) - 1];
    return higher(this.pins.get(firstOffset) ?? -1n, span?.until ?? -1n);
  }

  nextMarker(producerId: bigint, offset: bigint): Sighting | undefined {
    return firstAbove(this.markers.get(producerId), offset);
  }

  /** @param offset In a hole. */
  nextBatch(producerId: bigint, offset: bigint): Sighting | undefined {
    return firstAbove(this.sightings.get(producerId), offset);
  }

  /** The epoch of a lost marker. Nothing after it may have a lower one. */
  markerEpoch({ producerId, producerEpoch }: ProducerState, offset: bigint): number {
    const later = [this.nextBatch(producerId, offset), firstAbove(this.snapshotEpochs.get(producerId), offset)];
    const epochs = later.flatMap((found) => found?.producerEpoch ?? []);
    if (epochs.some((epoch) => epoch <= producerEpoch)) return producerEpoch;
    return producerEpoch + Number(this.raisesEpoch.get(producerId) ?? epochs.length > 0);
  }
}
