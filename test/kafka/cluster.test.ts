import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { copyOf, segscan } from "../support/files.js";
import { startCluster } from "./support/cluster.js";
import { readWithKafka } from "./support/read-with-kafka.js";

const TOPICS = ["idempotent", "transactional", "compacted", "compacted-transactional"];

const onAllTopics = (action, ...numbers) => TOPICS.map((topic) => [action, topic, ...numbers]);
const partitionDir = (broker, topic) => join(broker.logDir, `${topic}-0`);

const complaintsIn = (report) =>
  [report, ...report.partitions]
    .flatMap(({ path, findings }) => findings.map((finding) => ({ path, ...finding })))
    .filter(({ severity }) => severity !== "info");

/** Soft, so that one false finding hides no other and the later steps still get the cluster that they expect. */
function expectHealthy(nodes) {
  for (const { logDir } of nodes) {
    const { status, stdout } = segscan(["check", logDir, "--deep", "--json"]);
    const report = JSON.parse(stdout);
    expect.soft(complaintsIn(report)).toEqual([]);
    expect.soft([status, report.verdict]).toEqual([0, "healthy"]);
  }
}

function compare(paths, ...flags) {
  const { status, stdout } = segscan(["compare", ...paths, "--json", ...flags]);
  return { status, ...JSON.parse(stdout) };
}

function waitForCleaner({ logDir }) {
  const expectCleaned = () => {
    const checkpoint = readFileSync(join(logDir, "cleaner-offset-checkpoint"), "utf8");
    expect(checkpoint).toMatch(/^compacted 0 [1-9]/m);
    expect(checkpoint).toMatch(/^compacted-transactional 0 [1-9]/m);
  };
  return vi.waitFor(expectCleaned, { timeout: 30_000 });
}

