// The transactions that are open at the end of a log, as its broker would have them.

import { greatestOf } from "../../base/longs.js";
import { type PartitionFacts, scannedSegments } from "../check/facts.js";
import { recordedSnapshots } from "../check/recorded-transactions.js";
import { isDamaged } from "../check/rules/indexes.js";

export interface OpenTransaction {
  producerId: bigint;
  producerEpoch: number;
  /** The epoch of its last batch. If that is higher, it is several transactions whose markers are missing. */
  lastProducerEpoch: number;
  firstOffset: bigint;
  /** The time of its first batch in the log, or else of its producer's last write. */
  timestamp: bigint;
  /** Whether its marker could lie in what could not be read. */
  isDoubtful: boolean;
}

/**
 * In offset order. Unlike a check's findings, this continues past damage, and includes transactions whose start
 * retention has deleted.
 */
export function openTransactionsOf(facts: PartitionFacts): OpenTransaction[] {
  const [segments, side] = [scannedSegments(facts), facts.side];
  const open = new Map<bigint, OpenTransaction>();
  /** For each producer, the last offset of the last segment in which it has a marker. */
  const markedUpTo = new Map<bigint, bigint>();
  for (const segment of segments) {
    const { producers, ends } = segment.scan;
    for (const { producerId, firstMarker, nextEpoch, open: batch } of producers.traces) {
      if (firstMarker !== null) {
        open.delete(producerId);
        markedUpTo.set(producerId, ends?.lastOffset ?? 0n);
      }
      if (batch === null) continue;
      const earlier = open.get(producerId);
      if (earlier !== undefined) earlier.lastProducerEpoch = nextEpoch;
      else
        open.set(producerId, {
          producerId,
          producerEpoch: batch.producerEpoch,
          lastProducerEpoch: nextEpoch,
          firstOffset: batch.offset,
          timestamp: batch.timestamp,
          isDoubtful: false,
        });
    }
    if (isDamaged(segment) || !producers.isWhole)
      for (const transaction of open.values()) transaction.isDoubtful = true;
  }
  const logEnd = greatestOf(
    segments.map(({ scan, baseOffset }) => (scan.ends === null ? (baseOffset ?? 0n) : scan.ends.lastOffset + 1n)),
    0n,
  );
  const snapshot = (side === undefined ? [] : recordedSnapshots(side)).findLast(
    ({ offset, producers }) => producers !== null && offset <= logEnd,
  );
  for (const { producerId, producerEpoch, timestamp, transactionFirstOffset: firstOffset } of snapshot?.producers ??
    []) {
    if (firstOffset < 0n || (markedUpTo.get(producerId) ?? -1n) >= (snapshot?.offset ?? 0n)) continue;
    open.set(producerId, {
      producerId,
      producerEpoch,
      lastProducerEpoch: producerEpoch,
      timestamp,
      isDoubtful: false,
      ...open.get(producerId),
      firstOffset,
    });
  }
  return [...open.values()].sort((a, b) => Number(a.firstOffset - b.firstOffset));
}
