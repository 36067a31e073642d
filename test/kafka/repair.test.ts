import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { garble, zero } from "../support/damage.js";
import { editFile, segscan } from "../support/files.js";
import { filesIn } from "../support/repair.js";
import { startCluster } from "./support/cluster.js";
import { consume } from "./support/consume.js";
import { readWithKafka } from "./support/read-with-kafka.js";

/** `tail` loses its last batch, `transactional` an abort marker, and `replicated` is mended from the follower. */
const TOPICS = ["holed", "tail", "transactional", "replicated"];
const onAllTopics = (action, ...numbers) => TOPICS.map((topic) => [action, topic, ...numbers]);

let [cluster, leader, follower, written, sound, lost] = [];
const directoryOf = (topic) => join(leader.logDir, `${topic}-0`);
const backup = (name) => `${leader.logDir}.${name}`;
const consumeAll = () =>
  consume(
    leader,
    TOPICS.map((topic) => ({ topic, partition: 0, from: 0, isolation: "read_committed" })),
  );
const contents = (pattern) =>
  TOPICS.map((topic) =>
    Object.entries(filesIn(directoryOf(topic))).flatMap(([name, bytes]) =>
      pattern.test(name) ? `${name} ${bytes.toString("hex")}` : [],
    ),
  );

function damage(topic, pick, fault) {
  const batch = pick(written[TOPICS.indexOf(topic)]);
  editFile(join(directoryOf(topic), batch.file), fault(batch));
}

function repair(...args) {
  const { status, stdout, stderr } = segscan(["repair", ...args, "--json"]);
  return { status, stderr, steps: stdout === "" ? [] : JSON.parse(stdout).directories.flatMap(({ steps }) => steps) };
}

async function expectAllButLost() {
  const isLost = (at, offset) => lost[at].some(({ first, last }) => +offset >= +first && +offset <= +last);
  expect(await consumeAll()).toEqual(
    sound.map(({ offsets }, at) => ({ offsets: offsets.filter((offset) => !isLost(at, offset)), error: null })),
  );
}

beforeAll(async () => {
  cluster = await startCluster("4.4", 2);
  [leader, follower] = cluster.brokers;
  await cluster.run(...onAllTopics("create"), ...onAllTopics("write", 30));
  sound = await consumeAll();
  await follower.stop();
  await cluster.run(...onAllTopics("await-isr", 1));
  await leader.stop();
  written = await readWithKafka(TOPICS.map(directoryOf));
  cpSync(follower.logDir, backup("replica"), { recursive: true });
});
afterAll(() => cluster?.dispose());

it("stops a real consumer at a hole, and is not repaired in place under the running broker", async () => {
  for (const topic of ["holed", "replicated"])
    damage(
      topic,
      (batches) => batches[2],
      ({ position }) => zero(position, 2000),
    );
  await leader.restart();
  const [holed] = await consumeAll();
  expect(holed.error).toMatch(/CRC|corrupt|minimum record overhead|No progress/i);
  expect(holed.offsets.length).toBeLessThan(7);
  const flags = ["--accept-loss", "--in-place", "--backup", backup("refused"), "--broker-stopped"];
  expect(repair(leader.logDir, ...flags)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("holds the lock"),
  });
  await leader.stop();
});

it("loses nothing with a replica, and only what it reports without", () => {
  const mended = repair(
    directoryOf("replicated"),
    "--replica",
    backup("replica"),
    "--in-place",
    "--backup",
    backup("one"),
  );
  expect([mended.status, mended.steps[0].action]).toEqual([0, "copy-from-replica"]);

  damage(
    "tail",
    (batches) => batches.at(-1),
    ({ position, size }) => garble(position, size),
  );
  damage(
    "transactional",
    (batches) => batches.filter(({ control }) => control)[1],
    ({ position }) => zero(position, 78),
  );
  const results = TOPICS.map((topic) =>
    repair(directoryOf(topic), "--accept-loss", "--in-place", "--backup", backup(topic)),
  );
  expect(results.map(({ status, steps }) => [status, steps[0]?.action])).toEqual([
    [1, "drop"],
    [1, "drop"],
    [0, "write-marker"],
    [0, undefined],
  ]);
  lost = results.map(({ steps }) => steps.flatMap(({ lostOffsets }) => lostOffsets ?? []));
});

it("starts cleanly, truncates nothing, and serves every other record", async () => {
  const before = contents(/\.log$/);
  await leader.restart();
  await expectAllButLost();
  await leader.stop();
  expect(contents(/\.log$/)).toEqual(before);
});

it("passes a full recovery, which rebuilds the same transaction indexes", async () => {
  const before = contents(/\.(log|txnindex)$/);
  for (const name of [".kafka_cleanshutdown", "recovery-point-offset-checkpoint"]) rmSync(join(leader.logDir, name));
  await leader.restart();
  expect(leader.output()).toMatch(/Recovering unflushed segment 0\b.*holed-0/);
  expect(leader.output()).not.toMatch(/Corruption found|Found invalid messages/);
  await expectAllButLost();
  expect(contents(/\.(log|txnindex)$/)).toEqual(before);
});

it("lets a new follower join, uses no offset twice, and then cannot be undone", async () => {
  for (const name of readdirSync(follower.logDir))
    if (TOPICS.includes(name.slice(0, -2))) rmSync(join(follower.logDir, name), { recursive: true });
  await follower.restart();
  const [next] = await cluster.run(...onAllTopics("await-isr", 1, 2), ["write", "tail", 1]);
  expect(+next).toBe(+written[1].at(-1).lastOffset + 1);
  expect(segscan(["compare", leader.logDir, follower.logDir]).status).toBe(0);
  await leader.stop();
  expect(repair("--undo", backup("tail"))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("has changed since"),
  });
});
