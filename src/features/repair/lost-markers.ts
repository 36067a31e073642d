// A hole can contain the marker that ends a transaction. Its records would then get the outcome of the producer's next
// transaction.

import { FLAG_HAS_PRODUCER } from "../../../assembly/abi.js";
import { TRANSACTIONAL } from "../../../assembly/kafka-format.js";
import { ascending, firstIndex } from "../../base/collections.js";
import { greatestOf, MAX_INT64 } from "../../base/longs.js";
import type { Marker } from "../../format/batch/control-records.js";
import { markerBatch, type Slot } from "../../format/batch/encode-batch.js";
import { offsetFileName, partitionKey } from "../../format/files/names.js";
import type { AbortedTransaction, ProducerState } from "../../format/files/side-indexes.js";
import { type OpenTransaction, ProducerStates } from "../../state/producer-states.js";
import { hasTransactions, recordedAborts } from "../check/recorded-transactions.js";
import type { Coordinators } from "../transactions/coordinators.js";
import { coordinatorOutcome, mayHaveCommitted, type TransactionWrites } from "../transactions/coordinators.js";
import { openTransactionsOf } from "../transactions/open-transactions.js";
import { type BatchRange, rangeOfBatch, tablesOf } from "./batch-ranges.js";
import { MarkerEvidence } from "./marker-evidence.js";
import type { Decision, MarkerSource, Subject } from "./steps.js";
import { aboutFile, stepOf, transactionKey } from "./steps.js";
import { type Hole, lossOf, offsetsOf, type WorkingLog } from "./working-log.js";

/**
 * A slot for a new batch in a hole. It takes an earlier batch's time, so that no segment's newest timestamp changes.
 */
export function slotAt(log: WorkingLog, offset: bigint, timestamp: bigint): Slot {
  const { before, after } = log.neighboursOf(offset);
  const leaderEpoch = Math.max(log.epochAt(offset) ?? -1, before?.leaderEpoch ?? -1);
  return { offset, timestamp, leaderEpoch: leaderEpoch < 0 ? (after?.leaderEpoch ?? -1) : leaderEpoch };
}

export interface Markers {
  restored: BatchRange[];
  /** Markers whose outcome is known but not their offset. They take one whose record still counts as lost. */
  decided: BatchRange[];
}

type NewMarker = { producerId: bigint; offset: bigint; outcome: Marker; source: MarkerSource };

class MarkerFinder {
  readonly written: Markers = { restored: [], decided: [] };
  /** The keys of `--outcome` that name a transaction of this log. */
  readonly used = new Set<string>();
  private readonly states = new ProducerStates();
  private nextAbort = 0;
  /** The producers whose transactions the next hole may have ended. */
  private readonly suspects = new Set<bigint>();
  /** Those that outlast it, by the index of the first hole that they may not. */
  private readonly later = new Map<number, bigint[]>();
  /** The producers whose transactions are left with no marker. */
  private readonly left = new Set<bigint>();
  /** The first offset of each producer's open transaction, where a snapshot has one from before the log's start. */
  private readonly earlierStarts: Map<bigint, bigint>;

  constructor(
    private readonly log: WorkingLog,
    private readonly evidence: MarkerEvidence,
    private readonly holes: readonly Hole[],
    private readonly coordinators: Coordinators,
  ) {
    this.earlierStarts = new Map(
      openTransactionsOf(log.partition.facts).map((open) => [open.producerId, open.firstOffset]),
    );
  }

  /** The outcome that the user has given this very transaction. */
  private named(producerId: bigint, { firstOffset }: OpenTransaction): Decision | undefined {
    const { outcomes } = this.log.choices;
    const starts = [
      firstOffset,
      ...(this.evidence.nextMarker(producerId, firstOffset) ? [] : [this.earlierStarts.get(producerId) ?? firstOffset]),
    ];
    const key = starts
      .map((start) => transactionKey(this.log.partition.name, start))
      .find((found) => outcomes?.has(found));
    if (key !== undefined) this.used.add(key);
    return key === undefined ? undefined : outcomes?.get(key);
  }

  private requireAgreement(decision: Decision | undefined, known: Marker | undefined): void {
    if (known !== undefined && (decision ?? "unknown") !== "unknown" && decision !== known)
      this.log.obstacles.add("outcome-contradicted");
  }

