// Finds the open transactions in some logs, and looks each up in its coordinator's records.

import { groupBy } from "../../base/collections.js";
import { findingOf } from "../../findings/finding.js";
import { isTrouble } from "../../findings/verdict.js";
import { partitionKey, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { type Logs, onlyTopics } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { type CheckLogsOptions, checkLogs } from "../check/check-logs.js";
import type { PartitionFacts } from "../check/facts.js";
import { type CheckedPartition, lastOffsetOf, observationsByPath } from "../check/result.js";
import { type Coordinators, readCoordinators } from "./coordinators.js";
import { type OpenTransaction, openTransactionsOf } from "./open-transactions.js";
import type { PartitionTransactions, TransactionReport, TransactionsReport } from "./result.js";

const UNFINISHED = ["Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"];

function withStatus(
  transaction: OpenTransaction,
  { name }: Partition,
  { byProducer, isWhole }: Coordinators,
): TransactionReport {
  const entry = byProducer.get(transaction.producerId);
  const about = {
    ...transaction,
    transactionalId: entry?.transactionalId ?? null,
    coordinatorState: entry?.state ?? null,
  };
  if (entry === undefined || name === null)
    return { ...about, status: isWhole && name !== null ? "possibly-hanging" : "unknown" };
  // Ending a transaction can raise the epoch by one. More than that is a later transaction.
  const isInFlight =
    entry.producerEpoch <= transaction.producerEpoch + 1 &&
    UNFINISHED.includes(entry.state) &&
    entry.partitions.includes(partitionKey(name));
  return { ...about, status: isInFlight ? "in-flight" : "possibly-hanging" };
}

/** A checked replica, with the transactions that are open at its end. */
interface Replica extends CheckedPartition {
  open: OpenTransaction[];
}

/** @param siblings All replicas of the same partition. */
function transactionsOf(
  replica: Replica,
  siblings: readonly Replica[],
  coordinators: Coordinators,
): PartitionTransactions[] {
  const { partition, open } = replica;
  if (open[0] === undefined) return [];
  const last = lastOffsetOf(replica);
  const longer = siblings.filter(
    (other) => (lastOffsetOf(other) ?? -1n) > (last ?? -1n) && other.verdict === "healthy",
  );
  const transactions = open.map((transaction): TransactionReport => {
    const hasEnded = longer.some(
      (other) => !other.open.some(({ firstOffset }) => firstOffset === transaction.firstOffset),
    );
    return { ...withStatus(transaction, partition, coordinators), ...(hasEnded && { status: "ended-elsewhere" }) };
  });
  const { topic = null, partition: number = null } = partition.name ?? {};
  const logEndOffset = last === null ? null : last + 1n;
  return [
    {
      path: partition.path,
      topic,
      partition: number,
      logEndOffset,
      lastStableOffset: open[0].firstOffset,
      transactions,
    },
  ];
}

/** `topics` narrows where transactions are looked for. The coordinators' records are read regardless. */
export async function findTransactions(
  logs: Logs,
  options: CheckLogsOptions & { topics?: readonly string[] | undefined } = {},
): Promise<TransactionsReport> {
  const keepsFacts = (facts: PartitionFacts): boolean => !facts.name?.state && openTransactionsOf(facts).length > 0;
  const checked = await checkLogs(onlyTopics(logs, options.topics), { ...options, keepsFacts });
  // Read these after the logs, so that a transaction that starts meanwhile is not mistaken for an unknown one.
  const coordinators = await readCoordinators(logs, options);
  const replicas = checked.partitions.map((found) => ({
    ...found,
    open: found.facts ? openTransactionsOf(found.facts) : [],
  }));
  const keyOf = ({ partition: { name, path } }: Replica): string =>
    name === null || name.state !== null ? path : partitionKey(name);
  const siblings = groupBy(replicas, keyOf);
  const partitions = replicas.flatMap((replica) =>
    transactionsOf(replica, siblings.get(keyOf(replica)) ?? [], coordinators),
  );

  const others = checked.partitions.filter(({ partition }) => partition.name?.topic !== TRANSACTIONS_TOPIC);
  const faults = observationsByPath({ ...checked, partitions: others }).filter(({ observation }) =>
    isTrouble(observation),
  );
  const isHanging = partitions.some(({ transactions }) =>
    transactions.some(({ status }) => status === "possibly-hanging"),
  );
  return {
    schemaVersion: 1,
    verdict: isHanging ? "damaged" : checked.verdict,
    checkedPartitions: checked.partitions.length,
    stateShards: coordinators.stateShards,
    findings: [...faults, ...coordinators.faults].map(({ path, observation }) => ({ ...findingOf(observation), path })),
    partitions,
  };
}
