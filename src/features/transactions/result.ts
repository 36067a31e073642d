// The result of `segscan transactions`. `--json` prints it.

import type { Finding } from "../../findings/finding.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Marker } from "../../format/batch/control-records.js";
import type { OpenTransaction } from "./open-transactions.js";

export interface TransactionReport extends OpenTransaction {
  /** `unknown`: its coordinator's records are not all here. */
  status: "in-flight" | "possibly-hanging" | "ended-elsewhere" | "unknown";
  transactionalId: string | null;
  coordinatorState: string | null;
  /** How its coordinator ended it, where the records prove that. */
  outcome: Marker | null;
  /** Whether it is possibly hanging, and its coordinator's records show that it was never committed. */
  isAbortSafe: boolean;
}

export interface PartitionTransactions {
  path: string;
  topic: string | null;
  partition: number | null;
  logEndOffset: bigint | null;
  /** The first open transaction pins it. */
  lastStableOffset: bigint;
  transactions: TransactionReport[];
}

/** Open transactions. `segscan transactions --json` prints it. */
export interface TransactionsReport {
  schemaVersion: 1;
  /** `damaged` also for a transaction that is possibly hanging. */
  verdict: Verdict;
  checkedPartitions: number;
  /** The shards of `__transaction_state` that were read whole, and those that have no files here. */
  stateShards: { read: number[]; absent: number[] };
  /** What could not be read, by its partition's path. */
  findings: (Finding & { path: string })[];
  /** The partitions with an open transaction. */
  partitions: PartitionTransactions[];
}
