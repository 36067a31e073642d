// A hole can contain the marker that ends a transaction. Its records would then get the outcome of the producer's next
// transaction.

import { FLAG_HAS_PRODUCER } from "../../../assembly/abi.js";
import type { Marker } from "../../format/batch/control-records.js";
import { markerBatch, type Slot } from "../../format/batch/encode-batch.js";
import { offsetFileName } from "../../format/files/names.js";
import type { AbortedTransaction, ProducerState } from "../../format/files/side-indexes.js";
import { type OpenTransaction, ProducerStates } from "../../state/producer-states.js";
import { hasTransactions, recordedAborts, recordedSnapshots } from "../check/recorded-transactions.js";
import { type BatchRange, rangeOfBatch, tablesOf } from "./batch-ranges.js";
import { aboutFile, type Step, stepOf, transactionKey } from "./steps.js";
import { type Hole, lossOf, offsetsOf, type WorkingLog } from "./working-log.js";

type Left = Extract<Step, { action: "leave-transaction" }>;

/**
 * A slot for a new batch in a hole. It takes an earlier batch's time, so that no segment's newest timestamp changes.
 */
export function slotAt(log: WorkingLog, offset: bigint, timestamp: bigint): Slot {
  const { before, after } = log.neighboursOf(offset);
  const leaderEpoch = Math.max(log.epochAt(offset) ?? -1, before?.leaderEpoch ?? -1);
  return { offset, timestamp, leaderEpoch: leaderEpoch < 0 ? (after?.leaderEpoch ?? -1) : leaderEpoch };
}

interface Markers {
  restored: BatchRange[];
  /** Markers that the user decided on. They are placed at offsets whose records are still lost. */
  decided: BatchRange[];
}

class MarkerFinder {
  readonly written: Markers = { restored: [], decided: [] };
  /** The transactions that are left with no marker, by producer. */
  private readonly left = new Map<bigint, Left>();
  private readonly states = new ProducerStates();
  private readonly aborts: AbortedTransaction[];
  private nextAbort = 0;
  /** For each producer: its transactions that a side file shows to be open from `from` until `until`. */
  private readonly spans = new Map<bigint, { from: bigint; until: bigint }[]>();
  /** For the first offset of a transaction: the latest abort at which it pinned the last stable offset. */
  private readonly pins = new Map<bigint, bigint>();

  constructor(private readonly log: WorkingLog) {
    const { side } = log.partition;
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

  async follow(range: BatchRange): Promise<void> {
    if (range.magic < 2) return;
    for await (const table of tablesOf(this.log.reader, range.parts)) {
      for (let row = 0; table.overview.flags & FLAG_HAS_PRODUCER && row < table.count; row++) {
        const marker = this.states.add(table, row);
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
    const { log, states } = this;
    const producer = states.producers.get(producerId) as ProducerState;
    const { firstOffset } = states.open.get(producerId) as OpenTransaction;
    const coordinatorEpoch = Math.max(producer.coordinatorEpoch, 0);
    const bytes = markerBatch(slotAt(log, offset, producer.timestamp), outcome, { ...producer, coordinatorEpoch });
    const range = rangeOfBatch(bytes, offset, hole.segmentBase);
    const action = { action: "write-marker", producerId, firstOffset, outcome, offset, isDecision } as const;
    log.steps.push(stepOf(action, hole.loss.subject, { restoredOffsets: isDecision ? null : offsetsOf(range) }));
    this.written[isDecision ? "decided" : "restored"].push(range);
    await this.follow(range);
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
      // An abort whose records were all in the hole must not end the producer's previous transaction.
      if ((this.states.open.get(producerId)?.latestOffset ?? -1n) < firstOffset) continue;
      taken.add(lastOffset);
      await this.write(hole, producerId, lastOffset, "abort", false);
    }
    return taken;
  }

  async cross(hole: Hole): Promise<void> {
    const { log } = this;
    const { outcomes, needsOutcomes } = log.choices;
    const taken = await this.restoreAborts(hole);
    if (!hole.loss.mayHoldMarker) return;
    let free = hole.from;
    for (const [producerId, open] of [...this.states.open]) {
      while (taken.has(free)) free++;
      if (hole.to !== null && (free >= hole.to || this.outlasts(producerId, open, hole.to))) continue;
      const key = transactionKey(log.partition.name, open.firstOffset);
      const outcome = outcomes?.get(key) ?? outcomes?.get("");
      if (outcome === "abort" || outcome === "commit") await this.write(hole, producerId, free++, outcome, true);
      else if (!this.left.has(producerId)) {
        const action = { action: "leave-transaction", key, producerId, firstOffset: open.firstOffset } as const;
        const step: Left = stepOf({ ...action, joins: null }, hole.loss.subject);
        this.left.set(producerId, step);
        log.steps.push(step);
        if (outcome === undefined && needsOutcomes) log.obstacles.add("needs-outcome");
      }
    }
  }
}

/** A segment that was cut exactly between two batches shows no damage, though its index may name an abort past the cut. */
function unnoticedHoles(log: WorkingLog): Hole[] {
  return recordedAborts(log.partition.side).flatMap(({ lastOffset: from }) => {
    const { before, after } = log.neighboursOf(from);
    if (before === undefined || after === undefined || after.firstOffset <= from) return [];
    const subject = aboutFile(offsetFileName(before.segmentBase, ".log"));
    const loss = { ...lossOf(subject, false), mayHoldMarker: false };
    return { from, to: from + 1n, segmentBase: before.segmentBase, loss };
  });
}

export async function restoreMarkers(log: WorkingLog): Promise<Markers> {
  const waiting = [...log.holes, ...unnoticedHoles(log)].sort((a, b) => Number(a.from - b.from)).reverse();
  if (waiting.length === 0 || !hasTransactions(log.partition)) return { restored: [], decided: [] };
  const finder = new MarkerFinder(log);
  for (const range of log.ranges) {
    while ((waiting.at(-1)?.from ?? range.firstOffset) < range.firstOffset) await finder.cross(waiting.pop() as Hole);
    await finder.follow(range);
  }
  for (const hole of waiting.reverse()) await finder.cross(hole);
  return finder.written;
}
