// Brings transaction indexes and producer snapshots into line with the repaired log. What the old files know beyond
// the log, such as the sequence of a lost batch, is kept.
import { FLAG_HAS_PRODUCER } from "../../assembly/layout.js";
import { type RecordedSnapshot, recordedAborts, recordedSnapshots } from "../check/recorded-transactions.js";
import { leastOf } from "../format/longs.js";
import type { AbortedTransaction, ProducerState } from "../format/side-indexes.js";
import type { Run } from "../kernel/run.js";
import type { Draft } from "./draft.js";
import { ProducerLedger, type SeenMarker } from "./producer-ledger.js";

export class ProducerFiles {
  /** By offset. */
  readonly snapshots = new Map<bigint, ProducerState[]>();
  private entries: AbortedTransaction[] = [];
  private readonly ledger = new ProducerLedger();
  /** These two are in falling order, so that the next is the last. */
  private readonly oldAborts: AbortedTransaction[];
  private readonly oldSnapshots: RecordedSnapshot[];
  /** The first offsets of the transactions whose markers may be lost. */
  private readonly left: Set<bigint>;

  constructor(private readonly draft: Draft) {
    this.oldAborts = recordedAborts(draft.partition.side).reverse();
    this.oldSnapshots = recordedSnapshots(draft.partition.side).reverse();
    this.left = new Set(draft.steps.flatMap((step) => (step.action === "leave-transaction" ? step.firstOffset : [])));
  }

  private isStale(offset: bigint): boolean {
    return offset >= (this.draft.sideFilesStaleFrom ?? offset + 1n);
  }

  add(run: Run): void {
    if (!(run.overview.flags & FLAG_HAS_PRODUCER)) return;
    for (let row = 0; row < run.count; row++) {
      const lastOffset = run.lastOffset(row);
      this.passSnapshots(lastOffset);
      const marker = this.ledger.add(run, row);
      let old: AbortedTransaction | undefined;
      while ((this.oldAborts.at(-1)?.lastOffset ?? lastOffset + 1n) <= lastOffset) old = this.oldAborts.pop();
      if (marker?.outcome === "abort") this.addAbort(marker, old);
    }
  }

  private addAbort(
    { producerId, offset, ended, previousOffset }: SeenMarker,
    old: AbortedTransaction | undefined,
  ): void {
    const isSound =
      old?.producerId === producerId &&
      old.lastOffset === offset &&
      old.firstOffset > previousOffset &&
      !this.isStale(offset);
    if (!isSound && ended === null) return;
    // A lower value is the safer in both fields: it hides more of the aborted, and makes a broker search further.
    this.entries.push({
      version: 0,
      producerId,
      firstOffset: leastOf(isSound ? [old.firstOffset] : [], ended?.firstOffset ?? offset),
      lastOffset: offset,
      lastStableOffset: leastOf(isSound ? [old.lastStableOffset] : [], this.ledger.stableOffset(offset + 1n)),
    });
  }

  /** The entries for the batches since the last call. */
  takeAborts(): AbortedTransaction[] {
    const { entries } = this;
    this.entries = [];
    return entries;
  }

  /** Settles the snapshots of offsets up to this one. */
  passSnapshots(upTo: bigint): void {
    const { ledger, oldSnapshots } = this;
    while ((oldSnapshots.at(-1)?.offset ?? upTo + 1n) <= upTo) {
      const { offset, producers } = oldSnapshots.pop() as RecordedSnapshot;
      const isSound = producers !== null && !this.isStale(offset - 1n);
      const states = new Map(
        Array.from(isSound ? producers : ledger.producers.values(), (state) => [state.producerId, { ...state }]),
      );
      for (const [producerId, { firstOffset }] of ledger.open) {
        const state = states.get(producerId) ?? ledger.producers.get(producerId);
        const recorded = state?.transactionFirstOffset ?? -1n;
        if (state === undefined || !this.left.has(firstOffset) || (recorded >= 0n && recorded <= firstOffset)) continue;
        states.set(producerId, { ...state, transactionFirstOffset: firstOffset });
      }
      this.snapshots.set(offset, [...states.values()]);
      for (const [producerId, state] of states) ledger.producers.set(producerId, { ...state });
    }
  }
}
