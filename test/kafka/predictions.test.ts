// Damages a directory, predicts, starts the real broker on it, and compares.
import { cpSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { cutAt, flipBit, overwrite, zero } from "../support/damage.js";
import { editFile, logName } from "../support/files.js";
import { startBroker } from "./support/broker.js";
import { consume } from "./support/consume.js";
import { runDriver } from "./support/jvm.js";
import { readWithKafka } from "./support/read-with-kafka.js";
import { writeWorkload } from "./support/workload.js";

let broker;
let pristine;
beforeAll(async () => {
  broker = await startBroker({ config: { "metadata.log.max.record.bytes.between.snapshots": 4096 } });
  await writeWorkload(broker);
  await broker.stop();
  pristine = `${broker.logDir}.pristine`;
  cpSync(broker.logDir, pristine, { recursive: true });
});
afterAll(() => broker?.dispose());

const path = (...names) => join(broker.logDir, ...names);
const logBytes = (name) =>
  readdirSync(path(name))
    .filter((file) => file.endsWith(".log"))
    .reduce((sum, file) => sum + statSync(path(name, file)).size, 0);
const errorsIn = async (directory) => {
  const report = await checkPaths([directory]);
  return [report, ...report.partitions]
    .flatMap(({ findings }) => findings)
    .filter(({ severity }) => severity === "error");
};

const filesIn = (name, suffix) =>
  readdirSync(path(name))
    .filter((file) => file.endsWith(suffix))
    .sort()
    .map((file) => path(name, file));

async function expectNoStart(words) {
  const seenLength = broker.output().length;
  await expect(broker.restart()).rejects.toThrow();
  expect(broker.output().slice(seenLength)).toContain(words);
}

/** Stops the broker, and puts back the files that it had after the workload. */
async function restore() {
  await broker.stop();
  rmSync(broker.logDir, { recursive: true });
  cpSync(pristine, broker.logDir, { recursive: true });
}

it.each(["clean", "unclean"])(
  "deletes what was predicted at a %s start, and stops consumers with the predicted words",
  async (kind) => {
    await restore();
    const faults = {
      "v2-none-0": ({ position }) => zero(position, 900),
      "v2-gzip-0": ({ position }) => flipBit(position + 99),
      "v2-lz4-0": ({ position }) => flipBit(position + 99),
      "v2-zstd-0": ({ position }) => overwrite(position + 16, [3]),
      "v2-snappy-0": ({ position }) => flipBit(position + 8, 6),
    };
    const names = Object.keys(faults);
    const before = await readWithKafka(names.map((name) => path(name)));
    for (const [at, name] of names.entries()) editFile(path(name, before[at][4].file), faults[name](before[at][4]));
    rmSync(path("v2-lz4-0", before[2][4].file.replace(".log", ".index")));
    if (kind === "unclean") {
      rmSync(path(".kafka_cleanshutdown"));
      editFile(path("recovery-point-offset-checkpoint"), (bytes) =>
        String(bytes).replace(/^(v2-(?:none|lz4|zstd|snappy) 0) \d+$/gm, "$1 0"),
      );
    }
    const predicted = await Promise.all(
      names.map(async (name) => ({ ...(await errorsIn(path(name)))[0], bytesBefore: logBytes(name) })),
    );

    await broker.restart();
    const consumed = await consume(
      broker,
      names.map((name) => ({ topic: name.slice(0, -2), partition: 0, from: 0 })),
    );
    await broker.stop();
    const deletions = predicted.map(({ deletedAtStart }) => deletedAtStart?.[kind] ?? null);
    expect(deletions.map((deletion) => deletion !== null)).toEqual(
      kind === "clean" ? [false, false, true, false, false] : [true, false, true, false, true],
    );
    for (const [at, { bytesBefore, outlook }] of predicted.entries()) {
      const deletion = deletions[at];
      expect(bytesBefore - logBytes(names[at]), names[at]).toBe(deletion?.sizeBytes ?? 0);
      if (deletion === null && outlook.consumer.includes("silently skips")) {
        const { file, position } = before[at][4];
        const served = before[at].filter((batch) => batch.file !== file || batch.position < position);
        expect(consumed[at]).toEqual({
          offsets: served.flatMap(({ records }) => records.map(({ offset }) => offset)),
          error: null,
        });
      } else if (deletion === null) {
        const phrases = Array.from(outlook.consumer.matchAll(/"([^"(]+)/g), ([, phrase]) => phrase.trim()).filter(
          (phrase) => phrase.length > 12,
        );
        expect(consumed[at].error, names[at]).toMatch(
          new RegExp([...phrases, ...(outlook.consumer.includes("no progress") ? ["progress"] : [])].join("|")),
        );
      } else {
        const offsets = before[at].flatMap(({ records }) => records.map(({ offset }) => offset));
        expect(consumed[at]).toEqual({
          offsets: offsets.filter(
            (offset) => BigInt(offset) < deletion.firstOffset || BigInt(offset) > deletion.lastOffset,
          ),
          error: null,
        });
      }
    }
  },
);

