// Faults of whole files and of side files, in partitions that a real broker wrote.

import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { planSentence } from "../../../src/features/repair/text.js";
import { join, offsetIndex, repeatedBatches, smallBatch, smallSegment } from "../../support/batches.js";
import { append, cutAt, flipBit, overwrite, zero } from "../../support/damage.js";
import { fixture, logName } from "../../support/files.js";
import { brief } from "../../support/findings.js";
import { reportOn, storageOf } from "../../support/logs.js";
import { batchesIn, filesIn, repaired, under } from "../../support/repair.js";

const LOGS = "test/fixtures/kafka-4.4/logs";
const [orders, compacted] = ["orders-0", "compacted-0"].map((name) => filesIn(`${LOGS}/${name}`));
const checkpoint = (...lines) => `0\n${lines.length}\n${lines.map((line) => `${line}\n`).join("")}`;
const stoppedAt = (end) => ({
  ".kafka_cleanshutdown": "",
  "recovery-point-offset-checkpoint": checkpoint(`t 0 ${end}`),
});
const from = (files) => ({ replicas: ["b"], others: under("b/t-0", files) });
const edited = (files, name, edit) => ({ ...files, [name]: edit(files[name]) });
const without = (files, pattern) => Object.fromEntries(Object.entries(files).filter(([name]) => !pattern.test(name)));
const lostIn = ({ plan }) =>
  plan.directories.flatMap(({ account }) => account.lostOffsets.map(({ first, last }) => `${first}..${last}`));

async function errorsIn(files, beside = {}) {
  const report = await reportOn(storageOf({ ...under("logs/t-0", files), ...under("logs", beside) }), ["logs"], {});
  return report.partitions[0].findings.filter(({ severity }) => severity === "error").map(brief);
}

describe("with an intact replica, every batch comes back after", () => {
  it.each([
    ["a segment is overwritten by the next", { ...orders, [logName(83)]: orders[logName(166)] }],
    ["a segment is another topic's", { ...orders, [logName(0)]: readFileSync(`${LOGS}/v2-none-0/${logName(0)}`) }],
    ["two segments are swapped", { ...orders, [logName(0)]: orders[logName(83)], [logName(83)]: orders[logName(0)] }],
    ["the first segment is gone", without(orders, /^0+\.log/)],
    [
      "a segment and a batch are gone",
      edited(without(orders, /83\./), logName(0), (log) => join(batchesIn({ ".log": log }).toSpliced(5, 1))),
    ],
    [
      "a tail is torn, and the index's last entry wrong",
      edited(edited(orders, logName(166), cutAt(30_000)), logName(166, ".index"), flipBit(96, 5)),
    ],
  ])("%s", async (_, files) => {
    const result = await repaired(files, { ...from(orders), beside: stoppedAt(242), acceptLoss: false });
    expect([result.obstacles, join(batchesIn(result.files)).equals(join(batchesIn(orders)))]).toEqual([[], true]);
  });
});

describe("with no replica", () => {
  const renamed = { ...without(orders, /83\.log/), [logName(90)]: orders[logName(83)] };
  const joined = { ...edited(orders, logName(0), append(orders[logName(83)])), [logName(83)]: Buffer.alloc(0) };
  const twice = join(batchesIn(orders).flatMap((bytes, at) => (at === 5 || at === 20 ? [bytes, bytes] : [bytes])));

  it.each([
    ["a renamed segment", renamed],
    ["a segment that was appended to the one before", joined],
    ["two batches that were written twice", { [logName(0)]: twice }],
    ["junk after the end that a clean stop recorded", edited(orders, logName(166), append(Buffer.alloc(1500, "x")))],
  ])("nothing is lost to %s", async (_, files) => {
    const result = await repaired(files, { beside: stoppedAt(242), acceptLoss: false });
    expect([planSentence(result.plan), batchesIn(result.files).length]).toEqual([
      "No record would be lost.",
      batchesIn(orders).length,
    ]);
  });

  it("a segment that is overwritten by the next is lost", async () => {
    expect(lostIn(await repaired({ ...orders, [logName(83)]: orders[logName(166)] }))).toEqual(["83..165"]);
  });

  it("a misplaced run that outlasts the wait for later batches costs only what it overwrote", async () => {
    const log = repeatedBatches(2400, 10_000);
    const size = log.length / 2400;
    const index = offsetIndex(...Array.from({ length: 2399 }, (_, at) => [at + 1, (at + 1) * size]));
    const moved = overwrite(100 * size + 50, log.subarray(1200 * size + 9, 2200 * size))(log);
    const [error, ...others] = await errorsIn({ [logName(0)]: moved, [logName(0, ".index")]: index });
    expect([error.split(" lost ")[1], others]).toEqual(["100..1100", []]);
  });
});

