import { describe, expect, it } from "vitest";
import { adviceFor } from "../../../src/features/check/advice-text.js";
import { smallSegment } from "../../support/batches.js";
import { checkFiles, STOPPED_BROKER } from "../../support/checked.js";
import { flipBit } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { logOf, metadataRecord } from "../../support/internal.js";

const [ID, OTHER_ID] = ["A", "B"].map((letter) => `${letter.repeat(21)}Q`);
const DAMAGED = flipBit(170)(smallSegment(3));
const METADATA_LOG = `__cluster_metadata-0/${logName(0)}`;

const topic = (topicId = ID) => metadataRecord("Topic", { name: "t", topicId });
const partition = (replicas, isr, leader, { partitionId = 0, topicId = ID } = {}) =>
  metadataRecord("Partition", { topicId, partitionId, replicas, isr, leader });
const change = (fields) => metadataRecord("PartitionChange", { topicId: ID, leader: -2, ...fields });
const tiered = (value) =>
  metadataRecord("Config", { resourceType: 2, resourceName: "t", name: "remote.storage.enable", value });
const aborted = (...records) => [
  metadataRecord("BeginTransaction", {}),
  ...records,
  metadataRecord("AbortTransaction", {}),
];
const metadataOf = (records) => ({ [METADATA_LOG]: logOf(records.map((record) => [record])) });

/** The advice for broker 1, whose damaged directories these are. */
async function advise(files, directories = ["t-0"]) {
  const segments = Object.fromEntries(directories.map((name) => [`${name}/${logName(0)}`, DAMAGED]));
  const report = await checkFiles({ ...STOPPED_BROKER, ...segments, ...files });
  const damaged = report.partitions.filter(({ verdict }) => verdict === "damaged");
  const steps = adviceFor(damaged);
  const text = steps.flatMap(({ title, text, commands }) => [title, text, ...commands.map(({ line }) => line)]);
  return { assignment: damaged.at(-1).assignment, text: text.join("\n") };
}

const ELECTION = "kafka-leader-election";
const WIPE = "move the damaged directory away";

describe("for a partition that is served", () => {
  it.each([
    ["one replica", [partition([1], [1], 1)], "t-0 has one replica, so this is its only copy.", []],
    [
      "others in sync",
      [partition([1, 2, 3], [1, 3], 1)],
      "t-0 is in sync on broker 3, and broker 1 leads.",
      [ELECTION],
    ],
    ["another leader", [partition([1, 2], [1, 2], 2)], "in sync on broker 2, and broker 2 leads.", [WIPE]],
    ["no leader", [partition([1, 2], [1, 2], -1)], "t-0 is in sync on broker 2.", [ELECTION]],
    [
      "the others behind",
      [partition([1, 2, 3], [1], 1)],
      "on brokers 1, 2 and 3, but no second replica is in sync",
      [],
    ],
    ["an ISR that shrank", [partition([1, 2], [1, 2], 1), change({ isr: [1] })], "no second replica is in sync", []],
    ["a new leader", [partition([1, 2], [1, 2], 1), change({ leader: 2 })], "broker 2 leads", [WIPE]],
    [
      "a new replica",
      [partition([1], [1], 1), change({ replicas: [1, 2], isr: [1, 2] })],
      "broker 1 leads",
      [ELECTION],
    ],
    ["a change that was aborted", [partition([1, 2], [1], 1), ...aborted(change({ isr: [1, 2] }))], "no second", []],
  ])("follows %s", async (_, records, sentence, remedies) => {
    const { text } = await advise(metadataOf([topic(), ...records]));
    expect(text).toContain(sentence);
    expect([ELECTION, WIPE].filter((remedy) => text.includes(remedy))).toEqual(remedies);
    expect(text).toContain("--topic t:0 --reset-offsets --to-offset 4");
  });

  it("gives what it rests on in the report", async () => {
    const { assignment } = await advise(metadataOf([topic(), tiered("true"), partition([2, 1], [2], 2)]));
    expect(assignment).toEqual({ status: "assigned", replicas: [2, 1], inSync: [2], leader: 2, isTiered: true });
  });

  it.each([
    ["no metadata log", {}],
    ["a metadata log with no topic yet", metadataOf([metadataRecord("NoOp", {})])],
    [
      "a metadata log that lacks a record",
      { [METADATA_LOG]: flipBit(70)(logOf([[tiered("false")], [topic(), partition([1], [1], 1)]])) },
    ],
  ])("assumes nothing with %s", async (_, files) => {
    const { assignment, text } = await advise(files);
    expect(assignment).toBeNull();
    expect(text).toContain("If one is intact and in sync, move leadership to it");
  });

  it.each([
    [true, [topic(), tiered("true")]],
    [false, [topic(), tiered("true"), tiered(null)]],
    [false, [topic(OTHER_ID), tiered("true"), metadataRecord("RemoveTopic", { topicId: OTHER_ID }), topic()]],
  ])("speaks of remote storage only while the topic is tiered (%s)", async (isTiered, records) => {
    const { text } = await advise(metadataOf([...records, partition([1], [1], 1)]));
    expect(text.includes("Keep leader-epoch-checkpoint")).toBe(isTiered);
  });

  it("does not let its limit on names hide an only copy", async () => {
    const ids = [0, 1, 2, 3, 4, 5, 6];
    const records = ids.map((id) =>
      partition(id === 6 ? [1] : [1, 2], id === 6 ? [1] : [1, 2], 1, { partitionId: id }),
    );
    const { text } = await advise(
      metadataOf([topic(), ...records]),
      ids.map((id) => `t-${id}`),
    );
    expect(text).toMatch(/t-6 has one replica.*t-3 is in sync.* --json gives the replicas of the others/);
    expect(text).not.toContain("t-4 is in sync");
  });
});

describe("for a directory that is not served", () => {
  const live = metadataOf([topic(), partition([1, 2], [1, 2], 1)]);
  const withId = (id) => ({ "t-0/partition.metadata": `version: 0\ntopic_id: ${id}` });
  it.each([
    ["delete", live, "t-0.abc-delete", false],
    ["stray", live, "t-0.abc-stray", false],
    ["future", live, "t-0.abc-future", false],
    ["no-topic", live, "t-1", true],
    ["no-topic", { ...live, ...withId(OTHER_ID) }, "t-0", true],
    ["moved", metadataOf([topic(), partition([2, 3], [2, 3], 2)]), "t-0", false],
  ])("has no command against the topic (%s)", async (status, files, directory, isRepairable) => {
    const { assignment, text } = await advise(files, [directory]);
    expect(assignment).toEqual({ status });
    expect(text).toContain("Change no topic for a directory that is not served.");
    expect(text).not.toContain("kafka-");
    expect(text.includes("segscan repair")).toBe(isRepairable);
  });
});

it("treats the metadata log as a Raft log, and not as a topic", async () => {
  const { text } = await advise({}, ["__cluster_metadata-0"]);
  expect(text).toContain("Do not restart a node whose metadata log is damaged.");
  expect(text.match(/kafka-[a-z-]+/g)).toEqual(["kafka-metadata-quorum"]);
});
