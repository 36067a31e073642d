import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { requireSpace } from "../../src/node/repair/guards.js";
import { undoRepair } from "../../src/node/repair/in-place.js";
import { repairPaths } from "../../src/node/repair/repair-paths.js";
import { zero } from "../support/damage.js";
import { editFile, fixture, logName, scratch, segscan } from "../support/files.js";
import { batchesIn, filesIn } from "../support/repair.js";

const SOUND = fixture("orders-0").directory;

function damagedLogDirectory(name = "logs") {
  const root = scratch({ [`${name}/.kafka_cleanshutdown`]: "" });
  const [logs, out, backup] = [name, "out", "backup"].map((part) => join(root, part));
  const partition = join(logs, "orders-0");
  cpSync(SOUND, partition, { recursive: true });
  const segment = join(partition, logName(0));
  editFile(segment, zero(16384, 4096));
  return { logs, out, backup, partition, segment, before: filesIn(partition) };
}

it("only plans without a destination, and prints a command that keeps a path text", () => {
  const { partition, before } = damagedLogDirectory("a $(b)\x1b[2J");
  const { status, stdout } = segscan(["repair", partition]);
  expect([status, filesIn(partition)]).toEqual([1, before]);
  expect(stdout).toMatch(
    /^PLAN: 9 offsets would be lost for good[\s\S]+Lost {2}offsets 34 to 42[\s\S]+Nothing was written/,
  );
  expect(stdout).toMatch(/segscan repair \$'.+a \$\(b\)\\033\[2J\/orders-0' --accept-loss --out REPAIRED_DIR/);
  expect(stdout).not.toContain("\x1b");
  expect(segscan(["repair", SOUND])).toMatchObject({ status: 0, stdout: expect.stringContaining("Nothing to repair") });
});

it("writes a whole copy, a manifest and the dropped bytes, but only with --accept-loss", () => {
  const { logs, out, partition, before } = damagedLogDirectory();
  expect([segscan(["repair", logs, "--out", out]).status, existsSync(out)]).toEqual([2, false]);
  const { status, stdout } = segscan(["repair", logs, "--out", out, "--accept-loss", "--json"]);
  const result = JSON.parse(stdout);
  expect([status, filesIn(partition)]).toEqual([1, before]);
  expect(result).toMatchObject({
    schemaVersion: 1,
    status: "written",
    losesRecords: true,
    written: { mayBeLive: false },
  });
  const { position, sizeBytes, lostOffsets } = result.directories[0].steps[0];
  expect(lostOffsets).toEqual({ first: "34", last: "42" });
  expect(Object.keys(filesIn(join(out, "orders-0")))).toEqual(Object.keys(before));
  expect(Object.values(filesIn(`${out}.segscan/quarantine/orders-0`))).toEqual([
    before[logName(0)].subarray(position, position + sizeBytes),
  ]);
  expect(JSON.parse(readFileSync(`${out}.segscan/manifest.json`))).toMatchObject({ manifestVersion: 1, state: "done" });
});

it("repairs in place with mode and times kept, changes nothing the second time, and undoes", () => {
  const { logs, backup, partition, segment, before } = damagedLogDirectory();
  chmodSync(segment, 0o640);
  utimesSync(segment, 1e9, 1e9);
  const untouched = () => statSync(join(partition, "partition.metadata")).ino;
  const inode = untouched();
  const args = ["repair", logs, "--replica", SOUND, "--in-place", "--backup", backup];
  expect([segscan(args).status, batchesIn(filesIn(partition)), untouched()]).toEqual([
    0,
    batchesIn(filesIn(SOUND)),
    inode,
  ]);
  expect(statSync(segment)).toMatchObject({ mode: 0o100640, mtimeMs: 1e12 });
  expect(segscan(args)).toMatchObject({ status: 0, stdout: expect.stringContaining("Nothing to repair") });
  expect([segscan(["repair", "--undo", backup]).status, filesIn(partition)]).toEqual([0, before]);
  expect(statSync(segment)).toMatchObject({ mode: 0o100640, mtimeMs: 1e12 });
});

it.each([
  ["appended to the active segment", (files) => files.findLast((name) => name.endsWith(".log"))],
  ["appended to the repaired segment", () => logName(0)],
  ["rolled a segment", () => logName(9999)],
])("refuses to undo once a broker has %s", async (_, fileOf) => {
  const { logs, backup, partition, before } = damagedLogDirectory();
  await repairPaths([logs], { acceptLoss: true, backup });
  appendFileSync(join(partition, fileOf(Object.keys(before))), "more");
  const written = filesIn(partition);
  await expect(undoRepair(backup, false)).rejects.toThrow("has changed since the repair");
  expect(filesIn(partition)).toEqual(written);
});

