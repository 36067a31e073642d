import { describe, expect, it, vi } from "vitest";
import { formatReport } from "../../../src/features/check/text.js";
import { Merger } from "../../../src/features/merge/merge.js";
import { toJson } from "../../../src/text/json.js";
import { smallSegment } from "../../support/batches.js";
import { linesOf, notableIn } from "../../support/checked.js";
import { cutAt, flipBit, zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { metadataRecord } from "../../support/internal.js";
import { storageOf } from "../../support/logs.js";
import { batchEnds } from "../../support/node-edits.js";
import {
  clusterNode,
  configOf,
  idOf,
  METADATA,
  nodeReport,
  REAL_NODE,
  renamed,
  startsIn,
  without,
} from "../../support/nodes.js";
import { under } from "../../support/planned.js";

const config = configOf();
const META = String(REAL_NODE["logs/meta.properties"]);
const [ORDERS, LAST, METADATA_SEGMENT] = [
  "logs/orders-0",
  `logs/orders-0/${logName(166)}`,
  `${METADATA}/${logName(0)}`,
];
const edited = (path, change, files = REAL_NODE) => ({ ...files, [path]: change(files[path]) });
const secondDisk = (meta = META.replace(/directory.id=.*/, `directory.id=${idOf("e")}`)) => ({
  ...REAL_NODE,
  "disk/meta.properties": meta,
});
const TWO_DISKS = configOf({ "log.dirs": "logs,disk" });
const killed = (files) => without(files, /cleanshutdown/);
const only = (pattern) => without(REAL_NODE, { test: (path) => !pattern.test(path) });
const withFuture = (files) => ({
  ...renamed(secondDisk(), ORDERS, "disk/orders-0"),
  ...renamed(files, ORDERS, `${ORDERS}.1f-future`),
});
const STATIC = { "controller.quorum.voters": "1@localhost:9093", "controller.quorum.bootstrap.servers": null };
const terminal = { color: false, columns: 100 };

describe.each([
  ["is as it stopped", REAL_NODE, config, ["starts"]],
  ["was killed", killed(REAL_NODE), config, ["starts"]],
  ["has a new, formatted disk", secondDisk(), TWO_DISKS, ["starts"]],
  ["has only just been formatted", only(/meta.properties|-0+.checkpoint/), config, ["starts"]],
  ["lacks a disk", REAL_NODE, TWO_DISKS, ["refuses", "exits missing-meta-properties disk"]],
  [
    "has another node's disk",
    secondDisk("version=1\nnode.id=2\ncluster.id=c2Vnc2Nhbi10ZXN0LWxvZw"),
    TWO_DISKS,
    ["refuses", "exits identity-mismatch disk/meta.properties"],
  ],
  [
    "has another cluster's disk",
    secondDisk("version=1\nnode.id=1\ncluster.id=x"),
    TWO_DISKS,
    ["refuses", "exits identity-mismatch disk/meta.properties"],
  ],
  [
    "has a copied meta.properties",
    secondDisk(META),
    TWO_DISKS,
    ["refuses", "exits duplicate-directory-id disk/meta.properties"],
  ],
  [
    "has a disk whose meta.properties does not parse",
    secondDisk("version=7"),
    TWO_DISKS,
    ["partly-offline", "fails-directory bad-meta-properties disk/meta.properties"],
  ],
  [
    "has a disk whose meta.properties is empty",
    secondDisk(""),
    TWO_DISKS,
    ["refuses", "exits bad-meta-properties disk/meta.properties"],
  ],
  [
    "has its log.dirs in another order",
    secondDisk(),
    configOf({ "log.dirs": "disk,logs" }),
    ["refuses", `exits misplaced-metadata-log ${METADATA}`, "exits not-a-voter disk/meta.properties"],
  ],
  [
    "has a config with no roles",
    REAL_NODE,
    configOf({ "process.roles": null }),
    ["refuses", "exits bad-config server.properties"],
  ],
  [
    "has a bad checkpoint beside its metadata log",
    { ...secondDisk(), "logs/cleaner-offset-checkpoint": "x" },
    TWO_DISKS,
    ["refuses", "exits bad-checkpoint logs/cleaner-offset-checkpoint"],
  ],
  [
    "is only a controller, and so loads no partition",
    { ...REAL_NODE, "logs/lost+found/x": "" },
    configOf({ "process.roles": "controller" }),
    ["starts"],
  ],
  ["has a -future directory that has caught up", withFuture(only(/orders-0/)), TWO_DISKS, ["starts"]],
  [
    "has one that is behind",
    withFuture(only(/orders-0.(0+\.|partition)/)),
    TWO_DISKS,
    ["deletes", `cuts short-future ${ORDERS}.1f-future`],
  ],
  [
    "is the only voter, with a static quorum and no metadata log",
    only(/meta.properties|orders-0/),
    configOf(STATIC),
    ["deletes", `sets-aside stray-partition ${ORDERS}`],
  ],
  [
    "is the only controller, and has lost its log's end",
    edited(METADATA_SEGMENT, cutAt(batchEnds(REAL_NODE[METADATA_SEGMENT])[3])),
    configOf({ "process.roles": "controller" }),
    ["deletes", `reuses-offsets log-too-short ${METADATA}`],
  ],
  [
    "is the only voter, and is made a broker",
    REAL_NODE,
    configOf({ "process.roles": "broker" }),
    ["refuses", "exits not-a-voter server.properties"],
  ],
  [
    "is a broker with no metadata, and lacks a partition",
    without(REAL_NODE, /__cluster|orders-0/),
    configOf({ "process.roles": "broker" }),
    ["deletes", `recreates missing-partition ${ORDERS}`],
  ],
  [
    "has an empty partition directory that no broker loads",
    { ...REAL_NODE, "logs/new-7/leader-epoch-checkpoint": "" },
    configOf({ "process.roles": "controller" }),
    ["starts"],
  ],
  ["lacks a partition", without(REAL_NODE, /orders-0/), config, ["deletes", `recreates missing-partition ${ORDERS}`]],
  [
    "has a live partition marked for deletion",
    renamed(REAL_NODE, "orders-0", "orders-0.1f-delete"),
    config,
    ["deletes", `recreates missing-partition ${ORDERS}`],
  ],
  [
    "has a topic id that the metadata lacks",
    { ...killed(REAL_NODE), [`${ORDERS}/partition.metadata`]: `version: 0\ntopic_id: ${idOf("x")}` },
    config,
    ["deletes", `sets-aside wrong-topic-id ${ORDERS}`],
  ],
  [
    "has another topic's id",
    { ...REAL_NODE, [`${ORDERS}/partition.metadata`]: REAL_NODE["logs/compacted-0/partition.metadata"] },
    config,
    ["partly-offline", `fails-partition wrong-topic-id ${ORDERS}`],
  ],
  ["has a hole that a clean start does not see", edited(LAST, zero(100, 512)), config, ["starts"]],
  ["has that hole after a kill", killed(edited(LAST, zero(100, 512))), config, ["deletes", `cuts zero-hole ${ORDERS}`]],
  [
    "has a hole below the recovery point, after a kill",
    killed(edited(`${ORDERS}/${logName(0)}`, zero(100, 512))),
    config,
    ["starts"],
  ],
  [
    "has a hole in a segment with no index",
    without(edited(`${ORDERS}/${logName(0)}`, zero(100, 512)), /orders-0.0+.index/),
    config,
    ["deletes", `cuts zero-hole ${ORDERS}`],
  ],
  ["has a torn last batch", edited(LAST, cutAt(-20)), config, ["deletes", `reuses-offsets torn-tail ${ORDERS}`]],
  [
    "has lost a flushed segment, after a kill",
    without(killed(REAL_NODE), /orders-0.0+166/),
    config,
    ["deletes", `reuses-offsets log-too-short ${ORDERS}`],
  ],
  [
    "has a bad transaction index in a sealed segment",
    { ...REAL_NODE, [`${ORDERS}/${logName(0, ".txnindex")}`]: Buffer.alloc(34, 9) },
    config,
    ["refuses", `exits bad-transaction-index ${ORDERS}`],
  ],
])("a node that %s", (_, files, config, expected) => {
  it.each([false, true])("gets its verdict, with the gate %s", async (isStartup) => {
    const report = await nodeReport(files, { config, isStartup });
    expect(startsIn(report)).toEqual(expected);
    if (isStartup) expect(report.verdict).toBe(expected[0] === "starts" ? "healthy" : "damaged");
  });
});

it("sets aside the topics that a cut in the only metadata log forgets", async () => {
  const report = await nodeReport(
    edited(METADATA_SEGMENT, flipBit(REAL_NODE[METADATA_SEGMENT].indexOf("edge-values"))),
  );
  const steps = startsIn(report);
  expect(steps.slice(0, 2)).toEqual(["deletes", `cuts crc-mismatch ${METADATA}`]);
  expect(steps).toContain("sets-aside stray-partition logs/edge-values-0");
  expect(steps.join()).not.toContain("orders-0");
  expect(report.nodes[0].start.metadataOffset).toBe(
    notableIn(report).find(({ code }) => code === "crc-mismatch").lostOffsets.first - 1n,
  );
});

it("cannot tell whether partitions get a leader once their directory has a new id", async () => {
  const files = edited(
    "logs/meta.properties",
    (text) => text.replace(idOf("d"), idOf("e")),
    clusterNode(1, [{ replicas: [1], isr: [], directories: [idOf("d")] }]),
  );
  const report = await nodeReport(files, {
    config: configOf({ "controller.quorum.voters": "1@a:1,2@b:1" }),
    isStartup: true,
  });
  expect([linesOf(report), startsIn(report)]).toEqual([["healthy", "warning unassigned-directory null"], ["unknown"]]);
});

it("reads only the end of each log for the gate", async () => {
  const storage = storageOf(REAL_NODE);
  const open = vi.spyOn(storage, "open");
  const report = await nodeReport({}, { storage, config, isStartup: true });
  expect(open.mock.calls.flat().filter((path) => /orders.*\.log$/.test(path))).toEqual([LAST]);
  expect(report.partitions.find(({ path }) => path === ORDERS).batches).toBeLessThan(4);
});

it.each([
  ["a partition alone", REAL_NODE, [ORDERS], undefined],
  ["a copy without the metadata log", without(REAL_NODE, /__cluster|v2-/), ["logs"], ["unknown"]],
  ["a copy without meta.properties", without(REAL_NODE, /meta.properties|v2-/), ["logs"], undefined],
  ["a node and its backup", { ...REAL_NODE, ...under("backup", REAL_NODE) }, [""], ["starts", "starts"]],
  [
    "a node and a part of it",
    { ...REAL_NODE, ...under("part", only(/meta.properties|orders/)) },
    [""],
    ["starts", "unknown"],
  ],
])("raises no alarm on %s", async (_, files, paths, outcomes) => {
  const report = await nodeReport(files, { paths });
  expect([linesOf(report), report.nodes && startsIn(report)]).toEqual([["healthy"], outcomes]);
});

describe("a cluster's node", () => {
  const [SHARED, ALONE_IN_SYNC, ELSEWHERE] = [
    { replicas: [1, 2, 3], isr: [2, 1] },
    { replicas: [1, 2], isr: [1] },
    { replicas: [2], isr: [2] },
  ];
  const node = clusterNode(1, [SHARED, ALONE_IN_SYNC, ELSEWHERE]);
  const gate = (files) =>
    nodeReport(files, { config: configOf({ "controller.quorum.voters": "1@a:1,2@b:1,3@c:1" }), isStartup: true });

  it("states the metadata offset that its verdict rests on", async () => {
    const report = await nodeReport(node);
    expect(report.nodes[0].start).toMatchObject({
      outcome: "starts",
      metadataOffset: 6n,
      caveats: ["quorum", "no-config"],
    });
    expect(formatReport(report, terminal).replace(/\s+/g, " ")).toContain("rests on its metadata up to offset 6");
  });

  it("passes the gate with a loss only if another replica is in sync", async () => {
    expect(linesOf(await gate(without(node, /t-0/)))).toEqual(["healthy", "warning missing-partition logs/t-0"]);
    expect(startsIn(await gate(without(node, /t-0/)))).toEqual(["deletes", "recreates missing-partition logs/t-0"]);
    expect(linesOf(await nodeReport(without(node, /t-0/)))).toEqual(["healthy", "warning missing-partition logs/t-0"]);
    expect(linesOf(await gate(without(node, /t-1/)))).toEqual(["damaged", "error missing-partition logs/t-1"]);
    const holed = (partition) => gate(killed(edited(`logs/t-${partition}/${logName(0)}`, zero(100, 100), node)));
    expect([(await holed(0)).verdict, (await holed(1)).verdict]).toEqual(["healthy", "damaged"]);
  });

  it("is not blamed for a partition that it has yet to create, or to delete", async () => {
    expect(
      linesOf(await nodeReport({ ...without(killed(node), /t-1/), "logs/replication-offset-checkpoint": "" })),
    ).toEqual(["healthy"]);
    const deleted = clusterNode(1, [SHARED], { later: [metadataRecord("RemoveTopic", { topicId: idOf("t") })] });
    const moved = { ...node, ...renamed(without(node, /^(?!logs.t-0)/), "t-0", "t-2") };
    for (const files of [deleted, moved]) expect(linesOf(await nodeReport(files))).toEqual(["healthy"]);
  });

  it("is sure of a stray only if its metadata log ended with the broker", async () => {
    const foreign = {
      ...node,
      ...under("logs/u-0", {
        [logName(0)]: smallSegment(1),
        [logName(0, ".index")]: "",
        "partition.metadata": `version: 0\ntopic_id: ${idOf("u")}`,
      }),
    };
    expect(linesOf(await nodeReport(foreign))).toEqual(["damaged", "error stray-partition null"]);
    expect(linesOf(await nodeReport(killed(foreign)))).toEqual(["healthy", "warning stray-partition null"]);
  });

  it("claims nothing of its partitions while it has no metadata", async () => {
    const report = await gate(without(node, /__cluster/));
    expect([report.verdict, startsIn(report)]).toEqual(["healthy", ["unknown"]]);
  });

  it("fails the gate with a foreign topic id, even after a kill", async () => {
    const files = { ...killed(node), "logs/t-1/partition.metadata": `version: 0\ntopic_id: ${idOf("x")}` };
    expect(linesOf(await gate(files))).toEqual(["damaged", "error wrong-topic-id partition.metadata"]);
  });

  it("does not start under a new id, or as a voter of a static quorum that its config does not list", async () => {
    const renumbered = edited("logs/meta.properties", (text) => text.replace("node.id=1", "node.id=4"), node);
    expect(startsIn(await nodeReport(renumbered)).slice(0, 2)).toEqual([
      "refuses",
      "exits identity-mismatch logs/meta.properties",
    ]);
    expect(linesOf(await nodeReport(node, { config }))).toEqual(["healthy", "warning not-a-voter server.properties"]);
  });

  it("does not take its own directory, under its old id, for another replica", async () => {
    const own = clusterNode(1, [{ replicas: [1], isr: [1], directories: [idOf("d")] }]);
    const { nodes } = await nodeReport(
      edited("logs/meta.properties", (text) => text.replace("node.id=1", "node.id=4"), own),
    );
    expect(nodes[0].start.steps[1]).toMatchObject({ effect: "sets-aside", otherReplicas: [] });
  });

  it("does not count on a replica that lacks the partition too", async () => {
    const nodes = [1, 2].map((id) => without(clusterNode(id, [{ replicas: [1, 2], isr: [1, 2] }]), /t-0/));
    const merger = new Merger();
    for (const [at, files] of nodes.entries()) merger.add(`${at}`, toJson(await nodeReport(files, { host: `h${at}` })));
    const together = await nodeReport({ ...under("a", nodes[0]), ...under("b", nodes[1]) });
    expect([(await nodeReport(nodes[0])).verdict, together.verdict, merger.finish(new Map()).verdict]).toEqual([
      "healthy",
      "damaged",
      "damaged",
    ]);
  });

  it("gives merge the assignments, and the brokers that must report", async () => {
    const states = [{ replicas: [1, 2], isr: [1, 2] }];
    const later = [metadataRecord("PartitionChange", { topicId: idOf("t"), isr: [1] })];
    const merged = async (...nodes) => {
      const merger = new Merger();
      for (const [at, files] of nodes.entries())
        merger.add(`${at}.json`, toJson(await nodeReport(files, { host: `h${at}` })));
      return merger.finish(new Map());
    };
    expect(await merged(clusterNode(1, states))).toMatchObject({
      verdict: "incomplete",
      findings: [{ code: "missing-report", details: { brokers: [2] } }],
    });
    expect((await merged(clusterNode(1, states), clusterNode(2, states))).verdict).toBe("healthy");
    const pair = [
      clusterNode(1, states, { segment: zero(100, 100)(smallSegment(3)) }),
      clusterNode(2, states, { later }),
    ];
    for (const nodes of [pair, pair.toReversed()])
      expect((await merged(...nodes)).risks[0]).toMatchObject({
        danger: "only-in-sync-replica",
        assignment: { isr: [1] },
      });
  });

  it("fits 500 damaged partitions in 60 lines, with the answer and the next command first", async () => {
    const many = clusterNode(
      1,
      Array.from({ length: 500 }, (_, at) => (at % 5 ? SHARED : ALONE_IN_SYNC)),
    );
    const faults = [zero(100, 100), flipBit(170), flipBit(116, 1), flipBit(108, 6)];
    for (let at = 0; at < 500; at++) many[`logs/t-${at}/${logName(0)}`] = faults[at % 4](smallSegment(3));
    const report = await nodeReport(killed(many));
    const lines = formatReport(report, terminal).trimEnd().split("\n");
    expect(lines.length).toBeLessThanOrEqual(60);
    expect(lines.slice(0, 12).join(" ").replace(/\s+/g, " ")).toMatch(
      /^DAMAGED: Node 1 starts, but it deletes records of .* For \d+ partitions, no other replica.* Next cp -a logs BACKUP_DIR/,
    );
    expect(formatReport(report, terminal, { isVerbose: true }).match(/^logs.t-\d+ {2}damaged/gm)).toHaveLength(500);
  });
});
