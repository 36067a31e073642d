import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { checkPaths, readPartition } from "../../src/api/node.js";
import { checkLogs } from "../../src/features/check/check-logs.js";
import { allFindings } from "../../src/features/check/report.js";
import { parseManifest } from "../../src/format/files/rsm-manifest.js";
import { agreedEnd, historyOf } from "../../src/log/remote/lineage.js";
import { withLogs } from "../../src/node/disk-logs.js";
import { flipBit } from "../support/damage.js";
import { editFile, logName, segscan } from "../support/files.js";
import { batchEnds } from "../support/node-edits.js";
import { READABLE, tieredSample } from "./support/tiered.js";

const OTHER_ID = "AAAAAAAAQACAAAAAAAAAAA";
const brief = ({ code, lostOffsets: lost }) => code + (lost ? ` ${lost.first}..${lost.last}` : "");

/** The verdict, then each finding that is more than a note. */
async function check(path, options) {
  const report = await checkPaths([path].flat(), options);
  return [
    report.verdict,
    ...allFindings(report)
      .filter(({ severity }) => severity !== "info")
      .map(brief),
  ];
}
const checkBoth = ({ logs, bucket }, options) => check(logs, { remote: bucket, ...options });

async function read(path, options) {
  const [offsets, findings] = [[], []];
  const onFinding = (finding) => finding.severity === "info" || findings.push(brief(finding));
  for await (const { offset } of readPartition(path, { onFinding, ...options })) offsets.push(Number(offset));
  return { offsets, findings };
}
const readBoth = ({ partition, bucket }, options) => read(partition, { remote: bucket, ...options });
const outside = (first, last) => (offset) => offset < first || offset > last;
const remove = (paths) => paths.map((path) => rmSync(path));