it("refuses to undo from a damaged backup, or from a later format", async () => {
  const { logs, backup } = damagedLogDirectory();
  await repairPaths([logs], { acceptLoss: true, backup });
  editFile(join(backup, "originals/orders-0", logName(0)), zero(0, 99));
  await expect(undoRepair(backup, false)).rejects.toThrow("is missing or damaged");
  writeFileSync(join(backup, "manifest.json"), '{"manifestVersion":3}');
  await expect(undoRepair(backup, false)).rejects.toThrow("a later segscan");
});

it("refuses a manifest with any bad field before it touches a file", async () => {
  const { logs, backup, partition } = damagedLogDirectory();
  await repairPaths([logs], { acceptLoss: true, backup });
  const [path, repaired] = [join(backup, "manifest.json"), filesIn(partition)];
  const sound = JSON.parse(readFileSync(path));
  const faults = { mode: "x", uid: -2, gid: 0.5, mtimeMs: null, folder: "\0", path: "orders-0", state: "dome" };
  for (const [field, bad] of [...Object.entries(faults), ["before", undefined], ["sizeBytes", "9"], ["after", []]]) {
    // The manifest's own `mode` is a word, and a file's is a number.
    const spoil = (name, value) => (name === field && value !== "in-place" ? bad : value);
    writeFileSync(path, JSON.stringify(sound, spoil));
    await expect(undoRepair(backup, false), field).rejects.toThrow("or it is damaged");
  }
  expect(filesIn(partition)).toEqual(repaired);
});

it("takes an unfinished repair back only for the same paths, and says so", async () => {
  const { logs, backup } = damagedLogDirectory();
  await repairPaths([logs], { acceptLoss: true, backup });
  editFile(join(backup, "manifest.json"), (bytes) => String(bytes).replace('"state":"done"', '"state":"replacing"'));
  await expect(repairPaths([SOUND], { backup })).rejects.toThrow("holds an unfinished repair of");
  expect(await repairPaths([logs], { backup })).toMatchObject({ status: "blocked", undone: { length: 3 } });
});

it("refuses places that would stop a broker or overwrite something", async () => {
  const { logs, out, backup, partition, segment, before } = damagedLogDirectory();
  const refused = (options, paths = [logs]) => expect(repairPaths(paths, { acceptLoss: true, ...options })).rejects;
  await refused({ out: join(logs, "new/deep") }).toThrow("inside the log directory");
  await refused({ backup: join(partition, "backup") }).toThrow("inside the log directory");
  await refused({ out }, [logs, damagedLogDirectory().logs]).toThrow("would both be written");
  cpSync(segment, join(backup, "mine"));
  await refused({ backup }).toThrow("is not empty");
  cpSync(segment, join(out, "orders-0/mine"));
  await refused({ out }).toThrow("exists, and is not this repair's result");
  expect((await repairPaths([segment], { acceptLoss: true, out })).directories[0].obstacles).toMatchObject([
    { code: "not-a-directory" },
  ]);
  expect(() => requireSpace([[out, 2 ** 52]])).toThrow(/needs .* is free/);
  expect(filesIn(partition)).toEqual(before);
});

it("needs a clean-shutdown marker or the user's word, and else warns against installing a copy", async () => {
  const { logs, out, backup } = damagedLogDirectory();
  rmSync(join(logs, ".kafka_cleanshutdown"));
  await expect(repairPaths([logs], { acceptLoss: true, backup })).rejects.toThrow("--broker-stopped");
  expect(segscan(["repair", logs, "--accept-loss", "--out", out]).stdout.replaceAll("\n", " ")).toContain(
    "MUST NOT BE INSTALLED",
  );
  expect((await repairPaths([logs], { acceptLoss: true, backup, brokerStopped: true })).status).toBe("written");
});

it.skipIf(!existsSync("/proc/locks"))("refuses a locked log directory, whatever the user says", async () => {
  const { logs, backup } = damagedLogDirectory();
  const holder = spawn("flock", [join(logs, ".lock"), "sh", "-c", "echo held; read _"]);
  onTestFinished(() => holder.stdin.end());
  await once(holder.stdout, "data");
  await expect(repairPaths([logs], { acceptLoss: true, backup, brokerStopped: true })).rejects.toThrow(
    "holds the lock",
  );
});

it("exits with 2 for a decision that cannot be carried out, even in a plan", () => {
  const { directory } = fixture("transactional-0");
  const statusOf = (...outcomes) =>
    segscan(["repair", directory, ...outcomes.flatMap((text) => ["--outcome", `transactional-0:${text}`])]).status;
  expect([statusOf("85=abort"), statusOf("84=abort"), statusOf("85=abort", "85=commit")]).toEqual([0, 2, 2]);
});

it("names a partition that it cannot read, beside one that it repairs", () => {
  const { logs, out } = damagedLogDirectory();
  symlinkSync(join(logs, "nowhere"), join(logs, "pay-0"));
  expect(segscan(["repair", logs, "--accept-loss", "--out", out]).stdout).toMatch(/pay-0\s+leave {2}unreadable-file/);
});
