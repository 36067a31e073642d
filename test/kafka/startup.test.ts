// A real node is edited at random and then started. What it does must be what `check --config` said that it would.
// STARTS=150 runs more cases, and FIRST_START=N starts from another one.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { problemsIn } from "../../src/features/explain/server-log.js";
import { Random } from "../fuzz/random.js";
import { editFile, segscan } from "../support/files.js";
import { batchEnds, DATA, editsFor, METADATA, partitionsIn } from "../support/node-edits.js";
import { brokerHome, startBroker } from "./support/broker.js";
import { runDriver, runKafkaTool } from "./support/jvm.js";
import { runTools } from "./support/run-tools.js";

const [FIRST, COUNT] = [Number(process.env.FIRST_START ?? 0), Number(process.env.STARTS ?? 16)];

const configFor = (home) => ({
  "log.dirs": DATA.map((name) => join(home, name)).join(),
  "metadata.log.dir": join(home, "metadata"),
  "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "super.users": "User:ANONYMOUS",
  "metadata.log.max.record.bytes.between.snapshots": 4000,
  "metadata.log.segment.ms": 4000,
  "log.segment.delete.delay.ms": 0,
  "log.initial.task.delay.ms": 0,
  "broker.heartbeat.interval.ms": 200,
  "broker.session.timeout.ms": 2500,
  // So that a node which finds no leader gives up soon.
  "initial.broker.registration.timeout.ms": 12_000,
  "server.max.startup.time.ms": 25_000,
});

const json = (...args) => {
  const { status, stdout } = segscan([...args, "--json"]);
  return { status, ...JSON.parse(stdout) };
};
const sorted = (items) => items.toSorted((a, b) => (a.name ?? a.resourceName).localeCompare(b.name ?? b.resourceName));

/** A node that has run twice, and what the admin client said of it at the end. */
async function makeNode(ending) {
  const home = brokerHome().path;
  const broker = await startBroker({ dir: home, config: configFor(home) });
  const node = { home, bootstrap: broker.bootstrap, config: join(home, "server.properties"), ending };
  try {
    await runDriver("NodeWorkload", [broker.bootstrap, "first"], {});
    await broker.restart();
    await runDriver("NodeWorkload", [broker.bootstrap, "second"], {});
    [node.admin] = await runDriver("AdminView", [broker.bootstrap], {});
    [{ output: node.described }] = await runTools([`kafka-topics --bootstrap-server ${broker.bootstrap} --describe`]);
    node.running = json("check", "--config", node.config);
    await broker[ending]();
  } finally {
    await broker.dispose();
  }
  execFileSync("cp", ["-a", "--sparse=always", home, `${home}.saved`]);
  return node;
}

function restore({ home }) {
  rmSync(home, { recursive: true });
  execFileSync("cp", ["-a", "--sparse=always", `${home}.saved`, home]);
}

const segmentsIn = (directory) => readdirSync(directory).filter((name) => /^\d{20}\.log$/.test(name));

/** The bytes of each segment. A partial batch at the very end of a log is a write in flight, which nobody is owed. */
function contentsOf(home) {
  return partitionsIn(home).flatMap((directory) =>
    segmentsIn(directory).map((file, at, files) => {
      const bytes = readFileSync(join(directory, file));
      const end = batchEnds(bytes).at(-1) ?? 0;
      const isInFlight =
        at === files.length - 1 && (bytes.length - end < 61 || end + 12 + bytes.readInt32BE(end + 8) > bytes.length);
      return { name: basename(directory), file, bytes: isInFlight ? bytes.subarray(0, end) : bytes };
    }),
  );
}

