import { expect, it } from "vitest";
import { formatTransactions } from "../../../src/features/transactions/text.js";
import { findTransactions } from "../../../src/features/transactions/transactions.js";
import { encodeProducerSnapshot } from "../../../src/format/files/side-indexes.js";
import { join } from "../../support/batches.js";
import { zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { inTransaction, internal, logOf } from "../../support/internal.js";
import { logsOf } from "../../support/logs.js";
import { under } from "../../support/repair.js";

const data = logOf([
  [{}],
  inTransaction(7, {}),
  inTransaction(8, {}),
  { commit: true, producerId: 8 },
  inTransaction(9, {}),
  [{}],
]);
const state = (transactionalId, producerId, transactionStatus, topic = "t", producerEpoch = 0) =>
  internal(
    "__transaction_state",
    "TransactionLog",
    { transactionalId },
    { producerId, producerEpoch, transactionStatus, transactionPartitions: [{ topic, partitionIds: [0] }] },
  );
const find = async (files) => findTransactions(await logsOf({ [`t-0/${logName(0)}`]: data, ...files }));
const withState = (...records) => ({ [`__transaction_state-0/${logName(0)}`]: logOf([records]) });
const statuses = ({ partitions }) =>
  partitions.flatMap(({ transactions }) => transactions.map(({ producerId, status }) => `${producerId} ${status}`));

it.each([
  ["no coordinator's records", {}, "healthy", ["7 unknown", "9 unknown"]],
  ["both ongoing", withState(state("a", 7, 1), state("b", 9, 2)), "healthy", ["7 in-flight", "9 in-flight"]],
  [
    "one complete",
    withState(state("a", 7, 1), state("a", 7, 4), state("b", 9, 1)),
    "damaged",
    ["7 possibly-hanging", "9 in-flight"],
  ],
  [
    "one ongoing elsewhere, one unheard of",
    withState(state("a", 7, 1, "u"), state("b", 5, 1)),
    "damaged",
    ["7 possibly-hanging", "9 possibly-hanging"],
  ],
  [
    "a later epoch",
    withState(state("a", 7, 1, "t", 2), state("b", 9, 2, "t", 1)),
    "damaged",
    ["7 possibly-hanging", "9 in-flight"],
  ],
  [
    "a shard that was cut",
    {
      ...withState(state("a", 5, 1)),
      [`__transaction_state-0/${logName(9, ".snapshot")}`]: encodeProducerSnapshot([]),
    },
    "healthy",
    ["7 unknown", "9 unknown"],
  ],
  [
    "a longer replica",
    { [`z/t-0/${logName(0)}`]: join(data, logOf([{ commit: true, producerId: 7 }], 6)) },
    "healthy",
    ["7 ended-elsewhere", "9 unknown", "9 unknown"],
  ],
  [
    "two replicas of the coordinator's log",
    {
      ...withState(state("a", 7, 1), state("b", 9, 1), state("a", 7, 4)),
      ...under("z", withState(state("a", 7, 1), state("b", 9, 1))),
    },
    "damaged",
    ["7 possibly-hanging", "9 in-flight"],
  ],
  ["one shard of 50", withState(state("2", 7, 1)), "healthy", ["7 in-flight", "9 unknown"]],
])("judges open transactions with %s", async (_, files, verdict, expected) => {
  const report = await find(files);
  expect([report.verdict, statuses(report), report.partitions[0].lastStableOffset]).toEqual([verdict, expected, 1n]);
});

it("prints find-hanging before the exact abort command", async () => {
  const text = formatTransactions(await find({}), { color: false, columns: 100 });
  expect(text).toMatch(/find-hanging --topic t --partition 0\n.*\n.* abort --topic t --partition 0 --start-offset 1\n/);
});

it("takes a start that retention has deleted from the snapshot, and doubts a marker across damage", async () => {
  const producer = {
    producerId: 7n,
    producerEpoch: 0,
    lastSequence: 0,
    lastOffset: 40n,
    offsetDelta: 0,
    timestamp: 1n,
    coordinatorEpoch: 0,
  };
  const files = {
    [`t-0/${logName(50)}`]: zero(70, 20)(logOf([inTransaction(7, {}), [{}], [{}]], 50)),
    [`t-0/${logName(50, ".snapshot")}`]: encodeProducerSnapshot([{ ...producer, transactionFirstOffset: 40n }]),
  };
  expect((await findTransactions(await logsOf(files))).partitions).toMatchObject([
    { transactions: [{ firstOffset: 40n, isDoubtful: true }] },
  ]);
});
