// Real brokers write to tiered storage, with Kafka's own LocalTieredStorage and with Aiven's plugin.

import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { flipBit } from "../support/damage.js";
import { editFile, jsonLines, segscan } from "../support/files.js";
import { brokerHome, startBroker } from "./support/broker.js";
import { consume } from "./support/consume.js";
import { runDriver } from "./support/jvm.js";

const TIERED = {
  "remote.log.storage.system.enable": true,
  "remote.log.metadata.manager.listener.name": "PLAINTEXT",
  "remote.log.manager.task.interval.ms": 200,
  "rlmm.config.remote.log.metadata.topic.num.partitions": 3,
  "rlmm.config.remote.log.metadata.topic.replication.factor": 1,
  "rlmm.config.remote.log.metadata.topic.min.isr": 1,
  "log.retention.check.interval.ms": 200,
  "log.initial.task.delay.ms": 200,
};

function writeKeyPair(directory, name) {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  writeFileSync(join(directory, `${name}.pub`), publicKey.export({ type: "spki", format: "pem" }));
  writeFileSync(join(directory, `${name}.pem`), privateKey.export({ type: "pkcs8", format: "pem" }));
  return join(directory, `${name}.pem`);
}

const kafkaPlugin = (home) => ({
  "remote.log.storage.manager.class.name": "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
  "rsm.config.dir": join(home, "bucket"),
});

const aivenPlugin = (isCompressed) => (home) => ({
  "remote.log.storage.manager.class.name": "io.aiven.kafka.tieredstorage.RemoteStorageManager",
  "rsm.config.storage.backend.class": "io.aiven.kafka.tieredstorage.storage.filesystem.FileSystemStorage",
  "rsm.config.storage.root": join(home, "bucket"),
  "rsm.config.chunk.size": 1500,
  "rsm.config.key.prefix": "prod-",
  "rsm.config.custom.metadata.fields.include": "REMOTE_SIZE,OBJECT_PREFIX,OBJECT_KEY",
  "rsm.config.compression.enabled": isCompressed,
  "rsm.config.encryption.enabled": true,
  "rsm.config.encryption.key.pair.id": "own",
  "rsm.config.encryption.key.pairs": "own",
  "rsm.config.encryption.key.pairs.own.public.key.file": join(home, "own.pub"),
  "rsm.config.encryption.key.pairs.own.private.key.file": join(home, "own.pem"),
});

/** A broker whose `payments-0` has remote segments of two leader epochs. */
async function startTiered(plugin) {
  const home = brokerHome().path;
  const bucket = join(home, "bucket");
  mkdirSync(bucket);
  const key = writeKeyPair(home, "own");
  const broker = await startBroker({ dir: home, config: { ...TIERED, ...plugin(home) } });
  const run = (...args) => runDriver("TieredWorkload", [broker.bootstrap, ...args], {});
  const flags = ["--remote", bucket, "--remote-key", key];
  const partition = join(broker.logDir, "payments-0");
  const check = (...args) => {
    const { status, stdout, stderr } = segscan(["check", "--json", ...args]);
    const report = JSON.parse(stdout || JSON.stringify(stderr));
    const findings = [report, ...report.partitions].flatMap((holder) => holder.findings);
    return { status, report, findings: findings.filter(({ severity }) => severity !== "info") };
  };
  return {
    home,
    bucket,
    key,
    broker,
    run,
    check,
    partition,
    checkBoth: () => check(broker.logDir, ...flags),
    dump: (...args) =>
      jsonLines(segscan(["dump", partition, "--json", ...flags, ...args]).stdout).map(({ offset }) => offset),
    read: (isolation, from = 0) => consume(broker, { topic: "payments", partition: 0, from, isolation }),
    /** The objects of `payments-0`, oldest first. */
    objects: (suffix) =>
      readdirSync(bucket, { recursive: true })
        .filter((path) => path.includes("payments-") && path.endsWith(suffix))
        .sort()
        .map((path) => join(bucket, path)),
    async fill() {
      await run("create");
      await run("write");
      await broker.restart();
      await run("write");
    },
    async dispose() {
      await broker.dispose();
      rmSync(home, { recursive: true, force: true });
    },
  };
}