  async follow(range: BatchRange): Promise<void> {
    if (range.magic < 2) return;
    const { states, left, suspects } = this;
    const hasNamed = (this.log.choices.outcomes?.size ?? 0) > 0;
    for await (const table of tablesOf(this.log.reader, range.parts)) {
      for (let row = 0; table.overview.flags & FLAG_HAS_PRODUCER && row < table.count; row++) {
        const marker = states.add(table, row);
        if (marker?.ended && hasNamed)
          this.requireAgreement(this.named(marker.producerId, marker.ended), marker.outcome);
        if (marker !== null) left.delete(marker.producerId);
        else if (table.flags(row) & TRANSACTIONAL) suspects.add(BigInt(table.producerKey(row)));
      }
    }
  }

  /** Puts a question about the producer's open transaction to the coordinators. */
  private ask<T>(
    question: (known: Coordinators, writes: TransactionWrites, key: string) => T,
    producerId: bigint,
  ): T | null {
    const { producerEpoch, timestamp: lastTimestamp } = this.states.producers.get(producerId) as ProducerState;
    const { name } = this.log.partition.facts;
    return name && question(this.coordinators, { producerId, producerEpoch, lastTimestamp }, partitionKey(name));
  }

  private recorded(producerId: bigint): ReturnType<typeof coordinatorOutcome> {
    return this.ask(coordinatorOutcome, producerId);
  }

  private async write(
    place: Pick<Hole, "segmentBase"> & { subject: Subject },
    marker: NewMarker,
    isDecision: boolean,
  ): Promise<void> {
    const { log, states } = this;
    const { producerId, offset, outcome } = marker;
    const producer = states.producers.get(producerId) as ProducerState;
    const { firstOffset } = states.open.get(producerId) as OpenTransaction;
    const isLast = this.evidence.nextBatch(producerId, offset)?.producerEpoch !== producer.producerEpoch;
    const producerEpoch =
      (isLast ? this.recorded(producerId)?.markerEpoch : undefined) ?? this.evidence.markerEpoch(producer, offset);
    const coordinatorEpoch = Math.max(producer.coordinatorEpoch, 0);
    const bytes = markerBatch(slotAt(log, offset, producer.timestamp), outcome, {
      producerId,
      producerEpoch,
      coordinatorEpoch,
    });
    const range = rangeOfBatch(bytes, offset, place.segmentBase);
    const action = { action: "write-marker", ...marker, firstOffset, isDecision } as const;
    log.steps.push(stepOf(action, place.subject, { restoredOffsets: isDecision ? null : offsetsOf(range) }));
    if (isDecision) log.testimony.placeholders.add(offset);
    if (marker.source === "user" && outcome === "abort" && this.ask(mayHaveCommitted, producerId))
      log.cautions.push({ code: "may-have-committed", firstOffset });
    this.written[isDecision ? "decided" : "restored"].push(range);
    await this.follow(range);
  }

  /** Restores the aborts that an index records in the hole. Returns their offsets. */
  private async restoreAborts(hole: Hole): Promise<Set<bigint>> {
    const { aborts } = this.evidence;
    const taken = new Set<bigint>();
    for (; this.nextAbort < aborts.length; this.nextAbort++) {
      const { producerId, firstOffset, lastOffset: offset } = aborts[this.nextAbort] as AbortedTransaction;
      if (hole.to !== null && offset >= hole.to) break;
      if (offset < hole.from || taken.has(offset)) continue;
      // An abort whose records were all in the hole must not end the producer's previous transaction.
      if ((this.states.open.get(producerId)?.latestOffset ?? -1n) < firstOffset) continue;
      taken.add(offset);
      await this.write({ ...hole, ...hole.loss }, { producerId, offset, outcome: "abort", source: "index" }, false);
    }
    return taken;
  }

  /** Whether the transaction outlasts this hole. If so, it is set aside until a hole that it may not. */
  private outlasts(producerId: bigint, open: OpenTransaction, at: number): boolean {
    const { holes, later } = this;
    const until = this.evidence.openUntil(producerId, open);
    const next = at + firstIndex(holes.length - at, (step) => (holes[at + step]?.to ?? MAX_INT64) > until);
    if (next > at)
      later
        .set(next, later.get(next) ?? [])
        .get(next)
        ?.push(producerId);
    return next > at;
  }

