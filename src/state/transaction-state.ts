// The state of each transactional id in `__transaction_state`: the last value wins, and a tombstone removes it.

import type { Batch } from "../format/batch/batch.js";
import type { Decoded } from "../format/messages/declare.js";
import { decodeRecord, TRANSACTION_STATES } from "../format/messages/internal-records.js";
import { TRANSACTION_RECORDS } from "../format/messages/state-schemas.js";

export interface TransactionEntry {
  transactionalId: string;
  /** Its producer id, and the one before if the epoch has just run out. */
  producerIds: bigint[];
  producerEpoch: number;
  state: string;
  /** As `topic-partition`. */
  partitions: string[];
}

export class TransactionStateReplay {
  readonly entries = new Map<string, TransactionEntry>();
  readonly undecodable: { offset: bigint; reason: string }[] = [];

  add(batch: Batch): void {
    for (const stored of batch.control ? [] : batch.records()) {
      const record = decodeRecord(TRANSACTION_RECORDS, stored);
      if (record.kind === "unknown-type") continue;
      if (record.kind === "malformed" || record.kind === "unknown-version") {
        const reason = record.kind === "malformed" ? record.reason : `its version is ${record.version}`;
        if (this.undecodable.length < 100) this.undecodable.push({ offset: stored.offset, reason });
        continue;
      }
      const { transactionalId } = record.key;
      if (record.kind === "tombstone") this.entries.delete(transactionalId);
      else this.entries.set(transactionalId, entryOf(transactionalId, record.value));
    }
  }
}

function entryOf(
  transactionalId: string,
  value: Decoded<typeof TRANSACTION_RECORDS.TransactionLog.value>,
): TransactionEntry {
  const { producerId, previousProducerId, transactionStatus, transactionPartitions } = value;
  return {
    transactionalId,
    producerIds: [producerId, previousProducerId].filter((id) => id >= 0n),
    producerEpoch: value.producerEpoch,
    state: TRANSACTION_STATES[transactionStatus] ?? String(transactionStatus),
    partitions: (transactionPartitions ?? []).flatMap(({ topic, partitionIds }) =>
      partitionIds.map((partition) => `${topic}-${partition}`),
    ),
  };
}