async function expectNoAlarmUnderChurn(tiered, seconds) {
  let isDone = false;
  const churn = tiered.run("churn", String(seconds)).finally(() => (isDone = true));
  const starts = new Set();
  while (!isDone) {
    const { status, report, findings } = tiered.checkBoth();
    const isAlarm = ({ severity, code }) => severity === "error" || /object|remote-(gap|metadata)/.test(code);
    expect([status, findings.filter(isAlarm)]).toEqual([0, []]);
    expect(
      tiered.check(tiered.bucket, "--remote-key", tiered.key).findings.filter(({ severity }) => severity === "error"),
    ).toEqual([]);
    starts.add(report.partitions.find(({ remote, topic }) => remote && topic === "clicks")?.segments[0]?.firstOffset);
    await sleep(10);
  }
  await churn;
  // The checks did run while the broker was deleting.
  expect(starts.size).toBeGreaterThan(4);
}

async function expectSameAsConsumers({ dump, read }) {
  const [all, committed] = [await read("read_uncommitted"), await read("read_committed")];
  expect([all.error, committed.error, all.offsets.length - committed.offsets.length]).toEqual([null, null, 72]);
  expect([dump(), dump("--committed")]).toEqual([all.offsets, committed.offsets]);
  const isInside = (offset) => offset >= 40 && offset <= 190;
  expect(dump("--committed", "--from-offset", "40", "--to-offset", "190")).toEqual(committed.offsets.filter(isInside));
  return { all: all.offsets, committed: committed.offsets };
}

const baseOf = (path) => Number(/(\d{20})-[^/]*$/.exec(path)[1]);

describe("with LocalTieredStorage", () => {
  let tiered;
  let received;
  beforeAll(async () => {
    tiered = await startTiered(kafkaPlugin);
    await tiered.fill();
  });
  afterAll(() => tiered?.dispose());

  it("raises no alarm while the broker copies and deletes", () => expectNoAlarmUnderChurn(tiered, 20));

  it("dumps what consumers receive", async () => {
    received = await expectSameAsConsumers(tiered);
    await tiered.broker.stop();
    expect(tiered.checkBoth()).toMatchObject({ status: 0, findings: [] });
    execFileSync("cp", [
      "-a",
      "--sparse=always",
      tiered.broker.logDir,
      tiered.bucket,
      mkdirSync(join(tiered.home, "saved"), { recursive: true }),
    ]);
  });

  async function restore() {
    await tiered.broker.stop();
    for (const path of [tiered.broker.logDir, tiered.bucket]) rmSync(path, { recursive: true });
    execFileSync("cp", ["-a", "--sparse=always", `${tiered.home}/saved/.`, tiered.home]);
    rmSync(join(tiered.broker.logDir, "remote-log-index-cache"), { recursive: true });
  }

  it("names the offsets that consumers skip in a cut object, and the aborted records that a lost index serves", async () => {
    await restore();
    const cut = tiered.objects(".log").at(-3);
    truncateSync(cut, statSync(cut).size >> 1);
    rmSync(tiered.objects(".txnindex")[0]);
    const { findings } = tiered.checkBoth();
    expect(findings).toMatchObject([{ code: "missing-object", lostOffsets: null }, { code: "cut-object" }]);
    const { first, last } = findings[1].lostOffsets;
    const isKept = (offset) => +offset < +first || +offset > +last;
    await tiered.broker.restart();
    expect(await tiered.read("read_uncommitted")).toEqual({ offsets: received.all.filter(isKept), error: null });
    const { offsets } = await tiered.read("read_committed");
    expect(offsets.filter((offset) => !received.committed.includes(offset) && offset < baseOf(cut))).not.toEqual([]);
  });

  it("stops consumers at a missing object and at a flipped bit, as it says", async () => {
    await restore();
    const logs = tiered.objects(".log");
    const suffixes = [".log", ".index", ".timeindex"];
    for (const [at, suffix] of suffixes.entries()) rmSync(logs[2 * at + 1].replace(/\.log$/, suffix));
    editFile(logs[7], flipBit(100));
    const { findings } = tiered.checkBoth();
    expect(findings.map(({ code }) => code)).toEqual([...suffixes.map(() => "missing-object"), "crc-mismatch"]);
    await tiered.broker.restart();
    const requests = [1, 3, 5, 7].map((at) => ({ topic: "payments", partition: 0, from: baseOf(logs[at]) }));
    expect(await consume(tiered.broker, requests)).toEqual(
      [/No progress/, /No progress/, /No progress/, /corrupt/].map((error) => ({
        offsets: [],
        error: expect.stringMatching(error),
      })),
    );
  });

  it.each([
    ["removed", (path) => rmSync(path)],
    [
      "left with its last entry",
      (path) => editFile(path, (bytes) => `0\n1\n${String(bytes).trim().split("\n").at(-1)}\n`),
    ],
  ])("predicts what is deleted when the epoch checkpoint is %s, and a repair prevents it", async (_, edit) => {
    const file = join(tiered.partition, "leader-epoch-checkpoint");
    const bases = () => tiered.objects(".log").map(baseOf);
    await restore();
    const [before, original] = [bases(), readFileSync(file, "utf8")];
    edit(file);
    const { findings } = tiered.checkBoth();
    expect(findings).toMatchObject([{ code: "unserved-remote-offsets" }]);
    const isDeleted = (base) => findings[0].details.deleted.some(({ first, last }) => base >= first && base <= last);
    expect(before.filter(isDeleted).length).toBeGreaterThan(3);
    await tiered.broker.restart();
    await expect.poll(bases, { timeout: 60_000 }).toEqual(before.filter((base) => !isDeleted(base)));

    await restore();
    edit(file);
    const flags = ["--remote", tiered.bucket, "--in-place", "--backup", join(tiered.home, `backup-${Date.now()}`)];
    expect(segscan(["repair", tiered.broker.logDir, ...flags]).stdout).toContain("REPAIRED");
    expect(readFileSync(file, "utf8")).toBe(original);
    await tiered.broker.restart();
    expect((await tiered.read("read_committed")).offsets).toEqual(received.committed);
    expect(bases()).toEqual(before);
  });
});

