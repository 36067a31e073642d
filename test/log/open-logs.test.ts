import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { checkSegment } from "../../src/api/index.js";
import { checkPaths } from "../../src/api/node.js";
import { checkPartitions } from "../../src/features/check/check-logs.js";
import { describeMetadata } from "../../src/features/metadata/metadata.js";
import { BoundedSource } from "../../src/storage/byte-source.js";
import { batch, join, message, repeatedBatches, smallSegment } from "../support/batches.js";
import { flipBit, zero } from "../support/damage.js";
import { copyOf, editFile, logName, scratch, segscan } from "../support/files.js";
import { logsOf, reportOn, storageOf } from "../support/logs.js";

const meta = (node) => `version=1\nnode.id=${node}\ncluster.id=c\n`;

it("gives nodes, their partitions and segments, and what could not be read", async () => {
  const logs = await logsOf(
    {
      "a/data/meta.properties": meta(1),
      [`a/data/t-10/${logName(0)}`]: "",
      [`a/data/t-2/${logName(0)}`]: "",
      [`a/data/t-2/${logName(7)}`]: "",
      "a/kraft/meta.properties": meta(1),
      [`a/kraft/__cluster_metadata-0/${logName(0)}`]: "",
      "b/meta.properties": meta(2),
      [`b/t-2/${logName(0)}`]: "",
      "notes/readme": "",
    },
    ["a", "b/t-2", "notes", "absent", "a/data"],
  );
  expect(logs.nodes.map(({ nodeId, logDirectories }) => [nodeId, ...logDirectories.map(({ path }) => path)])).toEqual([
    [1, "a/data", "a/kraft"],
    [2, "b"],
  ]);
  expect(logs.logDirectories.map(({ path }) => path)).toEqual(["a/data", "a/kraft"]);
  expect(
    logs.partitions.map(({ path, isGiven, logDirectory }) => [path, isGiven, logDirectory.metadataLog?.path]),
  ).toEqual([
    ["a/data/t-2", false, "a/kraft/__cluster_metadata-0"],
    ["a/data/t-10", false, "a/kraft/__cluster_metadata-0"],
    ["a/kraft/__cluster_metadata-0", false, "a/kraft/__cluster_metadata-0"],
    ["b/t-2", true, undefined],
  ]);
  expect(logs.partitions[0].segmentNames).toEqual([logName(0), logName(7)]);
  expect(logs.unread.map(({ fact, file }) => `${fact.code} ${file}`)).toEqual([
    "nothing-to-check notes",
    "unreadable-file absent",
  ]);
});

/** A storage whose every request takes a while. `overlaps` holds what was in flight at each start of one. */
function slowStorage(files, maxRequests) {
  const [base, inFlight, overlaps] = [storageOf(files), new Set(), []];
  const slow =
    (kind, path, call) =>
    async (...args) => {
      const request = `${kind} ${path ?? args[0]}`;
      const entry = { request };
      overlaps.push(Array.from(inFlight.add(entry), (found) => found.request));
      // A range takes far longer to fetch than to scan, as it does over a network.
      await sleep(args[1]?.length > 1_000_000 ? 200 : 1);
      inFlight.delete(entry);
      return call(...args);
    };
  const open = async (path) => {
    const source = await base.open(path);
    return new BoundedSource({
      sizeBytes: source.sizeBytes,
      read: slow("read", path, (...args) => source.read(...args)),
    });
  };
  const [status, list] = ["status", "list"].map((kind) => slow(kind, null, (path) => base[kind](path)));
  return { overlaps, storage: { maxRequests, status, list, open, join: base.join, split: base.split } };
}

it("overlaps listings and reads in a slow storage, within its limit, and finds the same", async () => {
  const large = `logs/large-0/${logName(0)}`;
  const files = Object.fromEntries(
    Array.from({ length: 40 }, (_, at) => [`logs/t-${at}/${logName(0)}`, zero(300, at)(smallSegment(9))]),
  );
  files[large] = zero(9_000_000, 50_000)(repeatedBatches(1400, 16_000));
  const { storage, overlaps } = slowStorage(files, 8);
  expect(await reportOn(storage, ["logs"])).toEqual(await reportOn(storageOf(files), ["logs"]));
  const most = (start) =>
    Math.max(...overlaps.map((requests) => requests.filter((request) => request.startsWith(start)).length));
  expect(most("")).toBe(8);
  for (const start of ["list", "read logs/t-", `read ${large}`]) expect(most(start), start).toBeGreaterThan(3);
  expect(
    overlaps.some((requests) => ["list", "read"].every((kind) => requests.some((request) => request.startsWith(kind)))),
  ).toBe(true);
});

it("gives every reading command an archive's contents, as it gives the directory's", () => {
  const root = scratch();
  const logs = copyOf("test/fixtures/kafka-4.4/logs");
  editFile(`${logs}/orders-0/${logName(83)}`, flipBit(5000));
  execFileSync("tar", ["czf", `${root}/logs.tgz`, "-C", logs, "."]);
  for (const command of [
    "dump --committed",
    "groups",
    "transactions",
    "metadata",
    "compare test/fixtures/kafka-4.4/logs",
  ]) {
    const [ofArchive, ofDirectory] = [`${root}/logs.tgz`, logs].map((path) => {
      const { status, stdout, stderr } = segscan([...command.split(" "), path, "--json"]);
      return [status, (stdout + stderr).replaceAll(path, "LOGS")];
    });
    expect(ofArchive, command).toEqual(ofDirectory);
    expect(ofArchive[0], command).toBe(/^(groups|metadata)/.test(command) ? 0 : 1);
  }
});

it.each([
  ["legacy messages", join(message({ offset: 0 }), message({ offset: 1 })), ["legacy-format"]],
  ["a timestamp in seconds", batch({ time: 1_700_000_000 }), ["implausible-timestamp"]],
  ["a hole, with what a start deletes", zero(300, 100)(smallSegment(9)), ["zero-hole"]],
])("has checkSegment find what a check of the file finds: %s", async (_, bytes, codes) => {
  const [{ findings }] = (await checkPaths([`${scratch({ [logName(0)]: bytes })}/${logName(0)}`])).partitions;
  expect(findings.map(({ code }) => code)).toEqual(codes);
  expect((await checkSegment(bytes, { baseOffset: 0n })).findings).toEqual(
    findings.map((finding) => ({ ...finding, file: null })),
  );
});

it("keeps each partition's findings with it when one lies inside another", async () => {
  const files = {
    [`__cluster_metadata-0/${logName(0)}`]: "",
    [`__cluster_metadata-0/t-0/${logName(0)}`]: "",
    [`b/__cluster_metadata-0/${logName(0)}`]: zero(0, 100)(smallSegment(3)),
  };
  const { logs } = await describeMetadata(await logsOf(files));
  expect(logs.map(({ findings }) => findings.map(({ code }) => code))).toEqual([[], ["zero-hole"]]);
});

it("sums batches only for a check that wants digests", async () => {
  const logs = await logsOf({ [`t-0/${logName(0)}`]: smallSegment(3) });
  const sumsOf = async (digest) =>
    (await checkPartitions(logs.partitions, { digest, keepsFacts: () => true }))[0].facts.segments[0].scan.blocks.sums;
  expect([(await sumsOf(false)).length, (await sumsOf(true)).length]).toEqual([0, 6]);
});
