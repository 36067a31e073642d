// Holds the predictions for a start to Kafka's own log loader, which takes hundreds of directories in one JVM.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkLogs } from "../../src/features/check/check-logs.js";
import { findingOf } from "../../src/findings/finding.js";
import { openLogs } from "../../src/log/open-logs.js";
import { DiskStorage } from "../../src/node/disk-storage.js";
import { int } from "../support/batches.js";
import { append, cutAt, flipBit, garble, overwrite, zero } from "../support/damage.js";
import { editFile, fixture, logName, scratch } from "../support/files.js";
import { loadLogs } from "./support/load-logs.js";

const endOf = ({ batches }) => `${BigInt(batches.at(-1).lastOffset) + 1n}`;
const logBytes = (directory) =>
  readdirSync(directory)
    .filter((file) => /^\d{20}\.log$/.test(file))
    .reduce((sum, file) => sum + statSync(join(directory, file)).size, 0);

/** Gives each case a log directory with one partition, checks it, and then lets Kafka load it. */
async function predictAndLoad(stop, cases, logStartOffset = 0) {
  const root = scratch();
  const found = [];
  for (const [at, { label, source, name = source.name, change }] of cases.entries()) {
    const [logs, directory] = [join(root, `${at}`), join(root, `${at}`, name)];
    cpSync(source.directory, directory, { recursive: true });
    writeFileSync(join(logs, "meta.properties"), "version=0\nbroker.id=1\n");
    const checkpoint = (offset) => `0\n1\n${source.name.replace(/-0$/, " 0")} ${offset}\n`;
    writeFileSync(join(logs, "log-start-offset-checkpoint"), checkpoint(logStartOffset));
    if (stop === "clean") {
      writeFileSync(join(logs, ".kafka_cleanshutdown"), "");
      writeFileSync(join(logs, "recovery-point-offset-checkpoint"), checkpoint(endOf(source)));
    }
    change?.(directory);
    const { logDirectories, partitions } = await checkLogs(await openLogs(new DiskStorage(), [logs]));
    const observations = [...logDirectories, ...partitions]
      .flatMap((part) => part.observations)
      .filter(({ severity }) => severity !== "info");
    const said = observations.map((observation) => findingOf(observation).outlook.broker).join("\n");
    found.push({ label, source, directory, observations, said, bytesBefore: logBytes(directory) });
  }
  const directories = found.map(({ directory }) => directory);
  const loaded = await loadLogs(directories, stop, logStartOffset);
  return found.map((one, at) => ({ ...one, loaded: loaded[at] }));
}

const saysItFails = (said) => /does not start|marks this log directory as failed/.test(said);

/** Faults in each of the last segment's final batches: before its last index entry, at it, and after it. */
function faultsNearEnd(source) {
  const file = source.files.at(-1);
  const index = readFileSync(join(source.directory, file.replace(".log", ".index")));
  const entryPosition = index.length === 0 ? 0 : index.readInt32BE(index.length - 4);
  const batches = source.batches.filter((batch) => batch.file === file);
  const entry = batches.findIndex(({ position }) => position === entryPosition);
  const chosen = new Set([entry - 1, entry, entry + 1, batches.length - 1].flatMap((at) => batches[at] ?? []));
  return [...chosen].flatMap(({ position }) =>
    Object.entries({
      ...Object.fromEntries([0, 5, 16, 17, 18, 40, 70].map((kept) => [`cut after ${kept}`, cutAt(position + kept)])),
      "a zeroed header": zero(position, 61),
      "zeros to the end": zero(position, 1e6),
      "zeros from the records on": zero(position + 70, 1e6),
      "a garbled header": garble(position, 61, position),
      "a length past the end": flipBit(position + 9, 4),
      "a negative length": flipBit(position + 8, 7),
      "a length that is one off": flipBit(position + 11),
      "a length of 14": overwrite(position + 8, int(4, 14)),
      ...Object.fromEntries([0, 1, 3, 0x82].map((magic) => [`magic ${magic}`, overwrite(position + 16, [magic])])),
      "a raised offset": flipBit(position + 6, 4),
      "a zeroed offset": zero(position, 8),
      "a negative last delta": flipBit(position + 23, 7),
      "a raised last delta": flipBit(position + 25),
      "a flipped payload bit": flipBit(position + 65),
    }).map(([fault, damage]) => ({
      label: `${source.name} at ${position} (entry at ${entryPosition}): ${fault}`,
      source,
      change: (directory) => editFile(join(directory, file), damage),
    })),
  );
}

/** Returns the kind of each prediction. */
async function expectPredictedEnds(cases, logStartOffset = 0) {
  const results = await predictAndLoad("clean", cases, logStartOffset);
  return results.map(({ label, source, observations, loaded, bytesBefore }) => {
    const { atStart, deletedAtStart } = observations.find((observation) => observation.atStart !== undefined) ?? {};
    const shortEnd = observations.find(({ fact }) => fact.code === "log-too-short")?.fact.logEndOffset;
    const kind = atStart?.kind ?? "harmless";
    const end = kind === "deletes-log" ? logStartOffset : (atStart?.offset ?? atStart?.baseOffset ?? shortEnd);
    const predicted = [`${end ?? endOf(source)}`, bytesBefore - (deletedAtStart?.clean?.sizeBytes ?? 0)];
    const seen = "failure" in loaded ? "fails" : [loaded.logEndOffset, loaded.sizeBytes];
    if (kind !== "may-fail") expect.soft(seen, `${label}: ${kind}`).toEqual(kind === "fails" ? "fails" : predicted);
    return kind;
  });
}

