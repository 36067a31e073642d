// A restore into a cluster in memory. test/kafka/lost-cluster.test.ts has a real one.

import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { planRestore } from "../../../src/features/restore/plan-restore.js";
import { runRestore } from "../../../src/features/restore/run-restore.js";
import { decodeBatches } from "../../../src/log/decode-batches.js";
import { compressionsAlgorithms } from "../../../src/node/kafka/libraries.js";
import { batch, join, TIME } from "../../support/batches.js";
import {
  checkpoint,
  codesOf,
  metadataLog,
  node,
  noticeOf,
  replica,
  STRAY,
  segmentOf,
  topicRecords,
} from "../../support/cluster-files.js";
import { zero } from "../../support/damage.js";
import { FakeTarget } from "../../support/fake-target.js";
import { FIXTURES, jsonLines } from "../../support/files.js";
import { commit, inTransaction, internal, logOf } from "../../support/internal.js";
import { logsOf } from "../../support/logs.js";
import { idOf } from "../../support/nodes.js";
import { filesIn, under } from "../../support/repair.js";

/** Plans, and runs unless that is blocked. `kept` is the offset map's text, from one run to the next. */
async function restored(nodes, { target = new FakeTarget(), kept = { text: "" }, ...options } = {}) {
  let text = "";
  const map = { path: "map", earlier: jsonLines(kept.text)[0] ?? null, draft: { write: (part) => (text += part) } };
  const planned = await planRestore(await logsOf(Object.assign({}, ...nodes)), target, map, options);
  const valuesOf = (topic = "t") =>
    target
      .recordsOf(topic)
      .map(({ value }) => Buffer.from(value).toString())
      .join(" ");
  if (planned.plan.status === "blocked") return { plan: planned.plan, target };
  kept.text = text;
  return { plan: await runRestore(planned, target), target, valuesOf, runs: jsonLines(text).slice(1) };
}

const values = (...texts) => texts.map((value) => ({ value }));
const only = (items, more = {}) => [node(1, { "t-0": replica(Array.isArray(items) ? logOf(items) : items), ...more })];
const ends = (producerId, commits) => ({ commit: commits, producerId });
const plainOf = ({ timestamp, key, value, headers }) => [
  timestamp,
  ...[key, value].map((bytes) => bytes && Buffer.from(bytes).toString("hex")),
  headers.map((header) => [header.key, header.keyBytes?.join(), header.value?.join()]),
];

describe("the records", () => {
  const compressors = Object.fromEntries(
    ["lz4", "snappy"].map((codec) => [
      codec,
      (bytes) => compressionsAlgorithms[codec].compressSync(Buffer.from(bytes)),
    ]),
  );
  const plain = FIXTURES.filter(
    ({ name, batches }) =>
      !name.startsWith("__") && name.endsWith("-0") && !batches.some(({ transactional }) => transactional),
  );

  it.each(plain)("of $name from Kafka $version arrive as they were", async ({ directory }) => {
    const files = filesIn(directory);
    const own = Object.keys(files)
      .filter((name) => name.endsWith(".log"))
      .sort()
      .flatMap((name) => decodeBatches(files[name]).batches)
      .flatMap((stored) => stored.records());
    const { target, runs } = await restored([under("t-0", files)], {
      target: Object.assign(new FakeTarget(), { compressors }),
      acceptLoss: true,
    });
    expect(target.recordsOf("t").map(plainOf)).toEqual(own.map(plainOf));
    expect(
      runs.flatMap(({ sourceOffset, count }) =>
        Array.from({ length: Number(count) }, (_, at) => BigInt(sourceOffset) + BigInt(at)),
      ),
    ).toEqual(own.map(({ offset }) => offset));
  });

  it("pass in their own compressed bytes, less the flags of a transaction and a delete horizon", async () => {
    const noise = fc.sample(fc.string({ minLength: 3000, maxLength: 3000 }), { seed: 1, numRuns: 1 });
    const stored = batch({
      records: [{ value: noise[0], timeDelta: -5 }],
      attributes: 0x51,
      compress: gzipSync,
      producerId: 7,
      sequence: 9,
    });
    const { target } = await restored(only(join(stored, logOf([ends(7, true)], 1))));
    const [sent] = target.logOf({ topic: "t", partition: 0 });
    expect([Buffer.from(sent.bytes).subarray(61), sent.records()[0].timestamp]).toEqual([
      stored.subarray(61),
      BigInt(TIME - 5),
    ]);
  });

  it("keep a LogAppendTime, and a header key that is not text", async () => {
    const { target } = await restored(
      only([
        {
          records: [{ value: "v".repeat(200_000), headers: [[Buffer.of(0xff), "x"]] }],
          attributes: 8,
          maxTime: TIME + 9,
        },
      ]),
    );
    expect(target.recordsOf("t")).toMatchObject([
      { timestamp: BigInt(TIME + 9), headers: [{ keyBytes: Uint8Array.of(0xff) }] },
    ]);
  });

  it("leave out what is below the log start offset, and what is after --until", async () => {
    const items = [
      values("a", "b"),
      { records: [{ value: "c" }, { value: "late", timeDelta: 10 }, { value: "d" }], maxTime: TIME + 10 },
      { records: values("untimed"), time: -1 },
    ];
    const { valuesOf } = await restored(only(items, { "log-start-offset-checkpoint": checkpoint("t 0 1") }), {
      until: BigInt(TIME),
    });
    expect(valuesOf()).toBe("b c d untimed");
  });
});

