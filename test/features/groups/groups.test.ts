import { expect, it } from "vitest";
import { replayGroups } from "../../../src/features/groups/groups.js";
import { resetFileOf } from "../../../src/features/groups/reset-file-text.js";
import { openLogs } from "../../../src/log/open-logs.js";
import { inferShardCount, shardOf } from "../../../src/state/shards.js";
import { join, offsetIndex, smallSegment, TIME } from "../../support/batches.js";
import { append, flipBit, zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import {
  classicGroup,
  commit,
  consumerRecord,
  downgradedThenWritten,
  groupRecord,
  inTransaction,
  logOf,
} from "../../support/internal.js";
import { logsOf, reportOn, storageOf } from "../../support/logs.js";
import { repaired } from "../../support/repair.js";

const SHARD = `logs/__consumer_offsets-3/${logName(0)}`;
const replay = async (log, options = {}, others = {}) =>
  replayGroups(await logsOf({ [SHARD]: log, ...others }, ["logs"]), options);
const offsetsIn = ({ groups }) =>
  groups.flatMap(({ id, offsets }) =>
    offsets.map(({ offset, isExpired }) => `${id} ${offset}${isExpired ? " expired" : ""}`),
  );
const ends = (isCommitted) => ({ commit: isCommitted, producerId: 7 });

it.each([
  ["the last commit", [[commit("g", 1)], [commit("g", 2)]], ["g 2"]],
  ["a tombstone", [[commit("g", 1), commit("g", null)]], []],
  ["a commit after a tombstone", [[commit("g", 1), commit("g", null), commit("g", 3)]], ["g 3"]],
  ["a committed transaction", [[commit("g", 1)], inTransaction(7, commit("g", 2)), ends(true)], ["g 2"]],
  ["an aborted one", [[commit("g", 1)], inTransaction(7, commit("g", 2)), ends(false), ends(true)], ["g 1"]],
  ["an open one", [[commit("g", 1)], inTransaction(7, commit("g", 2))], ["g 1"]],
  ["a plain commit inside one", [inTransaction(7, commit("g", 2)), [commit("g", 1)], ends(true)], ["g 1"]],
  ["a tombstone inside one", [inTransaction(7, commit("g", 2)), [commit("g", null)], ends(true)], []],
  ["a group's tombstone", [[commit("g", 1), classicGroup("g"), classicGroup("g", null)]], ["g 1"]],
  [
    "the oldest key type",
    [[commit("g", 1), groupRecord("LegacyOffsetCommit", { group: "g", topic: "t" }, { offset: 4 })]],
    ["g 4"],
  ],
  ["an unknown record type", [[commit("g", 1), { key: Buffer.of(0, 99) }]], ["g 1"]],
])("has the offsets that a coordinator has after %s", async (_, items, expected) => {
  const report = await replay(logOf(items));
  expect([offsetsIn(report), report.shards[0].state]).toEqual([expected, "loaded"]);
});

it.each([0, 1, 2, 3, 4])(
  "judges each cut of a version %i commit alike, whether or not its key is known",
  async (version) => {
    const key = { group: "g", topic: "t" };
    const whole = groupRecord(
      "OffsetCommit",
      key,
      { offset: 8, metadata: "note", ...(version === 4 && { topicId: "C".repeat(22) }) },
      version,
    );
    for (let length = 0; length <= whole.value.length; length++) {
      const report = await replay(logOf([[commit("g", 1)], [{ ...whole, value: whole.value.subarray(0, length) }]]));
      expect([report.shards[0].state, ...offsetsIn(report)]).toEqual(
        length < whole.value.length ? ["failed", "g 1"] : ["loaded", "g 8"],
      );
    }
  },
);

it("finds earlier and expired offsets", async () => {
  const at = (minutes, ...records) => ({ records, time: TIME + minutes * 60_000 });
  const log = logOf([
    at(0, commit("g", 10), commit("h", 1)),
    at(5, commit("g", 20)),
    at(9, commit("g", null), classicGroup("g", null)),
  ]);
  expect(offsetsIn(await replay(log))).toEqual(["h 1"]);
  expect(offsetsIn(await replay(log, { includeExpired: true }))).toEqual(["g 20 expired", "h 1"]);
  expect(offsetsIn(await replay(log, { asOf: BigInt(TIME + 60_000) }))).toEqual(["g 10", "h 1"]);
});

it("fails the shard of KAFKA-20845, in a deep check too, and still has the later offsets", async () => {
  const log = logOf([...downgradedThenWritten("billing"), [commit("other", 3)]]);
  const report = await replay(log);
  const [finding] = report.shards[0].findings;
  expect([report.verdict, report.shards[0].state, offsetsIn(report)]).toEqual([
    "damaged",
    "failed",
    ["billing 9", "other 3"],
  ]);
  expect(finding.details).toMatchObject({
    offset: 11n,
    group: "billing",
    isDowngraded: true,
    groups: ["billing", "other"],
  });
  expect(finding.message).toContain('Kafka says "Group billing is not a consumer group"');
  expect(finding.outlook.broker).toMatch(/Neither a restart nor a failover helps.*--drop-offsets 11-12 /);
  const findingsAt = async (deep) =>
    (await reportOn(storageOf({ [SHARD]: log }), ["logs"], { deep })).partitions[0].findings;
  expect([await findingsAt(false), await findingsAt(true)]).toEqual([[], [finding]]);

  const { files, steps } = await repaired(
    { [logName(0)]: log },
    { name: "__consumer_offsets-3", dropOffsets: finding.details.failingOffsets },
  );
  const after = await replay(files[logName(0)]);
  expect([steps, after.shards[0].state, offsetsIn(after)]).toEqual([
    ["drop-records lost 11..12"],
    "loaded",
    offsetsIn(report),
  ]);
});

it.each([
  ["a null key", { value: "v" }, "no key"],
  ["a cut value", { ...commit("g", 1), value: commit("g", 1).value.subarray(0, 9) }, "does not decode"],
  ["a later version", { ...commit("g", 1), value: Buffer.of(0, 77) }, "Version 77 is unknown"],
  [
    "a member's tombstone out of turn",
    consumerRecord("MemberMetadata", "c", null),
    "did not receive ConsumerGroupCurrentMemberAssignmentValue",
  ],
])("fails at %s, and goes on", async (_, record, words) => {
  const report = await replay(
    logOf([[commit("g", 1), consumerRecord("MemberMetadata", "c", {}), record, commit("g", 2)]]),
  );
  expect(report.shards).toMatchObject([
    { state: "failed", findings: [{ details: { offset: 2n }, message: expect.stringContaining(words) }] },
  ]);
  expect(offsetsIn(report)).toEqual(["g 2"]);
});

const three = logOf([[commit("a", 1)], [commit("b", 2)], [commit("c", 3)]]);
it.each([
  ["a preallocated tail", append(Buffer.alloc(1 << 20)), "loaded", "healthy", 3],
  ["a bad CRC", flipBit(three.length / 2), "gap", "damaged", 2],
  ["a hole", zero(three.length / 3, three.length / 3), "failed", "damaged", 2],
])("tells %s from an empty shard", async (_, damage, state, verdict, groups) => {
  expect(await replay(damage(three))).toMatchObject({ verdict, shards: [{ state }], groups: { length: groups } });
});

it("says that a shard lacks its start, and takes the longest replica", async () => {
  const late = { [`b/__consumer_offsets-3/${logName(50)}`]: logOf([[commit("a", 9)]], 50) };
  expect(await replayGroups(await logsOf(late, ["b"]))).toMatchObject({
    verdict: "incomplete",
    shards: [{ state: "gap" }],
  });
  const both = await replayGroups(await logsOf({ ...late, [SHARD]: three }, ["b", "logs"]));
  expect([both.shards.map(({ isUsed }) => isUsed), offsetsIn(both)]).toEqual([[true, false], ["a 9"]]);
});

it("names the shards that have no files here, and the one that a missing group is in", async () => {
  expect(["my-group", "api-consumer-group", "polygenelubricants"].map((id) => shardOf(id, 50))).toEqual([12, 31, 0]);
  expect(
    inferShardCount(
      new Map([
        [0, ["shipping"]],
        [1, ["billing"]],
      ]),
    ),
  ).toBe(2);
  const storage = storageOf({ [`__consumer_offsets-12/${logName(0)}`]: logOf([[commit("my-group", 1)]]) });
  expect(await replayGroups(await openLogs(storage, [""]), { groups: ["api-consumer-group"] })).toMatchObject({
    verdict: "incomplete",
    absentShards: { length: 49 },
    notFound: [{ shard: 31, isShardAbsent: true }],
  });
  await expect(replayGroups(await logsOf({ [`t-0/${logName(0)}`]: smallSegment(1) }))).rejects.toThrow(
    "nothing is known of any group",
  );
});

it("moves only the groups that are stuck, to where a broker can serve, and gives the lag", async () => {
  const topic = {
    [`logs/t-0/${logName(0)}`]: join(zero(200, 100)(smallSegment(9))),
    [`logs/t-0/${logName(0, ".index")}`]: offsetIndex([9, 400]),
  };
  const log = logOf([
    Object.entries({ before: 3, stuck: 4, inside: 7, past: 9 }).map(([id, offset]) => commit(id, offset)),
  ]);
  const report = await replay(log, { skipDamage: true }, topic);
  const { lines, notes } = resetFileOf(report, false);
  expect(lines).toEqual(["inside,t,0,9", "stuck,t,0,9"]);
  expect(notes.join("\n")).toMatch(/"before", at offset 3 of t-0, has yet to reach the damage at 4, and is not moved/);
  expect(report.groups[0].offsets).toMatchObject([{ logEndOffset: 18n, lag: 15n }]);
});

it("keeps names text in the CSV and in the command", async () => {
  const { lines, notes } = resetFileOf(
    await replay(logOf([['a,"b"', "$(c) 'd'", "e\nf"].map((id) => commit(id, 1))])),
    false,
  );
  expect(lines).toEqual([`"$(c) 'd'",t,0,1`, '"a,""b""",t,0,1']);
  expect(notes.at(-1)).toContain(`--group='$(c) '\\''d'\\''' --group='a,"b"' --reset-offsets`);
  expect(notes.join()).toContain("cannot read a line end");
});

it("reports a failure after damage too, and says that the damage may be its cause", async () => {
  const { shards } = await replay(flipBit(70)(logOf([[commit("other", 1)], ...downgradedThenWritten("billing")])));
  expect(shards).toMatchObject([
    { state: "failed", findings: [{ code: "crc-mismatch" }, { details: { followsLoss: true } }] },
  ]);
});

it("invents no log end, and no all-clear, for a partition that it cannot read", async () => {
  const storage = storageOf({ [SHARD]: logOf([[commit("g", 1)]]), [`logs/t-0/${logName(0)}`]: smallSegment(3) });
  const open = storage.open.bind(storage);
  storage.open = (path) => {
    if (path.includes("/t-0/")) throw Object.assign(new Error("denied"), { code: "EACCES" });
    return open(path);
  };
  expect(await replayGroups(await openLogs(storage, ["logs"]), { skipDamage: true })).toMatchObject({
    verdict: "incomplete",
    findings: [{ code: "unreadable-file" }],
    groups: [{ offsets: [{ logEndOffset: null, lag: null }] }],
  });
});

it("does not say where a missing group would be when the count of shards is a guess", async () => {
  const report = await replayGroups(await logsOf({ [`__consumer_offsets-0/${logName(0)}`]: three }), { groups: ["x"] });
  expect(report).toMatchObject({ isShardCountGuessed: true, notFound: [{ shard: null, isShardAbsent: true }] });
});

it("names each of many groups, in several commands", async () => {
  const ids = Array.from({ length: 101 }, (_, at) => `g${at}`);
  const { notes } = resetFileOf(await replay(logOf([ids.map((id) => commit(id, 1))])), false);
  const named = notes.filter((note) => note.includes("--reset-offsets")).map((line) => line.match(/(?<=--group=)\w+/g));
  expect([named.map((own) => own?.length), named.flat().sort()]).toEqual([[50, 50, 1], ids.sort()]);
});

it.each([
  ["=1+1", "t", true],
  ["+1", "t", true],
  [" @A1", "t", true],
  ["\tx", "t", true],
  ["g", "-A1", true],
  ["a-b=c", "t", false],
])("says whether a spreadsheet would run group %j or topic %j", async (group, topic, isWarned) => {
  const { lines, notes } = resetFileOf(await replay(logOf([[commit(group, 1, topic)]])), false);
  expect([lines.length, notes.join().includes("spreadsheet")]).toEqual([1, isWarned]);
});
