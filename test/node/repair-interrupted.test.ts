// Fails, and then kills, a repair and a rebuild at each of its changes to the disk in turn.

import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { undoRepair } from "../../src/node/repair/in-place.js";
import { sweepLocks } from "../../src/node/repair/lock.js";
import { rebuildPaths } from "../../src/node/repair/rebuild-paths.js";
import { repairPaths } from "../../src/node/repair/repair-paths.js";
import { smallSegment } from "../support/batches.js";
import { checkpoint, metadataLog, node, replica, STRAY, serverConfig } from "../support/cluster-files.js";
import { zero } from "../support/damage.js";
import { logName, scratch } from "../support/files.js";
import { idOf } from "../support/nodes.js";
import { under } from "../support/planned.js";

const disk = vi.hoisted(() => ({ changesLeft: Number.POSITIVE_INFINITY, isKill: false, hasStruck: false }));

vi.mock("node:fs", async (original) => {
  const fs = await original();
  const faulty = (name, act = fs[name], half = () => undefined) => [
    name,
    (...args) => {
      // A killed process changes nothing more, whatever its handlers try.
      const isStruck = !String(args[0]).includes("segscan-lock") && disk.changesLeft-- === 0;
      if (!isStruck && !(disk.hasStruck && disk.isKill)) return act(...args);
      if (isStruck) half(...args);
      disk.hasStruck = true;
      throw Object.assign(new Error(`ENOSPC: no space left on device, ${name}`), { code: "ENOSPC" });
    },
  ];
  const changes = [
    ...["renameSync", "mkdirSync", "rmSync", "truncateSync", "fchownSync", "futimesSync"].map((name) => faulty(name)),
    faulty("fsyncSync", () => undefined),
    faulty("writeSync", fs.writeSync, (descriptor, bytes) => fs.writeSync(descriptor, bytes, 0, bytes.length >> 1)),
    faulty("copyFileSync", fs.copyFileSync, (_, to) => fs.writeFileSync(to, "half")),
  ];
  return { ...fs, ...Object.fromEntries(changes) };
});

/** Runs a job that is struck at its change number `count`. Returns false if it makes fewer changes. */
async function struck(count, isKill, job) {
  Object.assign(disk, { changesLeft: count, isKill, hasStruck: false });
  const failure = await job().then(
    () => null,
    (error) => error,
  );
  const { hasStruck } = disk;
  Object.assign(disk, { changesLeft: Number.POSITIVE_INFINITY, hasStruck: false });
  expect(failure?.code).toBe(hasStruck ? "ENOSPC" : undefined);
  return hasStruck;
}

function contentsOf(root, withTimes = false) {
  const files = readdirSync(root, { recursive: true }).filter((name) => statSync(join(root, name)).isFile());
  const describe = (path) => `${readFileSync(path, "hex")} ${withTimes ? Math.round(statSync(path).mtimeMs / 10) : ""}`;
  return Object.fromEntries(files.map((name) => [name, describe(join(root, name))]));
}

/** The repair replaces files, adds some and removes some, in two directories. */
function workplace() {
  const root = scratch({
    [`pristine/t-0/${logName(2)}`]: zero(200, 100)(smallSegment(6)),
    [`pristine/t-0/${logName(12)}`]: smallSegment(2, 12),
    "pristine/t-0/leader-epoch-checkpoint": Buffer.alloc(9),
    "pristine/replication-offset-checkpoint": "0\n2\nt 0 16\n",
  });
  const [logs, out, backup] = ["logs", "out", "backup"].map((name) => join(root, name));
  const reset = () => {
    for (const path of [logs, out, `${out}.segscan`, backup]) rmSync(path, { recursive: true, force: true });
    cpSync(join(root, "pristine"), logs, { recursive: true, preserveTimestamps: true });
  };
  reset();
  const repair = (where) => repairPaths([logs], { acceptLoss: true, brokerStopped: true, jobs: 1, ...where });
  return { logs, out, backup, reset, repair, before: contentsOf(logs, true) };
}

