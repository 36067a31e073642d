import { readdirSync, readFileSync, statSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { MemoryStorage } from "../../../src/storage/memory-storage.js";
import {
  batch,
  bitwiseCrc,
  CASTAGNOLI,
  int,
  join,
  marker,
  message,
  offsetIndex,
  smallBatch,
  smallSegment,
  TIME,
  wrapper,
} from "../../support/batches.js";
import { all, append, cutAt, flipBit, zero } from "../../support/damage.js";
import { fixture, logName } from "../../support/files.js";
import { commit as offsetCommit } from "../../support/internal.js";
import { reportOn } from "../../support/logs.js";
import { under } from "../../support/repair.js";

/** The findings above `info`, as `severity code file`. A null file is left out of the storage. */
async function check(files, options = {}) {
  const entries = Object.entries(files).flatMap(([path, data]) => (data === null ? [] : [[path, Buffer.from(data)]]));
  const report = await reportOn(new MemoryStorage(new Map(entries)), [""], options);
  const findings = [report, ...report.partitions]
    .flatMap((part) => part.findings)
    .filter(({ severity }) => severity !== "info");
  return { findings, lines: findings.map(({ severity, code }) => `${severity} ${code}`) };
}

describe("a real broker's directory", () => {
  const root = "test/fixtures/kafka-4.4/logs";
  const paths = readdirSync(root, { recursive: true }).filter((path) => statSync(`${root}/${path}`).isFile());
  const real = Object.fromEntries(paths.map((path) => [path, readFileSync(`${root}/${path}`)]));
  const edit = (path, change) => ({ [path]: change(real[path]) });
  const text = (path, change) => edit(path, (bytes) => change(String(bytes)));
  const { files, batches } = fixture("orders-0");
  const [first, middle, last] = files.map((file) => `orders-0/${file}`);
  const beside = (log, suffix) => log.replace(".log", suffix);
  const epochs = "orders-0/leader-epoch-checkpoint";
  const recovery = "recovery-point-offset-checkpoint";
  const aborts = paths.find((path) => path.endsWith(".txnindex") && real[path].length > 0);
  const metadata = (offset, suffix) => `__cluster_metadata-0/${logName(offset, suffix)}`;
  const withoutMetadata = Object.fromEntries(
    paths.filter((path) => path.startsWith("__cluster_metadata-0/0")).map((path) => [path, null]),
  );

  it.each([
    ["nothing", {}, []],
    ["an index entry inside a batch", edit(beside(first, ".index"), flipBit(7)), ["error bad-index"]],
    ["an index entry's offset", edit(beside(first, ".index"), zero(0, 4)), ["error bad-index"]],
    ["a cut index", edit(beside(first, ".index"), cutAt(-3)), ["warning bad-index"]],
    [
      "a sealed time index that ends in zeros",
      edit(beside(first, ".timeindex"), append(Buffer.alloc(120))),
      ["error bad-index"],
    ],
    ["a wrong time entry", edit(beside(first, ".timeindex"), flipBit(3)), ["warning bad-index"]],
    ["a missing index", { [beside(first, ".index")]: null }, ["warning missing-index"]],
    ["a hole, with indexes that point into it", edit(first, zero(4000, 9000)), ["error zero-hole"]],
    ["a lost abort entry", edit(aborts, (bytes) => bytes.subarray(34)), ["error bad-transaction-index"]],
    ["a missing transaction index", { [aborts]: null }, ["error bad-transaction-index"]],
    ["an empty producer snapshot", { [beside(middle, ".snapshot")]: "" }, ["warning bad-producer-snapshot"]],
    ["a cut producer snapshot", edit(beside(middle, ".snapshot"), cutAt(30)), ["warning bad-producer-snapshot"]],
    ["an epoch checkpoint of NULs", edit(epochs, zero(0, 99)), ["error bad-epoch-checkpoint"]],
    ["an epoch checkpoint a line short", { [epochs]: "0\n2\n0 0\n" }, ["error bad-epoch-checkpoint"]],
    ["an empty epoch checkpoint", { [epochs]: "" }, []],
    ["the last batch's epoch", edit(last, flipBit(batches.at(-1).position + 14)), ["error epoch-mismatch"]],
    ["the last batch's offset", edit(last, flipBit(batches.at(-1).position + 5)), ["error bad-base-offset"]],
    ["an empty partition.metadata", { "orders-0/partition.metadata": "" }, ["error bad-partition-metadata"]],
    ["a cut partition.metadata", edit("orders-0/partition.metadata", cutAt(30)), ["error bad-partition-metadata"]],
    ["a missing partition.metadata", { "orders-0/partition.metadata": null }, ["error missing-partition-metadata"]],
    [
      "the same in a partial copy",
      { "orders-0/partition.metadata": null, [beside(first, ".index")]: null, [aborts]: null, "meta.properties": null },
      [],
    ],
    [
      "CRLF line ends",
      Object.assign(
        {},
        ...[epochs, recovery, "meta.properties", "orders-0/partition.metadata"].map((path) =>
          text(path, (old) => old.replaceAll("\n", "\r\n")),
        ),
      ),
      [],
    ],
    ["a byte order mark", text(recovery, (old) => `\ufeff${old}`), ["error bad-checkpoint"]],
    ["a blank line", text("replication-offset-checkpoint", (old) => `${old}\n`), ["error bad-checkpoint"]],
    ["an empty checkpoint", { [recovery]: "" }, []],
    ["zeroed meta.properties", edit("meta.properties", zero(0, 999)), ["error bad-meta-properties"]],
    ["a cut quorum-state", edit("__cluster_metadata-0/quorum-state", cutAt(20)), ["error bad-quorum-state"]],
    [
      "a metadata snapshot with no footer",
      { [metadata(7, "-0000000001.checkpoint")]: smallSegment(1) },
      ["error bad-kraft-snapshot"],
    ],
    [
      "a metadata log whose start no snapshot covers",
      { ...withoutMetadata, [metadata(50)]: smallBatch(50, { epoch: 1 }), [metadata(50, ".index")]: "" },
      ["error missing-kraft-snapshot"],
    ],
    ["a deleted segment", { [middle]: null }, ["error offset-gap", "warning missing-segment"]],
    ["a log cut at a batch's end", edit(last, cutAt(batches.at(-3).position)), ["error log-too-short"]],
    ["a log start above the end", { "log-start-offset-checkpoint": "0\n1\norders 0 9999\n" }, ["error log-too-short"]],
    ["a backup in the log directory", { "backup/notes": "" }, ["error stray-directory"]],
    ["a copied segment", { "orders-0/copy.log": "" }, ["error stray-log-file"]],
    [
      "work in progress",
      {
        [`${first}.deleted`]: "x",
        [`${first}.cleaned`]: "x",
        [`${first}.swap`]: "x",
        [`${recovery}.tmp`]: "x",
        [`old-1.${"a".repeat(32)}-delete/${logName(0)}`]: "",
        "remote-log-index-cache/0_x.index": "x",
      },
      [],
    ],
  ])("with %s", async (_, changes, expected) => expect((await check({ ...real, ...changes })).lines).toEqual(expected));

  it("names an editor's doing", async () => {
    expect((await check({ ...real, ...text(recovery, (old) => `\ufeff${old}`) })).findings[0].message).toContain(
      "byte order mark",
    );
  });

  it("finds a partition in two directories of one broker, and not in two brokers'", async () => {
    const directory = (name, node) => ({
      [`${name}/meta.properties`]: `version=1\nnode.id=${node}\ncluster.id=c\ndirectory.id=${name.repeat(21)}A\n`,
      [`${name}/t-0/${logName(0)}`]: "",
      [`${name}/t-0/partition.metadata`]: `version: 0\ntopic_id: ${"t".repeat(21)}A`,
    });
    expect((await check({ ...directory("a", 1), ...directory("b", 1), ...directory("c", 2) })).lines).toEqual([
      "error duplicate-partition",
    ]);
    const copy = under("copy", directory("a", 1));
    expect((await check({ ...directory("a", 1), ...copy })).lines).toEqual([]);
  });

  it("does not hold a directory that is set aside to the checkpoints of the partition that replaced it", async () => {
    const files = (name) => ({
      ".kafka_cleanshutdown": "",
      [recovery]: "0\n1\nt 0 90\n",
      [`${name}/${logName(0)}`]: smallSegment(3),
    });
    expect((await check(files("t-0"))).lines).toHaveLength(1);
    expect((await check(files(`t-0.${"a".repeat(32)}-delete`))).lines).toEqual([]);
  });

  it("predicts what each kind of start deletes", async () => {
    const damaged = { ...real, ...edit(middle, flipBit(100)) };
    const deletions = async (changes) => (await check({ ...damaged, ...changes })).findings[0].deletedAtStart;
    const [firstOffset, nextBase] = [middle, last].map((path) => BigInt(path.slice(9, 29)));
    expect(await deletions({})).toEqual({ clean: null, unclean: null });
    expect(await deletions({ [recovery]: "" })).toEqual({
      clean: null,
      unclean: {
        firstOffset,
        lastOffset: BigInt(batches.at(-1).lastOffset),
        sizeBytes: real[middle].length + real[last].length,
      },
    });
    const flushedTo = async (offset) => (await deletions({ [recovery]: `0\n1\norders 0 ${offset}\n` })).unclean;
    expect([await flushedTo(nextBase - 1n), await flushedTo(nextBase)]).toMatchObject([{ firstOffset }, null]);
    expect((await deletions({ [beside(middle, ".index")]: null })).clean).toEqual({
      firstOffset,
      lastOffset: nextBase - 1n,
      sizeBytes: real[middle].length,
    });
  });
});

const at = (offset, suffix) => `t-0/${logName(offset, suffix)}`;
const only = (...batches) => ({ [at(0)]: join(batches) });
const sent = (offset, sequence, fields) => batch({ offset, producerId: 7, sequence, ...fields });
const inTransaction = (offset, sequence, fields) => sent(offset, sequence, { attributes: 0x10, ...fields });
const ending = (offset, commit, fields) => marker({ offset, producerId: 7, commit, ...fields });
const timeIndex = (...entries) => join(entries.map(([time, offset]) => join(int(8, TIME + time), int(4, offset))));
const twoSegments = { [at(0)]: smallSegment(5), [at(10)]: smallSegment(2, 10) };
const epochFile = (...entries) => ({
  "t-0/leader-epoch-checkpoint": `0\n${entries.length}\n${entries.map((entry) => `${entry}\n`).join("")}`,
});
const emptySnapshot = join(int(2, 1), int(4, bitwiseCrc(int(4, 0), CASTAGNOLI)), int(4, 0));

it.each([
  ["gaps between batches and segments", { [at(0)]: join(smallBatch(0), smallBatch(9)), [at(50)]: smallBatch(50) }],
  [
    "a gap between segments below the cleaner's checkpoint",
    { [at(0)]: smallBatch(0), [at(50)]: smallBatch(50), "cleaner-offset-checkpoint": "0\n1\nt 0 50\n" },
  ],
  ["a first batch above the base offset", only(smallBatch(9))],
  ["a thinned batch", only(batch({ records: [{ delta: 3 }], lastDelta: 8 }))],
  [
    "empty batches, one of them control",
    only(sent(0, 0, { records: [], lastDelta: 3, time: -1 }), ending(4, true, { records: [] })),
  ],
  ["an empty log", { [at(0)]: "", [at(0, ".index")]: "" }],
  [
    "a log that starts above 0, with its start inside a batch",
    { [at(10)]: smallSegment(2, 10), "log-start-offset-checkpoint": "0\n1\nt 0 11\n" },
  ],
  [
    "a log start below the first local segment",
    { [at(10)]: smallSegment(2, 10), "log-start-offset-checkpoint": "0\n1\nt 0 3\n" },
  ],
  ["a wrapper far above the one before", only(message(), wrapper({ offset: 900, inner: [0, 5] }))],
  [
    "formats and timestamp types mixed",
    only(smallBatch(0, { attributes: 8 }), message({ offset: 2, magic: 0 }), smallBatch(3)),
  ],
  [
    "a batch above the usual limit, null keys and tombstones",
    only(batch({ records: [{ value: Buffer.alloc(1_100_000) }, { key: "k", value: null }, { key: "k" }] })),
  ],
  [
    "timestamps that fall, are far off, or are -1",
    only(...[2 ** 44, 5, -1, 0].map((time, offset) => batch({ offset, time }))),
  ],
  [
    "a delete horizon, and record times unlike the batch's",
    only(batch({ attributes: 0x40, time: TIME + 9e7, maxTime: TIME, records: [{ timeDelta: -9e7 }] })),
  ],
  [
    "epoch -1, and epochs that skip",
    { ...only(...[-1, 2, 9].map((epoch, index) => smallBatch(2 * index, { epoch }))), ...epochFile("2 2", "9 4") },
  ],
  ["epoch entries with no batch, at the end and past it", { ...twoSegments, ...epochFile("0 0", "3 14", "4 99") }],
  ["an epoch entry inside a batch", { ...twoSegments, ...epochFile("0 1") }],
  ["a first sequence above 0", only(sent(0, 500), sent(1, 501))],
  ["sequence gaps where the cleaner has been", only(sent(0, 0), sent(5, 5))],
  [
    "a sequence that wraps, or restarts in a new epoch",
    only(sent(0, 2 ** 31 - 1, { records: [{}, {}] }), sent(2, 1), sent(3, 0, { producerEpoch: 1 })),
  ],
  [
    "sequence 0 on every batch of __consumer_offsets",
    {
      [`__consumer_offsets-0/${logName(0)}`]: join(
        [7, 7, -1].map((producerId, offset) =>
          batch({ offset, producerId, sequence: 0, records: [offsetCommit("g", 1n)] }),
        ),
      ),
    },
  ],
  [
    "a marker's epoch above its data's, and epochs that fall",
    only(inTransaction(0, 0, { producerEpoch: 4 }), ending(1, true, { producerEpoch: 5 }), sent(2, 0)),
  ],
  [
    "markers with no data, and an abort with no entry",
    { ...only(ending(0, false), ending(1, false)), [at(0, ".txnindex")]: "" },
  ],
  [
    "an open transaction among others, before a marker of the broker's time",
    only(
      inTransaction(0, 0),
      inTransaction(1, 0, { producerId: 8 }),
      ending(2, true, { producerId: 8, time: TIME + 9e9 }),
    ),
  ],
  [
    "an abort entry that starts in a deleted segment",
    {
      [at(10)]: ending(10, false),
      [at(10, ".txnindex")]: join(
        int(2, 0),
        [7, 3, 10, 11].map((value) => int(8, value)),
      ),
    },
  ],
  ["a snapshot with no producers and no segment", { ...twoSegments, [at(14, ".snapshot")]: emptySnapshot }],
  ["empty indexes", { ...twoSegments, [at(0, ".index")]: "", [at(0, ".timeindex")]: "" }],
  [
    "index entries for a whole append, or for its first offset",
    { ...twoSegments, [at(0, ".index")]: offsetIndex([5, 100], [6, 300]) },
  ],
  [
    "a time entry inside a batch",
    { ...twoSegments, [at(0, ".index")]: "", [at(0, ".timeindex")]: timeIndex([2, 2], [8, 9]) },
  ],
  [
    "padded indexes and a zero tail in the active segment",
    {
      [at(0)]: append(Buffer.alloc(999))(smallSegment(3)),
      [at(0, ".index")]: Buffer.alloc(10485760),
      [at(0, ".timeindex")]: Buffer.alloc(10485756),
    },
  ],
  [
    "checkpoints that lag, or name other partitions",
    {
      ...twoSegments,
      "recovery-point-offset-checkpoint": "0\n2\nt 0 3\ngone 0 99\n",
      "replication-offset-checkpoint": "0\n1\nt 0 1\n",
    },
  ],
])("raises no alarm for %s", async (_, files) => expect((await check(files, { deep: true })).lines).toEqual([]));

it.each([
  [
    "a partial last batch that the index is ahead of",
    { [at(0)]: all(cutAt(250))(smallSegment(3)), [at(0, ".index")]: offsetIndex([5, 200]) },
    "torn-tail",
  ],
  ["a sequence that skips", only(sent(0, 0), sent(1, 5)), "sequence-break"],
  [
    "a sequence that repeats across segments",
    { [at(0)]: join(sent(0, 0), sent(1, 1)), [at(2)]: sent(2, 1) },
    "sequence-break",
  ],
  [
    "a transaction that hangs",
    { [at(0)]: inTransaction(0, 0), [at(1)]: batch({ offset: 1, time: TIME + 3_600_000 }) },
    "open-transaction",
  ],
  ["timestamps in seconds", only(batch({ time: TIME / 1000 })), "implausible-timestamp"],
  ["timestamps in microseconds", only(batch({ time: TIME * 1000 })), "implausible-timestamp"],
  [
    "a recovery point above the end, after a crash",
    { ...twoSegments, "recovery-point-offset-checkpoint": "0\n1\nt 0 20\n" },
    "log-too-short",
  ],
])("only warns of %s", async (_, files, code) => expect((await check(files)).lines).toEqual([`warning ${code}`]));
