// Real clusters of three lose their metadata, or most of their controllers. The runbooks bring them back.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { zero } from "../support/damage.js";
import { editFile, logName } from "../support/files.js";
import { CLUSTER_ID } from "./support/broker.js";
import { runDriver, runKafkaTool } from "./support/jvm.js";
import { formatQuorum } from "./support/quorum.js";
import { runTools } from "./support/run-tools.js";
import { runbook, shell } from "./support/runbook.js";
import { jaas, STORE_PASSWORD, startSecureBroker } from "./support/secure-broker.js";

const AUTHORIZER = {
  "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "allow.everyone.if.no.acl.found": true,
  "super.users": "User:ANONYMOUS",
};
const GAINED = { "orders-0": 5, "payments-0": 8, "payments-1": 8 };

const drive = (bootstrap, ...steps) => runDriver("Disaster", [bootstrap, ...steps], {});
const removeMetadata = ({ logDir }) => rmSync(join(logDir, "__cluster_metadata-0"), { recursive: true });

/** Node 3 stops early, and the others are killed with a transaction open. Returns all that was committed. */
async function liveAndDie(quorum) {
  await quorum.start(1, 2, 3);
  await drive(quorum.bootstrap, "early");
  await quorum.nodes[2].server.stop();
  const [seen, afterOpen] = await drive(quorum.bootstrap, "late", "read", "hang");
  // For the checkpoints of the high watermarks and the log start offsets.
  await sleep(700);
  await quorum.kill();
  quorum.save();
  seen.records["payments-0"].push(...afterOpen);
  return seen;
}

function valuesOf({ nodes, root }, bootstrap = nodes[0].bootstrap) {
  const ofNodes = nodes.flatMap(({ id, logDir, configFile }) => [
    [`/mnt/node${id}`, logDir],
    [`node${id}.properties`, configFile],
  ]);
  return {
    ...Object.fromEntries(ofNodes),
    "/srv/": `${root}/`,
    "kafka1:9093": nodes[0].controller,
    "HOST:9092": bootstrap,
  };
}

/** Runs a runbook's commands up to the start of the nodes. Returns their output, and the commands that are left. */
async function prepare(heading, quorum) {
  const lines = runbook(heading, valuesOf(quorum));
  const outputs = [];
  for (const line of lines.filter((command) => !command.startsWith("kafka-"))) {
    const { status, stdout, stderr } = await shell(line);
    expect([line, status, stderr], stdout).toEqual([line, 0, ""]);
    outputs.push(stdout);
  }
  return { plan: outputs[0], later: lines.filter((command) => command.startsWith("kafka-")) };
}

async function expectToolsToWork(lines) {
  const runs = await runTools(lines);
  expect(runs.filter(({ status, output }) => status !== 0 || /Exception|Error/.test(output))).toEqual([]);
  return runs.map(({ output }) => output);
}

async function expectClusterBack(quorum, before) {
  const [after, gained] = await drive(quorum.bootstrap, "settle", "read", "write");
  expect(after.records).toEqual(before.records);
  expect(after.groups).toEqual(before.groups);
  expect(gained).toEqual(GAINED);
  for (const { logDir } of quorum.nodes)
    expect(readdirSync(logDir).filter((name) => name.endsWith("-stray"))).toEqual([]);
  return after;
}

