import { expect, it } from "vitest";
import { describeMetadata } from "../../../src/features/metadata/metadata.js";
import { formatMetadata } from "../../../src/features/metadata/text.js";
import { VIEWS } from "../../../src/features/metadata/views-text.js";
import { toJson } from "../../../src/text/json.js";
import { int, join, TIME } from "../../support/batches.js";
import { logName } from "../../support/files.js";
import { logOf, metadataRecord as record } from "../../support/internal.js";
import { logsOf } from "../../support/logs.js";
import { idOf, METADATA, REAL_NODE } from "../../support/nodes.js";
import { under } from "../../support/planned.js";

const [T, U] = ["t", "u"].map(idOf);
const feature = (name, featureLevel) => record("FeatureLevel", { name, featureLevel });
const change = (fields, version) => record("PartitionChange", { topicId: T, ...fields }, version);
const config = (name, value, resourceType = 2, resourceName = "t") =>
  record("Config", { resourceType, resourceName, name, value });
const START = [
  feature("metadata.version", 33),
  record("RegisterBroker", {
    brokerId: 1,
    brokerEpoch: 5n,
    features: [{ name: "metadata.version", maxSupportedVersion: 40 }],
  }),
  record("Topic", { name: "t", topicId: T }),
  record("Partition", { topicId: T, replicas: [1, 2], isr: [1, 2], leader: 1 }),
];
const reportOf = async (files, options) =>
  describeMetadata(await logsOf(under("__cluster_metadata-0", files)), options);
const after = async (...records) => (await reportOf({ [logName(0)]: logOf([START, records]) })).logs[0];

it.each([
  [record("Topic", { name: "t", topicId: U }), "exists already"],
  [record("RemoveTopic", { topicId: U }), "no topic has the id"],
  [record("Partition", { topicId: U }), "no topic has the id"],
  [change({ partitionId: 1 }), "has no partition 1"],
  [change({ directories: [U] }, 1), "2 replicas with 1 directories"],
  [record("UnfenceBroker", { id: 1, epoch: 6n }), "has the epoch 5, not 6"],
  [record("UnregisterBroker", { brokerId: 2 }), "not registered"],
  [record("UnregisterController", { controllerId: 9 }), "controller 9 is not registered"],
  [feature("metadata.version", 41), "supports metadata.version 41"],
  [record("RemoveAccessControlEntry", { id: U }), "no ACL"],
  [record("EndTransaction", {}), "no metadata transaction"],
  [{ value: Buffer.of(1, 99, 0, 0) }, "its type, 99, is unknown"],
])("names record %# as the one at which a controller stops", async (bad, reason) => {
  expect((await after(bad, record("EndTransaction", {}))).findings).toMatchObject([
    { code: "metadata-replay-failure", details: { offset: 4n, reason: expect.stringContaining(reason) } },
  ]);
});

it("takes a level and a record type that it does not know for a later release's, if the nodes support that", async () => {
  expect(await after(feature("metadata.version", 40), { value: Buffer.of(1, 99, 0, 0) })).toMatchObject({
    findings: [],
    state: { metadataVersion: null },
  });
});

it("counts epochs as a controller does, and drops a deleted topic's configs", async () => {
  const { state } = await after(change({ isr: [2] }), change({ leader: 2 }), config("retention.ms", "1"));
  expect(state).toMatchObject({
    metadataVersion: "4.4-IV2",
    topics: [
      { configs: { "retention.ms": "1" }, partitions: [{ leader: 2, isr: [2], leaderEpoch: 1, partitionEpoch: 2 }] },
    ],
  });
  expect(
    (await after(config("a", "1"), record("RemoveTopic", { topicId: T }), record("Topic", { name: "t", topicId: U })))
      .state.topics[0].configs,
  ).toEqual({});
});

it("shows no secret in any view, in the history or in JSON", async () => {
  const secrets = [
    config("sasl.jaas.config", "hunter2"),
    config("ssl.key.password", "hunter2", 4, "1"),
    record("UserScramCredential", { name: "ann", mechanism: 2, storedKey: "hunter2" }),
    record("DelegationToken", { owner: "bob", tokenId: "hunter2" }),
  ];
  const report = await reportOf({ [logName(0)]: logOf([START, secrets]) }, { history: true });
  for (const text of [toJson(report), formatMetadata(report, { columns: 100 }, VIEWS)]) {
    expect(text).toMatch(/ssl.key.password.*\(hidden\)[\s\S]*SCRAM-SHA-512/);
    expect(text).not.toMatch(/hunter2|aHVudGVyM|104,/);
  }
});

const control = (type, value) => ({ attributes: 0x20, records: [{ key: join(int(2, 0), int(2, type)), value }] });
const LATER = [[config("a", "1"), config("a", "2")], [record("RemoveTopic", { topicId: T })]].map((records, at) => ({
  records,
  time: TIME + 1000 * (at + 1),
}));
const SNAPSHOT = {
  [logName(6, "-0000000001.checkpoint")]: logOf([
    control(3, join(int(2, 0), int(8, TIME + 1000), Buffer.of(0))),
    [...START, config("a", "2")],
    control(4, Buffer.alloc(3)),
  ]),
};
const WHOLE = { ...SNAPSHOT, [logName(0)]: logOf([START, ...LATER]) };

it.each([
  [{ offset: 3n }, [{}]],
  [{ offset: 4n }, [{ a: "1" }]],
  [{ offset: 5n }, [{ a: "2" }]],
  [{ offset: 6n }, []],
  [{ time: BigInt(TIME + 999) }, [{}]],
  [{ time: BigInt(TIME + 1999) }, [{ a: "2" }]],
])("shows an earlier state, %#", async (asOf, configs) => {
  expect((await reportOf(WHOLE, { asOf })).logs[0].state.topics.map((topic) => topic.configs)).toEqual(configs);
});

it("goes back as far as the files do, and no further", async () => {
  const trimmed = { ...SNAPSHOT, [logName(6)]: logOf(LATER.slice(1), 6) };
  const eventsIn = async (files) =>
    (await reportOf(files, { history: true, topics: ["t"] })).logs[0].history.map(
      ({ offset, event }) => `${offset} ${event}`,
    );
  expect(await eventsIn(WHOLE)).toEqual(["2 created", "3 partition-added", "4 config", "5 config", "6 deleted"]);
  expect(await eventsIn(trimmed)).toEqual(["6 deleted"]);
  await expect(reportOf(trimmed, { asOf: { offset: 4n } })).rejects.toThrow("does not go back that far");
  expect((await reportOf(WHOLE, { history: true, topics: ["never"] })).verdict).toBe("incomplete");
});

it("calls a node that has only been formatted healthy", async () => {
  const file = logName(0, "-0000000000.checkpoint");
  expect(
    (
      await reportOf({
        [file]: REAL_NODE[`${METADATA}/${file}`],
        "partition.metadata": REAL_NODE[`${METADATA}/partition.metadata`],
      })
    ).verdict,
  ).toBe("healthy");
});
