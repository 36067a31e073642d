import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { shardOf } from "../../src/state/shards.js";
import { seededBytes, zero } from "../support/damage.js";
import { editFile, logName, scratch, segscan } from "../support/files.js";
import { classicGroup, commit, downgradedThenWritten, groupRecord, inTransaction, logOf } from "../support/internal.js";
import { startBroker } from "./support/broker.js";
import { runDriver, runKafkaTool } from "./support/jvm.js";
import { readWithKafka } from "./support/read-with-kafka.js";
import { writeWorkload } from "./support/workload.js";

const GROUPS_TOOL = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand";
const SHARDS = 150;
const AWKWARD = `-a,"b" $(c) 'é`;

let broker;
beforeAll(async () => {
  const config = {
    "log.preallocate": true,
    "offsets.topic.num.partitions": SHARDS,
    "offsets.topic.segment.bytes": 1 << 20,
  };
  broker = await startBroker({
    config: { ...config, "group.coordinator.append.linger.ms": 0, "log.index.size.max.bytes": 1 << 16 },
  });
  await writeWorkload(broker);
});
afterAll(() => broker?.dispose());

const drive = (...args) => runDriver("Groups", [broker.bootstrap, ...args], {});
const groups = (...flags) => JSON.parse(segscan(["groups", broker.logDir, "--json", ...flags]).stdout);
const byId = (list) => list.toSorted((a, b) => (a.id < b.id ? -1 : 1));
const shardDirectory = (shard) => join(broker.logDir, `__consumer_offsets-${shard}`);

const asAdminHas = ({ id, kind, members, offsets }) => ({
  id,
  kind,
  members: members.map(({ id: member, clientId, clientHost, assignment }) => {
    const held = assignment.flatMap(({ topic, partitions }) => partitions.map((partition) => `${topic}-${partition}`));
    return [member, clientId, clientHost, held.join()].join(" ");
  }),
  offsets: offsets.map(({ topic, partition, offset, metadata }) => `${topic}-${partition} ${offset} ${metadata}`),
});

it("lists what the Admin API lists, from a running broker's preallocated log", async () => {
  const real = await drive("populate", "orders");
  const { groups: ours, shards, verdict } = groups();
  expect(ours.map(asAdminHas)).toEqual(byId(real));
  expect(ours.find(({ id }) => id === "exactly-once").offsets[0].offset).toBe("20");
  expect(new Set(ours.map(({ kind, members }) => `${kind} ${members.length}`)).size).toBe(4);
  expect([verdict, shards.length, shards[0]]).toMatchObject([
    "healthy",
    SHARDS,
    { state: "loaded", findings: [{ code: "preallocated-tail" }] },
  ]);

  const { partitions } = JSON.parse(segscan(["transactions", broker.logDir, "--json"]).stdout);
  const open = partitions.flatMap(({ transactions }) =>
    transactions.map(({ transactionalId, status }) => `${transactionalId} ${status}`),
  );
  expect(open.sort()).toEqual(["left-open in-flight", "mover in-flight"]);

  await broker.kill();
  const offsetsOf = (list) => byId(list).map(({ id, offsets }) => [id, offsets]);
  await broker.restart();
  expect(offsetsOf(await drive("describe"))).toEqual(offsetsOf(real));
});

it("frees a real consumer that is stuck at a hole, through the real kafka-consumer-groups", async () => {
  await broker.stop();
  const [batches] = await readWithKafka([join(broker.logDir, "orders-0")]);
  editFile(join(broker.logDir, "orders-0", batches[20].file), zero(batches[20].position, 2000));
  await broker.restart();
  const [stuck] = await drive("resume", AWKWARD, "orders");
  expect([stuck.isStuck, stuck.offsets.at(-1) + 1]).toEqual([true, +batches[20].baseOffset]);

  const { stdout, stderr } = segscan(["groups", broker.logDir, "--skip-damage"]);
  expect(stdout).not.toContain("modern");
  expect(stderr).toMatch(/"modern", at offset 7 .* is not moved/);
  const file = join(scratch({ "skip.csv": stdout }), "skip.csv");
  const args = [
    "--bootstrap-server",
    broker.bootstrap,
    `--group=${AWKWARD}`,
    "--reset-offsets",
    "--from-file",
    file,
    "--execute",
  ];
  expect((await runKafkaTool(GROUPS_TOOL, args)).status).toBe(0);
  const [freed] = await drive("resume", AWKWARD, "orders");
  expect([freed.isStuck, freed.offsets[0], freed.offsets.at(-1)]).toEqual([
    false,
    +stdout.trim().split(",").at(-1),
    +batches.at(-1).lastOffset,
  ]);
});

it("resets more than 50 groups that the broker does not know, through the printed commands", async () => {
  const ids = Array.from({ length: 51 }, (_, at) => `restored-${at}`);
  const shard = scratch({ [`__consumer_offsets-0/${logName(0)}`]: logOf([ids.map((id) => commit(id, 3, "orders"))]) });
  const { stdout, stderr } = segscan(["groups", shard, "--export"]);
  const words = {
    "HOST:9092": broker.bootstrap,
    FILE: join(scratch({ csv: stdout }), "csv"),
    "--dry-run": "--execute",
  };
  for (const line of stderr.match(/(?<=^kafka-consumer-groups ).*/gm)) {
    const args = line.split(" ").map((word) => words[word] ?? word);
    expect((await runKafkaTool(GROUPS_TOOL, args)).status).toBe(0);
  }
  const restored = groups().groups.filter(({ id }) => ids.includes(id));
  expect(restored.map(({ offsets }) => offsets[0].offset)).toEqual(ids.map(() => "3"));
});

