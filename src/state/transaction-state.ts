// The state of each transactional id in `__transaction_state`: the last value wins, and a tombstone removes it.

import type { Batch } from "../format/batch/batch.js";
import type { Decoded } from "../format/messages/declare.js";
import { decodeRecord, TRANSACTION_STATES } from "../format/messages/internal-records.js";
import { TRANSACTION_RECORDS } from "../format/messages/state-schemas.js";
import { type TransactionEntry, TransactionHistory } from "./transaction-history.js";

export class TransactionStateReplay {
  readonly entries = new Map<string, TransactionEntry>();
  readonly undecodable: { offset: bigint; reason: string }[] = [];
  readonly history: TransactionHistory;
  private nextOffset = 0n;

  /** @param producerIds The producers whose history is kept. Without it, all are. */
  constructor(producerIds?: ReadonlySet<bigint>) {
    this.history = new TransactionHistory(producerIds);
  }

  add(batch: Batch): void {
    for (const stored of batch.control ? [] : batch.records()) {
      if (stored.offset !== this.nextOffset) this.history.addGap();
      this.nextOffset = stored.offset + 1n;
      const record = decodeRecord(TRANSACTION_RECORDS, stored);
      if (record.kind === "unknown-type") continue;
      if (record.kind === "malformed" || record.kind === "unknown-version") {
        const reason = record.kind === "malformed" ? record.reason : `its version is ${record.version}`;
        if (this.undecodable.length < 100) this.undecodable.push({ offset: stored.offset, reason });
        this.history.addGap();
        continue;
      }
      const { transactionalId } = record.key;
      if (record.kind === "tombstone") this.entries.delete(transactionalId);
      else {
        const entry = entryOf(transactionalId, record.value);
        this.entries.set(transactionalId, entry);
        this.history.add(entry);
      }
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
    raisesEpoch: value.clientTransactionVersion >= 2,
    startTimestamp: value.transactionStartTimestampMs,
    updateTimestamp: value.transactionLastUpdateTimestampMs,
  };
}
