// Finds the open transactions in some logs, and says which of them are hanging.

import { groupBy } from "../../base/collections.js";
import { findingOf } from "../../findings/finding.js";
import { isTrouble, verdictOf, worstVerdict } from "../../findings/verdict.js";
import { partitionKey, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { type Logs, onlyTopics } from "../../log/open-logs.js";
import { type CheckLogsOptions, checkLogs, checkPartitions } from "../check/check-logs.js";
import type { PartitionFacts } from "../check/facts.js";
import { type CheckedPartition, lastOffsetOf, observationsByPath } from "../check/result.js";
import { type Coordinators, readCoordinators } from "./coordinators.js";
import { type OpenTransaction, openTransactionsOf } from "./open-transactions.js";
import type { PartitionTransactions, TransactionReport, TransactionsReport } from "./result.js";
import { withStatus } from "./status.js";

/** A checked replica, with the transactions that are open at its end. */
interface Replica<Transaction = OpenTransaction> extends CheckedPartition {
  open: Transaction[];
}

const keepsFacts = (facts: PartitionFacts): boolean => !facts.name?.state && openTransactionsOf(facts).length > 0;
const withOpen = (found: CheckedPartition): Replica => ({
  ...found,
  open: found.facts ? openTransactionsOf(found.facts) : [],
});
const isHanging = ({ status }: TransactionReport): boolean => status === "possibly-hanging";

/** Finds which of a replica's transactions have ended in longer readings of the same log. */
function endedIn(longer: readonly Replica[], own: Replica): (transaction: OpenTransaction) => boolean {
  const starts = longer
    .filter((other) => (lastOffsetOf(other) ?? -1n) > (lastOffsetOf(own) ?? -1n))
    .map(({ open }) => new Set(open.map(({ firstOffset }) => firstOffset)));
  return ({ firstOffset }) => starts.some((open) => !open.has(firstOffset));
}

function withStatuses(replicas: readonly Replica[], coordinators: Coordinators): Replica<TransactionReport>[] {
  const keyOf = ({ partition: { name, path } }: Replica): string =>
    name === null || name.state !== null ? path : partitionKey(name);
  const healthy = groupBy(
    replicas.filter(({ verdict }) => verdict === "healthy"),
    keyOf,
  );
  return replicas.map((replica) => {
    const hasEnded = endedIn(healthy.get(keyOf(replica)) ?? [], replica);
    const open = replica.open.map((transaction): TransactionReport => {
      const report = withStatus(transaction, replica.partition.name, coordinators);
      return hasEnded(transaction) ? { ...report, status: "ended-elsewhere", isAbortSafe: false } : report;
    });
    return { ...replica, open };
  });
}

/**
 * Leaves out the transactions that ended while the files were read. A broker writes the marker before it records the
 * end, so one is hanging only if it is still open after its coordinator was read.
 */
async function withoutEnded(
  replicas: readonly Replica<TransactionReport>[],
  options: CheckLogsOptions,
): Promise<Replica<TransactionReport>[]> {
  const suspects = replicas.filter(({ open }) => open.some(isHanging)).map(({ partition }) => partition);
  const again = await checkPartitions(suspects, { ...options, keepsFacts, onProgress: undefined });
  const readings = groupBy(
    again.filter(({ verdict }) => verdict !== "incomplete").map(withOpen),
    (one) => one.partition,
  );
  return replicas.map((replica) => {
    const hasEnded = endedIn(readings.get(replica.partition) ?? [], replica);
    return { ...replica, open: replica.open.filter((transaction) => !hasEnded(transaction)) };
  });
}

function transactionsOf(replica: Replica<TransactionReport>): PartitionTransactions[] {
  const { partition, open: transactions } = replica;
  if (transactions[0] === undefined) return [];
  const { topic = null, partition: number = null } = partition.name ?? {};
  const last = lastOffsetOf(replica);
  const [logEndOffset, lastStableOffset] = [last === null ? null : last + 1n, transactions[0].firstOffset];
  return [{ path: partition.path, topic, partition: number, logEndOffset, lastStableOffset, transactions }];
}

/** `topics` narrows where transactions are looked for. The coordinators' records are read regardless. */
export async function findTransactions(
  logs: Logs,
  options: CheckLogsOptions & { topics?: readonly string[] | undefined } = {},
): Promise<TransactionsReport> {
  const checked = await checkLogs(onlyTopics(logs, options.topics), { ...options, keepsFacts });
  const replicas = checked.partitions.map(withOpen);
  const producerIds = new Set(replicas.flatMap(({ open }) => open.map(({ producerId }) => producerId)));
  // Read these after the logs, so that a transaction that starts meanwhile is not mistaken for an unknown one.
  const coordinators = await readCoordinators(logs, options, producerIds);
  const partitions = (await withoutEnded(withStatuses(replicas, coordinators), options)).flatMap(transactionsOf);

  const others = checked.partitions.filter(({ partition }) => partition.name?.topic !== TRANSACTIONS_TOPIC);
  const faults = observationsByPath({ ...checked, partitions: others }).filter(({ observation }) =>
    isTrouble(observation),
  );
  const ofCoordinators = verdictOf(coordinators.faults.map(({ observation }) => observation));
  return {
    schemaVersion: 1,
    verdict: partitions.some(({ transactions }) => transactions.some(isHanging))
      ? "damaged"
      : worstVerdict([checked.verdict, ofCoordinators]),
    checkedPartitions: checked.partitions.length,
    stateShards: coordinators.stateShards,
    findings: [...faults, ...coordinators.faults].map(({ path, observation }) => ({ ...findingOf(observation), path })),
    partitions,
  };
}
