// Damages a directory, predicts, starts the real broker on it, and compares.
import { cpSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { flipBit, overwrite, zero } from "../support/damage.js";
import { editFile } from "../support/files.js";
import { startBroker } from "./support/broker.js";
import { consume } from "./support/consume.js";
import { readWithKafka } from "./support/read-with-kafka.js";
import { writeWorkload } from "./support/workload.js";

let broker;
let pristine;
beforeAll(async () => {
  broker = await startBroker();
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

function restore() {
  rmSync(broker.logDir, { recursive: true });
  cpSync(pristine, broker.logDir, { recursive: true });
}

it.each(["clean", "unclean"])(
  "deletes what was predicted at a %s start, and stops consumers with the predicted words",
  async (kind) => {
    restore();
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
])("does not run with %s", async (code, damage, words) => {
  restore();
  damage();
  expect((await errorsIn(broker.logDir)).map((finding) => finding.code)).toEqual([code]);
  const seenLength = broker.output().length;
  await expect(broker.restart()).rejects.toThrow();
  expect(broker.output().slice(broker.output().length > seenLength ? seenLength : 0)).toContain(words);
});

it("runs with CRLF line ends and empty checkpoints, as predicted", async () => {
  restore();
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
