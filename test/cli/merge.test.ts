import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { toJson } from "../../src/api/index.js";
import { within } from "../../src/base/ranges.js";
import { decodeDigest, isDigest } from "../../src/features/check/digest-string.js";
import { isInShard } from "../../src/features/check/shard.js";
import { divergenceOf } from "../../src/features/merge/divergence.js";
import { Merger } from "../../src/features/merge/merge.js";
import { parseTopicDescription } from "../../src/format/files/topic-description.js";
import { MemoryStorage } from "../../src/storage/memory-storage.js";
import { batch, join, smallBatch } from "../support/batches.js";
import { flipBit, seededBytes } from "../support/damage.js";
import { FIXTURES, logName, scratch, segscan } from "../support/files.js";
import { reportOn } from "../support/logs.js";
import { batchesIn, filesIn } from "../support/repair.js";

const LOGS = "test/fixtures/kafka-4.4/logs";
/** Two records a batch, at offsets 0 to 199. */
const log = (change = () => undefined) => Array.from({ length: 100 }, (_, at) => smallBatch(2 * at, change(at)));
const damaged = (batches, ...rows) => batches.map((bytes, at) => (rows.includes(at) ? flipBit(70)(bytes) : bytes));

/** The report of a broker that holds these partitions, with segments of `perSegment` batches. */
async function reportOf(id, partitions, { perSegment = 1000, files = {} } = {}) {
  const entries = Object.entries(partitions).flatMap(([name, batches]) =>
    batches.flatMap((first, at) =>
      at % perSegment === 0
        ? [
            [
              `logs/${name}/${logName(at === 0 && first[16] < 2 ? 0 : first.readBigInt64BE(0))}`,
              join(batches.slice(at, at + perSegment)),
            ],
          ]
        : [],
    ),
  );
  const texts = Object.entries({ "meta.properties": `version=0\nbroker.id=${id}`, ...files });
  const storage = new MemoryStorage(
    new Map([...entries, ...texts.map(([name, text]) => [`logs/${name}`, Buffer.from(text)])]),
  );
  return toJson(await reportOn(storage, ["logs"], { host: `h${id}` }));
}

async function merged(reports, description = "") {
  const merger = new Merger();
  for (const [at, report] of reports.entries()) merger.add(`${at}.json`, await report);
  return merger.finish(parseTopicDescription(description));
}

it("gives each partition one shard, which never changes, and shares of about one size", () => {
  const shardOf = (partition, count) =>
    [...Array(count).keys()].filter((index) => isInShard({ name: { topic: "orders", partition } }, { index, count }));
  const shards = Array.from({ length: 700 }, (_, partition) => shardOf(partition, 7));
  expect(shards.flat()).toHaveLength(700);
  expect(shards.slice(0, 8).join()).toMatchInlineSnapshot(`"3,4,4,5,4,2,1,2"`);
  for (let index = 0; index < 7; index++)
    expect(shards.flat().filter((shard) => shard === index).length).toBeGreaterThan(70);
});

it("merges shards into the whole, and is incomplete for one missing, repeated or unreadable", () => {
  const root = scratch({ "notes.txt": "hello", "other.json": "{}", empty: "" });
  const [a, b] = [0, 1].map((index) => {
    writeFileSync(`${root}/${index}.json`, segscan(["check", LOGS, "--json", "--shard", `${index}/2`]).stdout);
    return `${root}/${index}.json`;
  });
  const merge = (...paths) => {
    const { status, stdout } = segscan(["merge", "--json", ...paths]);
    const { findings, partitions } = JSON.parse(stdout);
    return [status, findings.map(({ code }) => code).join(), partitions.map(({ path }) => path).sort()];
  };
  const all = JSON.parse(segscan(["check", LOGS, "--json"]).stdout)
    .partitions.map(({ path }) => path)
    .sort();
  writeFileSync(`${root}/cut.json`, readFileSync(a).subarray(0, 500));
  writeFileSync(`${root}/utf16.json`, `\ufeff${readFileSync(b, "utf8")}`, "utf16le");
  expect(merge(a, `${root}/utf16.json`)).toEqual([0, "", all]);
  expect(merge(a).slice(0, 2)).toEqual([2, "missing-shard"]);
  expect(merge(a, b, b)).toEqual([2, "repeated-shard", all]);
  const bad = ["notes.txt", "other.json", "empty", "cut.json", "absent", "."].map((name) => `${root}/${name}`);
  expect(merge(a, b, ...bad)).toEqual([2, bad.map(() => "bad-report").join(), all]);
  expect(segscan(["check", LOGS, "--shard", "2/2"]).stderr).toContain("I is from 0 to N - 1");
});

