// The rules of a rebuild's plan. test/kafka/lost-cluster.test.ts has real nodes start on its result.
import { describe, expect, it } from "vitest";
import { planRebuild } from "../../../src/features/rebuild/plan-rebuild.js";
import { formatRebuild } from "../../../src/features/rebuild/text.js";
import { replaySnapshotFile } from "../../../src/state/metadata/read-log.js";
import { shardOf } from "../../../src/state/shards.js";
import { toJson } from "../../../src/text/json.js";
import { TIME } from "../../support/batches.js";
import {
  checkpoint,
  codesOf,
  directoryIdOf,
  metadataLog,
  node,
  noticeOf,
  replica,
  STRAY,
  segmentOf,
  serverConfig,
  topicRecords,
} from "../../support/cluster-files.js";
import { zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { commit, groupRecord, internal, logOf, metadataRecord } from "../../support/internal.js";
import { logsOf, storageOf } from "../../support/logs.js";
import { idOf, REAL_NODE } from "../../support/nodes.js";

/** The plan, and the state that its snapshot replays to. Without other word, each node has a config. */
async function rebuilt(nodes, options = {}) {
  const logs = await logsOf(Object.assign({}, ...nodes));
  const configs = logs.nodes.map(({ nodeId }) => serverConfig(nodeId));
  const planned = await planRebuild(logs, { configs, ...options });
  const [, parts] = [...(planned.directories.find(({ isPartition }) => isPartition)?.changes ?? [])].at(-1) ?? [];
  const replay =
    parts && (await replaySnapshotFile({ storage: storageOf({ "d/s": parts[0].bytes }), path: "d" }, "s", {}));
  const stateOf = (name = "t", partition = 0) => replay.image.topics.get(name).states.get(partition);
  return {
    ...planned,
    image: replay?.image,
    stateOf,
    configsOf: (name = "t") => Object.fromEntries(replay.image.topicConfigs(name)),
  };
}

const holding = (...segments) => segments.map((segment, at) => node(at + 1, { "t-0": replica(segment) }));
const STATIC = { "controller.quorum.bootstrap.servers": null, "controller.quorum.voters": "1@host1:9093" };
const alone = { configs: [serverConfig(1, STATIC)] };

describe("the ISR", () => {
  it.each([
    [
      "the longest",
      [
        [0, 0],
        [0, 0, 0],
        [0, 0, 0],
      ],
      [2, 3],
    ],
    [
      "a later epoch over a longer log",
      [
        [0, 0, 0],
        [0, 1],
      ],
      [2],
    ],
    ["a log with records over an empty one", [[], [0]], [2]],
  ])("is %s", async (_, segments, isr) => {
    const { stateOf } = await rebuilt(holding(...segments), { acceptLoss: true });
    expect([stateOf().isr, stateOf().replicas.length, stateOf().leader]).toEqual([isr, segments.length, null]);
    expect(stateOf().directories).toEqual(stateOf().replicas.map(directoryIdOf));
  });

  it("leaves out a replica that starts later", async () => {
    const { stateOf } = await rebuilt([
      node(1, { "t-0": replica([0], { base: 2 }) }),
      node(2, { "t-0": replica([0, 0]) }),
    ]);
    expect(stateOf().isr).toEqual([2]);
  });

  it("never has a damaged replica beside an intact one, and counts what only that has as a loss", async () => {
    const damaged = zero(110, 50)(segmentOf([0, 0, 0, 0]));
    expect((await rebuilt(holding(damaged, [0, 0, 0, 0]))).plan).toMatchObject({
      status: "ready",
      topics: [{ partitions: [{ isr: [2] }] }],
    });
    const { plan, directories } = await rebuilt(holding(damaged, [0, 0]));
    expect([plan.status, directories, plan.topics[0].partitions[0].isr]).toEqual(["blocked", [], [2]]);
    expect(plan.losses).toMatchObject([
      { code: "leader-lacks-offsets", offsets: { first: 4n, last: 7n }, isDamaged: true },
    ]);
    expect(codesOf((await rebuilt(holding(damaged))).plan.losses)).toEqual(["damaged-leader"]);
  });

  it.each([
    [2, [], ["uncommitted-tail"]],
    [6, ["leader-lacks-offsets"], []],
  ])("takes another history above a high watermark of %i for what it is", async (mark, losses, cautions) => {
    const deposed = node(1, { "t-0": replica([0, 0, 0]), "replication-offset-checkpoint": checkpoint(`t 0 ${mark}`) });
    const { plan } = await rebuilt([deposed, node(2, { "t-0": replica([0, 1, 1, 1]) })]);
    expect([codesOf(plan.losses), codesOf(plan.cautions).filter((code) => code === "uncommitted-tail")]).toEqual([
      losses,
      cautions,
    ]);
    expect(noticeOf(plan, [...losses, ...cautions][0]).offsets).toEqual({ first: 2n, last: 5n });
  });

  it("takes a gap for damage beside a replica that has those offsets, and a lost start for a loss", async () => {
    const segments = (...bases) => Object.assign({}, ...bases.map((base) => replica([0], { base })));
    const planFor = async (...held) => (await rebuilt(held.map((files, at) => node(at + 1, { "t-0": files })))).plan;
    expect((await planFor(segments(0, 4), segments(0, 2, 4))).topics[0].partitions[0].isr).toEqual([2]);
    expect(codesOf((await planFor(segments(0, 4, 6), segments(0, 2, 4))).losses)).toEqual(["leader-lacks-offsets"]);
    expect(noticeOf(await planFor(segments(0, 4), segments(0, 4)), "gap").offsets).toEqual({ first: 2n, last: 3n });
    const startingAt = (offset) => ({ ...segments(4, 6), "leader-epoch-checkpoint": checkpoint(`0 ${offset}`) });
    expect(codesOf((await planFor(startingAt(0), segments(0, 2, 4))).losses)).toEqual(["leader-starts-later"]);
    expect((await planFor(startingAt(4), segments(0, 2, 4))).losses).toEqual([]);
  });

  it("has lost what a group has read past its end", async () => {
    const { plan } = await rebuilt([
      node(1, { "t-0": replica([0]), "__consumer_offsets-0": replica(logOf([[commit("g", 9n)]]), { id: "o" }) }),
    ]);
    expect(plan.losses).toMatchObject([{ code: "groups-past-end", offsets: { first: 2n, last: 8n } }]);
  });

  it("is guarded against an unclean election wherever one may be on", async () => {
    const nodes = holding([0], [0, 0]);
    const flagOf = async (options) => (await rebuilt(nodes, options)).configsOf()["unclean.leader.election.enable"];
    const voters = [{ id: 1, endpoint: { name: null, host: "a", port: 1 } }];
    expect(await flagOf({})).toBeUndefined();
    expect(await flagOf({ configs: [serverConfig(1, { "unclean.leader.election.enable": "TRUE" })] })).toBe("false");
    expect(await flagOf({ configs: [], voters })).toBe("false");
  });
});

describe("with no metadata", () => {
  it("puts epochs and producer ids above all that batches, checkpoints, groups and coordinators have", async () => {
    const transaction = internal(
      "__transaction_state",
      "TransactionLog",
      { transactionalId: "x" },
      { producerId: 9_000_000n },
    );
    const committed = groupRecord(
      "OffsetCommit",
      { group: "g", topic: "u", partition: 0 },
      { offset: 1n, leaderEpoch: 7000 },
      3,
    );
    const entries = {
      "t-0": {
        ...replica(segmentOf([3], 0, { producerId: 5_000_000, sequence: 0 })),
        "leader-epoch-checkpoint": checkpoint("3 0", "4000 2"),
      },
      "u-0": replica([0], { id: "u" }),
      "__consumer_offsets-0": replica(logOf([[committed]]), { id: "o" }),
    };
    const { stateOf, image } = await rebuilt([node(1, entries)]);
    expect([stateOf().leaderEpoch, stateOf("u").leaderEpoch, image.nextProducerId]).toEqual([5000, 8000, 6_000_001n]);
    const withState = await rebuilt([
      node(1, { ...entries, "__transaction_state-0": replica(logOf([[transaction]]), { id: "x" }) }),
    ]);
    expect(withState.image.nextProducerId).toBe(10_000_001n);
  });

  it("rebuilds a real node's topics, deletes nothing, and only suggests compaction", async () => {
    const files = Object.fromEntries(
      Object.entries(REAL_NODE).filter(([path]) => !path.includes("__cluster_metadata")),
    );
    const { plan, configsOf } = await rebuilt([files], { configs: [serverConfig(1, { "log.dirs": "logs" })] });
    const recorded = (await rebuilt([REAL_NODE], { configs: [] })).plan;
    const shapeOf = ({ topics }) => topics.map(({ name, id, partitions }) => [name, id, partitions.length]);
    expect([plan.status, shapeOf(plan), recorded.copy.isOlder]).toEqual(["ready", shapeOf(recorded), false]);
    const [compacted] = noticeOf(plan, "maybe-compacted").topics;
    expect(configsOf(compacted)).toEqual({ "cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1" });
    expect(configsOf("__consumer_offsets")["cleanup.policy"]).toBe("compact");
    expect(configsOf("__transaction_state")).toMatchObject({ "cleanup.policy": "compact", "min.insync.replicas": "1" });
    expect(plan.features).toMatchObject({ "metadata.version": 25, "transaction.version": 2 });
  });

  it.each([
    ["a gap between its directories", { "t-2": replica([0]) }, [1]],
    ["a group's offset", { "__consumer_offsets-0": replica(logOf([[commit("g", 1n, "t", 1)]]), { id: "o" }) }, [1]],
    ["a checkpoint", { "recovery-point-offset-checkpoint": checkpoint("t 0 2", "t 2 9") }, [1, 2]],
  ])("names a lost partition that %s shows, and makes it only when told", async (_, entries, lost) => {
    const nodes = [node(1, { "t-0": replica([0]), ...entries })];
    const { plan } = await rebuilt(nodes);
    expect([plan.status, plan.losses.map(({ code, partition }) => [code, partition])]).toEqual([
      "blocked",
      lost.map((partition) => ["no-replica", partition]),
    ]);
    expect((await rebuilt(nodes, { acceptLoss: true })).stateOf("t", 1)).toMatchObject({ replicas: [1], isr: [1] });
  });

  it.each([
    [3, undefined],
    [50, undefined],
    [12, 12],
  ])("finds that __consumer_offsets had %i partitions", async (count, configured) => {
    const groups = ["a", "b", "c", "billing", "fraud"];
    const shards = groups.map((group) => shardOf(group, count));
    const entries = shards.map((shard) => [
      `__consumer_offsets-${shard}`,
      replica(logOf([groups.filter((_, at) => shards[at] === shard).map((group) => commit(group, 1n))]), { id: "o" }),
    ]);
    const configs = [serverConfig(1, { "offsets.topic.num.partitions": configured ?? null })];
    const { image } = await rebuilt([node(1, Object.fromEntries(entries))], { configs, acceptLoss: true });
    expect(image.topics.get("__consumer_offsets").partitions).toBe(count);
  });

  it.each([
    [{}, "open"],
    [{ "authorizer.class.name": "A", "super.users": "User:a;User:b" }, "super-users"],
    [{ "authorizer.class.name": "A", "allow.everyone.if.no.acl.found": "True" }, "allow-all"],
  ])("says who can connect under %j", async (settings, access) => {
    const { plan } = await rebuilt(holding([0]), { configs: [serverConfig(1, settings)] });
    expect(noticeOf(plan, "no-acls")).toMatchObject({ access, message: expect.stringContaining("ACLs, quotas") });
  });

  it("keeps a tiered topic's remote storage, or refuses", async () => {
    const remoteLogSegmentId = { topicIdPartition: { name: "t", id: idOf("t"), partition: 0 }, id: idOf("s") };
    const events = [
      internal("__remote_log_metadata", "RemoteLogSegmentMetadata", null, {
        remoteLogSegmentId,
        endOffset: 9n,
        segmentLeaderEpochs: [{ leaderEpoch: 0, offset: 0n }],
      }),
      internal("__remote_log_metadata", "RemoteLogSegmentMetadataUpdate", null, {
        remoteLogSegmentId,
        remoteLogSegmentState: 1,
      }),
    ];
    const local = { "t-0": replica([0], { base: 10 }), "log-start-offset-checkpoint": checkpoint("t 0 0") };
    const nodes = [node(1, { ...local, "__remote_log_metadata-0": replica(logOf([events]), { id: "r" }) })];
    const configs = [serverConfig(1, { "remote.log.storage.system.enable": true })];
    expect((await rebuilt(nodes, { configs })).configsOf()).toMatchObject({
      "remote.storage.enable": "true",
      "retention.ms": "-1",
    });
    expect(codesOf((await rebuilt(nodes)).plan.obstacles)).toEqual(["no-tiered-storage"]);
    expect(codesOf((await rebuilt([node(1, local)], { configs })).plan.losses)).toEqual(["remote-metadata-lost"]);
  });
});

describe("stray directories", () => {
  const reformatted = node(1, {
    [`t-0${STRAY}`]: replica([0, 0]),
    "t-0": replica([0], { id: "n" }),
    "log-start-offset-checkpoint": checkpoint("t 0 2", "other 0 7"),
  });
  const renamesOf = ({ moves }) =>
    moves.map(({ from, to }) =>
      `${from} ${to}`.replace(/\.[\da-f]{32}-stray/g, (id) => (id === STRAY ? ".old" : ".new")),
    );

  it("need a choice where two topics have the name", async () => {
    const { plan } = await rebuilt([reformatted]);
    expect(plan.obstacles).toMatchObject([
      {
        code: "name-clash",
        candidates: [
          { id: idOf("n"), strays: 0 },
          { id: idOf("t"), strays: 1 },
        ],
      },
    ]);
    expect(
      codesOf((await rebuilt([node(1, { "a.b-0": replica([0]), "a_b-0": replica([0], { id: "n" }) })])).plan.obstacles),
    ).toEqual(["name-clash"]);
    expect(codesOf((await rebuilt([node(1, { "a-0": replica([0]), "b-1": replica([0]) })])).plan.obstacles)).toEqual([
      "unclear-name",
    ]);
  });

  it("come back without their open index, and without the checkpoints of the name's last holder", async () => {
    const planned = await rebuilt([reformatted], { topicIds: new Map([["t", idOf("t")]]) });
    const index = `n1/t-0.old/${logName(0, ".index")}`;
    expect(renamesOf(planned)).toEqual([`${index} ${index}.deleted`, "n1/t-0 n1/t-0.new", "n1/t-0.old n1/t-0"]);
    expect(
      Array.from(planned.directories[0].changes, ([name, [{ bytes }]]) => [name, Buffer.from(bytes).toString()]),
    ).toEqual([["log-start-offset-checkpoint", checkpoint("other 0 7")]]);
  });

  it("can be kept beside the other topic, under a new name", async () => {
    const planned = await rebuilt([reformatted], {
      topicIds: new Map([
        ["t", idOf("t")],
        ["new", idOf("n")],
      ]),
    });
    expect([renamesOf(planned).at(-2), renamesOf(planned).at(-1)].sort()).toEqual([
      "n1/t-0.new n1/new-0",
      "n1/t-0.old n1/t-0",
    ]);
    expect([...planned.image.topics.keys()]).toEqual(["new", "t"]);
  });

  it("need a choice where a broker has two with records, or one with no id", async () => {
    const twice = node(1, { [`t-0${STRAY}`]: replica([0, 0]), "t-0": replica([5]) });
    expect(codesOf((await rebuilt([twice])).plan.obstacles)).toEqual(["two-directories"]);
    expect(renamesOf(await rebuilt([twice], { leaveOut: ["n1/t-0"] })).slice(1)).toEqual([
      "n1/t-0 n1/t-0.new",
      "n1/t-0.old n1/t-0",
    ]);
    expect(codesOf((await rebuilt([node(1, { "t-0": replica([0], { id: null }) })])).plan.obstacles)).toEqual([
      "no-topic-id",
    ]);
  });

  it("stay where a move between brokers has left them", async () => {
    const copy = metadataLog([topicRecords("t", "t", [{ replicas: [1], isr: [1] }])]);
    const { moves, stateOf } = await rebuilt(
      [node(1, { ...copy, "t-0": replica([0, 0]) }), node(2, { [`t-0${STRAY}`]: replica([0]) })],
      alone,
    );
    expect([moves, stateOf().replicas]).toEqual([[], [1]]);
  });
});

describe("with a copy of the metadata", () => {
  const acl = (letter) =>
    metadataRecord("AccessControlEntry", {
      id: idOf(letter),
      resourceType: 2,
      resourceName: letter,
      principal: "User:eve",
    });
  const user = metadataRecord("UserScramCredential", {
    name: "eve",
    mechanism: 2,
    salt: Buffer.from("pepper"),
    storedKey: Buffer.from("s"),
    serverKey: Buffer.from("k"),
    iterations: 4096,
  });
  const secret = metadataRecord("Config", {
    resourceType: 4,
    resourceName: "1",
    name: "ssl.key.password",
    value: "hunter2",
  });
  const recorded = (state, configs) =>
    topicRecords("t", "t", [{ replicas: [1, 2, 3], isr: [1, 2, 3], ...state }], configs);

  it("takes the newest, up to its first damage, and never one that was formatted after the loss", async () => {
    const long = metadataLog([recorded(), [acl("a")], [acl("b")], [acl("c")]]);
    const log = long["__cluster_metadata-0"];
    const cut = {
      "__cluster_metadata-0": {
        ...log,
        [logName(0)]: zero(log[logName(0)].length - 150, 20)(Buffer.from(log[logName(0)])),
      },
    };
    const aclsOf = async (...copies) =>
      (
        await rebuilt(
          copies.map((copy, at) => node(at + 1, { ...copy, "t-0": replica([0]) })),
          { configs: [] },
        )
      ).plan.acls.map(({ resourceName }) => resourceName);
    expect(await aclsOf(metadataLog([recorded()]), long)).toEqual(["a", "b", "c"]);
    expect(await aclsOf(metadataLog([recorded(), [acl("z")]], { epoch: 2 }), long)).toEqual(["z"]);
    expect(await aclsOf(metadataLog([recorded()]), cut)).toEqual(["a"]);
    expect(await aclsOf(metadataLog([[acl("f")]], { epoch: 9 }), cut)).toEqual(["a"]);
  });

  it("carries secrets into the snapshot, and shows who an older copy brings back without them", async () => {
    const entries = {
      ...metadataLog([recorded(), [acl("a"), user, secret]]),
      "t-0": replica([0]),
      "later-0": replica([0], { id: "l" }),
    };
    const { plan, image, configsOf } = await rebuilt([node(1, entries)], alone);
    expect([
      Buffer.from([...image.credentials.values()][0].salt).toString(),
      image.configs.get("4 1").values.get("ssl.key.password"),
    ]).toEqual(["pepper", "hunter2"]);
    const shown = toJson(plan) + formatRebuild(plan, "PLAN", [], { color: false, columns: 100 });
    expect([plan.copy.isOlder, configsOf("later")["retention.ms"]]).toEqual([true, "-1"]);
    expect(shown).toMatch(/User:eve[\s\S]*eve +SCRAM-SHA-512/);
    expect(shown).not.toMatch(/hunter2|pepper|cGVwcGVy|salt/);
  });

  it("does not trust a retention that the disks have outlived, and names one that is about to delete", async () => {
    const entries = { ...metadataLog([recorded({}, { "retention.ms": "1000" })]), "t-0": replica([0]) };
    const current = await rebuilt([node(1, entries)], alone);
    expect([current.configsOf()["retention.ms"], noticeOf(current.plan, "retention-deletes").topics]).toEqual([
      "1000",
      ["t"],
    ]);
    expect((await rebuilt([node(1, entries)], { ...alone, keepAll: true })).configsOf()["retention.ms"]).toBe("-1");
    const later = { ...entries, "u-0": replica(segmentOf([0], 0, { time: TIME + 86_400_000 }), { id: "u" }) };
    expect((await rebuilt([node(1, later)], alone)).configsOf()["retention.ms"]).toBe("-1");
  });

  it("does not trust an older copy's retention.bytes either, nor a stale checkpoint over a current copy", async () => {
    const large = {
      ...metadataLog([recorded({}, { "retention.bytes": "100", "retention.ms": "-1" })]),
      "t-0": { ...replica([0]), ...replica([0], { base: 2 }) },
    };
    expect(
      (await rebuilt([node(1, { ...large, "u-0": replica([0], { id: "u" }) })], alone)).configsOf()["retention.bytes"],
    ).toBe("-1");
    const { image } = await rebuilt(
      [node(1, { ...large, "recovery-point-offset-checkpoint": checkpoint("t 5 0") })],
      alone,
    );
    expect(image.topics.get("t").states.size).toBe(1);
  });

  it("names a broker of which only the metadata directory is given", async () => {
    const nodes = [
      node(1, { ...metadataLog([recorded()]), "recovery-point-offset-checkpoint": null }),
      ...holding([0], [0], [0]).slice(1),
    ];
    expect((await rebuilt(nodes, { configs: [] })).plan.missingNodes).toEqual([1]);
  });

  it("takes a missing broker's seat, so that it sets its copy aside and does not cut it", async () => {
    const { plan, stateOf } = await rebuilt([node(1, { ...metadataLog([recorded()]), "t-0": replica([0]) })], alone);
    expect([plan.missingNodes, plan.quorum.neverStart, stateOf().replicas]).toEqual([[2, 3], [2, 3], [1]]);
  });

  it.each([
    ["has no replica here", {}, "no-replica"],
    ["has only one that was out of sync", { "t-0": replica([0]) }, "out-of-sync"],
  ])("leaves a partition that %s waiting for its broker, unless told", async (_, entries, code) => {
    const nodes = [node(1, { ...metadataLog([recorded({ isr: [2, 3] })]), ...entries })];
    const waiting = await rebuilt(nodes, alone);
    expect([waiting.plan.losses, waiting.stateOf(), noticeOf(waiting.plan, "waiting").brokers]).toMatchObject([
      [],
      { replicas: [1, 2, 3], isr: [2, 3] },
      [2, 3],
    ]);
    expect(waiting.moves.map(({ from }) => from)).toEqual(Object.keys(entries).map((name) => `n1/${name}`));
    const given = await rebuilt(nodes, { ...alone, acceptLoss: true });
    expect([codesOf(given.plan.losses), given.stateOf()]).toMatchObject([[code], { replicas: [1], isr: [1] }]);
  });

  it("keeps a broker whose directory is empty out of the ISR", async () => {
    const { stateOf } = await rebuilt([node(1, metadataLog([recorded()]))], alone);
    expect(stateOf().isr).toEqual([2, 3]);
  });

  it("leaves a deleted topic deleted, and refuses the metadata of a later release", async () => {
    const removed = metadataLog([recorded(), [metadataRecord("RemoveTopic", { topicId: idOf("t") })]]);
    const { image, moves } = await rebuilt([node(1, { ...removed, "t-0": replica([0]) })], alone);
    expect([image.topics.size, moves.map(({ to }) => to)]).toEqual([0, [expect.stringMatching(/-stray$/)]]);
    expect(codesOf((await rebuilt([node(1, metadataLog([], { level: 99 }))], alone)).plan.obstacles)).toEqual([
      "later-release",
    ]);
  });
});

describe("the quorum and the nodes", () => {
  const voter = (id, host) => ({ id, endpoint: host ? { name: null, host, port: 7 } : null });

  it("writes the voters of the configs, or of the flag, in an epoch above every copy's", async () => {
    const votersOf = ({ image }) =>
      image.quorum.voters.map(
        ({ id, directoryId, endpoints: [{ name, host, port }] }) => `${id} ${directoryId} ${name}://${host}:${port}`,
      );
    expect(votersOf(await rebuilt(holding([0], [0])))).toEqual(
      [1, 2].map((id) => `${id} ${directoryIdOf(id)} CONTROLLER://host${id}:9093`),
    );
    const moved = await rebuilt([REAL_NODE], { configs: [], voters: [voter(1, "new")] });
    expect([votersOf(moved), moved.plan.quorum.epoch]).toEqual([
      [expect.stringMatching(/^1 .* CONTROLLER:\/\/new:7$/)],
      moved.plan.copy.epoch + 1_000_000,
    ]);
  });

  it("gives a controller whose disk is gone a new directory", async () => {
    const configs = [
      serverConfig(9, { "process.roles": "controller", "log.dirs": "meta" }),
      serverConfig(1, { "process.roles": "broker" }),
    ];
    const { directories, image, plan } = await rebuilt(holding([0]), { configs });
    const meta = Buffer.from(
      directories.find(({ path }) => path === "meta").changes.get("meta.properties")[0].bytes,
    ).toString();
    expect([meta, plan.missingNodes]).toEqual([
      `version=1\ncluster.id=c\nnode.id=9\ndirectory.id=${image.quorum.voters[0].directoryId}\n`,
      [],
    ]);
  });

  const second = node(
    1,
    {
      "meta.properties": `version=1\nnode.id=1\ncluster.id=c\ndirectory.id=${idOf("e")}\n`,
      "u-0": replica([0], { id: "u" }),
    },
    "other",
  );
  it.each([
    ["no-voters", holding([0]), { configs: [] }],
    ["no-majority", [node(1, metadataLog([]))], { configs: [] }],
    ["no-endpoint", holding([0]), { configs: [serverConfig(1, { listeners: "CONTROLLER://0.0.0.0:9093" })] }],
    ["voter-not-given", holding([0], [0]), { voters: [voter(1), voter(2), voter(3, "c")] }],
    [
      "not-a-controller",
      holding([0]),
      { configs: [serverConfig(1, { "process.roles": "broker" })], voters: [voter(1, "a")] },
    ],
    ["other-static-voters", holding([0], [0]), { ...alone, voters: [voter(2, "b")] }],
    ["no-metadata-directory", [...holding([0]), second], { configs: [], voters: [voter(1, "a")] }],
    ["node-twice", [...holding([0]), node(1, { "t-0": replica([0]) }, "backup/n1")], { configs: [serverConfig(1)] }],
    [
      "several-clusters",
      [...holding([0]), node(2, { "meta.properties": "version=1\nnode.id=2\ncluster.id=other\n" })],
      {},
    ],
    ["not-formatted", [...holding([0]), node(2, { "meta.properties": null, "t-0": replica([0]) })], {}],
    ["too-many-partitions", [node(1, { "t-2000000000": replica([0]) })], {}],
    ["no-such-topic-id", holding([0]), { topicIds: new Map([["x", idOf("x")]]) }],
  ])("refuses with %s, even if losses are accepted", async (code, nodes, options) => {
    const { plan, directories } = await rebuilt(nodes, { ...options, acceptLoss: true });
    expect([plan.status, directories, codesOf(plan.obstacles)]).toEqual([
      "blocked",
      [],
      expect.arrayContaining([code]),
    ]);
  });

  it("finds the metadata directory among several by the config's name for it", async () => {
    const { plan } = await rebuilt([...holding([0]), second], {
      configs: [serverConfig(1, { "log.dirs": "/host/other,/host/n1" })],
    });
    expect(plan.nodes).toEqual([{ id: 1, metadataLogDir: "other", isNew: false }]);
  });
});
