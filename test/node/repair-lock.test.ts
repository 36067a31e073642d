import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { isLockFile, withLocks } from "../../src/node/repair/lock.js";
import { repairPaths } from "../../src/node/repair/repair-paths.js";
import { smallSegment } from "../support/batches.js";
import { zero } from "../support/damage.js";
import { logName, scratch } from "../support/files.js";

const damaged = zero(200, 100)(smallSegment(6));

function setUp(files) {
  const root = scratch({ "logs/.kafka_cleanshutdown": "", [`logs/t-0/${logName(0)}`]: damaged, ...files });
  const path = `${root}/logs/t-0`;
  const repair = (more) => repairPaths([path], { acceptLoss: true, backup: `${root}/backup`, ...more });
  return { root, path, repair, segment: () => readFileSync(`${path}/${logName(0)}`) };
}

it("refuses a directory that another repair holds, and leaves no lock behind", async () => {
  const { path, repair, segment } = setUp();
  await withLocks([{ path }], () => expect(repair()).rejects.toThrow(/Another repair is writing/));
  expect([segment(), readdirSync(path)]).toEqual([damaged, [logName(0)]]);
  expect([(await repair()).status, readdirSync(path)]).toEqual(["written", [logName(0)]]);
});

it.skipIf(process.platform !== "linux")("holds against another process, until that is killed", async () => {
  const { path, repair } = setUp();
  const hold = `import("./src/node/repair/lock.ts").then(({ Locks }) => {
    new Locks().take(process.argv[1]); console.log("held"); setInterval(() => {}, 1000); })`;
  const child = spawn(process.execPath, ["--import", "tsx", "-e", hold, path]);
  onTestFinished(() => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  await expect(repair()).rejects.toThrow(/Another repair is writing/);
  child.kill("SIGKILL");
  await once(child, "exit");
  expect([(await repair()).status, readdirSync(path).filter(isLockFile)]).toEqual(["written", []]);
});

it("refuses an --out that another repair is writing to", async () => {
  const { root, path } = setUp({ "out/.segscan-partial/half": "" });
  const repair = () => repairPaths([path], { acceptLoss: true, out: `${root}/out` });
  await withLocks([{ path: `${root}/out` }], () => expect(repair()).rejects.toThrow(/Another repair is writing/));
  expect(readdirSync(`${root}/out/.segscan-partial`)).toEqual(["half"]);
  expect([(await repair()).status, readdirSync(`${root}/out`)]).toEqual(["written", ["t-0"]]);
});

it("respects the lock of another host until it lapses", async () => {
  const { path, repair } = setUp();
  const claim = `${path}/elsewhere_1_1_x.segscan-lock.deleted`;
  writeFileSync(claim, "");
  await expect(repair()).rejects.toThrow(/lapses in 5 minutes/);
  utimesSync(claim, 0, Date.now() / 1000 - 301);
  expect((await repair()).status).toBe("written");
});

it("does not trust a clean-shutdown marker beside a .lock file", async () => {
  const { repair } = setUp({ "logs/.lock": "" });
  await expect(repair()).rejects.toThrow(/--broker-stopped/);
  expect((await repair({ brokerStopped: true })).status).toBe("written");
});

it("does not trust the marker for a metadata log that is open", async () => {
  const metadata = "logs/__cluster_metadata-0";
  const log = Buffer.from(smallSegment(3)).fill(9, 108, 109);
  const { root } = setUp({
    [`${metadata}/${logName(0)}`]: log,
    [`${metadata}/${logName(0, ".index")}`]: Buffer.alloc(80),
  });
  await expect(repairPaths([`${root}/${metadata}`], { backup: `${root}/backup` })).rejects.toThrow(/--broker-stopped/);
});

it("gives a new file the mode of the partition's segments", async () => {
  const { path, repair } = setUp();
  chmodSync(`${path}/${logName(0)}`, 0o604);
  await repair({ topicId: `${"B".repeat(21)}A` });
  expect(statSync(`${path}/partition.metadata`).mode & 0o777).toBe(0o604);
});

it("refuses an archive as a replica", async () => {
  const { root, repair } = setUp({ "copy.tar.gz": gzipSync(Buffer.alloc(1024)) });
  await expect(repair({ replicas: [`${root}/copy.tar.gz`] })).rejects.toThrow(/is an archive/);
});