it("says which broker has each damaged range, and which offsets none has", async () => {
  const { verdict, risks } = await merged([
    reportOf(1, { "t-0": damaged(log(), 10, 11, 12) }),
    reportOf(2, { "t-0": damaged(log(), 11, 12) }, { perSegment: 7 }),
    reportOf(3, { "t-0": damaged(log(), 11).slice(5) }),
  ]);
  const range = (first, last) => ({ first, last });
  expect([verdict, risks.length, risks[0].danger, risks[0].divergences]).toEqual(["damaged", 1, "no-intact-copy", []]);
  expect(risks[0].losses[0]).toMatchObject({
    host: "h1",
    lostOffsets: range(20n, 25n),
    intactOn: [
      { host: "h2", offsets: [range(20n, 21n)] },
      { host: "h3", offsets: [range(20n, 21n), range(24n, 25n)] },
    ],
    onNoReplica: [range(22n, 23n)],
  });
});

it("offers no copy from a replica that has diverged, or that has a gap there", async () => {
  const { risks } = await merged([
    reportOf(1, { "t-0": damaged(log(), 80) }),
    reportOf(2, { "t-0": log((at) => (at < 60 ? {} : { epoch: 9 })) }),
    reportOf(3, { "t-0": log().toSpliced(80, 1) }),
  ]);
  expect(risks[0].losses).toMatchObject([{ intactOn: [] }]);
  expect(risks[0].divergences[0]).toMatchObject({
    kind: "leader-epoch",
    first: 120n,
    sides: [[{ host: "h1" }, { host: "h3" }], [{ host: "h2" }]],
  });
});

it.each([
  [
    "an empty batch",
    (at) => (at === 80 ? [batch({ offset: 160, records: [], lastDelta: 1 })] : null),
    { "cleaner-offset-checkpoint": "0\n0\n" },
  ],
  ["a gap in a compacted log", (at) => (at === 80 ? [] : null), { "cleaner-offset-checkpoint": "0\n1\nt 0 100\n" }],
])("is not certain of a copy that has %s there", async (_, replace, files) => {
  const other = log().flatMap((bytes, at) => replace(at) ?? [bytes]);
  const { risks } = await merged([
    reportOf(1, { "t-0": damaged(log(), 79, 80) }),
    reportOf(2, { "t-0": other }, { files }),
  ]);
  expect(risks).toMatchObject([
    {
      danger: "no-certain-copy",
      losses: [
        {
          intactOn: [{ offsets: [{ first: 158n, last: 159n }] }],
          possiblyOn: [{ offsets: [{ first: 160n, last: 161n }] }],
        },
      ],
    },
  ]);
});

it("offers neither a replica's own older report, nor another topic to one that is wholly destroyed", async () => {
  const stale = await merged([reportOf(1, { "t-0": log() }), reportOf(1, { "t-0": damaged(log(), 5) })]);
  const idOf = (letter) => ({ files: { "t-0/partition.metadata": `version: 0\ntopic_id: ${letter.repeat(22)}` } });
  const other = await merged([
    reportOf(1, { "t-0": damaged(log().slice(0, 2), 0, 1) }, idOf("g")),
    reportOf(2, { "t-0": log() }, idOf("Q")),
  ]);
  for (const { risks } of [stale, other])
    expect(risks).toMatchObject([{ danger: "no-intact-copy", losses: [{ intactOn: [] }] }]);
});

