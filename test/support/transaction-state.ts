// Spells what a transaction coordinator writes.
import { TRANSACTION_STATES } from "../../src/format/messages/internal-records.js";
import { TIME } from "./batches.js";
import { internal } from "./internal.js";

/** A record of producer 7. */
export const coordinatorRecord = (name, producerEpoch, { version = 0, start = 0, topic = "t", ...fields } = {}) =>
  internal(
    "__transaction_state",
    "TransactionLog",
    { transactionalId: "a" },
    {
      producerId: 7,
      producerEpoch,
      transactionStatus: TRANSACTION_STATES.indexOf(name),
      transactionPartitions: /Ongoing|Prepare/.test(name) ? [{ topic, partitionIds: [0] }] : [],
      transactionStartTimestampMs: TIME + start,
      transactionLastUpdateTimestampMs: TIME + start + 10,
      clientTransactionVersion: version,
      ...fields,
    },
    1,
  );

/** The three records of one transaction, whose data has this epoch. */
export function coordinatorTransaction(outcome, epoch, about = {}) {
  const markerEpoch = about.version === 2 ? epoch + 1 : epoch;
  return [
    coordinatorRecord("Ongoing", epoch, about),
    coordinatorRecord(`Prepare${outcome}`, markerEpoch, about),
    coordinatorRecord(`Complete${outcome}`, markerEpoch, about),
  ];
}
