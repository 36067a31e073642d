import { describe, expect, it } from "vitest";
import { join, offsetIndex, smallBatch, smallSegment } from "../../support/batches.js";
import { all, append, cutAt, flipBit, zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { brief } from "../../support/findings.js";
import { reportOn, storageOf } from "../../support/logs.js";

const check = (files, paths = [""], options = {}) => reportOn(storageOf(files), paths, options);
const log = (offset, suffix, partition = "t-0") => `${partition}/${logName(offset, suffix)}`;
const findingsOf = (report) => report.partitions.flatMap(({ findings }) => findings);

describe("seekOffset", () => {
  const index = offsetIndex([7, 300], [13, 600]);
  const seeksOf = async (damage, files = { [log(0, ".index")]: index }) =>
    findingsOf(await check({ [log(0)]: damage(smallSegment(10)), [log(20)]: smallSegment(3, 20), ...files })).map(
      ({ resumeOffset, seekOffset, skippedRecords }) => `${resumeOffset} ${seekOffset} ${skippedRecords}`,
    );

  it.each([
    ["is resumeOffset where the headers chain", flipBit(170), ["4 4 0"]],
    ["is the next index entry past a broken header", zero(100, 100), ["4 7 3"]],
    ["is past an offset that is too high, at which a look-up stops", flipBit(105), ["4 7 3"]],
    ["is the next segment after the last entry", zero(700, 100), ["16 20 4"]],
    ["passes over an entry that points into later damage", all(zero(100, 100), zero(300, 100)), ["4 13 7", "8 13 5"]],
    ["is blocked for a bad CRC by a hole just before it", all(zero(0, 100), flipBit(270)), ["2 7 3", "6 7 1"]],
  ])("%s", async (_, damage, expected) => expect(await seeksOf(damage)).toEqual(expected));

  it("is null past a broken header with no index", async () => {
    expect(await seeksOf(zero(100, 100), {})).toEqual(["4 null null"]);
    expect(await seeksOf(flipBit(170), {})).toEqual(["4 4 0"]);
  });

  it("goes on into the next segment when that starts with damage too", async () => {
    const next = { [log(20)]: zero(0, 100)(smallSegment(3, 20)), [log(20, ".index")]: offsetIndex([5, 200]) };
    expect(await seeksOf(zero(800, 200), { [log(0, ".index")]: index, ...next })).toEqual(["20 25 3", "22 25 3"]);
  });
});

describe("the last segment's tail", () => {
  const torn = { [log(0)]: cutAt(970)(smallSegment(10)) };
  const recoveryPoint = (offset) => ({ "recovery-point-offset-checkpoint": `0\n1\nt 0 ${offset}\n` });
  it.each([
    ["may be in flight", {}, "warning torn-tail 900+70"],
    ["may be in flight above the recovery point", recoveryPoint(18), "warning torn-tail 900+70"],
    ["is damage below the recovery point", recoveryPoint(19), "torn-tail 900+70 lost 18..?"],
    [
      "is damage after a clean shutdown",
      { ".kafka_cleanshutdown": "", ...recoveryPoint(24) },
      "torn-tail 900+70 lost 18..23",
    ],
  ])("%s", async (_, files, expected) => {
    expect(findingsOf(await check({ ...torn, ...files })).map(brief)).toEqual([expected]);
  });

  it("warns of preallocation in __consumer_offsets only", async () => {
    const bytes = append(Buffer.alloc(900))(smallSegment(1));
    const report = await check({ [log(0)]: bytes, [log(0, ".log", "__consumer_offsets-7")]: bytes });
    expect([report.verdict, ...findingsOf(report).map(brief)]).toEqual([
      "healthy",
      "warning preallocated-tail 100+900",
      "info preallocated-tail 100+900",
    ]);
    expect(findingsOf(report)[0].message).toMatch(/data is intact.*preallocate=false.*restart the brokers in turn/);
  });

  it("is judged by its directory when the file is named alone", async () => {
    const report = await check({ ...torn, [log(20)]: "" }, [log(0)]);
    expect(report.partitions).toMatchObject([{ path: log(0), topic: "t", verdict: "damaged", batches: 9 }]);
  });
});

it("blames an epoch that falls across segments", async () => {
  const first = join([0, 2, 4].map((offset) => smallBatch(offset, { epoch: offset === 4 ? 9 : 1 })));
  const report = await check({
    [log(0)]: first,
    [log(6)]: join([6, 8].map((offset) => smallBatch(offset, { epoch: 1 }))),
  });
  expect(findingsOf(report)).toMatchObject([
    { code: "leader-epoch-falls", file: logName(0), position: 200, lostOffsets: null },
  ]);
});

it("calls a gap damage in the metadata log", async () => {
  const name = (offset) => log(offset, ".log", "__cluster_metadata-0");
  const report = await check({ [name(0)]: join(smallBatch(0), smallBatch(4)), [name(9)]: smallBatch(9) });
  expect(findingsOf(report).map(brief)).toEqual(["offset-gap 100+0 lost 2..3", "offset-gap 200+0 lost 6..8"]);
});

describe("finding partitions", () => {
  const one = smallSegment(1);
  const files = {
    [`a/${log(0, ".log", "my-topic-10")}`]: one,
    [`a/${log(0, ".log", "my-topic-2")}`]: one,
    [`a/my-topic-2/._${logName(0)}`]: "litter",
    [`a/${log(0, ".log.deleted", "my-topic-2")}`]: "old",
    [`b/c/${log(0, ".log", `u-1.${"0".repeat(32)}-delete`)}`]: one,
    "logs/server.log": "text",
  };

  it("walks a storage once, in natural order, past a broker's own logs", async () => {
    const { verdict, partitions } = await check(files, ["", "a"]);
    expect([verdict, ...partitions.map(({ topic, partition }) => `${topic} ${partition}`)]).toEqual([
      "healthy",
      "my-topic 2",
      "my-topic 10",
      "u 1",
    ]);
  });

  it("keeps to the wanted topics, and says which are absent", async () => {
    const report = await check(files, [""], { topics: ["u", "typo"] });
    expect(report).toMatchObject({
      verdict: "incomplete",
      partitions: [{ topic: "u" }],
      findings: [{ code: "nothing-to-check" }],
    });
    await expect(check(files, [""], { topics: ["typo"] })).rejects.toThrow(/No partition of typo/);
  });

  it("takes renamed segments when there is nothing else", async () => {
    expect((await check({ "d/copy.LOG": one, "d/notes.txt": "" })).partitions).toMatchObject([
      { path: "d/copy.LOG", batches: 1 },
    ]);
  });

  it("never calls a missing path healthy", async () => {
    expect(await check(files, ["a", "gone"])).toMatchObject({
      verdict: "incomplete",
      findings: [{ code: "unreadable-file", file: "gone" }],
    });
    await expect(check({ "d/notes.txt": "" }, ["d"])).rejects.toMatchObject({ code: "nothing-to-check" });
  });
});
