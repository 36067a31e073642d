import { expect, it } from "vitest";
import { describeMetadata } from "../../../src/features/metadata/metadata.js";
import { int, join, smallBatch } from "../../support/batches.js";
import { jsonLines, logName, scratch, segscan } from "../../support/files.js";
import { commit, logOf, metadataRecord } from "../../support/internal.js";
import { logsOf, reportOn, storageOf } from "../../support/logs.js";
import { under } from "../../support/repair.js";

const [A, B] = ["C", "D"].map((letter) => `${letter.repeat(21)}A`);
const topic = (name, topicId) => metadataRecord("Topic", { name, topicId });
const policy = (resourceName, value) =>
  metadataRecord("Config", { resourceType: 2, resourceName, name: "cleanup.policy", value });
const footer = { attributes: 0x20, records: [{ key: join(int(2, 0), int(2, 4)), value: Buffer.alloc(3) }] };
const SNAPSHOT = `${logName(9, "")}-0000000001.checkpoint`;
const described = async (files) => (await describeMetadata(await logsOf(under("__cluster_metadata-0", files)))).logs[0];

it("replays the latest snapshot and the log after it, without aborted transactions", async () => {
  const aborted = ["BeginTransaction", "AbortTransaction"].map((name) => metadataRecord(name, {}));
  const log = await described({
    [SNAPSHOT]: logOf([[topic("old", A), metadataRecord("Partition", { topicId: A, partitionId: 2 })], footer]),
    [logName(8)]: logOf(
      [[topic("stale", B)], [policy("old", "compact"), aborted[0], topic("never", B), aborted[1]]],
      8,
    ),
  });
  expect(log).toMatchObject({ isStartCovered: true, isContinuous: true, logEndOffset: 13n });
  expect(log.topics).toEqual([{ name: "old", id: A, partitions: 3, cleanupPolicy: "compact", wasCompacted: true }]);
});

it.each([
  ["no snapshot", { [logName(9)]: logOf([[topic("t", A)]], 9) }, { isStartCovered: false }],
  ["one with no footer", { [SNAPSHOT]: logOf([[topic("t", A)]]), [logName(9)]: "" }, { isStartCovered: false }],
  ["lost its end", { [logName(0)]: "", [logName(9, ".snapshot")]: "" }, { isContinuous: false }],
  ["a gap", { [logName(0)]: join(logOf([[topic("t", A)]]), logOf([[topic("u", B)]], 5)) }, { isContinuous: false }],
])("says what is wrong with a log that has %s", async (_, files, expected) => {
  expect(await described(files)).toMatchObject(expected);
});

async function findingsWith(records, own, directory = "logs") {
  const files = {
    ...Object.assign(
      {},
      ...["logs", directory].map((path) =>
        under(path, { "meta.properties": "version=1\nnode.id=1\ncluster.id=c\n", ".kafka_cleanshutdown": "" }),
      ),
    ),
    [`${directory}/__cluster_metadata-0/${logName(0)}`]: logOf([records]),
    ...under("logs/t-0", { [logName(0)]: smallBatch(0), [logName(0, ".index")]: "", ...own }),
  };
  return (await reportOn(storageOf(files), [""])).partitions.find((partition) => partition.topic === "t").findings;
}
const replica = (topicId) => metadataRecord("Partition", { topicId, replicas: [1], isr: [1], leader: 1 });
const withId = (id) => ({ "partition.metadata": `version: 0\ntopic_id: ${id}` });

it.each(["logs", "other"])("lets check judge a topic id, from the directory %s", async (directory) => {
  const remade = [topic("t", A), metadataRecord("RemoveTopic", { topicId: A }), topic("t", B), replica(B)];
  expect(await findingsWith(remade, withId(B), directory)).toEqual([]);
  expect(await findingsWith(remade, withId(A), directory)).toMatchObject([
    { code: "wrong-topic-id", severity: "error" },
  ]);
  expect((await findingsWith(remade, {}, directory))[0].message).toContain(`--topic-id=${B}`);
});