it("says where the offsets are that a replica lacks with no damage, and bounds an open loss by the high watermark", async () => {
  const files = { "replication-offset-checkpoint": "0\n1\nt 0 200\n" };
  const short = await merged([reportOf(1, { "t-0": log().slice(0, 90) }, { files }), reportOf(2, { "t-0": log() })]);
  expect(short).toMatchObject({
    verdict: "healthy",
    risks: [{ danger: "offsets-absent", losses: [{ intactOn: [{ offsets: [{ first: 180n, last: 199n }] }] }] }],
  });
  const torn = [...log().slice(0, 80), seededBytes(500)];
  const { risks } = await merged([reportOf(1, { "t-0": torn }, { files }), reportOf(2, { "t-0": log().slice(0, 90) })]);
  expect(risks[0].losses[0].onNoReplica).toEqual([{ first: 180n, last: 199n }]);
});

it("finds other records under the same epoch, and lets them pass above a high watermark", async () => {
  const other = log((at) => (at === 50 ? { records: [{ value: "x" }, { delta: 1 }] } : {}));
  const first = reportOf(1, { "t-0": log() });
  expect(await merged([first, reportOf(2, { "t-0": other }, { perSegment: 9 })])).toMatchObject({
    verdict: "damaged",
    risks: [{ danger: "replicas-diverge", divergences: [{ kind: "contents", first: 96n, last: 111n }] }],
  });
  const files = { "replication-offset-checkpoint": "0\n1\nt 0 90\n" };
  expect(await merged([first, reportOf(2, { "t-0": other }, { files })])).toMatchObject({
    verdict: "healthy",
    risks: [{ danger: "uncommitted-divergence" }],
  });
});

it("sees no divergence between copies of a real log that differ in start, end, segments, damage and compaction", async () => {
  const logs = FIXTURES.filter(({ batches }) => batches.length > 20).map(({ directory }) =>
    batchesIn(filesIn(directory)).map((bytes) => Buffer.from(bytes)),
  );
  const copy = fc.record({
    from: fc.nat(9),
    less: fc.nat(9),
    perSegment: fc.integer({ min: 3, max: 60 }),
    bad: fc.array(fc.nat(60), { maxLength: 2 }),
    gone: fc.array(fc.nat(60), { maxLength: 2 }),
  });
  const property = fc.asyncProperty(fc.nat(logs.length - 1), copy, copy, async (at, ...copies) => {
    const digests = copies.map(async ({ from, less, perSegment, bad, gone }) => {
      const batches = logs[at].slice(from, logs[at].length - less).filter((_, row) => !gone.includes(row));
      const flipped = batches.map((bytes, row) => (bad.includes(row) ? flipBit(bytes.length - 1)(bytes) : bytes));
      return decodeDigest(JSON.parse(await reportOf(1, { "t-0": flipped }, { perSegment })).partitions[0].digest);
    });
    expect(divergenceOf(...(await Promise.all(digests)))).toBeNull();
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 10), numRuns: Number(process.env.RUNS ?? 150) });
});

it("ranks by danger, given the leaders and in-sync replicas", async () => {
  const [sound, bad] = [log(), damaged(log(), 3)];
  const root = scratch({
    "1.json": await reportOf(1, { "t-0": bad, "t-1": bad, "t-2": bad, "t-3": bad, "t-4": sound }),
    "2.json": await reportOf(2, { "t-0": sound, "t-1": sound, "t-2": sound, "t-3": sound, "t-4": sound }),
    topics: [
      "Topic: t\tTopicId: pbH78mQDSk6TPcIYVqn5SQ\tPartitionCount: 5\tReplicationFactor: 2\tConfigs: ",
      "\tTopic: t\tPartition: 0\tLeader: 2\tReplicas: 1,2\tIsr: 2\tElr: \tLastKnownElr: ",
      "\tTopic: t\tPartition: 1\tLeader: 2\tReplicas: 1,2\tIsr: 2,1",
      "\tTopic: t\tPartition: 2\tLeader: 1\tReplicas: 1,2\tIsr: 1,2",
      "    Topic: t    Partition: 3    Leader: 1    Replicas: 1,2,3    Isr: 1",
      "\tTopic: t\tPartition: 4\tLeader: none\tReplicas: 1,2\tIsr: \tElr: 1",
    ].join("\r\n"),
  });
  const { status, stdout } = segscan(["merge", "1.json", "2.json", "--describe", "topics"], { cwd: root });
  expect([status, ...stdout.match(/^t-\d/gm)]).toEqual([1, "t-3", "t-2", "t-1", "t-0"]);
  expect(stdout.split("\n\n").slice(0, 2).join("\n")).toMatchInlineSnapshot(`
    "DAMAGED: Damage in 4 of 10 replicas on 2 hosts. Warnings in 6 healthy replicas.
    t-3  the only in-sync replica is damaged: copy it, and do not restart its broker
      leader 1; in sync 1; replicas 1,2,3
      h1:logs/t-3 (broker 1) cannot read offsets 6 to 7
        intact on h2:logs/t-3 (broker 2): offsets 6 to 7
      No report covers the replica on broker 3."
  `);
  expect(segscan(["merge", "1.json", "--describe", "2.json"], { cwd: root }).stderr).toContain("names no partition");
});

