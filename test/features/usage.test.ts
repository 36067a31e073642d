import { describe, expect, it } from "vitest";
import { BatchBuilder } from "../../src/api/index.js";
import { causesOf } from "../../src/features/usage/causes.js";
import { formatUsage } from "../../src/features/usage/text.js";
import { measureUsage } from "../../src/features/usage/usage.js";
import { batch, join, marker } from "../support/batches.js";
import { node, replica, STRAY, segmentOf } from "../support/cluster-files.js";
import { flipBit } from "../support/damage.js";
import { FIXTURES, logName, segscan } from "../support/files.js";
import { logsOf } from "../support/logs.js";

const usageOf = async (files, options) => measureUsage(await logsOf(files), options);
const keysOf = async (...batches) =>
  (await usageOf({ [`t-0/${logName(0)}`]: join(batches) }, { deep: true })).partitions[0].keys;

it("adds up real logs as Kafka reads them", () => {
  const fixtures = FIXTURES.filter(({ version }) => version === "4.4");
  const report = JSON.parse(segscan(["usage", ...fixtures.map(({ directory }) => directory), "--json"]).stdout);
  const totalsBy = (keyOf) => {
    const totals = {};
    for (const own of fixtures.flatMap(({ batches }) => batches))
      totals[keyOf(own)] = (totals[keyOf(own)] ?? 0) + own.size;
    return totals;
  };
  expect(report.codecs).toEqual(totalsBy(({ codec }) => codec));
  expect(Object.fromEntries(report.days.map(({ day, sizeBytes }) => [day, sizeBytes]))).toEqual(
    totalsBy(({ maxTimestamp }) => new Date(Number(maxTimestamp)).toISOString().slice(0, 10)),
  );
  const byProducer = totalsBy(({ producerId }) => producerId);
  for (const { producerId, sizeBytes } of report.producers) byProducer[producerId] -= sizeBytes;
  expect(Object.keys(byProducer).filter((id) => byProducer[id] !== 0)).toEqual(["-1"]);
});

it("says that it cannot tell what should be gone without the configs", async () => {
  const report = await usageOf({ [`t-0/${logName(0)}`]: batch({ time: 1 }) });
  expect(report.causes).toEqual([]);
  expect(formatUsage(report, { color: false, columns: 200 })).toContain(
    "what should have been deleted from it is unknown",
  );
});

it.each([
  ["an intact copy", replica([0, 0, 1, 1]), [`rm -r n1/t-0${STRAY}`]],
  ["other records at its offsets", replica(segmentOf([0, 0, 1], 0, { time: 5 })), []],
  ["a shorter replica", replica([0, 0]), []],
  ["a replica that starts later", replica([0, 1, 1], { base: 2 }), []],
  ["a replica from other leaders", replica([0, 0, 2]), []],
  ["another topic of its name", replica([0, 0, 1], { id: "u" }), []],
  ["a damaged replica", { ...replica([0, 0, 1]), [logName(0)]: flipBit(80)(replica([0, 0, 1])[logName(0)]) }, []],
])("prints the deletion of a stray directory only beside a copy: %s", async (_, other, lines) => {
  const { causes } = await usageOf({
    ...node(1, { [`t-0${STRAY}`]: replica([0, 0, 1]) }),
    ...node(2, { "t-0": other }),
  });
  expect(causes.flatMap(({ commands }) => commands.map(({ line }) => line))).toEqual(lines);
});

it("prints no deletion of a stray directory with a leftover that may hold more", async () => {
  const stray = { ...replica([0]), [logName(2, ".log.swap")]: segmentOf([0], 2) };
  const { causes } = await usageOf(node(1, { [`t-0${STRAY}`]: stray, "t-0": replica([0]) }));
  expect(causes.flatMap(({ commands }) => commands)).toEqual([]);
});

it.each([
  ["an old record after it", "topic", 5, { first: 0n, last: 1n }],
  ["only an assumed retention", "assumed", 5, null],
  ["no true time at all", "topic", -1, null],
])("calls what a future timestamp holds expired only on evidence: %s", (_, source, greatestPastTime, expired) => {
  const future = { sizeBytes: 100, greatestTime: 9e12, futureOffset: 0n, firstTimestamp: 0n };
  const segments = [
    { ...future, baseOffset: 0n, endOffset: 1n, greatestPastTime: -1 },
    { ...future, baseOffset: 1n, endOffset: 2n, greatestPastTime },
  ];
  expect(causesOf({ segments, rules: { source, retentionMs: 1000 }, asOfMs: 1e12 })[0]).toMatchObject({
    code: "future-timestamp",
    expired,
  });
});

describe("--deep", () => {
  it("counts keys and tombstones, and what is superseded or aborted", async () => {
    const one = (offset, key, value, fields) => batch({ offset, records: [{ key, value }], ...fields });
    const kept = one(2, "a", "new");
    const batches = [
      one(0, "a", "old"),
      one(1, "b", "old"),
      kept,
      one(3, "b", null),
      one(4, "a", "aborted", { attributes: 0x10, producerId: 1, sequence: 0 }),
      marker({ offset: 5, producerId: 1, commit: false }),
    ];
    expect(await keysOf(...batches)).toMatchObject({
      isExact: true,
      distinctKeys: 2,
      tombstones: 1,
      reclaimableBytes: join(batches).length - kept.length,
    });
  });

  it("estimates more keys than it keeps, and finds the hottest", async () => {
    const builder = new BatchBuilder();
    for (let at = 0; at < 100_000; at++)
      builder.append({ key: at % 10 === 0 ? "hot" : `key-${at}`, value: "", timestamp: 1 });
    const { isExact, distinctKeys, hottest } = await keysOf(builder.build());
    expect([isExact, hottest[0].key]).toEqual([false, "hot"]);
    expect(Math.abs(distinctKeys / 90_001 - 1)).toBeLessThan(0.02);
  });
});
