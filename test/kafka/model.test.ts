// A real broker judges a sample of the model's repairs, and a partition that is brought in from another cluster.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { drawCase } from "../model/case.js";
import { checkpoint } from "../model/log.js";
import { batch } from "../support/batches.js";
import { logName, segscan } from "../support/files.js";
import { startCluster } from "./support/cluster.js";
import { consume } from "./support/consume.js";

const SAMPLE = 40;
const ID_FILE = "partition.metadata";

const cases = [];
for (let number = 0; cases.length < SAMPLE; number++) {
  const drawn = drawCase(number, 40);
  // Between two logs' batches the user must choose, and that would block the repair of all the others.
  if (!drawn.isDecidable || !drawn.isStopped || drawn.own.writes.some(({ isForeign }) => isForeign)) continue;
  const topic = `${drawn.log.isCompacted ? "compacted" : "plain"}${number}`;
  cases.push({ ...drawn, topic, hasReplica: cases.length % 3 === 0 });
}
/** A new cluster gives its first producers the ids 0 and 1, which these logs know from their old one. */
const IMPORTS = ["imported", "copied"];

let [cluster, broker, plan] = [];
const directoryOf = (topic, logDir = broker.logDir) => join(logDir, `${topic}-0`);
const idFileOf = (topic) => readFileSync(join(directoryOf(topic), ID_FILE), "utf8");

function install(directory, files) {
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(directory, name), bytes);
}

function setOffsets(file, offsets) {
  const path = join(broker.logDir, file);
  const lines = readFileSync(path, "utf8").split("\n").slice(2).filter(Boolean);
  const others = lines.filter((line) => !offsets.some(([topic]) => line.startsWith(`${topic} `)));
  writeFileSync(path, checkpoint(...others, ...offsets.map(([topic, offset]) => `${topic} 0 ${offset}`)));
}

function repair(path, ...flags) {
  const backup = `${broker.logDir}.backup${flags.length}`;
  const { stdout, stderr } = segscan(["repair", path, ...flags, "--in-place", "--backup", backup, "--json"]);
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

beforeAll(async () => {
  cluster = await startCluster("4.4", 1);
  [broker] = cluster.brokers;
  await cluster.run(...[...cases.map(({ topic }) => topic), ...IMPORTS].map((topic) => ["create", topic]));
  await broker.stop();
});
afterAll(() => cluster?.dispose());

it("repairs every log of the sample", () => {
  const replicas = `${broker.logDir}.replicas`;
  for (const { topic, log, own, hasReplica } of cases) {
    const id = { [ID_FILE]: idFileOf(topic) };
    install(directoryOf(topic), { ...own.files, ...id });
    if (hasReplica) install(directoryOf(topic, replicas), { ...log.files, ...id });
  }
  const cleaned = cases.filter(({ log }) => log.isCompacted);
  setOffsets(
    "cleaner-offset-checkpoint",
    cleaned.map(({ topic, log }) => [topic, log.segments.at(-1).base]),
  );
  for (const file of ["recovery-point-offset-checkpoint", "replication-offset-checkpoint"])
    setOffsets(
      file,
      cases.map(({ topic, log }) => [topic, log.end]),
    );
  plan = repair(broker.logDir, "--replica", replicas, "--accept-loss", "--outcome", "abort");
  const actions = new Set(plan.directories.flatMap(({ steps }) => steps.map(({ action }) => action)));
  expect(plan.status).toBe("written");
  expect([...actions]).toEqual(expect.arrayContaining(["drop", "copy-from-replica", "write-marker", "keep-log-end"]));
});

it("brings a log in from another cluster", () => {
  for (const [producerId, topic] of IMPORTS.entries()) {
    const ownId = idFileOf(topic);
    const log = batch({ producerId, sequence: 0, records: [{}, {}, {}], time: Date.now() });
    const oldId = `version: 0\ntopic_id: ${"B".repeat(21)}A`;
    install(directoryOf(topic), { [logName(0)]: log, [ID_FILE]: topic === "imported" ? oldId : ownId });
    if (topic === "imported") expect(repair(directoryOf(topic), "--topic-id", ownId.slice(-22)).status).toBe("written");
  }
});

/** Every record that the plan does not call lost. With a marker of the user's choice, outcomes are not promised. */
function promisedBy({ topic, log }, isolation) {
  const { account, steps = [] } = plan.directories.find((directory) => directory.topic === topic) ?? {};
  const isLost = (offset) =>
    account?.lostOffsets.some(({ first, last }) => +first <= offset && offset <= +(last ?? offset));
  if (isolation === "read_committed" && steps.some(({ isDecision }) => isDecision)) return null;
  const entries = log.entries.filter(({ transaction }) => isolation !== "read_committed" || !transaction?.isAborted);
  return entries.flatMap(({ offsets }) => offsets.filter((offset) => !isLost(offset)).map(String));
}

async function expectPromisedRecords() {
  const requests = cases.flatMap((found) =>
    ["read_uncommitted", "read_committed"].flatMap((isolation) => {
      const offsets = promisedBy(found, isolation);
      return offsets ? { topic: found.topic, partition: 0, from: offsets[0], isolation, offsets } : [];
    }),
  );
  const results = await consume(broker, requests);
  for (const [at, { topic, isolation, offsets }] of requests.entries())
    expect.soft(results[at], `${topic} ${isolation}`).toEqual({ offsets, error: null });
  expect(broker.output()).not.toMatch(/Corruption found|Found invalid messages/);
}

it("serves exactly the promised records after a clean start", async () => {
  await broker.restart();
  await expectPromisedRecords();
});

it("serves the same after a recovery of every segment", async () => {
  await broker.stop();
  rmSync(join(broker.logDir, ".kafka_cleanshutdown"));
  setOffsets(
    "recovery-point-offset-checkpoint",
    cases.map(({ topic }) => [topic, 0]),
  );
  await broker.restart();
  expect(broker.output()).toMatch(new RegExp(`Recovering unflushed segment.*${cases[0].topic}-0`));
  await expectPromisedRecords();
});

it("stores a new idempotent producer's first write, which a log that was only copied in swallows", async () => {
  const topics = [...IMPORTS, ...cases.map(({ topic }) => topic)];
  const offsets = await cluster.run(...topics.map((topic) => ["write", topic, 1]));
  const ends = [3, 0, ...cases.map(({ log }) => log.end)];
  expect(offsets.map(Number)).toEqual(ends);
  const read = await consume(
    broker,
    topics.map((topic, at) => ({ topic, partition: 0, from: ends[at] })),
  );
  expect(read.map((result) => result.offsets.map(Number))).toEqual(ends.map((end) => [end, end + 1, end + 2]));
});