/** Starts Kafka, and says what it did from its answers and its files alone. */
async function realOutcome({ home, config, bootstrap, owedEnds, ending }) {
  const before = contentsOf(home);
  // The only voter starts on what is left of its metadata log, and gives the lost records' offsets to new ones.
  const newestMetadata = segmentsIn(join(`${home}.saved`, METADATA))
    .sort()
    .at(-1);
  const hasForgotten = !existsSync(join(home, METADATA, newestMetadata));
  const present = new Set(partitionsIn(home).map((path) => basename(path)));
  const { stdout, stderr } = await runKafkaTool("StartAndProbe", [config, bootstrap]);
  const line = stdout.split("\n").find((text) => text.startsWith('{"ends"'));
  if (line === undefined) return { outcome: "refuses", log: stderr };
  const { ends, failedDirectories } = JSON.parse(line);
  if (failedDirectories > 0 || Object.values(ends).includes(null)) return { outcome: "partly-offline", log: stderr };
  const served = partitionsIn(home);
  const isKept = ({ name, file, bytes }) =>
    bytes.length === 0 ||
    served.some(
      (directory) =>
        basename(directory) === name &&
        existsSync(join(directory, file)) &&
        readFileSync(join(directory, file)).subarray(0, bytes.length).equals(bytes),
    );
  const lost = before.filter((segment) => !isKept(segment)).map(({ name }) => name);
  // A partition that was made after the last checkpoint has no recovery point, but is owed its directory.
  const isWrong = ([name, end]) => !present.has(name) || !(ending === "kill" ? ends[name] >= end : ends[name] === end);
  const changed = [
    ...new Set([
      ...lost,
      ...Object.entries(owedEnds ?? {})
        .filter(isWrong)
        .map(([name]) => name),
    ]),
  ];
  return { outcome: changed.length > 0 || hasForgotten ? "deletes" : "starts", changed, ends, log: stderr };
}

/** After a kill, a log is known to have reached only its recovery point. */
function recoveryPoints({ home }) {
  const lines = DATA.flatMap((name) =>
    readFileSync(join(home, name, "recovery-point-offset-checkpoint"), "utf8")
      .trim()
      .split("\n")
      .slice(2),
  );
  return Object.fromEntries(
    lines.map((line) => line.split(" ")).map(([topic, partition, end]) => [`${topic}-${partition}`, Number(end)]),
  );
}

async function runCase(node, number) {
  restore(node);
  const random = new Random(`start ${number}`);
  const edits = Object.entries(editsFor(node.home, random));
  const names = Array.from({ length: 1 + random.below(2) }, () => random.pick(edits)).flatMap(([name, edit]) => {
    try {
      edit();
      return name;
    } catch {
      return [];
    }
  });
  const [full, gate] = [json("check", "--config", node.config), json("check", "--config", node.config, "--startup")];
  const [{ start }, real] = [full.nodes[0], await realOutcome(node)];
  const label = `case ${number} (${names.join(", ")}): ${JSON.stringify(start.steps)} ${real.changed} ${real.log
    .match(/^.*(ERROR|Exception).*/gm)
    ?.slice(0, 3)
    .join("\n")}`;
  // When a directory fails while other logs of it are loading, a race decides whether the broker exits too.
  const isRace =
    real.outcome === "refuses" &&
    start.steps.some(({ effect, path }) => effect === "fails-directory" && /-\d+$/.test(path));
  const lostElection = real.outcome === "partly-offline" && start.caveats.includes("new-directory");
  if (start.outcome !== "unknown" && !isRace && !lostElection) expect.soft(start.outcome, label).toBe(real.outcome);
  // Kafka's own words for a refusal must be known to explain --log.
  if (real.outcome === "refuses" && !isRace) expect.soft(problemsIn(real.log).problems, label).not.toEqual([]);
  expect
    .soft([gate.nodes[0].start.outcome, gate.status === 0], label)
    .toEqual([start.outcome, start.steps.length === 0 && !start.caveats.includes("unread")]);
  return start.outcome;
}

