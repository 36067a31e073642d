// Repairs that must respect what Kafka keeps outside the log: coordinators, remote segments, topic ids and snapshots.

import { describe, expect, it } from "vitest";
import { parseProducerSnapshot } from "../../../src/format/files/side-indexes.js";
import { batch, join, marker, smallBatch, smallSegment } from "../../support/batches.js";
import { flipBit, zero } from "../../support/damage.js";
import { fixture, logName } from "../../support/files.js";
import { logOf } from "../../support/internal.js";
import { batchesIn, filesIn, repaired, under } from "../../support/repair.js";
import { coordinatorTransaction } from "../../support/transaction-state.js";

const LOGS = "test/fixtures/kafka-4.4/logs";
const EPOCHS = "leader-epoch-checkpoint";
const checkpoint = (...lines) => `0\n${lines.length}\n${lines.map((line) => `${line}\n`).join("")}`;
const transactional = (offset, fields) =>
  smallBatch(offset, { producerId: 7, sequence: 0, attributes: 0x10, ...fields });

describe("--outcome", () => {
  const open = { [logName(0)]: join(smallBatch(0), transactional(2)) };
  const decided = (files, key, outcome) => repaired(files, { outcomes: new Map([[key, outcome]]) });

  it("ends a transaction whose marker a crash cut off", async () => {
    const { all, cautions } = await decided(open, "t-0:2", "commit");
    expect([all[0], cautions]).toMatchObject([
      { action: "write-marker", offset: 4n, source: "user" },
      ["log-extended"],
    ]);
  });

  it("is refused where no transaction starts", async () => {
    expect((await decided(open, "t-0:3", "abort")).obstacles).toEqual(["no-such-transaction"]);
    await expect(decided(open, "u-0:2", "abort")).rejects.toThrow(/names u-0/);
    await expect(decided(open, "", "abort")).rejects.toThrow(/--outcome t-0:2=abort/);
  });

  it("is refused against the transaction's own marker", async () => {
    const ended = { [logName(0)]: join(open[logName(0)], marker({ offset: 4, producerId: 7, commit: true })) };
    expect((await decided(ended, "t-0:2", "abort")).obstacles).toEqual(["outcome-contradicted"]);
  });
});

describe("a lost commit marker, beside a real coordinator's records", () => {
  const { directory, batches } = fixture("transactional-0");
  const original = filesIn(directory);
  const commits = batches.filter(({ control, file, position }) => control && original[file][position + 69] === 1);
  const { file, position, size, baseOffset } = commits.at(-1);
  const files = { ...original, [file]: zero(position, size)(original[file]) };
  const options = {
    name: "transactional-0",
    beside: under("__transaction_state-0", filesIn(`${LOGS}/__transaction_state-0`)),
  };

  it("is written as the broker wrote it", async () => {
    const result = await repaired(files, { ...options, needsOutcomes: true });
    const written = batchesIn(result.files).find((bytes) => bytes.readBigInt64BE(0) === BigInt(baseOffset));
    expect(result.all.find(({ action }) => action === "write-marker")).toMatchObject({
      outcome: "commit",
      source: "coordinator",
    });
    // The producer's id and epoch.
    expect(written.subarray(43, 53)).toEqual(original[file].subarray(position + 43, position + 53));
  });

  it("cannot be decided otherwise", async () => {
    const { obstacles } = await repaired(files, { ...options, outcomes: new Map([["", "abort"]]) });
    expect(obstacles).toEqual(["outcome-contradicted"]);
  });
});

describe("lost markers of one producer", () => {
  const coordinator = (...transactions) => ({ [`__transaction_state-0/${logName(0)}`]: logOf([transactions.flat()]) });
  const lostMarker = Buffer.alloc(78);
  const markersIn = ({ all }) =>
    all.flatMap(({ action, outcome, offset }) => (action === "write-marker" ? `${outcome} ${offset}` : []));

  it("each get their own outcome, though the next that survives matches the first", async () => {
    const [first, second, third] = [3, 4, 5].map((producerEpoch, at) => transactional(3 * at, { producerEpoch }));
    const last = marker({ offset: 8, producerId: 7, producerEpoch: 6, commit: true });
    const beside = coordinator(
      ...["Commit", "Abort", "Commit"].map((outcome, at) => coordinatorTransaction(outcome, 3 + at, { version: 2 })),
    );
    const result = await repaired(
      { [logName(0)]: join(first, lostMarker, second, lostMarker, third, last) },
      { beside },
    );
    expect(markersIn(result)).toEqual(["commit 2", "abort 5"]);
  });

  it("are aborted with a caution where one epoch had a commit too", async () => {
    const beside = coordinator(coordinatorTransaction("Commit", 0), coordinatorTransaction("Abort", 0, { start: 20 }));
    const files = { [logName(0)]: join(transactional(0), lostMarker, smallBatch(3)) };
    const result = await repaired(files, { beside, outcomes: new Map([["", "abort"]]) });
    expect([markersIn(result), result.cautions[0]]).toEqual([["abort 2"], "may-have-committed"]);
  });
});