describe.each([
  ["fails", false],
  ["is killed", true],
])("a repair that %s at any change", (_, isKill) => {
  it("leaves the input alone with --out, shows no partial directory, and ends well when run again", async () => {
    const { logs, out, reset, repair, before } = workplace();
    await repair({ out });
    const [wanted, partition] = [contentsOf(out), contentsOf(join(out, "t-0"))];
    let count = 0;
    for (reset(); await struck(count, isKill, () => repair({ out })); reset(), count++) {
      expect(contentsOf(logs, true)).toEqual(before);
      if (existsSync(join(out, "t-0"))) expect(contentsOf(join(out, "t-0"))).toEqual(partition);
      const { written } = await repair({ out });
      expect([contentsOf(out), JSON.parse(readFileSync(written.manifest)).state]).toEqual([wanted, "done"]);
    }
    expect(count).toBeGreaterThan(30);
  });

  it("is finished in place by running it again, and taken back by --undo", async () => {
    const { logs, backup, reset, repair, before } = workplace();
    await repair({ backup });
    const wanted = contentsOf(logs);
    let count = 0;
    for (reset(); await struck(count, isKill, () => repair({ backup })); reset(), count++) {
      if (existsSync(join(backup, "manifest.json"))) await undoRepair(backup, true);
      else for (const directory of [logs, join(logs, "t-0")]) sweepLocks(directory);
      expect(contentsOf(logs, true), `undone after change ${count}`).toEqual(before);
      reset();
      await struck(count, isKill, () => repair({ backup }));
      await repair({ backup });
      expect(contentsOf(logs), `run again after change ${count}`).toEqual(wanted);
      await undoRepair(backup, true);
      expect(contentsOf(logs, true)).toEqual(before);
    }
    expect(count).toBeGreaterThan(50);
  });

  it("can be undone by an undo that does so too, and then another", async () => {
    const { logs, backup, reset, repair, before } = workplace();
    let count = 0;
    for (await repair({ backup }); await struck(count, isKill, () => undoRepair(backup, true)); count++) {
      await undoRepair(backup, true);
      expect(contentsOf(logs, true)).toEqual(before);
      reset();
      await repair({ backup });
    }
    expect(count).toBeGreaterThan(20);
  });
});

describe("a rebuild that is killed at any change", () => {
  /** It swaps and renames directories, replaces one metadata log, makes another, and formats a new disk. */
  function cluster() {
    const first = {
      ...metadataLog([]),
      [`t-0${STRAY}`]: replica([0, 0]),
      "t-0": replica([0], { id: "n" }),
      "a-0": replica([0], { id: "a" }),
      "b-0": replica([0], { id: "b" }),
      "log-start-offset-checkpoint": checkpoint("t 0 2"),
    };
    const root = scratch({
      ...under("pristine", { ...node(1, first), ...node(2, { "t-0": replica([0]) }) }),
      "pristine/n3/lost+found/file": "",
    });
    const [logs, backup] = ["logs", "backup"].map((name) => join(root, name));
    const reset = () => {
      for (const path of [logs, backup]) rmSync(path, { recursive: true, force: true });
      cpSync(join(root, "pristine"), logs, { recursive: true, preserveTimestamps: true });
    };
    const configs = [1, 2, 3].map((id) => serverConfig(id, { "log.dirs": join(logs, `n${id}`) }));
    const rebuild = async () => {
      const { status } = await rebuildPaths([], {
        configs,
        topicIds: new Map([
          ["t", idOf("t")],
          ["a", idOf("b")],
          ["b", idOf("a")],
        ]),
        backup,
        brokerStopped: true,
        jobs: 1,
      });
      expect(status).toBe("written");
    };
    const stateOf = (withTimes) => [readdirSync(logs, { recursive: true }).sort(), contentsOf(logs, withTimes)];
    reset();
    return { logs, backup, reset, rebuild, stateOf, before: stateOf(true) };
  }

  it("is finished by running it again, and then taken back whole", async () => {
    const { backup, reset, rebuild, stateOf, before } = cluster();
    await rebuild();
    const wanted = stateOf();
    expect(JSON.parse(readFileSync(join(backup, "manifest.json"))).manifestVersion).toBe(2);
    let count = 0;
    for (reset(); await struck(count, true, rebuild); reset(), count += 3) {
      await rebuild().catch((error) => expect(error.message).toContain("a run that has finished"));
      expect(stateOf(), `run again after change ${count}`).toEqual(wanted);
      await undoRepair(backup, true);
      expect(stateOf(true)).toEqual(before);
    }
    expect(count).toBeGreaterThan(100);
  });

  it("is taken back by an undo that is killed too, and then another", async () => {
    const { backup, rebuild, stateOf, before } = cluster();
    let count = 0;
    for (await rebuild(); await struck(count, true, () => undoRepair(backup, true)); count++) {
      await undoRepair(backup, true);
      expect(stateOf(true)).toEqual(before);
      await rebuild();
    }
    expect(count).toBeGreaterThan(40);
  });
});
