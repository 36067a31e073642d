// Looks an open transaction up in its coordinator's records.

import { type PartitionName, partitionKey } from "../../format/files/names.js";
import type { TransactionEntry } from "../../state/transaction-history.js";
import { type Coordinators, coordinatorOutcome, rulesOutCommit } from "./coordinators.js";
import type { OpenTransaction } from "./open-transactions.js";
import type { TransactionReport } from "./result.js";

const ENDING = ["PrepareCommit", "PrepareAbort", "PrepareEpochFence"];

function isInFlight({ producerEpoch }: OpenTransaction, entry: TransactionEntry, key: string): boolean {
  if (!entry.partitions.includes(key)) return false;
  // Only its end can raise the epoch, and by one. Any other rise is a later transaction.
  if (ENDING.includes(entry.state)) return entry.producerEpoch <= producerEpoch + 1;
  return entry.state === "Ongoing" && entry.producerEpoch <= producerEpoch;
}

export function withStatus(
  transaction: OpenTransaction,
  name: PartitionName | null,
  coordinators: Coordinators,
): TransactionReport {
  const { producerId, producerEpoch, lastProducerEpoch, timestamp } = transaction;
  const entry = coordinators.byProducer.get(producerId);
  const unknown: TransactionReport = {
    ...transaction,
    transactionalId: entry?.transactionalId ?? null,
    coordinatorState: entry?.state ?? null,
    status: "unknown",
    outcome: null,
    isAbortSafe: false,
  };
  if (name === null || (entry === undefined && !coordinators.isWhole)) return unknown;
  const key = partitionKey(name);
  if (entry !== undefined && isInFlight(transaction, entry, key)) return { ...unknown, status: "in-flight" };
  // One marker would end several transactions, which need not have ended alike.
  if (lastProducerEpoch !== producerEpoch) return { ...unknown, status: "possibly-hanging" };
  // The time of an earlier write only adds to the transactions that this one could be.
  const writes = { producerId, producerEpoch, lastTimestamp: timestamp };
  return {
    ...unknown,
    status: "possibly-hanging",
    outcome: coordinatorOutcome(coordinators, writes, key)?.outcome ?? null,
    isAbortSafe: rulesOutCommit(coordinators, writes, key),
  };
}