it("lets check warn of a gap only in a topic that was never compacted", async () => {
  const gapped = { ...withId(A), [logName(0)]: join(smallBatch(0), smallBatch(8)) };
  expect(await findingsWith([topic("t", A), replica(A)], gapped)).toMatchObject([
    { code: "offset-gap", severity: "warning", position: 100 },
  ]);
  expect(
    await findingsWith([topic("t", A), replica(A), policy("t", "compact"), policy("t", "delete")], gapped),
  ).toEqual([]);
});

it("dumps internal topics decoded, drops nothing unknown, and hides secrets unless told", () => {
  const secrets = [
    metadataRecord("Config", { name: "listener.name.x.plain.sasl.jaas.config", value: "hunter2" }),
    metadataRecord("UserScramCredential", { name: "admin", storedKey: "hunter2" }),
    { value: join(Buffer.of(1, 4, 9), "hunter2") },
  ];
  const tagged = metadataRecord("Topic", {
    name: "t",
    topicId: A,
    _unknownTags: [{ tag: 5, data: Buffer.from("new") }],
  });
  const root = scratch({
    [`__cluster_metadata-0/${logName(0)}`]: logOf([[...secrets, tagged, { value: Buffer.of(1, 99, 0, 7) }]]),
    [`__consumer_offsets-0/${logName(0)}`]: logOf([[{ key: Buffer.of(0, 1, 9) }, commit("g", 5)]]),
  });
  const leaks = /hunter2|aHVudGVyM|h1bnRlcj|odW50ZXIy|68756e74657232/;
  for (const flags of [[], ["--encoding", "hex"]]) expect(segscan(["dump", root, ...flags]).stdout).not.toMatch(leaks);
  expect(segscan(["dump", root, "--show-secrets"]).stdout).toContain('"value":"hunter2"');

  const { stdout, stderr, status } = segscan(["dump", root, "--json"]);
  expect([status, stderr]).toEqual([
    0,
    expect.stringMatching(/undecodable-record: The record at offset 0 does not decode/),
  ]);
  expect(stdout).not.toMatch(leaks);
  expect(jsonLines(stdout).slice(2)).toMatchObject([
    { value: { hidden: true }, decoded: { problem: "Version 9 is unknown." } },
    { decoded: { type: "Topic", value: { topicId: A, _unknownTags: [{ tag: 5, base64: "bmV3" }] } } },
    { value: "\x01c\0\x07", decoded: { typeId: 99 } },
    { key: "\0\x01\t", decoded: { type: null } },
    { decoded: { type: "OffsetCommit", key: { group: "g" }, value: { offset: "5" } } },
  ]);
});

it("takes no other record for a no-op, though its batch has the same size", async () => {
  const [noOp, begin, abort] = ["NoOp", "BeginTransaction", "AbortTransaction"].map((name) => [
    metadataRecord(name, {}),
  ]);
  expect([noOp, begin].map((records) => logOf([records]).length)).toEqual([72, 72]);
  const log = logOf([noOp, begin, [metadataRecord("Topic", { name: "t", topicId: A })], abort]);
  expect(await described({ [logName(0)]: log })).toMatchObject({ isContinuous: true, topics: [] });
});

it("is incomplete when one of its paths cannot be read", async () => {
  const files = under("__cluster_metadata-0", { [logName(0)]: logOf([[topic("t", A)]]) });
  expect((await describeMetadata(await logsOf(files))).verdict).toBe("healthy");
  expect(await describeMetadata(await logsOf(files, ["", "absent"]))).toMatchObject({
    verdict: "incomplete",
    findings: [{ file: "absent" }],
  });
});

it("takes a nameless BeginTransaction, which is as long as a NoOp, for what it is", async () => {
  const [begin, abort] = ["BeginTransaction", "AbortTransaction"].map((name) => [metadataRecord(name, {})]);
  expect(logOf([begin])).toHaveLength(72);
  expect((await described({ [logName(0)]: logOf([begin, [topic("never", A)], abort]) })).topics).toEqual([]);
});