describe("the epoch checkpoint", () => {
  const local = { [logName(100)]: join([100, 102, 104].map((offset) => smallBatch(offset, { epoch: 5 }))) };
  const stopped = { ".kafka_cleanshutdown": "" };
  const tiered = { ...stopped, "log-start-offset-checkpoint": checkpoint("t 0 10") };

  it("keeps the entries of remote segments", async () => {
    const { files } = await repaired({ ...local, [EPOCHS]: checkpoint("1 10", "2 50", "4 100") }, { beside: tiered });
    expect(String(files[EPOCHS])).toBe(checkpoint("1 10", "2 50", "5 100"));
  });

  it("is not rebuilt without them, or with a warning where nothing shows tiering", async () => {
    const files = { ...local, [EPOCHS]: "garbage" };
    expect((await repaired(files, { beside: tiered })).obstacles).toEqual(["tiered-epochs"]);
    expect(await repaired(files)).toMatchObject({ obstacles: [], cautions: ["may-be-tiered"] });
  });

  it("is mended together with damage in the segment that contradicts it", async () => {
    const { files } = await repaired(
      { [logName(0)]: zero(200, 100)(smallSegment(6)), [EPOCHS]: checkpoint("3 0") },
      { beside: stopped },
    );
    expect(String(files[EPOCHS])).toBe(checkpoint("0 0"));
  });
});

describe("--topic-id", () => {
  const [oldId, topicId] = ["B", "C"].map((letter) => `${letter.repeat(21)}A`);
  const moved = (log, more) =>
    repaired({ [logName(0)]: log, "partition.metadata": `version: 0\ntopic_id: ${oldId}` }, { topicId, ...more });

  it("forgets the old cluster's producers, and warns of high epochs", async () => {
    const beside = { "recovery-point-offset-checkpoint": checkpoint("t 0 0", "u 0 9") };
    const { files, after, cautions } = await moved(batch({ producerId: 0, sequence: 0, epoch: 4 }), { beside });
    expect([files[logName(1)].length, parseProducerSnapshot(files[logName(1, ".snapshot")])]).toEqual([0, []]);
    expect(String(after["logs/recovery-point-offset-checkpoint"])).toBe(checkpoint("u 0 9", "t 0 1"));
    expect([String(files["partition.metadata"]).slice(-22), cautions]).toEqual([
      topicId,
      ["high-leader-epoch", "old-producers"],
    ]);
  });

  it("needs a decision on a transaction that no new coordinator will end", async () => {
    expect((await moved(transactional(0))).obstacles).toEqual(["old-transaction"]);
    expect((await moved(transactional(0), { outcomes: new Map([["t-0:0", "abort"]]) })).obstacles).toEqual([]);
  });

  it("is refused against the metadata log", async () => {
    const beside = under("__cluster_metadata-0", filesIn(`${LOGS}/__cluster_metadata-0`));
    const { plan } = await repaired(filesIn(`${LOGS}/orders-0`), { name: "orders-0", beside, topicId });
    expect(plan.directories.find(({ topic }) => topic === "orders").obstacles).toMatchObject([
      { code: "other-topic-id" },
    ]);
  });
});

describe("the metadata log", () => {
  const name = "__cluster_metadata-0";
  const original = filesIn(`${LOGS}/${name}`);
  const [FIRST, log] = ["00000000000000000000-0000000000.checkpoint", original[logName(0)]];
  const starts = batchesIn(original).map((bytes) => [bytes.byteOffset - log.byteOffset, bytes.readBigInt64BE(0)]);
  const [position, offset] = starts[10];
  const NEWER = logName(offset, "-0000000001.checkpoint");
  // The first snapshot's control batches around the log's records up to there, numbered from 0.
  const [opening, footer] = [batchesIn({ [logName(0)]: original[FIRST] })].flatMap((all) => [
    all.slice(0, -1),
    all.at(-1),
  ]);
  let next = 0n;
  const snapshot = Buffer.concat(
    [
      ...opening,
      ...batchesIn(original)
        .slice(0, 10)
        .filter((bytes) => !(bytes[22] & 0x20)),
      footer,
    ].map((bytes) => {
      const copy = Buffer.from(bytes);
      copy.writeBigInt64BE(next);
      copy.writeInt32BE(0, 12);
      next += BigInt(copy.readInt32BE(23) + 1);
      return copy;
    }),
  );
  const flipped = flipBit(snapshot.length - 3)(snapshot);

  it("has a snapshot's flipped bit put back, or else does without that snapshot", async () => {
    const files = { ...original, [NEWER]: flipped };
    expect((await repaired(files, { name, fixBits: true })).files[NEWER]).toEqual(snapshot);
    expect(await repaired(files, { name })).toMatchObject({ steps: ["drop-snapshot"], files: original });
  });

  it("keeps its first snapshot, however damaged", async () => {
    expect((await repaired({ ...original, [FIRST]: flipped }, { name })).steps).toEqual(["leave"]);
  });

  it("starts at a snapshot that covers a hole, and is refused without one", async () => {
    const holed = { ...original, [logName(0)]: zero(starts[3][0], starts[4][0] - starts[3][0])(log) };
    expect((await repaired(holed, { name })).obstacles).toEqual(["metadata-gap"]);
    const { files, plan } = await repaired({ ...holed, [NEWER]: snapshot }, { name, acceptLoss: false });
    expect([files[logName(0)], files[logName(offset)], plan.status]).toEqual([
      undefined,
      log.subarray(position),
      "ready",
    ]);
  });
});
