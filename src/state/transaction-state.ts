// What `__transaction_state` says of each transactional id: the last value wins, and a tombstone removes it.
import type { Batch } from "../format/batch/batch.js";
import { TRANSACTIONS_TOPIC } from "../format/files/names.js";
import { type InternalDecoder, internalDecoderFor, TRANSACTION_STATES } from "../format/messages/internal-records.js";
import type { Struct } from "../format/messages/schema.js";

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
  private readonly decode = internalDecoderFor(TRANSACTIONS_TOPIC) as InternalDecoder;

  add(batch: Batch): void {
    for (const stored of batch.control ? [] : batch.records()) {
      const record = this.decode(stored);
      if (record.kind === "unknown-type") continue;
      if (record.kind === "malformed" || record.kind === "unknown-version") {
        const reason = record.kind === "malformed" ? record.reason : `its version is ${record.version}`;
        if (this.undecodable.length < 100) this.undecodable.push({ offset: stored.offset, reason });
        continue;
      }
      const transactionalId = record.key?.transactionalId as string;
      if (record.kind === "tombstone") this.entries.delete(transactionalId);
      else this.entries.set(transactionalId, entryOf(transactionalId, record.value));
    }
  }
}

function entryOf(transactionalId: string, value: Struct): TransactionEntry {
  const { producerId, previousProducerId, transactionStatus, transactionPartitions } = value;
  return {
    transactionalId,
    producerIds: [producerId as bigint, previousProducerId as bigint].filter((id) => id >= 0n),
    producerEpoch: value.producerEpoch as number,
    state: TRANSACTION_STATES[transactionStatus as number] ?? String(transactionStatus),
    partitions: ((transactionPartitions ?? []) as Struct[]).flatMap(({ topic, partitionIds }) =>
      (partitionIds as number[]).map((partition) => `${topic}-${partition}`),
    ),
  };
}