describe("transactions", () => {
  const items = [
    inTransaction(1, ...values("open")),
    inTransaction(2, ...values("aborted")),
    ends(2, false),
    inTransaction(2, ...values("committed")),
    ends(2, true),
    values("plain"),
  ];

  it("are read on past an open one, which needs a word", async () => {
    const { plan, target } = await restored(only(items));
    expect([plan.status, plan.losses, target.topics.size]).toMatchObject([
      "blocked",
      [{ code: "undecided-transaction", key: "t-0:0", records: 1 }],
      0,
    ]);
    expect((await restored(only(items), { acceptLoss: true })).valuesOf()).toBe("committed plain");
    expect((await restored(only(items), { outcomes: new Map([["t-0:0", "commit"]]) })).valuesOf()).toBe(
      "open committed plain",
    );
    expect(codesOf((await restored(only(items), { outcomes: new Map([["t-0:5", "commit"]]) })).plan.obstacles)).toEqual(
      ["no-such-transaction"],
    );
  });

  it("follow a coordinator that had decided, whatever --outcome says", async () => {
    const value = {
      producerId: 1n,
      producerEpoch: 1,
      transactionStatus: 2,
      transactionPartitions: [{ topic: "t", partitionIds: [0] }],
      clientTransactionVersion: 2,
    };
    const state = {
      "__transaction_state-0": replica(
        logOf([[internal("__transaction_state", "TransactionLog", { transactionalId: "x" }, value, 1)]]),
        { id: "x" },
      ),
    };
    expect((await restored(only(items, state))).valuesOf()).toBe("open committed plain");
    expect(
      codesOf((await restored(only(items, state), { outcomes: new Map([["t-0:0", "abort"]]) })).plan.obstacles),
    ).toEqual(["outcome-contradicted"]);
  });

  it("do not take the next one's outcome where a hole may hold their marker", async () => {
    const [before, lost] = [logOf([inTransaction(1, ...values("doubtful"))]), logOf([ends(1, false)], 1)];
    const after = logOf([{ ...inTransaction(1, ...values("next")), sequence: 1 }, ends(1, true)], 2);
    const { plan, valuesOf } = await restored(only(join(before, Buffer.alloc(lost.length), after)), {
      acceptLoss: true,
    });
    expect([codesOf(plan.losses), valuesOf()]).toEqual([["unfilled-hole", "undecided-transaction"], "next"]);
  });
});