it.each([
  [120, true],
  [121, false],
])("with a high watermark of %i, says whether a divergence at 120 is uncommitted", async (watermark, isUncommitted) => {
  const { risks } = await merged([
    reportOf(1, { "t-0": log() }, { files: { "replication-offset-checkpoint": `0\n1\nt 0 ${watermark}\n` } }),
    reportOf(2, { "t-0": log((at) => (at < 60 ? {} : { epoch: 9 })) }),
  ]);
  expect(risks[0].divergences).toMatchObject([{ first: 120n, isUncommitted }]);
});

const finding = (code, severity, details = {}) => ({
  code,
  severity,
  file: null,
  message: "",
  lostOffsets: null,
  details,
});
async function edited(edit) {
  const report = JSON.parse(await reportOf(1, { "t-0": log() }));
  edit(report, report.partitions[0]);
  return JSON.stringify(report);
}

it.each([
  ["damage in a partition", (_, { findings }) => findings.push(finding("crc-mismatch", "error")), "damaged damaged"],
  [
    "an unread file",
    (_, { findings }) => findings.push(finding("unreadable-file", "warning")),
    "incomplete incomplete",
  ],
  ["an error of a later release", ({ findings }) => findings.push(finding("new-code", "error")), "damaged healthy"],
  ["an incomplete partition", (_, own) => Object.assign(own, { verdict: "incomplete" }), "incomplete incomplete"],
])("does not believe a healthy report with %s", async (_, edit, expected) => {
  const { verdict, partitions } = await merged([edited(edit)]);
  expect(`${verdict} ${partitions[0].verdict}`).toBe(expected);
});

it.each([
  [32, "healthy", "deep"],
  [33, "incomplete", "it is nested more than 32 levels deep"],
  [100_000, "incomplete", "it is nested more than 32 levels deep"],
])("takes a report that is %i levels deep as %s", async (levels, expected, text) => {
  const report = await edited(({ findings }) => findings.push(finding("deep", "info", "HERE")));
  const lists = "[".repeat(levels - 3) + "]".repeat(levels - 3);
  const result = await merged([report.replace('"HERE"', lists)]);
  expect([result.verdict, toJson(result.findings)]).toEqual([expected, expect.stringContaining(text)]);
});

it.each([
  ["a million ranges", `${"1-2,".repeat(1e6)}1-2`, true],
  ["half a range", "1-2,3", false],
])("tells whether a digest with %s is one", (_, held, expected) => {
  expect(isDigest(`1;;;${held};;;0:0:`)).toBe(expected);
});

it("finds the held offsets of a loss without passing over all the others", () => {
  let reads = 0;
  const ranges = Array.from({ length: 4096 }, (_, at) => ({ first: BigInt(4 * at), last: BigInt(4 * at + 2) }));
  const counting = new Proxy(ranges, {
    get(list, key) {
      reads++;
      return list[key];
    },
  });
  expect(within(counting, { first: 401n, last: 404n })).toEqual([
    { first: 401n, last: 402n },
    { first: 404n, last: 404n },
  ]);
  expect(reads).toBeLessThan(100);
});