describe.each([true, false])("with Aiven's plugin and encryption, compressed: %s", (isCompressed) => {
  let tiered;
  beforeAll(async () => {
    tiered = await startTiered(aivenPlugin(isCompressed));
    await tiered.fill();
  });
  afterAll(() => tiered?.dispose());

  if (isCompressed)
    it("raises no alarm while the broker copies and deletes", () => expectNoAlarmUnderChurn(tiered, 10));

  it("is read with the key, and is incomplete with none or another", async () => {
    await expectSameAsConsumers(tiered);
    await tiered.broker.stop();
    const [logs, other] = [[tiered.partition, "--remote", tiered.bucket], writeKeyPair(tiered.home, "other")];
    expect(tiered.check(...logs)).toMatchObject({
      status: 2,
      findings: [{ details: { keyIds: ["own"], hasKey: false } }],
    });
    expect(tiered.check(...logs, "--remote-key", other)).toMatchObject({
      status: 2,
      findings: [{ details: { hasKey: true } }],
    });
    expect(tiered.check(...logs, "--deep", "--remote-key", other, "--remote-key", tiered.key)).toMatchObject({
      status: 0,
      findings: [],
    });
  });

  it("loses only the batches of a damaged chunk, and finds a damaged index", () => {
    const [logs, before] = [tiered.objects(".log"), tiered.dump()];
    editFile(logs[2], flipBit(2000));
    editFile(tiered.objects(".indexes")[4], flipBit(20));
    const { findings } = tiered.checkBoth();
    expect(findings).toMatchObject([{ code: "bad-object" }, { code: "bad-object", lostOffsets: null }]);
    const { first, last } = findings[0].lostOffsets;
    expect([+first > baseOf(logs[2]), +last < baseOf(logs[3]) - 1]).toEqual([true, true]);
    expect(tiered.dump()).toEqual(before.filter((offset) => +offset < +first || +offset > +last));
  });
});
