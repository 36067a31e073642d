// A hole can swallow the marker that ends a transaction. Its records would then share the fate of the producer's next.

import { FLAG_HAS_PRODUCER } from "../../assembly/layout.js";
import { hasTransactions, recordedAborts, recordedSnapshots } from "../check/recorded-transactions.js";
import type { Marker } from "../format/control-records.js";
import { markerBatch, type Slot } from "../format/encode-batch.js";
import { offsetFileName } from "../format/names.js";
import type { AbortedTransaction, ProducerState } from "../format/side-indexes.js";
import { type Draft, type Hole, lossOf, rangeOf } from "./draft.js";
import { type Part, partOfBatch, runsOf } from "./parts.js";
import { type OpenTransaction, ProducerLedger } from "./producer-ledger.js";
import { aboutFile, type Step, stepOf, transactionKey } from "./steps.js";

type Left = Extract<Step, { action: "leave-transaction" }>;

/** A slot for a new batch in a hole. Its time is that of the batch before, so that it moves no segment's newest. */
export function slotAt(draft: Draft, offset: bigint, timestamp: bigint): Slot {
  const { before, after } = draft.neighboursOf(offset);
  const leaderEpoch = Math.max(draft.epochAt(offset) ?? -1, before?.leaderEpoch ?? -1);
  return { offset, timestamp, leaderEpoch: leaderEpoch < 0 ? (after?.leaderEpoch ?? -1) : leaderEpoch };
}

interface Markers {
  restored: Part[];
  /** These stand at offsets whose records are still lost. */
  decided: Part[];
}

class MarkerFinder {
  readonly written: Markers = { restored: [], decided: [] };
  /** The transactions that go on with no marker, by producer. */
  private readonly left = new Map<bigint, Left>();
  private readonly ledger = new ProducerLedger();
  private readonly aborts: AbortedTransaction[];
  private nextAbort = 0;
  /** For each producer: its transactions that a side file shows to be open from `from` until `until`. */
  private readonly spans = new Map<bigint, { from: bigint; until: bigint }[]>();
  /** For the first offset of a transaction: the latest abort at which it pinned the last stable offset. */
  private readonly pins = new Map<bigint, bigint>();

  constructor(private readonly draft: Draft) {
    const { side } = draft.partition;
    this.aborts = recordedAborts(side);
    const note = (producerId: bigint, from: bigint, until: bigint): void => {
      const spans = this.spans.get(producerId) ?? [];
      if (from >= 0n) this.spans.set(producerId, spans).get(producerId)?.push({ from, until });
    };
    for (const { producerId, firstOffset, lastOffset, lastStableOffset } of this.aborts) {
      note(producerId, firstOffset, lastOffset);
      if (lastStableOffset < lastOffset) this.pins.set(lastStableOffset, lastOffset);
    }
    for (const { offset, producers } of recordedSnapshots(side))
      for (const { producerId, transactionFirstOffset } of producers ?? [])
        note(producerId, transactionFirstOffset, offset);
  }

  async follow(part: Part): Promise<void> {
    if (part.magic < 2) return;
    for await (const run of runsOf(this.draft.reader, part.pieces)) {
      for (let row = 0; run.overview.flags & FLAG_HAS_PRODUCER && row < run.count; row++) {
        const marker = this.ledger.add(run, row);
        const left = marker && this.left.get(marker.producerId);
        if (!left) continue;
        left.joins = { outcome: marker.outcome, offset: marker.offset };
        this.left.delete(marker.producerId);
      }
    }
  }

  private async write(
    hole: Hole,
    producerId: bigint,
    offset: bigint,
    outcome: Marker,
    isDecision: boolean,
  ): Promise<void> {
    const { draft, ledger } = this;
    const producer = ledger.producers.get(producerId) as ProducerState;
    const { firstOffset } = ledger.open.get(producerId) as OpenTransaction;
    const coordinatorEpoch = Math.max(producer.coordinatorEpoch, 0);
    const bytes = markerBatch(slotAt(draft, offset, producer.timestamp), outcome, { ...producer, coordinatorEpoch });
    const part = partOfBatch(bytes, offset, hole.home);
    const action = { action: "write-marker", producerId, firstOffset, outcome, offset, isDecision } as const;
    draft.steps.push(stepOf(action, hole.loss.subject, { restoredOffsets: isDecision ? null : rangeOf(part) }));
    this.written[isDecision ? "decided" : "restored"].push(part);
    await this.follow(part);
  }