  /** Settles a transaction whose marker may be in the hole. Returns whether it takes the offset `offset`. */
  private async settle(at: number, producerId: bigint, open: OpenTransaction, offset: bigint): Promise<boolean> {
    const { log } = this;
    const hole = this.holes[at] as Hole;
    const decision = this.named(producerId, open) ?? log.choices.outcomes?.get("");
    const [recorded, next] = [this.recorded(producerId)?.outcome, this.evidence.nextMarker(producerId, offset)];
    this.requireAgreement(decision, recorded);
    // Its own marker may well be the next one, and if not, that gives its records the same outcome.
    // A hole before that one could hold a marker with another.
    const isNext = next !== undefined && next.offset < (this.holes[at + 1]?.from ?? MAX_INT64);
    if (isNext && recorded === next.outcome && (decision ?? "unknown") === "unknown") return false;
    const outcome = recorded ?? (decision === "unknown" ? undefined : decision);
    if (outcome !== undefined) {
      await this.write(
        { ...hole, ...hole.loss },
        { producerId, offset, outcome, source: recorded ? "coordinator" : "user" },
        true,
      );
      return true;
    }
    const key = transactionKey(log.partition.name, open.firstOffset);
    const joins = next?.outcome ? { outcome: next.outcome, offset: next.offset } : null;
    this.left.add(producerId);
    log.steps.push(
      stepOf({ action: "leave-transaction", key, producerId, firstOffset: open.firstOffset, joins }, hole.loss.subject),
    );
    if (decision === undefined && log.choices.needsOutcomes) log.obstacles.add("needs-outcome");
    return false;
  }

  async cross(at: number): Promise<void> {
    const hole = this.holes[at] as Hole;
    for (const producerId of this.later.get(at) ?? []) this.suspects.add(producerId);
    const taken = await this.restoreAborts(hole);
    let free = hole.from;
    for (const producerId of hole.loss.mayHoldMarker ? this.suspects : []) {
      while (taken.has(free)) free++;
      if (hole.to !== null && free >= hole.to) break;
      this.suspects.delete(producerId);
      const open = this.states.open.get(producerId);
      if (open === undefined || this.left.has(producerId) || this.outlasts(producerId, open, at)) continue;
      if (await this.settle(at, producerId, open, free)) free++;
    }
  }

  /** A crash can take a marker and leave no hole. Such a transaction may also be in flight, so it must be named. */
  async endNamed(): Promise<void> {
    const { log } = this;
    const place = { segmentBase: log.lastBaseOffset, subject: aboutFile(offsetFileName(log.lastBaseOffset, ".log")) };
    const written = [...this.written.restored, ...this.written.decided].map(({ lastOffset }) => lastOffset + 1n);
    const logEnd = greatestOf([log.endOfRanges, log.lastBaseOffset, ...written], log.logEnd);
    let offset = logEnd;
    for (const [producerId, open] of [...this.states.open]) {
      const outcome = this.named(producerId, open);
      if (outcome === undefined || outcome === "unknown") {
        if (log.forgetsProducers) log.obstacles.add("old-transaction");
        continue;
      }
      this.requireAgreement(outcome, this.recorded(producerId)?.outcome);
      await this.write(place, { producerId, offset: offset++, outcome, source: "user" }, true);
    }
    if (offset > logEnd) log.cautions.push({ code: "log-extended" });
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

export async function restoreMarkers(log: WorkingLog, findCoordinators: () => Promise<Coordinators>): Promise<Markers> {
  const { partition, choices } = log;
  const holes = [...log.holes, ...unnoticedHoles(log)].sort((a, b) => ascending(a.from, b.from));
  const keys = [...(choices.outcomes?.keys() ?? [])].filter((key) => key.startsWith(`${partition.name}:`));
  if ((holes.length === 0 || !hasTransactions(partition)) && keys.length === 0 && !log.forgetsProducers)
    return { restored: [], decided: [] };
  const evidence = new MarkerEvidence(partition.side);
  await evidence.read(log, holes);
  const finder = new MarkerFinder(log, evidence, holes, await findCoordinators());
  let next = 0;
  for (const range of log.ranges) {
    while ((holes[next]?.from ?? range.firstOffset) < range.firstOffset) await finder.cross(next++);
    await finder.follow(range);
  }
  while (next < holes.length) await finder.cross(next++);
  await finder.endNamed();
  if (keys.some((key) => !finder.used.has(key))) log.obstacles.add("no-such-transaction");
  return finder.written;
}