it.each([
  ["stray-directory", () => mkdirSync(path("backup")), "is not in the form of topic-partition"],
  [
    "bad-epoch-checkpoint",
    () => editFile(path("orders-0", "leader-epoch-checkpoint"), zero(0, 99)),
    "Error while reading checkpoint file",
  ],
  [
    "bad-checkpoint",
    () => editFile(path("recovery-point-offset-checkpoint"), (bytes) => `\ufeff${bytes}`),
    "Error while reading checkpoint file",
  ],
  [
    "bad-partition-metadata",
    () => writeFileSync(path("orders-0", "partition.metadata"), "version: 0\n"),
    "PartitionMetadata",
  ],
  ["stray-file", () => writeFileSync(path("orders-0", "old.index"), ""), "NumberFormatException"],
  [
    "bad-transaction-index",
    () => editFile(filesIn("transactional-0", ".txnindex")[0], overwrite(1, [1])),
    "Unexpected aborted transaction version",
  ],
  [
    "zero-hole",
    async () => {
      const { file, position } = (await readWithKafka([path("orders-0")]))[0].at(-1);
      editFile(path("orders-0", file), zero(position, 1e6));
    },
    "CorruptRecordException",
  ],
])("does not run with %s", async (code, damage, words) => {
  await restore();
  await damage();
  expect(await errorsIn(broker.logDir)).toMatchObject([
    { code, outlook: { broker: expect.stringMatching(/does not start|stops if it has no other/) } },
  ]);
  await expectNoStart(words);
});

it("starts on a torn last batch and on odd names, and does with them what was predicted", async () => {
  await restore();
  const [orders, gzip, plain] = await readWithKafka(["orders-0", "v2-gzip-0", "v2-none-0"].map((name) => path(name)));
  const torn = plain.at(-1);
  editFile(path("v2-none-0", torn.file), cutAt(torn.position + 70));
  // So that the batch is past the last entry, wherever the workload put that.
  writeFileSync(path("v2-none-0", torn.file.replace(".log", ".index")), "");
  writeFileSync(path("orders-0", "50.log"), "");
  writeFileSync(path("v2-gzip-0", logName(0, ".bak.log")), "");
  mkdirSync(path("t-00000000001"));
  cpSync(path("v2-lz4-0"), path("v2-lz4-0.old-copy-delete"), { recursive: true });
  editFile(filesIn("v2-lz4-0.old-copy-delete", ".log").at(-1), zero(0, 1e6));
  editFile(filesIn("v2-lz4-0.old-copy-delete", ".log")[0], zero(0, 100));
  const { findings, partitions } = await checkPaths([broker.logDir]);
  const said = [...findings, ...partitions.flatMap((partition) => partition.findings)]
    .map(({ outlook }) => outlook.broker)
    .join("\n");
  expect(said).not.toContain("does not start");
  expect(said).toContain(`before offset ${torn.baseOffset}, and gives the offsets from there on to new records`);
  expect(said).toContain("makes an empty segment at offset 50. Consumers then skip from there to the next segment");
  expect(said).toContain("never serves this directory, and deletes it");

  await broker.restart();
  const offsetsOf = (batches) => batches.flatMap(({ records }) => records.map(({ offset }) => offset));
  const consumed = await consume(broker, [
    { topic: "orders", partition: 0, from: 50 },
    { topic: "v2-gzip", partition: 0, from: 0 },
  ]);
  expect(consumed).toEqual([
    { offsets: offsetsOf(orders.filter(({ file }) => file !== logName(0))), error: null },
    { offsets: offsetsOf(gzip), error: null },
  ]);
  expect(await runDriver("Replication", [broker.bootstrap, "write v2-none 1"], {})).toEqual([torn.baseOffset]);
});

it("does not start on a damaged newest metadata snapshot, and starts once that is moved away", async () => {
  await restore();
  const newest = filesIn("__cluster_metadata-0", ".checkpoint").at(-1);
  editFile(newest, flipBit(600));
  expect(await errorsIn(broker.logDir)).toMatchObject([
    { code: "bad-kraft-snapshot", details: { use: "replaceable" } },
  ]);
  await expectNoStart("Record is corrupt");
  rmSync(newest);
  await broker.restart();
  expect((await consume(broker, { topic: "orders", partition: 0, from: 0 })).error).toBeNull();
});

it("drops the whole metadata log for damage below a snapshot, even at a clean start", async () => {
  await restore();
  const name = "__cluster_metadata-0";
  editFile(path(name, logName(0)), flipBit((await readWithKafka([path(name)]))[0][3].position + 65));
  const [{ deletedAtStart, outlook }] = await errorsIn(broker.logDir);
  expect(deletedAtStart.clean).toMatchObject({ firstOffset: 0n, sizeBytes: logBytes(name) });
  await broker.restart();
  await broker.stop();
  const [, snapshotEnd] = /behind the snapshot at (\d+)/.exec(outlook.broker);
  expect(filesIn(name, ".log")).toEqual([path(name, logName(snapshotEnd))]);
});

it("runs with CRLF line ends and empty checkpoints, as predicted", async () => {
  await restore();
  for (const file of [
    "replication-offset-checkpoint",
    "orders-0/leader-epoch-checkpoint",
    "orders-0/partition.metadata",
  ])
    editFile(path(file), (bytes) => String(bytes).replaceAll("\n", "\r\n"));
  writeFileSync(path("v2-none-0", "leader-epoch-checkpoint"), "");
  expect(await errorsIn(broker.logDir)).toEqual([]);
  await broker.restart();
  expect((await consume(broker, { topic: "orders", partition: 0, from: 0 })).error).toBeNull();
});