describe("a replica", () => {
  it("is refused where a torn header shows that it followed another leader", async () => {
    const own = cutAt(240)(join(smallSegment(2), smallBatch(4, { epoch: 1, time: 9 })));
    const beside = { "recovery-point-offset-checkpoint": checkpoint("t 0 10") };
    const result = await repaired({ [logName(0)]: own }, { ...from({ [logName(0)]: smallSegment(9) }), beside });
    expect([result.cautions[0], lostIn(result)]).toEqual(["epochs-differ", ["4..9"]]);
  });

  it("fills a torn tail up to a new epoch's start, and leaves the end unknown", async () => {
    const files = { [logName(0)]: cutAt(240)(smallSegment(6)), "leader-epoch-checkpoint": checkpoint("0 0", "1 12") };
    const beside = { "recovery-point-offset-checkpoint": checkpoint("t 0 8") };
    const result = await repaired(files, { ...from({ [logName(0)]: smallSegment(6) }), beside });
    expect([result.obstacles, lostIn(result)]).toEqual([[], ["12..null"]]);
  });

  it("does not excuse what this log's index names, by lacking it too", async () => {
    const emptied = edited(compacted, logName(74), cutAt(0));
    const replica = without(emptied, /74\.(time)?index/);
    expect(lostIn(await repaired(emptied, from(replica)))).toEqual(["74..151"]);
  });

  it("fills no gap that the cleaner may have made, and then promises nothing", async () => {
    const files = edited(without(compacted, /74\./), logName(152), zero(4096, 512));
    const { cautions, plan } = await repaired(files, from(compacted));
    expect([cautions, planSentence(plan)]).toEqual([
      ["gaps-not-filled"],
      expect.stringMatching(/No record that could be counted/),
    ]);
  });

  it("can give a record that --drop-offsets then removes", async () => {
    const options = { ...from(orders), dropOffsets: [{ first: 36n, last: 36n }] };
    const result = await repaired(edited(orders, logName(0), zero(16_384, 4096)), options);
    expect([result.obstacles, lostIn(result)]).toEqual([[], ["36..36"]]);
  });
});

it("refuses --drop-offsets for any record of a legacy wrapper", async () => {
  const files = filesIn(fixture("v1-gzip-0", "2.8").directory);
  expect((await repaired(files, { dropOffsets: [{ first: 5n, last: 5n }] })).obstacles).toEqual([
    "cannot-drop-records",
  ]);
});

it("names a damaged directory that the broker has set aside", async () => {
  const name = `t-0.${"0".repeat(32)}-future`;
  expect((await repaired(edited(orders, logName(0), zero(16_384, 4096)), { name })).steps).toEqual(["leave"]);
});

describe("check finds", () => {
  it("a .txnindex entry that starts after its transaction's data in an earlier segment", async () => {
    const files = edited(filesIn(`${LOGS}/transactional-0`), logName(33, ".txnindex"), flipBit(17, 2));
    expect(await errorsIn(files)).toEqual(["bad-transaction-index"]);
  });

  it("damage in a segment that is waiting to be swapped in", async () => {
    const withSwap = (edit) => ({ ...orders, [logName(83, ".log.swap")]: edit(orders[logName(83)]) });
    expect([await errorsIn(withSwap((log) => log)), await errorsIn(withSwap(zero(4096, 4096)))]).toEqual([
      [],
      ["damaged-swap"],
    ]);
  });

  it("the loss of every segment after a clean stop", async () => {
    expect(await errorsIn(without(orders, /\.log$/), stoppedAt(242))).toEqual(["log-too-short lost 0..241"]);
  });
});