describe("a real node", () => {
  let nodes = [];
  beforeAll(async () => {
    nodes = await Promise.all(["stop", "kill"].map(makeNode));
  });
  afterAll(() => {
    for (const { home } of nodes) for (const path of [home, `${home}.saved`]) rmSync(path, { recursive: true });
  });

  it("raises no alarm while running, stopped or killed", async () => {
    for (const node of nodes) {
      for (const report of [node.running, json("check", "--config", node.config), json("check", node.home)]) {
        const findings = [report, ...report.partitions].flatMap((holder) => holder.findings);
        expect(findings.filter(({ severity }) => severity !== "info")).toEqual([]);
        expect([report.status, report.nodes[0].start.outcome]).toEqual([0, "starts"]);
      }
    }
  });

  it("has the state that the admin client described", () => {
    const { home, admin, described } = nodes[1];
    const [{ clusterId, state }] = json("metadata", home).logs;
    const { topics, brokers, brokerConfigs, acls, features, quotas, ...rest } = admin;
    expect({ clusterId, ...state }).toMatchObject({
      ...rest,
      topics: sorted(topics),
      brokers: brokers.map(({ id, ...listener }) => ({ id, listeners: [listener] })),
    });
    expect([state.features, state.quotas, state.acls]).toEqual([features, quotas, sorted(acls)]);
    expect(state.topics.map(({ configs }) => configs)).toEqual(sorted(topics).map(({ configs }) => configs));
    expect(state.configs).toContainEqual({ resourceType: "BROKER", resourceName: "1", values: brokerConfigs });

    const linesOf = (text) =>
      text
        .split("\n")
        .filter((line) => /Topic: /.test(line))
        .map((line) =>
          line
            .replace(/Configs:.*|LeaderEpoch.*/, "")
            .replace(/\s+/g, " ")
            .trim(),
        )
        .sort();
    expect(linesOf(segscan(["metadata", home, "--topics"]).stdout)).toEqual(linesOf(described));
    const [{ history }] = json("metadata", home, "--history", "--topic", "sessions").logs;
    expect(history.flatMap(({ event, topicId }) => (topicId ? event : []))).toEqual(["created", "deleted"]);
  });

  it("starts with every record once each way out is taken", async () => {
    const [node] = nodes;
    const at = (path) => join(node.home, path);
    const codes = () =>
      [json("check", "--config", node.config)]
        .flatMap((report) => report.nodes[0].start.steps.map(({ code }) => code))
        .sort();
    const partition = partitionsIn(node.home).find((path) => path.endsWith("orders-1"));
    const [{ clusterId, state }] = json("metadata", node.home).logs;
    mkdirSync(at("data-3"));
    editFile(node.config, (text) => String(text).replace(/^log.dirs=.*/m, `$&,${at("data-3")}`));
    writeFileSync(at(`${METADATA}/quorum-state`), "");
    rmSync(at("metadata/meta.properties"));
    renameSync(partition, `${partition}.0-delete`);
    expect(codes()).toEqual([
      "bad-quorum-state",
      "missing-meta-properties",
      "missing-meta-properties",
      "missing-partition",
    ]);

    rmSync(at(`${METADATA}/quorum-state`));
    renameSync(`${partition}.0-delete`, partition);
    writeFileSync(
      at("metadata/meta.properties"),
      `version=1\nnode.id=1\ncluster.id=${clusterId}\ndirectory.id=${state.quorum.voters[0].directoryId}\n`,
    );
    const [formatted] = await runTools([
      `kafka-storage format --ignore-formatted --standalone --cluster-id ${clusterId} --config ${node.config}`,
    ]);
    expect([formatted.status, codes()]).toEqual([0, []]);
    expect(await realOutcome({ ...node, owedEnds: { "orders-1": 78, "refunds-0": 12 } })).toMatchObject({
      outcome: "starts",
    });
    restore(node);
  });

  it("does at its start what was predicted", { timeout: 120_000 + COUNT * 30_000 }, async () => {
    const outcomes = await Promise.all(
      nodes.map(async (node, at) => {
        const recorded = recoveryPoints(node);
        const control = await realOutcome(node);
        expect(control.outcome, control.log).toBe("starts");
        const owed = Object.entries(control.ends).map(([name, end]) => [
          name,
          node.ending === "kill" ? (recorded[name] ?? 0) : end,
        ]);
        node.owedEnds = Object.fromEntries(owed);
        const own = [];
        for (let number = FIRST + at; number < FIRST + COUNT; number += 2) own.push(await runCase(node, number));
        return own;
      }),
    );
    const counts = {};
    for (const outcome of outcomes.flat()) counts[outcome] = (counts[outcome] ?? 0) + 1;
    console.log(counts);
    expect(counts.unknown ?? 0).toBeLessThanOrEqual(Math.ceil(COUNT / 10));
    expect(Object.keys(counts).length).toBeGreaterThan(2);
  });
});