describe.each([
  ["4.4", "dynamic"],
  ["3.9", "static"],
])("Kafka %s with a %s quorum", (version, kind) => {
  let quorum;
  let before;
  beforeAll(async () => {
    quorum = await formatQuorum(version, kind, { ...AUTHORIZER, "log.flush.start.offset.checkpoint.interval.ms": 200 });
    before = await liveAndDie(quorum);
  });
  afterEach(async () => {
    await quorum.kill();
    quorum.reset();
  });
  afterAll(() => quorum?.dispose());

  it("has a cluster with gaps, aborted records and a replica that lags", () => {
    const ends = quorum.nodes.map(({ logDir }) => statSync(join(logDir, "orders-0", logName(0))).size);
    expect(ends[2]).toBeLessThan(ends[0]);
    expect(
      Object.entries(before.records)
        .map(([name, records]) => [name, records.length < records.at(-1).offset])
        .filter(([, hasGaps]) => hasGaps)
        .map(([name]) => name)
        .sort(),
    ).toEqual(["audit-0", "payments-0", "payments-1", "profiles-0"]);
    expect(Object.keys(before.groups)).toHaveLength(6);
  });

  it("starts again with every metadata log deleted", async () => {
    for (const node of quorum.nodes) removeMetadata(node);
    const { plan, later } = await prepare("All metadata is lost", quorum);
    expect(plan).toMatch(/orders-0 +online +1,2 /);
    expect(plan).toMatch(/Probably compacted before: profiles\./);
    // The replica that lags starts first, and must not lead.
    const first = quorum.start(3);
    await sleep(1000);
    await Promise.all([first, quorum.start(1, 2)]);
    const after = await expectClusterBack(quorum, before);
    expect(after.configs.orders).toEqual({ "cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1" });
    expect(after.rights).toEqual([]);
    const [underReplicated] = await expectToolsToWork(later);
    expect(underReplicated).toBe("");
  });

  it("starts again with two of three controllers lost", async () => {
    for (const node of quorum.nodes.slice(1)) removeMetadata(node);
    const { plan, later } = await prepare("Most controllers are lost", quorum);
    expect(plan).toMatch(/TOPIC +secrets +LITERAL +User:alice[\s\S]*alice +SCRAM-SHA-512/);
    quorum.configure([1]);
    await quorum.start(1, 2, 3);
    const after = await expectClusterBack(quorum, before);
    expect(after.configs).toMatchObject(before.configs);
    expect(after.rights).toEqual(before.rights);
    const advised = (plan.match(/kafka-features .*/g) ?? []).map((line) => line.replace("HOST:9092", quorum.bootstrap));
    expect(advised).toHaveLength(version === "4.4" ? 1 : 0);
    const [status] = await expectToolsToWork([...later, ...advised]);
    expect(status).toMatch(/LeaderId: +1\n[\s\S]*CurrentVoters: +\[\{"id": 1,[^{]*\}\]\n/);
  });

  if (version === "3.9") return;

  it("takes back the directories that a new format has made stray, with a new disk for one node", async () => {
    const [one, two, three] = quorum.nodes;
    removeMetadata(one);
    quorum.configure([1]);
    rmSync(join(one.logDir, "meta.properties"));
    await runKafkaTool("kafka.tools.StorageTool", [
      "format",
      "--standalone",
      "--cluster-id",
      CLUSTER_ID,
      "--config",
      one.configFile,
    ]);
    await quorum.start(1);
    await runTools([`kafka-topics --bootstrap-server ${one.bootstrap} --create --topic orders`]);
    await one.server.stop();
    expect(readdirSync(one.logDir).filter((name) => name.endsWith("-stray"))).toHaveLength(10);
    removeMetadata(two);
    for (const name of readdirSync(three.logDir)) rmSync(join(three.logDir, name), { recursive: true });
    quorum.configure([1, 2, 3]);

    const line = `segscan rebuild ${quorum.nodes.map(({ configFile }) => `--config ${configFile}`).join(" ")} --voters 1,2,3 --in-place --backup ${quorum.root}/second --broker-stopped`;
    const refused = await shell(`${line} --json`);
    const [clash] = JSON.parse(refused.stdout).obstacles;
    expect([refused.status, clash.code]).toEqual([2, "name-clash"]);
    const { status, stdout } = await shell(
      `${line} --topic-id orders=${clash.candidates.find(({ strays }) => strays > 0).id}`,
    );
    expect(status, stdout).toBe(0);
    await quorum.start(1, 2, 3);
    const [after, gained] = await drive(quorum.bootstrap, "settle", "read", "write");
    // A stray directory has lost its log start offset, so the deleted records of its first segment may be back.
    after.records["audit-0"] = after.records["audit-0"].filter(({ offset }) => offset >= 8);
    expect([after.records, after.groups, gained]).toEqual([before.records, before.groups, GAINED]);
  });

  describe("a restore into another cluster", () => {
    let target;
    let scram;
    beforeAll(async () => {
      // Retention as short and eager as this deletes old records as they arrive, and it would give them new times.
      target = await startSecureBroker({
        ...AUTHORIZER,
        "log.retention.ms": 3_600_000,
        "log.retention.check.interval.ms": 200,
        "log.initial.task.delay.ms": 200,
        "log.message.timestamp.type": "LogAppendTime",
        "log.message.timestamp.before.max.ms": 7_200_000,
      });
      scram = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.jaas.config": jaas("scram.ScramLoginModule", 'username="carol" password="secret"'),
        "ssl.truststore.location": join(target.directory, "trust.JKS"),
        "ssl.truststore.password": STORE_PASSWORD,
      };
    });
    afterAll(() => target?.dispose());

    const sizeOf = (partition) =>
      statSync(join(target.logDir, partition, logName(0)), { throwIfNoEntry: false })?.size ?? 0;

    it("gives it exactly the committed records and the groups' positions, from holed disks and through two kills", async () => {
      const [one, two] = quorum.nodes;
      editFile(join(one.logDir, "orders-0", logName(0)), zero(4000, 6000));
      editFile(join(two.logDir, "orders-0", logName(0)), zero(20_000, 3000));
      editFile(join(one.logDir, "payments-0", logName(0)), zero(300, 400));
      const values = { ...valuesOf(quorum, target.sasl), "client.properties": target.clientConfig("scram", scram) };
      const [planLine, copyLine] = runbook("Copy into another cluster", values);
      const plan = await shell(`${planLine} --json`);
      expect([plan.status, JSON.parse(plan.stdout).losses.map(({ code, records }) => [code, records])]).toEqual([
        1,
        [["undecided-transaction", 3]],
      ]);
      expect((await shell(copyLine.replace(" --accept-loss", ""))).status).toBe(2);
      expect(existsSync(join(target.logDir, "orders-0"))).toBe(false);

      // The quota holds each request back, so that a kill falls between two of them.
      const quota = `kafka-configs --bootstrap-server ${target.bootstrap} --alter --user carol`;
      await runTools([`${quota} --add-config producer_byte_rate=4000`]);
      for (const partition of ["orders-0", "orders-1"]) {
        const [killer, sizeBefore] = [new AbortController(), sizeOf(partition)];
        const run = shell(copyLine, killer.signal);
        while (sizeOf(partition) === sizeBefore) expect(await Promise.race([run, sleep(2)])).toBeUndefined();
        killer.abort();
        expect((await run).status).toBeNull();
      }
      await runTools([`${quota} --delete-config producer_byte_rate`]);
      const last = await shell(`${copyLine} --json`);
      const { status, topics } = JSON.parse(last.stdout);
      expect([last.status, status]).toEqual([1, "restored"]);
      const partitions = topics.flatMap((topic) => topic.partitions);
      expect(partitions.some(({ recordsBefore, records }) => recordsBefore !== "0" && recordsBefore !== records)).toBe(
        true,
      );
      expect(partitions.flatMap(({ filled }) => filled)).toHaveLength(1);

      const [after] = await drive(target.bootstrap, "read");
      const renumbered = Object.entries(before.records).map(([name, records]) => [
        name,
        records.map(({ record }, offset) => ({ offset, record })),
      ]);
      expect(after.records).toEqual(Object.fromEntries(renumbered));
      const positions = Object.entries(before.groups).map(([key, [offset, metadata]]) => [
        key,
        [before.records[key.split(" ")[1]].filter((record) => record.offset < offset).length, metadata],
      ]);
      expect(after.groups).toEqual(Object.fromEntries(positions));
      expect(after.configs).toMatchObject({
        ...before.configs,
        payments: { "min.insync.replicas": "1", "retention.ms": "-1" },
      });

      const runs = readFileSync(join(quorum.root, "offset-map.jsonl"), "utf8")
        .trim()
        .split("\n")
        .slice(1)
        .map((line) => JSON.parse(line));
      const mapped = runs
        .filter(({ topic }) => topic === "profiles")
        .flatMap(({ sourceOffset, count }) =>
          Array.from({ length: Number(count) }, (_, at) => Number(sourceOffset) + at),
        );
      expect(mapped).toEqual(before.records["profiles-0"].map(({ offset }) => offset));
    });

    const restoreAs = (name, bootstrap, properties, more = "") =>
      shell(
        `segscan restore ${quorum.nodes[0].logDir} --topic audit --rename audit=${name} --bootstrap-server ${bootstrap} --command-config ${target.clientConfig(name, properties)} --offset-map ${quorum.root}/${name}.jsonl --execute ${more}`,
      );

    it("logs in as Kafka's tools do, and names what is wrong in one line", async () => {
      const file = (name) => join(target.directory, name);
      const pem = { "ssl.truststore.type": "PEM", "ssl.truststore.location": file("cert.pem") };
      const plain = {
        ...scram,
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": jaas("plain.PlainLoginModule", 'username=bob password="a \\"b\\"; c=d"'),
      };
      const keystore = (name) => ({
        "security.protocol": "SSL",
        ...pem,
        "ssl.keystore.location": file(name),
        "ssl.keystore.password": STORE_PASSWORD,
      });
      const inline = (name) => readFileSync(file(name), "utf8").replaceAll("\n", " ");
      const good = {
        plain: [target.sasl, { ...plain, "ssl.truststore.location": file("trust.PKCS12") }],
        jks: [target.tls, keystore("keys.jks")],
        pkcs12: [target.tls, keystore("keys.p12")],
        pem: [target.tls, { ...keystore("keys.pem"), "ssl.keystore.type": "PEM", "ssl.key.password": STORE_PASSWORD }],
        inline: [
          target.tls,
          {
            "security.protocol": "ssl",
            "ssl.truststore.certificates": inline("cert.pem"),
            "ssl.keystore.certificate.chain": inline("cert.pem"),
            "ssl.keystore.key": inline("key.pem"),
          },
        ],
      };
      for (const [name, [bootstrap, properties]] of Object.entries(good)) {
        const { status, stderr } = await restoreAs(name, bootstrap, properties);
        expect([name, status, stderr, sizeOf(`${name}-0`) > 0]).toEqual([name, 0, "", true]);
      }
      const bad = [
        [
          target.sasl,
          { ...scram, "sasl.jaas.config": jaas("scram.ScramLoginModule", 'username="carol" password="wrong"') },
          /invalid credentials/,
        ],
        [target.sasl, { ...scram, "ssl.truststore.password": "wrong" }, /its truststore .* cannot be read/],
        [target.tls, { "security.protocol": "SSL" }, /self.signed certificate/],
        [target.tls, { "request.timeout.ms": 2000 }, /security\.protocol/],
        [quorum.nodes[0].bootstrap, {}, /Cannot reach the cluster .*ECONNREFUSED/],
      ];
      for (const [bootstrap, properties, cause] of bad) {
        const { status, stderr } = await restoreAs("never", bootstrap, properties);
        expect([status, stderr.split("\n")]).toEqual([2, [expect.stringMatching(cause), ""]]);
      }
    });

    it("refuses a topic with other data, stops at a rejected record, and goes on once the cause is gone", async () => {
      const tool = (name, rest) => `kafka-${name} --bootstrap-server ${target.bootstrap} ${rest}`;
      const fit =
        "--config message.timestamp.type=CreateTime --config retention.ms=-1 --config message.timestamp.before.max.ms=999999999999";
      await runTools([
        tool("topics", "--create --topic unfit"),
        tool("topics", `--create --topic tight ${fit} --config max.message.bytes=200`),
      ]);
      const codesOf = ({ stdout }) => JSON.parse(stdout).obstacles.map(({ code, why }) => why ?? code);
      expect(codesOf(await restoreAs("profiles", target.bootstrap, {}, "--json"))).toContain("holds-other-data");
      expect(codesOf(await restoreAs("unfit", target.bootstrap, {}, "--json"))).toContain("timestamps");
      const rejected = await restoreAs("tight", target.bootstrap, {});
      expect([rejected.status, rejected.stderr]).toEqual([
        2,
        expect.stringMatching(/^segscan: tight-0 did not take .*MESSAGE_TOO_LARGE.*run it again to go on\.\n$/),
      ]);
      await runTools([tool("configs", "--alter --topic tight --add-config max.message.bytes=1000")]);
      expect((await restoreAs("tight", target.bootstrap, {})).status).toBe(0);
      const [{ records }] = await drive(target.bootstrap, "read");
      expect(records["tight-0"].map(({ record }) => record)).toEqual(
        before.records["audit-0"].map(({ record }) => record),
      );
    });
  });
});
