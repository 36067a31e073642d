import { expect, it } from "vitest";
import { compareLogs } from "../../../src/features/compare/compare.js";
import { formatComparison } from "../../../src/features/compare/text.js";
import { openLogs } from "../../../src/log/open-logs.js";
import { toJson } from "../../../src/text/json.js";
import { batch, join, marker, smallBatch, smallSegment, TIME } from "../../support/batches.js";
import { flipBit, zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { logsOf, storageOf } from "../../support/logs.js";

const whole = smallSegment(10);
const thinned = batch({ offset: 2, time: TIME + 2, records: [{ delta: 1, value: "y".repeat(13) }] });

/** Each replica is its files: a segment by its base offset, any other by its path in the log directory. */
async function compare(...replicas) {
  const files = replicas.flatMap((own, at) =>
    Object.entries(own).map(([name, bytes]) => [
      `${"abc"[at]}/${/^\d+$/.test(name) ? `t-0/${logName(name)}` : name}`,
      bytes,
    ]),
  );
  const comparison = await compareLogs(await logsOf(Object.fromEntries(files), [..."abc".slice(0, replicas.length)]));
  const { partitions, ...rest } = JSON.parse(toJson(comparison));
  return { ...partitions[0], ...rest, text: formatComparison(comparison, { color: false, columns: 200 }) };
}
const summaryOf = ({ verdict, pairs }) =>
  [
    verdict,
    ...pairs[0].differences.map(({ kind, offsets, records }) =>
      [kind, offsets ? `${offsets.first}-${offsets.last}` : (records ?? [])].flat().join(" "),
    ),
  ].join(", ");

it.each([
  ["the same log", { 0: whole }, "agree"],
  ["other segment boundaries", { 0: whole.subarray(0, 400), 8: whole.subarray(400) }, "agree, segments"],
  ["a shorter log", { 0: whole.subarray(0, 700) }, "lagging, lag 14-19"],
  ["a later first segment", { 6: whole.subarray(300) }, "trimmed, retention 0-5"],
  ["a later log start offset", { 0: whole, "log-start-offset-checkpoint": "0\n1\nt 0 3\n" }, "trimmed, retention 0-2"],
  ["a thinned batch", { 0: join(smallBatch(0), thinned, whole.subarray(300)) }, "compacted, compaction 3"],
  ["a missing segment", { 0: whole.subarray(0, 400), 12: whole.subarray(600) }, "damaged, missing 8-11, segments"],
  ["missing batches", { 0: join(whole.subarray(0, 400), whole.subarray(600)) }, "damaged, missing 8-11"],
  ["a missing first batch", { 0: whole.subarray(100) }, "damaged, missing 0-1"],
  ["a gap before an empty last segment", { 0: whole.subarray(0, 400), 20: "" }, "damaged, missing 8-19"],
  ["an empty log", { 0: "" }, "incomplete, lag 0-19, disjoint"],
  ["later offsets alone", { 30: smallSegment(2, 30) }, "incomplete, lag 30-33, retention 0-19, disjoint"],
])("judges a replica with %s", async (_, other, expected) => {
  expect(summaryOf(await compare({ 0: whole }, other))).toBe(expected);
});

it("lets empty replicas agree, and a third replica link two that share nothing", async () => {
  expect((await compare({ 5: "" }, { 5: "" })).verdict).toBe("agree");
  expect((await compare({ 0: whole.subarray(0, 200) }, { 12: whole.subarray(600) }, { 0: whole })).verdict).toBe(
    "lagging",
  );
});

const CLEANED = { "cleaner-offset-checkpoint": "0\n1\nt 0 7\n" };
const keyed = [
  ...["a", "b", "a"].map((key, offset) => batch({ offset, records: [{ key }] })),
  batch({ offset: 3, records: [{ key: "c", value: null }] }),
  ...[false, true].flatMap((commit, at) => [
    batch({ offset: 4 + 2 * at, records: [{ key: `t${at}` }], producerId: 7, sequence: at, attributes: 0x10 }),
    marker({ offset: 5 + 2 * at, producerId: 7, commit }),
  ]),
  batch({ offset: 8, records: [{ key: "z" }] }),
];

it.each([
  ["a replaced record", [0], CLEANED, "compacted, compaction 1"],
  ["a tombstone, and an aborted transaction", [3, 4, 5], CLEANED, "compacted, compaction 3"],
  ["a key's only record", [0, 1], CLEANED, "damaged, missing 1-1"],
  ["a committed record", [6], CLEANED, "damaged, missing 6-6"],
  ["the marker of a record that it has", [7], CLEANED, "damaged, missing 7-7"],
  ["a replaced record, with no sign of compaction", [0], {}, "incomplete, unexplained 1"],
  ["a key's only record, with no sign of compaction", [0, 1], {}, "damaged, missing 0-1"],
])("judges a keyed replica that lacks %s", async (_, gone, files, expected) => {
  const rest = join(keyed.filter((_batch, offset) => !gone.includes(offset)));
  expect(summaryOf(await compare({ 0: join(keyed) }, { 0: rest, ...files }))).toBe(expected);
});

it("finds replicas of different topics, and records that differ only in their transaction", async () => {
  const withId = (letter) => ({ 0: whole, "t-0/partition.metadata": `version: 0\ntopic_id: ${letter.repeat(22)}` });
  expect(await compare(withId("g"), withId("Q"))).toMatchObject({
    verdict: "diverged",
    text: expect.stringContaining("different topics"),
  });
  expect((await compare({ 0: batch() }, { 0: batch({ producerId: 7, sequence: 0, attributes: 0x10 }) })).verdict).toBe(
    "diverged",
  );
});

it.each([
  ["a partition", [{ 0: whole, [`u-0/${logName(0)}`]: whole }], "unpaired"],
  ["a damaged partition", [{ 0: whole, [`u-0/${logName(0)}`]: flipBit(90)(whole) }], "damaged"],
  ["a whole path", [{ 0: whole }, { [`u-0/${logName(0)}`]: whole }], "incomplete"],
])("does not agree when %s is left unpaired", async (_, others, verdict) => {
  expect((await compare({ 0: whole }, ...others)).verdict).toBe(verdict);
});

it("compares a renamed copy, and a set-aside directory that is given", async () => {
  const other = { [`copy/${logName(0)}`]: batch({ epoch: 3 }) };
  expect((await compare({ 0: whole }, { 0: whole }, other)).verdict).toBe("diverged");
  const paths = ["a/t-0", "b/t-0", `c/t-0.${"a".repeat(32)}-future`];
  const files = Object.fromEntries(paths.map((path, at) => [`${path}/${logName(0)}`, batch({ epoch: at >> 1 })]));
  expect((await compareLogs(await logsOf(files, paths))).verdict).toBe("diverged");
});

it("is incomplete if a segment fails on its second reading", async () => {
  const storage = storageOf({ [`a/t-0/${logName(0)}`]: whole, [`b/t-0/${logName(0)}`]: whole });
  const [open, opened] = [storage.open.bind(storage), new Set()];
  storage.open = (path, ...rest) =>
    path.endsWith(".log") && opened.size === opened.add(path).size
      ? Promise.reject(Object.assign(new Error("failed"), { code: "EIO" }))
      : open(path, ...rest);
  expect(await compareLogs(await openLogs(storage, ["a", "b"]))).toMatchObject({
    verdict: "incomplete",
    partitions: [{ pairs: [{ differences: [] }] }],
  });
});

it("finds the first divergence, by epoch or by content", async () => {
  const result = await compare({ 0: whole }, { 0: join(whole.subarray(0, 400), batch({ offset: 8, epoch: 3 })) });
  expect(result).toMatchObject({
    verdict: "diverged",
    pairs: [{ divergence: { offset: "8", leaderEpochs: [0, 3] }, differences: [] }],
  });
  const text = result.text;
  expect(text).toContain("DIVERGED: The replicas hold different histories in 1 of 1 partition.\n");
  expect(text).toContain("first diverge at offset 8: leader epoch 0 in a/t-0, and 3 in b/t-0");
  const changed = smallBatch(2, { records: [{ value: "x".repeat(12) }, { value: "other" }] });
  expect((await compare({ 0: whole }, { 0: join(smallBatch(0), changed) })).pairs[0].divergence.offset).toBe("3");
});

it("offers no copy from a replica that has diverged by the end of the damage", async () => {
  const other = join(
    whole.subarray(0, 400),
    [8, 10, 12, 14].map((offset) => smallBatch(offset, { epoch: 3 })),
  );
  const { damage } = await compare({ 0: zero(500, 100)(zero(100, 100)(whole)) }, { 0: other });
  expect(damage.map(({ intactOn }) => intactOn)).toEqual([["b/t-0"], []]);
});

it("says which replica has each damaged range intact, or that none does", async () => {
  const { verdict, damage, pairs } = await compare(
    { 0: flipBit(190)(zero(500, 100)(whole)) },
    { 0: zero(500, 200)(whole) },
    { 0: whole.subarray(0, 400) },
  );
  expect([
    verdict,
    ...damage.map(({ replica, lostOffsets, intactOn }) => `${replica} ${lostOffsets.first}: ${intactOn}`),
  ]).toEqual(["damaged", "a/t-0 2: b/t-0,c/t-0", "a/t-0 10: ", "b/t-0 10: "]);
  expect(pairs[0].differences).toEqual([]);
});