/** Copies a segment's objects under an id that no metadata has. */
function copyUnderNewId(sample, base, time) {
  for (const path of sample.objectsOf(base)) {
    const copy = path.replace(/-[\w-]{22}\./, `-${OTHER_ID}.`).replace(/^.*\//, `${dirname(path)}/`);
    cpSync(path, copy);
    utimesSync(copy, time, time);
  }
}

describe.each(READABLE)("%s", (name) => {
  it("is healthy, and reads as a consumer did, from and to any offset", async () => {
    const sample = tieredSample(name);
    expect([await checkBoth(sample, { deep: true }), await check(sample.bucket)]).toEqual([["healthy"], ["healthy"]]);
    for (const [fromOffset, toOffset] of [
      [undefined, undefined],
      [150, 200],
      [222, 530],
      [500, 570],
      [530, 571],
      [97, 97],
    ]) {
      const isInside = (offset) => offset >= (fromOffset ?? 0) && offset <= (toOffset ?? offset);
      for (const [committed, all] of [
        [false, sample.readUncommitted],
        [true, sample.readCommitted],
      ])
        expect(await readBoth(sample, { fromOffset, toOffset, committed })).toEqual({
          offsets: all.filter(isInside),
          findings: [],
        });
    }
    const alone = await read(sample.bucket, { fromOffset: 230, toOffset: 400, committed: true });
    expect(alone).toEqual({
      offsets: sample.readCommitted.filter((offset) => offset >= 230 && offset <= 400),
      findings: [],
    });
  });

  it("loses just a missing segment, with or without the metadata", async () => {
    const sample = tieredSample(name);
    remove(sample.objectsOf(243));
    const offsets = sample.readUncommitted.filter(outside(243, 294));
    expect(await checkBoth(sample)).toEqual(["damaged", "missing-object 243..294"]);
    expect(await checkBoth(sample, { quick: true })).toEqual(["damaged", "missing-object 243..294"]);
    expect(await check(sample.bucket)).toEqual(["damaged", "remote-gap 243..294"]);
    expect(await readBoth(sample)).toEqual({ offsets, findings: ["missing-object 243..294"] });
    expect((await read(sample.bucket)).findings).toEqual(["remote-gap 243..294"]);
    // The marker that commits 162 to 264 is gone, and so is the index that would say whether it aborted.
    const committed = await readBoth(sample, { committed: true });
    expect(committed.offsets.filter((offset) => !sample.readCommitted.includes(offset))).toEqual([]);
  });

  it("gives no aborted record when the abort marker is lost", async () => {
    const sample = tieredSample(name);
    const strays = async () =>
      (await readBoth(sample, { committed: true })).offsets.filter((offset) => !sample.readCommitted.includes(offset));
    rmSync(sample.object(196));
    expect(await strays()).toEqual([]);
    remove(sample.objectsOf(196).filter((path) => !path.endsWith(".log")));
    expect(await strays()).toEqual([]);
  });

  it("names exactly the records that a cut takes, wherever it falls", async () => {
    const sample = tieredSample(name);
    const path = sample.object(295);
    const ends = name === "aiven-zstd" ? [] : [batchEnds(readFileSync(path))[3]];
    for (const sizeBytes of [statSync(path).size - 1, ...ends, 900, 0]) {
      truncateSync(path, sizeBytes);
      const { offsets, findings } = await readBoth(sample);
      const first = sample.readUncommitted.find((offset) => !offsets.includes(offset));
      expect(findings).toEqual([`cut-object ${first}..338`]);
      expect(offsets).toEqual(sample.readUncommitted.filter(outside(first, 338)));
      expect([await checkBoth(sample), await check(sample.bucket)]).toEqual(Array(2).fill(["damaged", ...findings]));
    }
    expect(await checkBoth(sample, { quick: true })).toEqual(["damaged", "cut-object 295..338"]);
  });

  it("loses no offset that the local log still has", async () => {
    const sample = tieredSample(name);
    const base = name.startsWith("aiven") ? 527 : 576;
    for (const path of sample.objectsOf(base)) if (path.endsWith(".log")) rmSync(path);
    const isLocal = readdirSync(sample.partition).includes(`${String(base).padStart(20, "0")}.log`);
    expect([isLocal, await checkBoth(sample)]).toEqual([true, ["damaged", "missing-object"]]);
    expect(await readBoth(sample)).toEqual({ offsets: sample.readUncommitted, findings: [] });
  });
});

describe("side objects", () => {
  it.each([
    ["local-unfinished", ".txnindex", rmSync, "missing-object", "bad-transaction-index"],
    [
      "local-unfinished",
      ".txnindex",
      (path) => truncateSync(path, 0),
      "bad-transaction-index",
      "bad-transaction-index",
    ],
    ["local-unfinished", ".index", (path) => editFile(path, flipBit(7)), "bad-index", "bad-index"],
    ["local-unfinished", ".snapshot", (path) => editFile(path, flipBit(20)), "bad-object", "bad-object"],
    ["aiven-plain", ".indexes", rmSync, "missing-object", "missing-object"],
    ["aiven-plain", ".indexes", (path) => truncateSync(path, 50), "cut-object", "cut-object"],
    ["aiven-plain", ".rsm-manifest", rmSync, "missing-object", "missing-object"],
    ["aiven-plain", ".rsm-manifest", (path) => truncateSync(path, 50), "bad-object", "bad-object"],
    ["aiven-zstd", ".rsm-manifest", rmSync, "missing-object 196..242", "missing-object 196..242"],
  ])("%s: a fault in %s is found (%#)", async (name, suffix, damage, withMetadata, alone) => {
    const sample = tieredSample(name);
    damage(sample.object(196, suffix));
    expect([await checkBoth(sample), await check(sample.bucket)]).toEqual([
      ["damaged", withMetadata],
      ["damaged", alone],
    ]);
  });

  it("refuses a manifest with any byte changed, or else reads it", () => {
    const bytes = readFileSync(tieredSample("aiven-zstd").object(145, ".rsm-manifest"));
    const kinds = new Set();
    for (let at = 0; at < bytes.length; at++) {
      const parsed = parseManifest(flipBit(at, at % 7)(Buffer.from(bytes)));
      kinds.add("reason" in parsed ? parsed.reason : Number.isInteger(parsed.positionOf(parsed.chunks)));
    }
    expect([kinds.has(true), kinds.has(false), kinds.has("its table of chunks is damaged")]).toEqual([
      true,
      false,
      true,
    ]);
  });
});

describe("what may be normal", () => {
  it("calls only old objects that whole metadata does not name orphans", async () => {
    const sample = tieredSample("local-unfinished");
    const written = statSync(sample.object(97)).mtimeMs / 1000;
    copyUnderNewId(sample, 97, written);
    expect(await checkBoth(sample)).toEqual(["healthy"]);
    copyUnderNewId(sample, 97, written - 3600);
    const [orphans] = allFindings(await checkPaths([sample.logs], { remote: sample.bucket })).filter(
      ({ severity }) => severity !== "info",
    );
    const storedBytes = sample.objectsOf(97).reduce((sum, path) => sum + statSync(path).size, 0);
    expect(orphans).toMatchObject({ code: "orphan-objects", details: { segmentIds: [OTHER_ID], storedBytes } });

    const shards = readdirSync(sample.logs).filter((name) => name.startsWith("__remote_log_metadata"));
    const log = shards
      .map((name) => join(sample.logs, name, `${"0".repeat(20)}.log`))
      .find((path) => statSync(path).size > 0);
    editFile(log, flipBit(2000));
    expect(await check(sample.partition, { remote: sample.bucket })).toEqual(["incomplete", "no-remote-metadata"]);
    for (const name of shards) rmSync(join(sample.logs, name), { recursive: true });
    expect(await check(sample.partition, { remote: sample.bucket })).toEqual(["incomplete", "no-remote-metadata"]);
    expect(await readBoth(sample, { committed: true })).toEqual({ offsets: sample.readCommitted, findings: [] });
  });

  it("takes a copy with no manifest yet as unfinished, and cannot tell about the oldest segment", async () => {
    const sample = tieredSample("aiven-zstd");
    rmSync(sample.object(527, ".rsm-manifest"));
    expect(await check(sample.bucket)).toEqual(["healthy"]);
    rmSync(sample.object(49));
    expect(await check(sample.bucket)).toEqual(["incomplete", "unconfirmed-objects"]);
  });

  it("does not call objects lost when the bucket is another, or is newer than the logs", async () => {
    const sample = tieredSample("local-unfinished");
    expect(await check(sample.logs, { remote: tieredSample("aiven-plain").bucket })).toEqual([
      "incomplete",
      "unconfirmed-objects",
    ]);
    await expect(check(sample.logs, { remote: join(sample.root, "typo") })).rejects.toThrow(
      /--remote .*typo: .*No such file/,
    );
    remove(sample.objectsOf(49));
    expect(await checkBoth(sample)).toEqual(["damaged", "missing-object 49..96"]);
    copyUnderNewId(sample, 527, Date.now() / 1000);
    expect(await checkBoth(sample)).toEqual(["incomplete", "unconfirmed-objects"]);
  });

  it("reads every segment, even if they have been given one id", async () => {
    const sample = tieredSample("local-unfinished");
    for (const path of [97, 145, 196].flatMap(sample.objectsOf))
      renameSync(path, path.replace(/-[\w-]{22}(\.\w+)$/, `-${OTHER_ID}$1`));
    expect((await checkPaths([sample.bucket])).partitions[0].remote.segments).toBe(12);
  });

  it("finds a partition's objects under two prefixes", async () => {
    const sample = tieredSample("aiven-zstd");
    for (const path of sample.objectsOf(97)) {
      const moved = path.replace("cluster-a", "cluster-b");
      mkdirSync(dirname(moved), { recursive: true });
      renameSync(path, moved);
    }
    expect([await checkBoth(sample), (await readBoth(sample)).offsets]).toEqual([["healthy"], sample.readUncommitted]);
  });

  it("never calls an encrypted object damaged, even by itself, and gives none of its records", async () => {
    const sample = tieredSample("aiven-encrypted");
    editFile(sample.object(97), flipBit(500));
    for (const result of [await checkBoth(sample), await check(sample.bucket), await check(sample.object(97))])
      expect(result).toEqual(["incomplete", "encrypted-objects"]);
    const alone = join(sample.root, basename(sample.object(97)));
    cpSync(sample.object(97), alone);
    expect(await check(alone)).toEqual(["incomplete", "unconfirmed-objects"]);
    const { offsets, findings } = await readBoth(sample);
    expect([offsets[0], new Set(findings)]).toEqual([527, new Set(["encrypted-objects"])]);
  });
});

describe("the log's start and epochs", () => {
  it("finds the offsets between the remote and the local log", async () => {
    const sample = tieredSample("aiven-plain");
    editFile(join(sample.logs, "log-start-offset-checkpoint"), (bytes) => String(bytes).replace(" 49", " 40"));
    // Segment 0 was deleted through the metadata, so a checkpoint that lags is no loss.
    expect(await checkBoth(sample)).toEqual(["healthy"]);
    remove([...sample.objectsOf(482), ...sample.objectsOf(527)]);
    for (const name of readdirSync(sample.logs))
      if (name.startsWith("__remote")) rmSync(join(sample.logs, name), { recursive: true });
    expect(await check(sample.partition, { remote: sample.bucket })).toContain("remote-gap 482..526");
  });

  it.each([
    ["", "49..526"],
    ["0\n1\n2 527\n", "49..294"],
    ["0\n1\n2 49\n", "49..294"],
  ])("says what a broker deletes under the checkpoint %j, and a repair restores it", async (text, deleted) => {
    const sample = tieredSample("aiven-encrypted");
    const file = join(sample.partition, "leader-epoch-checkpoint");
    const original = readFileSync(file, "utf8");
    writeFileSync(file, text);
    const report = await checkPaths([sample.logs], { remote: sample.bucket });
    const { details } = allFindings(report).find(({ code }) => code === "unserved-remote-offsets");
    expect([details.deleted.map(({ first, last }) => `${first}..${last}`), report.nodes[0].start.outcome]).toEqual([
      [deleted],
      "deletes",
    ]);
    // The manifests have the epochs too.
    for (const name of readdirSync(sample.logs))
      if (text === "" && name.startsWith("__remote")) rmSync(join(sample.logs, name), { recursive: true });
    segscan(["repair", sample.partition, "--remote", sample.bucket, "--out", join(sample.root, "out")]);
    expect(readFileSync(join(sample.root, "out/payments-0/leader-epoch-checkpoint"), "utf8")).toBe(original);
  });

  it("only warns of a checkpoint that a purge on a running broker would leave", async () => {
    const sample = tieredSample("aiven-plain");
    rmSync(join(sample.logs, ".kafka_cleanshutdown"));
    const checkWith = (offset) => {
      writeFileSync(join(sample.partition, "leader-epoch-checkpoint"), `0\n1\n2 ${offset}\n`);
      return checkBoth(sample);
    };
    expect([await checkWith(527), await checkWith(540)]).toEqual([["healthy", "unserved-remote-offsets"], ["healthy"]]);
  });

  it("finds a directory that was made after the bucket was opened", async () => {
    const { partition, bucket, root } = tieredSample("aiven-plain");
    renameSync(bucket, join(root, "later"));
    mkdirSync(bucket);
    const verdict = await withLogs([partition], { tiered: { remote: bucket } }, async (logs) => {
      renameSync(join(root, "later"), bucket);
      return (await checkLogs(logs)).verdict;
    });
    expect(verdict).toBe("healthy");
  });

  it("sees a lost checkpoint without the bucket, and then refuses to rebuild it", async () => {
    const { logs, partition, root } = tieredSample("aiven-plain");
    rmSync(join(partition, "leader-epoch-checkpoint"));
    expect(await check(logs)).toEqual(["damaged", "unserved-remote-offsets"]);
    expect(segscan(["repair", partition, "--out", join(root, "out")]).stderr).toContain("Repair with --remote");
  });

  it("rebuilds no checkpoint where an epoch may start in a hole, or from another bucket", () => {
    const sample = tieredSample("aiven-plain");
    const repair = (path, bucket) => segscan(["repair", path, "--remote", bucket, "--out", join(sample.root, "out")]);
    writeFileSync(join(sample.partition, "leader-epoch-checkpoint"), "junk");
    const alone = join(sample.root, "copy/payments-0");
    cpSync(sample.partition, alone, { recursive: true });
    expect(repair(alone, tieredSample("aiven-zstd").bucket).stdout).toMatch(/^NOT REPAIRED/);
    remove(sample.objectsOf(295));
    expect(repair(alone, sample.bucket).stdout).toMatch(/^NOT REPAIRED/);
    remove([339, 388, 435, 482, 527].flatMap(sample.objectsOf));
    expect(repair(alone, sample.bucket).stdout).toMatch(/^NOT REPAIRED/);
  });

  it("does not trust metadata that is older than the local log", async () => {
    const sample = tieredSample("aiven-plain");
    const older = join(sample.root, "copies/__remote_log_metadata-0");
    mkdirSync(older, { recursive: true });
    const bytes = readFileSync(join(sample.logs, basename(older), logName(0)));
    writeFileSync(join(older, logName(0)), bytes.subarray(0, batchEnds(bytes)[9]));
    rmSync(join(sample.logs, basename(older)), { recursive: true });
    expect(await check([sample.partition, older], { remote: sample.bucket })).toEqual([
      "incomplete",
      "no-remote-metadata",
    ]);
  });

  it.each([
    ['"segmentLeaderEpochs":{"0"', '"segmentLeaderEpochs":{"4"'],
    ['"endOffset":242', '"endOffset":342'],
  ])("drops no record because of a wrong %s in a manifest", async (right, wrong) => {
    const sample = tieredSample("aiven-plain");
    editFile(sample.object(196, ".rsm-manifest"), (bytes) => String(bytes).replace(right, wrong));
    expect([await checkBoth(sample), await check(sample.bucket)]).toEqual(Array(2).fill(["damaged", "bad-object"]));
    expect((await read(sample.bucket)).offsets).toEqual(sample.readUncommitted.filter((offset) => offset < 576));
    remove(sample.objectsOf(243));
    expect(await check(sample.bucket)).toContain("remote-gap 243..294");
    expect((await read(sample.bucket)).findings).toEqual(["remote-gap 243..294"]);
  });

  it("says which of a local loss's offsets the bucket has", async () => {
    const { partition, bucket } = tieredSample("aiven-plain");
    editFile(join(partition, logName(527)), flipBit(2000));
    const [{ lostOffsets, details }] = allFindings(await checkPaths([partition], { remote: bucket }));
    expect(details.intactInBucket).toEqual([lostOffsets]);
  });

  it("ends a segment's share where an unclean election overwrote it", () => {
    const segment = (baseOffset, lastOffset, ...epochs) => ({
      baseOffset,
      lastOffset,
      epochs: epochs.map(([epoch, startOffset]) => ({ epoch, startOffset })),
    });
    const all = [
      segment(0n, 99n, [0, 0n]),
      segment(100n, 199n, [0, 100n], [1, 150n]),
      segment(60n, 179n, [0, 60n], [2, 80n]),
    ];
    const history = historyOf(all);
    expect(history).toEqual([
      { epoch: 0, startOffset: 0n },
      { epoch: 2, startOffset: 80n },
    ]);
    expect(all.map((one) => agreedEnd(one, history))).toEqual([80n, 100n, 180n]);
  });
});

describe("the command", () => {
  it("explains a remote offset, and says when it has read only the local part", () => {
    const { partition, bucket, object } = tieredSample("aiven-zstd");
    const explain = (offset) => segscan(["explain", partition, "--remote", bucket, "--offset", offset]).stdout;
    expect(explain("170")).toMatch(/0145-.*\.log\n[\s\S]*base offset +169\n[\s\S]*they match/);
    editFile(object(145), (bytes) => bytes.fill(0, 1000, 1010));
    expect(explain("165")).toContain("Offset 165 is lost. The next readable one is 173.");
    expect(segscan(["dump", partition]).stderr).toContain(
      "To read offsets 49 to 526 too, give the bucket with --remote.",
    );
  });

  it("reads logs and bucket from one archive, and refuses what is no key", () => {
    const archive = "test/buckets/fixtures/aiven-zstd.tar.gz";
    const run = (...flags) => segscan(["check", `${archive}/logs`, "--remote", `${archive}/bucket`, ...flags]);
    expect(run().stdout).toMatch(/^HEALTHY.*\n.*\(11 remote\)/);
    expect(run("--quick").stdout).toContain("Listed 11 remote segments");
    expect(run("--remote-key", "package.json")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("not an RSA private key"),
    });
  });
});

it.each(READABLE)("plans a restore of %s with its remote segments, and without them names the loss", (name) => {
  const { logs, bucket, partition } = tieredSample(name);
  const planOf = (...flags) => JSON.parse(segscan(["restore", logs, "--topic", "payments", "--json", ...flags]).stdout);
  const committed =
    segscan(["dump", partition, "--remote", bucket, "--committed", "--json"]).stdout.split("\n").length - 1;
  const { losses, topics } = planOf("--remote", bucket);
  expect([losses, Number(topics[0].partitions[0].records)]).toEqual([[], committed]);
  expect(planOf().losses.map(({ code }) => code)).toEqual(["remote-offsets"]);
});
