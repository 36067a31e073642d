// Brings transaction indexes and producer snapshots into line with the repaired log. Anything that only the old files
// record, such as the sequence of a lost batch, is kept.

import { FLAG_HAS_PRODUCER } from "../../../assembly/abi.js";
import { leastOf } from "../../base/longs.js";
import type { AbortedTransaction, ProducerState } from "../../format/files/side-indexes.js";
import type { BatchTable } from "../../kernel/batch-table.js";
import { ProducerStates, type SeenMarker } from "../../state/producer-states.js";
import { type RecordedSnapshot, recordedAborts, recordedSnapshots } from "../check/recorded-transactions.js";
import type { WorkingLog } from "./working-log.js";

export class ProducerFiles {
  /** By offset. */
  readonly snapshots = new Map<bigint, ProducerState[]>();
  private entries: AbortedTransaction[] = [];
  private readonly states = new ProducerStates();
  /** This and `oldSnapshots` are in descending order, so that the next one can be popped. */
  private readonly oldAborts: AbortedTransaction[];
  private readonly oldSnapshots: RecordedSnapshot[];
  /** The first offsets of the transactions whose markers may be lost. */
  private readonly left: Set<bigint>;

  constructor(private readonly log: WorkingLog) {
    this.oldAborts = recordedAborts(log.partition.side).reverse();
    this.oldSnapshots = recordedSnapshots(log.partition.side).reverse();
    this.left = new Set(log.steps.flatMap((step) => (step.action === "leave-transaction" ? step.firstOffset : [])));
  }

  private isStale(offset: bigint): boolean {
    return offset >= (this.log.sideFilesStaleFrom ?? offset + 1n);
  }

  add(table: BatchTable): void {
    if (!(table.overview.flags & FLAG_HAS_PRODUCER)) return;
    for (let row = 0; row < table.count; row++) {
      const lastOffset = table.lastOffset(row);
      this.passSnapshots(lastOffset);
      const marker = this.states.add(table, row);
      let old: AbortedTransaction | undefined;
      while ((this.oldAborts.at(-1)?.lastOffset ?? lastOffset + 1n) <= lastOffset) old = this.oldAborts.pop();
      if (marker?.outcome === "abort") this.addAbort(marker, old);
    }
  }

  private addAbort(
    { producerId, offset, ended, previousOffset }: SeenMarker,
    old: AbortedTransaction | undefined,
  ): void {
    const isUsable =
      old?.producerId === producerId &&
      old.lastOffset === offset &&
      old.firstOffset > previousOffset &&
      !this.isStale(offset);
    if (!isUsable && ended === null) return;
    // A lower value is safer in both fields: it hides more aborted records, and makes a broker search further.
    this.entries.push({
      version: 0,
      producerId,
      firstOffset: leastOf(isUsable ? [old.firstOffset] : [], ended?.firstOffset ?? offset),
      lastOffset: offset,
      lastStableOffset: leastOf(isUsable ? [old.lastStableOffset] : [], this.states.stableOffset(offset + 1n)),
    });
  }

  /** The entries for the batches since the last call. */
  takeAborts(): AbortedTransaction[] {
    const { entries } = this;
    this.entries = [];
    return entries;
  }

  /** Finalises the snapshots at offsets up to this one. */
  passSnapshots(upTo: bigint): void {
    const { oldSnapshots } = this;
    while ((oldSnapshots.at(-1)?.offset ?? upTo + 1n) <= upTo) {
      const { offset, producers } = oldSnapshots.pop() as RecordedSnapshot;
      const isUsable = producers !== null && !this.isStale(offset - 1n);
      const states = new Map(
        Array.from(isUsable ? producers : this.states.producers.values(), (state) => [state.producerId, { ...state }]),
      );
      for (const [producerId, { firstOffset }] of this.states.open) {
        const state = states.get(producerId) ?? this.states.producers.get(producerId);
        const recorded = state?.transactionFirstOffset ?? -1n;
        if (state === undefined || !this.left.has(firstOffset) || (recorded >= 0n && recorded <= firstOffset)) continue;
        states.set(producerId, { ...state, transactionFirstOffset: firstOffset });
      }
      this.snapshots.set(offset, [...states.values()]);
      for (const [producerId, state] of states) this.states.producers.set(producerId, { ...state });
    }
  }
}