it("finds the log's end where a clean start does", async () => {
  const sources = ["orders-0", "v2-lz4-0", "transactional-0", "compacted-0"].map((name) => fixture(name));
  // Its index entries stand for whole appends, as a follower's do.
  sources.push(fixture("v0-none-0", "2.8"));
  const padded = sources.map((source) => ({
    label: `${source.name}: zeros after the last batch`,
    source,
    change: (directory) => editFile(join(directory, source.files.at(-1)), append(Buffer.alloc(4096))),
  }));
  const kinds = await expectPredictedEnds([...sources.flatMap(faultsNearEnd), ...padded]);
  expect(kinds).toEqual(expect.arrayContaining(["harmless", "fails", "ends-early", "ends-late", "falls-to-base"]));
  // "It can fail" is never wrong, so it must stay rare.
  expect(kinds.filter((kind) => kind === "may-fail").length).toBeLessThan(kinds.length / 10);
});

it("deletes the whole log where a clean start finds its end below its start", async () => {
  const source = fixture("orders-0");
  const kinds = await expectPredictedEnds(faultsNearEnd(source), Number.parseInt(source.files.at(-1), 10) + 1);
  expect(kinds).toEqual(expect.arrayContaining(["harmless", "ends-early", "deletes-log"]));
});

it.each(["clean", "unclean"])("deletes what was predicted of a damaged segment at a %s start", async (stop) => {
  const source = fixture("transactional-0");
  const file = source.files[1];
  const { position } = source.batches.filter((batch) => batch.file === file)[6];
  const beside = (directory, suffix) => join(directory, file.replace(".log", suffix));
  const belowBase = (directory) => editFile(beside(directory, ".txnindex"), zero(0, 34));
  const noIndex = (directory) => rmSync(beside(directory, ".index"));
  const cases = [
    ["sound indexes", () => {}],
    ["a transaction index entry below the base", belowBase],
    ["no offset index", noIndex],
    ["no time index", (directory) => rmSync(beside(directory, ".timeindex"))],
    [
      "an offset index that is a link to nothing",
      (directory) => {
        noIndex(directory);
        symlinkSync(join(directory, "nowhere"), beside(directory, ".index"));
      },
    ],
    ["a -delete directory", () => {}, `transactional-0.${"a".repeat(32)}-delete`],
    ["a -stray directory", () => {}, `transactional-0.${"a".repeat(32)}-stray`],
    ["a -delete directory with such an entry", belowBase, `transactional-0.${"a".repeat(32)}-delete`],
  ].map(([label, change, name]) => ({
    label,
    source,
    name,
    change(directory) {
      editFile(join(directory, file), flipBit(position + 65));
      change(directory);
    },
  }));
  for (const { label, observations, loaded, bytesBefore } of await predictAndLoad(stop, cases)) {
    const { deletedAtStart } = observations.find(({ fact }) => fact.code === "crc-mismatch");
    expect.soft(bytesBefore - loaded.sizeBytes, label).toBe(deletedAtStart?.[stop]?.sizeBytes ?? 0);
  }
});

it("fails on the names and indexes that it was said to fail on", async () => {
  const source = fixture("transactional-0");
  const withFile = (file, name) => ({
    label: `${name ?? ""} ${file}`,
    source,
    name,
    change: (directory) => writeFileSync(join(directory, file), ""),
  });
  const transactionIndex = (directory) => join(directory, source.files[1].replace(".log", ".txnindex"));
  const cases = [
    ...["index", "timeindex", "txnindex", "snapshot", "log", "swap", "cleaned", "deleted", "txt", "checkpoint"].flatMap(
      (suffix) => [`old.${suffix}`, `._${logName(33, `.${suffix}`)}`, logName(33, `.bak.${suffix}`)],
    ),
    ...["50.log", "33.log", "+33.log", "500.log", "50.index", "50.snapshot", ".log", `${"9".repeat(20)}.log`],
    ...[`${logName(33)}.bak`, logName(33, " (1).log"), "old.log.swap", "old.LOG", ".DS_Store"],
  ].map((file) => withFile(file));
  cases.push(
    withFile("old.index", `t-0.${"a".repeat(32)}-delete`),
    ...["t-0.old-copy-delete", "t-00000000001", "t-+1", "t-0.x-stray", "t-0.x-future", "t-0-delete", "t-0.-delete"]
      .concat("t-0.a.b-delete", "t-0.bak", "t-", "-0", "t-2147483648", "t--1", "t-0 copy", "a b-0", "a b-0.x-delete")
      .map((name) => ({ label: name, source, name })),
    { label: "a directory named old.index", source, change: (directory) => mkdirSync(join(directory, "old.index")) },
    {
      label: "a transaction index entry of version 1",
      source,
      change: (directory) => editFile(transactionIndex(directory), overwrite(1, [1])),
    },
    {
      label: "the same, with no offset index",
      source,
      change(directory) {
        editFile(transactionIndex(directory), overwrite(1, [1]));
        rmSync(transactionIndex(directory).replace(".txnindex", ".index"));
      },
    },
    {
      label: "a cut transaction index",
      source,
      change: (directory) => editFile(transactionIndex(directory), append(Buffer.alloc(3, 1))),
    },
  );
  for (const { label, said, loaded } of await predictAndLoad("clean", cases)) {
    const segments = source.files.length + Number(said.includes("makes an empty segment"));
    expect
      .soft("failure" in loaded ? "fails" : loaded.segments, `${label}: ${said} ${loaded.failure}`)
      .toBe(saysItFails(said) ? "fails" : segments);
  }
});