describe("replicas", () => {
  const holed = (at) => zero(100 * at, 100)(segmentOf([0, 0, 0, 0, 0]));
  const holding = (...segments) => segments.map((segment, at) => node(at + 1, { "t-0": replica(segment) }));

  it("fill each other's holes, and the longest is read even if it is damaged or stray", async () => {
    for (const nodes of [
      holding(holed(1), holed(3)),
      holding([0, 0, 0], holed(1)),
      [...holding(holed(2)), node(2, { [`t-0${STRAY}`]: replica([0, 0, 0, 0]) })],
    ]) {
      const { plan, target } = await restored(nodes);
      expect([plan.losses, plan.topics[0].partitions[0].filled.length, target.recordsOf("t").length]).toEqual([
        [],
        1,
        10,
      ]);
    }
  });

  it.each([
    ["unfilled-hole", holding(holed(1), holed(1)), { first: 2n, last: 3n }],
    ["unfilled-hole", holding(join(segmentOf([0]), segmentOf([0], 6))), { first: 2n, last: 5n }],
    ["other-offsets", holding([0, 0, 0], [0, 1]), { first: 2n, last: 5n }],
    [
      "other-offsets",
      only(segmentOf([0]), { "replication-offset-checkpoint": checkpoint("t 0 9") }),
      { first: 2n, last: 8n },
    ],
    [
      "remote-offsets",
      [node(1, { "t-0": replica([0], { base: 10 }), "log-start-offset-checkpoint": checkpoint("t 0 4") })],
      { first: 4n, last: 9n },
    ],
    [
      "out-of-sync",
      only(segmentOf([0]), metadataLog([topicRecords("t", "t", [{ replicas: [1, 2], isr: [2] }])])),
      undefined,
    ],
    ["no-replica", [node(1, { "t-1": replica([0]) })], undefined],
  ])("that leave a loss say so: %s", async (code, nodes, offsets) => {
    const { plan } = await restored(nodes);
    expect([plan.status, codesOf(plan.losses), plan.losses[0].offsets]).toEqual(["blocked", [code], offsets]);
  });

  it("fill a segment that a compacted log has lost above its cleaner's offset, and lost first segments", async () => {
    const cleaned = { "cleaner-offset-checkpoint": checkpoint("t 0 2") };
    const segments = (...bases) => Object.assign({}, ...bases.map((base) => replica([0], { base })));
    const holed = [
      node(1, { "t-0": segments(0, 2, 6, 8), ...cleaned }),
      node(2, { "t-0": segments(0, 2, 4, 6), ...cleaned }),
    ];
    const headless = [
      node(1, { "t-0": { ...segments(4, 6, 8), "leader-epoch-checkpoint": checkpoint("0 0") } }),
      node(2, { "t-0": segments(0, 2, 4) }),
    ];
    for (const nodes of [holed, headless]) expect((await restored(nodes)).target.recordsOf("t")).toHaveLength(10);
  });

  it("leave out what any of them has deleted, and say when nothing records a deletion", async () => {
    const deleting = node(2, { "t-0": replica([0, 0]), "log-start-offset-checkpoint": checkpoint("t 0 3") });
    expect((await restored([...holding([0, 0]), deleting])).target.recordsOf("t")).toHaveLength(1);
    const { plan } = await restored([
      node(1, { [`t-0${STRAY}`]: { ...replica([0, 0]), "leader-epoch-checkpoint": checkpoint("0 2") } }),
    ]);
    expect(noticeOf(plan, "maybe-deleted").offsets).toEqual({ first: 0n, last: 1n });
  });

  it("of a topic that was made again need a choice", async () => {
    const nodes = [
      node(1, {
        "t-0": replica(logOf([values("new")]), { id: "n" }),
        [`t-0${STRAY}`]: replica(logOf([values("old")])),
      }),
    ];
    expect(codesOf((await restored(nodes)).plan.obstacles)).toContain("name-clash");
    expect((await restored(nodes, { topicIds: new Map([["t", idOf("t")]]) })).valuesOf()).toBe("old");
  });
});

describe("groups", () => {
  const items = [values("a"), inTransaction(1, ...values("x", "y")), ends(1, false), values("b", "c")];
  const shard = (...batches) => ({ "__consumer_offsets-0": replica(logOf(batches), { id: "o" }) });
  const positionsIn = ({ target }) => Array.from(target.groups, ([key, { offset }]) => `${key} ${offset}`);

  it("go on at the very record where each stopped", async () => {
    const commits = [0n, 1n, 2n, 4n, 5n, 6n, 99n].map((offset) => commit(`g${offset}`, offset));
    const result = await restored(only(items, shard(commits)), { renames: new Map([["t", "u"]]), acceptLoss: true });
    expect(positionsIn(result)).toEqual([
      "g0 u-0 0",
      "g1 u-0 1",
      "g2 u-0 1",
      "g4 u-0 1",
      "g5 u-0 2",
      "g6 u-0 3",
      "g99 u-0 3",
    ]);
    expect([result.plan.losses, [...result.target.topics.keys()]]).toMatchObject([
      [{ code: "groups-past-end", offsets: { first: 6n, last: 98n } }],
      ["u"],
    ]);
    expect(
      positionsIn(await restored(only(items, shard([commit("g", 5n)])), { topicIds: new Map([["new", idOf("t")]]) })),
    ).toEqual(["g new-0 2"]);
  });

  it("take only committed offsets of a transaction, and keep a position that they have in the target", async () => {
    const nodes = only(
      items,
      shard(
        [commit("g", 0n)],
        inTransaction(5, commit("g", 5n)),
        ends(5, true),
        inTransaction(6, commit("g", 6n)),
        ends(6, false),
      ),
    );
    const [target, kept] = [new FakeTarget(), { text: "" }];
    expect(positionsIn(await restored(nodes, { target, kept }))).toEqual(["g t-0 2"]);
    target.groups.get("g t-0").offset = 3n;
    const again = await restored(nodes, { target, kept });
    expect([positionsIn(again), noticeOf(again.plan, "group-has-offsets").partitions]).toEqual([["g t-0 3"], ["t-0"]]);
  });
});

