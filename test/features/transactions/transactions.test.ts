import { expect, it } from "vitest";
import { formatTransactions } from "../../../src/features/transactions/text.js";
import { findTransactions } from "../../../src/features/transactions/transactions.js";
import { encodeProducerSnapshot } from "../../../src/format/files/side-indexes.js";
import { openLogs } from "../../../src/log/open-logs.js";
import { join } from "../../support/batches.js";
import { zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { inTransaction, internal, logOf } from "../../support/internal.js";
import { logsOf, storageOf } from "../../support/logs.js";
import { under } from "../../support/repair.js";
import { coordinatorRecord, coordinatorTransaction } from "../../support/transaction-state.js";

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

const V2 = { version: 2 };
const written = (producerEpoch) => ({ ...inTransaction(7, {}), producerEpoch });
const [committed, aborted] = ["Commit", "Abort"].map((end) => (epoch) => coordinatorTransaction(end, epoch, V2));
const afterCompaction = (records) => records.map((record, at) => ({ ...record, delta: 5 + at }));
const other = [coordinatorRecord("Empty", 0, { producerId: 8 })];
const textOf = (report) => formatTransactions(report, { color: false, columns: 1000 });
const ABORT = "kafka-transactions --bootstrap-server HOST:9092 abort --topic t --partition 0 --start-offset 0";
const repair = (outcome) => `segscan repair t-0 --outcome t-0:0=${outcome}`;

it.each([
  ["committed it", [3], committed(3), [repair("commit")]],
  ["committed it, and has the next one open", [3], [...committed(3), committed(4)[0]], [repair("commit")]],
  ["aborted it", [3], afterCompaction(aborted(3)), [ABORT]],
  ["aborted it, and committed the next one here", [3, 4], [...aborted(3), ...committed(4)], [repair("OUTCOME")]],
  [
    "committed one and aborted one in its epoch",
    [3],
    [...coordinatorTransaction("Commit", 3), ...coordinatorTransaction("Abort", 3, { start: 20 })],
    [repair("OUTCOME")],
  ],
  ["remembers only later ones", [3], afterCompaction(aborted(5)), [repair("OUTCOME")]],
  [
    "remembers its time, and no such transaction",
    [3],
    afterCompaction([...committed(2), ...coordinatorTransaction("Commit", 3, { ...V2, topic: "u" })]),
    [ABORT],
  ],
  ["never knew the producer", [3], other, [ABORT]],
  ["may have forgotten the producer", [3], afterCompaction(other), [repair("OUTCOME")]],
  ["is not here", [3], null, []],
])("advises on a transaction whose coordinator %s", async (_, epochs, records, expected) => {
  const log = { [`t-0/${logName(0)}`]: logOf(epochs.map(written)) };
  const [ask, ...rest] = textOf(await find({ ...log, ...(records && withState(...records)) })).match(
    /(?<=^ {4})(kafka-transactions|segscan) .*/gm,
  );
  expect([ask.split(" ")[3], rest]).toEqual(["find-hanging", expected]);
});

it("sees that an open transaction goes on under a later epoch in the next segment", async () => {
  const files = { [`t-0/${logName(0)}`]: logOf([written(3)]), [`t-0/${logName(1)}`]: logOf([written(4)], 1) };
  const { partitions } = await find({ ...files, ...withState(...aborted(3), ...committed(4)) });
  expect(partitions[0].transactions).toMatchObject([{ lastProducerEpoch: 4, outcome: null, isAbortSafe: false }]);
});

it("says how to make find-hanging list a recent transaction", async () => {
  expect(textOf(await find({}))).toMatch(/--max-transaction-timeout MINUTES:\n.* find-hanging --topic t --partition 0/);
});

const HANGING = ["7 possibly-hanging"];
it.each([
  ["gains its marker", (log) => join(log, logOf([{ commit: true, producerId: 7, producerEpoch: 4 }], 1)), []],
  ["gains other records", (log) => join(log, logOf([[{}]], 1)), HANGING],
  ["is emptied", () => Buffer.alloc(0), HANGING],
  ["grows, with its start unreadable", () => undefined, HANGING, logOf([[{}]], 1)],
])("judges a transaction whose log %s while its coordinator is read", async (_, change, expected, next = undefined) => {
  const [path, nextPath, log] = [`t-0/${logName(0)}`, `t-0/${logName(1)}`, logOf([written(3)])];
  const storage = storageOf({ [path]: log, ...(next && { [nextPath]: "" }), ...withState(...committed(3)) });
  const open = storage.open.bind(storage);
  storage.open = (opened) => {
    if (opened.startsWith("__transaction_state")) storage.files.set(path, change(log)).set(nextPath, next);
    return open(opened);
  };
  expect(statuses(await findTransactions(await openLogs(storage, [""]), { topics: ["t"] }))).toEqual(expected);
});

it("counts damage in the coordinator's log, whatever the topics asked for", async () => {
  const shard = { [`__transaction_state-0/${logName(0)}`]: zero(70, 20)(logOf([committed(3), committed(4)])) };
  const logs = await logsOf({ [`t-0/${logName(0)}`]: data, ...shard });
  expect((await findTransactions(logs, { topics: ["t"] })).verdict).toBe("damaged");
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