function replaceShard(shard, items) {
  const directory = shardDirectory(shard);
  for (const name of readdirSync(directory)) if (name !== "partition.metadata") rmSync(join(directory, name));
  writeFileSync(join(directory, logName(0)), logOf(items));
}

/** Starts the broker, and gives for each shard what its load came to. */
async function loadResults() {
  const seenLength = broker.output().length;
  await broker.restart();
  const pattern = /(Finished loading of|Failed to load) metadata from __consumer_offsets-(\d+) (.*)/g;
  const outputOf = () => broker.output().slice(broker.output().length > seenLength ? seenLength : 0);
  await vi.waitFor(() => expect([...outputOf().matchAll(pattern)].length).toBe(SHARDS), {
    timeout: 60_000,
    interval: 200,
  });
  const output = outputOf();
  return new Map(
    Array.from(output.matchAll(pattern), ({ 1: what, 2: shard, 3: rest, index }) => [
      +shard,
      what.startsWith("Finished")
        ? null
        : `${/at offset (\d+) with producer/.exec(rest)?.[1]} ${/Caused by: java\.lang\.Illegal\w+: (.*)/.exec(output.slice(index))?.[1]}`,
    ]),
  );
}

/** A few groups' records in any order, mostly of one kind, so that a load gets some way before it fails. */
function randomShard(seed) {
  const bytes = seededBytes(4096, seed).values();
  const pick = (...choices) => choices[bytes.next().value % choices.length];
  const usual = pick("Consumer", "Consumer", "Share", "Streams");
  const next = () => {
    const kind = pick(...Array(24).fill(usual), "Consumer", "Share", "Streams", "classic", "commit", "commit");
    if (kind === "commit") return pick([commit("g", pick(1, 2, null))], inTransaction(7, commit("g", 3)));
    const twins = ["a", "b"].map((memberId) => ({ memberId, groupInstanceId: "i" }));
    if (kind === "classic")
      return [
        classicGroup(
          "g",
          pick(null, null, {}, { protocolType: "x" }, { protocolType: "x", protocol: "p", members: twins }),
        ),
      ];
    const role = pick(
      "Metadata",
      "MemberMetadata",
      "TargetAssignmentMetadata",
      "TargetAssignmentMember",
      "CurrentMemberAssignment",
      "CurrentMemberAssignment",
    );
    const assignedPartitions = [{ topicId: `${"B".repeat(21)}A`, partitions: [pick(0, 1)] }];
    const value = pick(null, { memberEpoch: pick(1, 2, 3), assignedPartitions, assignmentEpoch: 1, state: 1 });
    return [groupRecord(`${kind}Group${role}`, { groupId: "g", memberId: pick("a", "b") }, value)];
  };
  return Array.from({ length: pick(3, 6, 12) }, next);
}

it("fails where the real coordinator fails, with its words, and then loads once the named records are dropped", async () => {
  await broker.stop();
  const downgraded = shardOf("billing", SHARDS);
  for (let shard = 0; shard < SHARDS; shard++)
    replaceShard(shard, shard === downgraded ? downgradedThenWritten("billing") : randomShard(shard * 7919 + 1));
  for (const name of ["recovery-point", "replication", "cleaner"])
    rmSync(join(broker.logDir, `${name}-offset-checkpoint`));
  const failures = groups().shards.map(({ partition, findings }) => [
    partition,
    findings.find(({ code }) => code === "replay-failure")?.details,
  ]);
  const predicted = new Map(
    failures.map(([shard, details]) => [shard, details ? `${details.offset} ${details.kafkaMessage}` : null]),
  );
  expect(predicted.get(downgraded)).toBe("11 Group billing is not a consumer group");
  expect(new Set([...predicted.values()].map((text) => text?.replace(/\d+|member [ab]/g, ""))).size).toBeGreaterThan(
    12,
  );
  expect(await loadResults()).toEqual(predicted);

  await broker.stop();
  for (const [shard, details] of failures.filter(([, found]) => found !== undefined)) {
    const offsets = details.failingOffsets.map(({ first, last }) => `${first}-${last}`).join();
    const flags = [
      "--drop-offsets",
      offsets,
      "--accept-loss",
      "--in-place",
      "--backup",
      `${broker.logDir}.backup-${shard}`,
    ];
    expect(segscan(["repair", shardDirectory(shard), ...flags])).toMatchObject({ status: 1, stderr: "" });
  }
  expect(new Set(groups().shards.map(({ state }) => state))).toEqual(new Set(["loaded"]));
  expect(new Set((await loadResults()).values())).toEqual(new Set([null]));
  const args = ["--bootstrap-server", broker.bootstrap, "--list"];
  expect((await runKafkaTool(GROUPS_TOOL, args)).stdout.split("\n")).toContain("billing");
});
