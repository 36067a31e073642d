// Which transactional records of a log were committed. Unlike a consumer, it reads on past an open transaction.

import { firstIndex } from "../../base/collections.js";
import type { Offsets } from "../../base/ranges.js";
import { touches } from "../../base/ranges.js";
import { isTrouble } from "../../findings/verdict.js";
import type { Batch } from "../../format/batch/batch.js";
import { type Marker, markerOf } from "../../format/batch/control-records.js";
import { partitionKey } from "../../format/files/names.js";
import type { ReadControls } from "../../storage/options.js";
import { type Decision, transactionKey } from "../repair/steps.js";
import { coordinatorOutcome, type TransactionWrites } from "../transactions/coordinators.js";
import { readSource, type Source, type SourceContext } from "./source.js";

/** A transaction's batches so far. */
type Open = TransactionWrites & Offsets & { records: number };

export interface Outcomes {
  /** Those that `--outcome` gives, by {@link transactionKey}. */
  given: ReadonlyMap<string, Decision>;
  /** The keys that have decided a transaction. */
  used: Set<string>;
}

/** The offsets at which each producer's records are not to be copied, in order. */
export class LeftOut {
  private readonly ranges = new Map<bigint, Offsets[]>();

  add({ producerId, first, last }: Open): void {
    const own = this.ranges.get(producerId) ?? [];
    own.push({ first, last });
    this.ranges.set(producerId, own);
  }

  has({ transactional, producerId, baseOffset }: Batch): boolean {
    return transactional && touches(this.ranges.get(producerId) ?? [], { first: baseOffset, last: baseOffset });
  }
}

interface Ended {
  aborted: Open[];
  /** No marker follows these, or theirs may be lost. */
  unmarked: (Open & { isAtEnd: boolean })[];
}

async function followTransactions(source: Source, controls: ReadControls): Promise<Ended> {
  const { holes, doubtful } = source;
  const [open, aborted, unmarked] = [new Map<bigint, Open>(), [] as Open[], [] as Ended["unmarked"]];
  /** The producers whose transactions a hole may have ended, until their next marker. */
  const inDoubt = new Set<bigint>();
  const cut = (transaction: Open): void => {
    unmarked.push({ ...transaction, isAtEnd: false });
    inDoubt.add(transaction.producerId);
    open.delete(transaction.producerId);
  };
  const holeAfter = (offset: bigint): bigint | undefined =>
    holes[firstIndex(holes.length, (at) => (holes[at] as bigint) > offset)];
  for await (const item of readSource(source, controls)) {
    if ("observation" in item) {
      if (isTrouble(item.observation) && item.observation.lostOffsets !== null)
        for (const transaction of open.values()) cut(transaction);
      continue;
    }
    for (const batch of item.batches) {
      if (!batch.transactional || batch.count === 0) continue;
      const { producerId, producerEpoch, baseOffset, lastOffset, maxTimestamp: lastTimestamp } = batch;
      const before = open.get(producerId);
      const isDoubted = before !== undefined && (doubtful.has(before.first) || inDoubt.has(producerId));
      if (isDoubted && (holeAfter(before.last) ?? baseOffset) < baseOffset) cut(before);
      const transaction = open.get(producerId);
      if (!batch.control) {
        const { first = baseOffset, records = 0 } = transaction ?? {};
        open.set(producerId, {
          producerId,
          producerEpoch,
          lastTimestamp,
          first,
          last: lastOffset,
          records: records + batch.count,
        });
        continue;
      }
      const [marker = null] = batch.records().map(markerOf);
      if (marker === null) continue;
      if (marker === "abort" && transaction !== undefined) aborted.push(transaction);
      open.delete(producerId);
      inDoubt.delete(producerId);
    }
  }
  return {
    aborted,
    unmarked: [...unmarked, ...Array.from(open.values(), (transaction) => ({ ...transaction, isAtEnd: true }))],
  };
}

export async function settleTransactions(
  source: Source,
  { given, used }: Outcomes,
  { options, coordinators, notes }: SourceContext,
): Promise<LeftOut> {
  const leftOut = new LeftOut();
  if (!source.hasTransactions) return leftOut;
  const { topic, partition, startOffset } = source;
  const { aborted, unmarked } = await followTransactions(source, {
    signal: options.signal,
    maxBatchBytes: options.maxBatchBytes,
  });
  for (const transaction of unmarked) {
    const { producerId, first, last, records, isAtEnd } = transaction;
    const key = transactionKey(partitionKey(source), first);
    // The coordinator knows the topic by the name that its directory has.
    const recorded = coordinatorOutcome(
      await coordinators(),
      transaction,
      partitionKey(source.log.name ?? source),
    )?.outcome;
    const chosen = given.get(key) ?? (recorded === undefined ? given.get("") : undefined);
    if (given.has(key)) used.add(key);
    const outcome: Marker | undefined = recorded ?? (chosen === "unknown" ? undefined : chosen);
    const facts = { topic, partition, key, producerId, records, offsets: { first, last } };
    if (recorded !== undefined && (chosen ?? "unknown") !== "unknown" && chosen !== recorded)
      notes.obstacle("outcome-contradicted", { ...facts, outcome: recorded });
    else if (outcome !== undefined)
      notes.caution("decided-transaction", { ...facts, outcome, isChosen: recorded === undefined });
    else if (last >= startOffset) notes.loss("undecided-transaction", { ...facts, isAtEnd });
    if (outcome !== "commit") aborted.push(transaction);
  }
  for (const transaction of aborted.sort((a, b) => Number(a.first - b.first))) leftOut.add(transaction);
  return leftOut;
}