  private outlasts(producerId: bigint, { firstOffset, latestOffset }: OpenTransaction, end: bigint): boolean {
    const spans = this.spans.get(producerId) ?? [];
    return (
      (this.pins.get(firstOffset) ?? -1n) >= end ||
      spans.some(({ from, until }) => from <= latestOffset && until >= end)
    );
  }

  /** Restores the aborts that an index records in the hole. Returns their offsets. */
  private async restoreAborts(hole: Hole): Promise<Set<bigint>> {
    const taken = new Set<bigint>();
    for (; this.nextAbort < this.aborts.length; this.nextAbort++) {
      const { producerId, firstOffset, lastOffset } = this.aborts[this.nextAbort] as AbortedTransaction;
      if (hole.to !== null && lastOffset >= hole.to) break;
      if (lastOffset < hole.from || taken.has(lastOffset)) continue;
      // An abort of records that all lay in the hole must not end the producer's transaction before.
      if ((this.ledger.open.get(producerId)?.latestOffset ?? -1n) < firstOffset) continue;
      taken.add(lastOffset);
      await this.write(hole, producerId, lastOffset, "abort", false);
    }
    return taken;
  }

  async cross(hole: Hole): Promise<void> {
    const { draft } = this;
    const { outcomes, needsOutcomes } = draft.choices;
    const taken = await this.restoreAborts(hole);
    if (!hole.loss.mayHoldMarker) return;
    let free = hole.from;
    for (const [producerId, open] of [...this.ledger.open]) {
      while (taken.has(free)) free++;
      if (hole.to !== null && (free >= hole.to || this.outlasts(producerId, open, hole.to))) continue;
      const key = transactionKey(draft.partition.name, open.firstOffset);
      const outcome = outcomes?.get(key) ?? outcomes?.get("");
      if (outcome === "abort" || outcome === "commit") await this.write(hole, producerId, free++, outcome, true);
      else if (!this.left.has(producerId)) {
        const action = { action: "leave-transaction", key, producerId, firstOffset: open.firstOffset } as const;
        const step: Left = stepOf({ ...action, joins: null }, hole.loss.subject);
        this.left.set(producerId, step);
        draft.steps.push(step);
        if (outcome === undefined && needsOutcomes) draft.obstacles.add("needs-outcome");
      }
    }
  }
}

/** A segment that was cut exactly between two batches shows no damage, though its index may name an abort past the cut. */
function unnoticedHoles(draft: Draft): Hole[] {
  return recordedAborts(draft.partition.side).flatMap(({ lastOffset: from }) => {
    const { before, after } = draft.neighboursOf(from);
    if (before === undefined || after === undefined || after.firstOffset <= from) return [];
    const subject = aboutFile(offsetFileName(before.home, ".log"));
    const loss = { ...lossOf(subject, false), mayHoldMarker: false };
    return { from, to: from + 1n, home: before.home, loss };
  });
}

export async function restoreMarkers(draft: Draft): Promise<Markers> {
  const waiting = [...draft.holes, ...unnoticedHoles(draft)].sort((a, b) => Number(a.from - b.from)).reverse();
  if (waiting.length === 0 || !hasTransactions(draft.partition)) return { restored: [], decided: [] };
  const finder = new MarkerFinder(draft);
  for (const part of draft.parts) {
    while ((waiting.at(-1)?.from ?? part.firstOffset) < part.firstOffset) await finder.cross(waiting.pop() as Hole);
    await finder.follow(part);
  }
  for (const hole of waiting.reverse()) await finder.cross(hole);
  return finder.written;
}