describe("the target's topic", () => {
  const recorded = (configs, time = TIME) =>
    only(
      [{ records: values("a"), time }],
      metadataLog([topicRecords("t", "t", [{ replicas: [1, 2, 3], isr: [1] }], configs)]),
    );
  const configsOf = async (nodes) => Object.fromEntries((await restored(nodes)).target.topics.get("t").configs);

  it("gets the recorded configs, but none that would refuse or delete its records", async () => {
    const own = {
      "retention.ms": "86400000",
      "message.timestamp.type": "LogAppendTime",
      "min.insync.replicas": "3",
      "remote.storage.enable": "false",
      "segment.ms": "5",
    };
    const kept = {
      "cleanup.policy": "delete",
      "message.timestamp.type": "LogAppendTime",
      "min.insync.replicas": "2",
      "retention.bytes": "-1",
      "segment.ms": "5",
    };
    expect(await configsOf(recorded(own))).toEqual({ ...kept, "retention.ms": "-1" });
    expect(await configsOf(recorded(own, Date.now() - 1000))).toEqual({ ...kept, "retention.ms": "86400000" });
    expect(await configsOf(recorded({ "cleanup.policy": "compact" }))).toEqual({ "cleanup.policy": "compact" });
  });

  it("is free of the cluster's limit on old timestamps while it is filled", async () => {
    const target = Object.assign(new FakeTarget(), {
      defaults: new Map([["message.timestamp.before.max.ms", "1000"]]),
    });
    expect((await restored(recorded({}), { target })).valuesOf()).toBe("a");
    expect(target.topics.get("t").configs.has("message.timestamp.before.max.ms")).toBe(false);
  });

  it.each([
    [{ "retention.ms": "-1", "message.timestamp.before.max.ms": "1000" }, 1, "unfit-topic"],
    [{ "retention.ms": "1000" }, 1, "unfit-topic"],
    [{ "retention.ms": "-1", "retention.bytes": "10" }, 1, "unfit-topic"],
    [{ "cleanup.policy": "compact" }, 1, "unfit-topic"],
    [{ "retention.ms": "-1" }, 2, "other-partition-count"],
  ])("is refused if it exists with %j and %i partitions", async (configs, partitions, code) => {
    const target = new FakeTarget();
    await target.createTopic({ name: "t", partitions, configs });
    expect(codesOf((await restored(recorded({}), { target })).plan.obstacles)).toEqual([code]);
  });

  it("is refused if it holds other records, or another writer's among ours", async () => {
    const { target } = await restored(only([values("a", "b")]));
    const codesFor = async (...texts) => codesOf((await restored(only([values(...texts)]), { target })).plan.obstacles);
    expect([await codesFor("a", "x", "c"), await codesFor("a"), await codesFor("a", "b")]).toEqual([
      ["holds-other-data"],
      ["holds-other-data"],
      [],
    ]);
    target.append({ topic: "t", partition: 0 }, batch({ records: values("c"), producerId: 99, sequence: 0 }));
    expect(await codesFor("a", "b", "c", "d")).toEqual(["holds-other-data"]);
  });
});

describe("failures", () => {
  beforeAll(() => vi.stubGlobal("setTimeout", (call) => setImmediate(call)));
  afterAll(() => vi.unstubAllGlobals());

  it("never leave a record twice, or a gap, wherever answers are lost and runs are killed", async () => {
    const faults = fc.array(fc.constantFrom(undefined, undefined, "lose", "lose-answer", "kill"), {
      maxLength: 25,
      size: "max",
    });
    const texts = Array.from({ length: 60 }, (_, at) => String(at).repeat(1 + (at % 7)));
    const nodes = only(texts.flatMap((_, at) => (at % 4 === 0 ? [values(...texts.slice(at, at + 4))] : [])));
    const property = fc.asyncProperty(faults, async (list) => {
      const [target, kept, left] = [new FakeTarget(), { text: "" }, [...list]];
      await target.createTopic({ name: "t", partitions: 1, configs: { "retention.ms": "-1" } });
      target.faultOf = () => left.shift();
      for (let run = 0; ; run++) {
        // Each run cuts its batches elsewhere than the one before.
        target.topics.get("t").configs.set("max.message.bytes", String(170 + 3 * run));
        target.isKilled = false;
        const result = await restored(nodes, { target, kept }).catch(
          (error) => void expect(error.message).toMatch(/killed$/),
        );
        if (result === undefined) continue;
        return void expect(result.valuesOf()).toBe(texts.join(" "));
      }
    });
    await fc.assert(property, { seed: 18, numRuns: 40 });
  });

  it("stop the copy when something else writes to the partition", async () => {
    const target = new FakeTarget();
    target.faultOf = () => void target.append({ topic: "t", partition: 0 }, batch({ producerId: 99, sequence: 0 }));
    await expect(restored(only([values("a")]), { target })).rejects.toThrow(/Something else has written to t-0/);
  });
});