describe.each([
  { version: "4.4", ids: [1, 2, 3] },
  { version: "2.8", ids: [1, 2] },
])("the replicas in a Kafka $version cluster", ({ version, ids }) => {
  let cluster;
  let brokers;
  let nodes;
  beforeAll(async () => {
    cluster = await startCluster(version, ids.length);
    brokers = cluster.brokers;
    nodes = cluster.controller ? [...brokers, cluster.controller] : brokers;
    await cluster.run(...onAllTopics("create"));
  });
  afterAll(() => cluster?.dispose());

  it("are healthy while they replicate, compact and change leader", async () => {
    let isWriting = true;
    const writing = cluster
      .run(...onAllTopics("write", 30), ...onAllTopics("move-leader", 2), ...onAllTopics("write", 30))
      .finally(() => (isWriting = false));
    const logDirs = brokers.map(({ logDir }) => logDir);
    const complaints = [];
    for (; isWriting; await sleep(200)) complaints.push(...complaintsIn(await checkPaths(logDirs, { deep: true })));
    await writing;
    expect.soft(complaints).toEqual([]);
    await Promise.all(brokers.map(waitForCleaner));
    expectHealthy(nodes);

    // A follower's log holds what this test is meant to cover.
    const directories = ["idempotent", "transactional"].map((topic) => partitionDir(brokers[0], topic));
    const [idempotent, transactional] = await readWithKafka(directories, { version });
    for (const batches of [idempotent, transactional]) {
      expect(new Set(batches.map(({ file }) => file)).size).toBeGreaterThan(3);
      expect(new Set(batches.map(({ leaderEpoch }) => leaderEpoch)).size).toBeGreaterThan(1);
      expect(batches.filter(({ producerId }) => producerId === "-1")).toEqual([]);
    }
    expect(transactional.some(({ control }) => control)).toBe(true);
  });

  it("are healthy after kill -9 of the leader, and once it has caught up as a follower", async () => {
    await brokers[1].kill();
    expectHealthy(nodes);
    await cluster.run(...onAllTopics("await-isr", ...ids.filter((id) => id !== 2)), ...onAllTopics("write", 14));
    await brokers[1].restart();
    await cluster.run(...onAllTopics("await-isr", ...ids));
    expectHealthy(nodes);
  });

  it("agree when they are in sync", () => {
    const { status, partitions } = compare(brokers.map(({ logDir }) => logDir));
    // The metadata log grows while it is read.
    const topics = partitions.filter(({ topic }) => topic !== "__cluster_metadata");
    expect(topics.filter(({ verdict }) => verdict !== "agree" && verdict !== "compacted")).toEqual([]);
    expect(status).toBe(0);
    for (const topic of TOPICS) {
      const { replicas, pairs, damage } = partitions.find((partition) => partition.topic === topic);
      expect(replicas.map(({ path }) => path)).toEqual(brokers.map((broker) => partitionDir(broker, topic)));
      expect(new Set(replicas.map(({ lastOffset }) => lastOffset)).size).toBe(1);
      expect(damage).toEqual([]);
      // Each broker rolls and cleans on its own schedule.
      const expected = topic.includes("compacted") ? ["segments", "compaction"] : ["segments"];
      expect(pairs.flatMap(({ differences }) => differences).filter(({ kind }) => !expected.includes(kind))).toEqual(
        [],
      );
    }
  });

  // It takes a third replica to have one that lags while two others fork.
  if (ids.length > 2)
    describe("as brokers drop out", () => {
      const topic = "diverging";

      it("lag when a follower is stopped", async () => {
        await cluster.run(["create", topic], ["write", topic, 20]);
        await brokers[2].stop();
        const [firstMissed] = await cluster.run(["await-isr", topic, 1, 2], ["write", topic, 10]);
        const [leader, follower, stopped] = brokers.map((broker) => partitionDir(broker, topic));
        const { status, verdict, partitions } = compare(
          brokers.map(({ logDir }) => logDir),
          "--topic",
          topic,
        );
        expect([status, verdict, partitions.length]).toEqual([0, "lagging", 1]);
        const [{ replicas, pairs }] = partitions;
        expect(replicas[2]).toMatchObject({ path: stopped, firstOffset: "0", lastOffset: String(firstMissed - 1) });
        const lag = [{ kind: "lag", replica: stopped }];
        expect(pairs).toMatchObject([
          { replicas: [leader, follower], divergence: null, differences: [] },
          { replicas: [leader, stopped], divergence: null, differences: lag },
          { replicas: [follower, stopped], divergence: null, differences: lag },
        ]);
      });

      it("diverge where an unclean election forked the log, until the old leader truncates", async () => {
        await brokers[1].stop();
        const [fork] = await cluster.run(["await-isr", topic, 1], ["write", topic, 10]);
        await brokers[0].stop();
        const oldLeader = join(copyOf(brokers[0].logDir), `${topic}-0`);
        await brokers[1].restart();
        const [firstRewritten] = await cluster.run(["elect-unclean", topic, 2], ["write", topic, 15]);
        expect(firstRewritten).toBe(fork);

        const [, newLeader, stopped] = brokers.map((broker) => partitionDir(broker, topic));
        const readings = await readWithKafka([oldLeader, newLeader]);
        const leaderEpochs = readings.map(
          (batches) => batches.find(({ baseOffset }) => baseOffset === fork).leaderEpoch,
        );
        expect(leaderEpochs[1]).toBeGreaterThan(leaderEpochs[0]);
        const forked = compare([oldLeader, newLeader, stopped]);
        expect(forked).toMatchObject({
          status: 1,
          verdict: "diverged",
          partitions: [{ verdict: "diverged", damage: [] }],
        });
        expect(forked.partitions[0].pairs).toMatchObject([
          { replicas: [oldLeader, newLeader], divergence: { offset: fork, leaderEpochs } },
          { replicas: [oldLeader, stopped], divergence: null },
          { replicas: [newLeader, stopped], divergence: null },
        ]);

        await Promise.all([brokers[0].restart(), brokers[2].restart()]);
        await cluster.run(["await-isr", topic, ...ids], ...onAllTopics("await-isr", ...ids));
        const logDirs = brokers.map(({ logDir }) => logDir);
        expect(compare(logDirs).status).toBe(0);
        expect(compare(logDirs, "--topic", topic)).toMatchObject({ status: 0, verdict: "agree" });
        expectHealthy(nodes);
      });
    });

  it("are healthy after a clean stop", async () => {
    for (const node of nodes) await node.stop();
    for (const { logDir } of brokers) expect(readdirSync(logDir)).toContain(".kafka_cleanshutdown");
    expectHealthy(nodes);
  });

  it("are healthy after kill -9 of leader and followers together", async () => {
    await cluster.controller?.restart();
    await Promise.all(brokers.map((broker) => broker.restart()));
    await cluster.run(...onAllTopics("await-isr", ...ids), ...onAllTopics("write", 6));
    await Promise.all(nodes.map((node) => node.kill()));
    expectHealthy(nodes);
  });
});
