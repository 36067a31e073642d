import { expect, it } from "vitest";
import {
  coordinatorOutcome,
  mayHaveCommitted,
  readCoordinators,
} from "../../../src/features/transactions/coordinators.js";
import { TIME } from "../../support/batches.js";
import { logName } from "../../support/files.js";
import { logOf } from "../../support/internal.js";
import { logsOf } from "../../support/logs.js";
import { coordinatorRecord as state, coordinatorTransaction as transaction } from "../../support/transaction-state.js";

const HOUR = 3_600_000;
const [begin, v2] = [state("Empty", 3), { version: 2 }];

// The writes have epoch 3. Each row gives the proven outcome, and whether they may have been committed.
it.each([
  ["version 2: a commit, then an abort", [transaction("Commit", 3, v2), transaction("Abort", 4, v2)], "commit 4", true],
  [
    "version 2: an abort between commits",
    [transaction("Commit", 2, v2), transaction("Abort", 3, v2), transaction("Commit", 4, v2)],
    "abort 4",
    false,
  ],
  ["version 2: only the completed commit", [state("CompleteCommit", 4, v2)], "commit 4", true],
  ["version 2: only a later commit", [state("CompleteCommit", 5, v2)], null, false],
  ["version 2: still open", [transaction("Commit", 2, v2), state("Ongoing", 3, v2)], null, false],
  ["an old producer that version 2 timed out", [state("Ongoing", 3), state("PrepareAbort", 4, v2)], null, false],
  ["commits alone", [begin, transaction("Commit", 3), transaction("Commit", 3, { start: 20 })], "commit 3", true],
  [
    "a commit and an abort in one epoch",
    [begin, transaction("Commit", 3), transaction("Abort", 3, { start: 20 })],
    null,
    true,
  ],
  [
    "an abort, and a commit elsewhere",
    [begin, transaction("Abort", 3), transaction("Commit", 3, { start: 20, topic: "u" })],
    "abort 3",
    false,
  ],
  [
    "an abort long after a commit",
    [transaction("Commit", 3, { start: -2 * HOUR }), transaction("Abort", 3)],
    "abort 3",
    false,
  ],
  ["an abort whose predecessors are compacted away", [transaction("Abort", 3)], null, false],
  ["a commit that ended before the write", [begin, transaction("Commit", 3, { start: -100 })], null, true],
  ["a timeout", [begin, state("Ongoing", 3), state("PrepareAbort", 4), state("CompleteAbort", 4)], "abort 4", false],
  [
    "a gap in the history",
    [begin, transaction("Abort", 3).map((record, at) => ({ ...record, delta: 5 + at }))],
    null,
    false,
  ],
])("finds the outcome after %s", async (_, records, expected, isMaybeCommitted) => {
  const coordinators = await coordinatorsOf(records.flat());
  const writes = { producerId: 7n, producerEpoch: 3, lastTimestamp: BigInt(TIME + 5) };
  const proven = coordinatorOutcome(coordinators, writes, "t-0");
  expect([proven && `${proven.outcome} ${proven.markerEpoch}`, mayHaveCommitted(coordinators, writes, "t-0")]).toEqual([
    expected,
    isMaybeCommitted,
  ]);
});

async function coordinatorsOf(records) {
  return readCoordinators(await logsOf({ [`__transaction_state-0/${logName(0)}`]: logOf([records]) }), {});
}

it("follows a commit that used up the producer's epochs", async () => {
  const coordinators = await coordinatorsOf([
    state("CompleteCommit", 0, { ...v2, producerId: 8, previousProducerId: 7 }),
  ]);
  const outcomeOf = (producerId, producerEpoch) =>
    coordinatorOutcome(coordinators, { producerId, producerEpoch, lastTimestamp: 0n }, "t-0");
  expect([outcomeOf(7n, 32766), outcomeOf(8n, 0)]).toEqual([{ outcome: "commit", markerEpoch: 32767 }, null]);
});
