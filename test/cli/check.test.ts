import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { offsetIndex, repeatedBatches, smallSegment } from "../support/batches.js";
import { cutAt, zero } from "../support/damage.js";
import { logName, scratch, segscan } from "../support/files.js";

const holed = (partition) => ({
  [`${partition}/${logName(0)}`]: zero(100, 200)(smallSegment(10)),
  [`${partition}/${logName(0, ".index")}`]: offsetIndex([11, 500]),
  [`fine-0/${logName(0)}`]: smallSegment(2),
});

it("prints the verdict first, then the map, the loss and the advice in the safe order", () => {
  const { status, stdout, stderr } = segscan(["check", scratch(holed("orders-3"))]);
  expect([status, stderr]).toEqual([1, ""]);
  const inOrder = [
    "^DAMAGED: 1 error in 1 of 2 partitions. 4 offsets cannot be read.",
    "but not the records",
    "\\[={6}X{12}={42}\\]",
    "offsets 2 to 5 \\(4\\), between 2023-11-14T22:13:20.000Z and 2023-11-14T22:13:20.006Z",
    "healthy +1 other partition",
    "Copy the files now",
    "Check the other replicas",
    "do not wipe it or restart it uncleanly",
    "also skips 5 intact records",
    "--topic orders:3 --reset-offsets --to-offset 11 --dry-run",
  ];
  expect(stdout).toMatch(new RegExp(inOrder.join(".*"), "s"));
});

it("prints the contract's JSON", () => {
  const root = scratch(holed("orders-3"));
  const finding = {
    code: "zero-hole",
    severity: "error",
    file: logName(0),
    position: 100,
    sizeBytes: 200,
    lostOffsets: { first: "2", last: "5" },
    resumeOffset: "6",
    seekOffset: "11",
  };
  expect(JSON.parse(segscan(["check", root, "--json", "--topic", "orders"]).stdout)).toMatchObject({
    schemaVersion: 1,
    verdict: "damaged",
    depth: "batches",
    findings: [],
    partitions: [
      {
        path: join(root, "orders-3"),
        topic: "orders",
        partition: 3,
        verdict: "damaged",
        batches: 8,
        findings: [finding],
      },
    ],
  });
});

it("reads standard input", () => {
  const { status, stdout } = segscan(["check", "-", "--json"], { input: zero(100, 200)(smallSegment(10)) });
  expect([status, JSON.parse(stdout).partitions[0].findings[0].lostOffsets]).toEqual([1, { first: "2", last: "5" }]);
  expect(segscan(["check", "-"], { input: "" }).status).toBe(2);
});

it("fails on a warning only when strict", () => {
  const root = scratch({ [`t-0/${logName(0)}`]: cutAt(170)(smallSegment(2)) });
  expect([segscan(["check", root]).status, segscan(["check", root, "--strict"]).status]).toEqual([0, 1]);
});

it.each([
  [["check"], "missing required argument"],
  [["check", ".", "--jobs", "0"], "whole number from 1"],
  [["check", ".", "--max-rate", "fast"], "such as 500K"],
  [["check", "no-such-place"], "no-such-place: Not checked. No such file"],
  [["chek"], "Did you mean check"],
  [[], "Usage:"],
])("exits with 2 for %j", (args, message) => {
  const { status, stdout, stderr } = segscan(args, { cwd: scratch() });
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/\n\s+at /);
});

it("colours only when asked or on a terminal, and never under NO_COLOR", () => {
  const hasColour = (env) => segscan(["demo"], { env }).stdout.includes("\x1b[");
  expect([{}, { FORCE_COLOR: "1" }, { FORCE_COLOR: "1", NO_COLOR: "1" }].map(hasColour)).toEqual([false, true, false]);
});

it("keeps a hostile directory name as text, in the report and in its commands", () => {
  const name = "a'b $(touch x)\x1b[2J\n\u202e;-0";
  const root = scratch(holed(name));
  const { stdout } = segscan(["check", root]);
  for (const text of [stdout, segscan(["check", root, "--json"]).stdout])
    expect([...text].filter((character) => "\x1b\u202e".includes(character))).toEqual([]);
  const [, word] = /cp -a (.*) BACKUP_DIR/.exec(stdout);
  expect(execFileSync("bash", ["-c", `printf %s ${word}`], { encoding: "utf8", cwd: root })).toBe(join(root, name));
  expect(stdout).toContain("--topic TOPIC:0 ");
});

it("shows damage in the demo, and exits with 0", () => {
  const { status, stdout } = segscan(["demo", "--json"]);
  expect([status, ...JSON.parse(stdout).partitions[0].findings.map(({ code }) => code)]).toEqual([
    0,
    "zero-hole",
    "crc-mismatch",
  ]);
});

it("has help with examples", () => {
  expect(segscan(["check", "--help"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("segscan check /var/lib/kafka"),
  });
});

/** Runs a check with some of Node's functions wrapped, and returns what they printed. */
function spiedOn(spy, ...args) {
  const root = scratch({ "spy.cjs": spy, [`t-0/${logName(0)}`]: repeatedBatches(64, 16_000) });
  return segscan(["check", `${root}/t-0`, ...args], {
    env: { NODE_OPTIONS: `--no-warnings --require ${root}/spy.cjs` },
  }).stderr;
}

it("opens segments with O_DIRECT only under --direct", () => {
  const spy = `const fs = require("node:fs"), { openSync } = fs;
    fs.openSync = (path, flags, ...rest) => {
      if (String(path).endsWith(".log")) console.error(flags & fs.constants.O_DIRECT ? "direct" : "cached");
      return openSync(path, flags, ...rest);
    };`;
  expect([spiedOn(spy), spiedOn(spy, "--direct")]).toEqual(["cached\n", expect.stringMatching(/^(direct\n)+$/)]);
});

it("waits under --max-rate until what it has read is paid for", () => {
  // The clock stands still, so the last wait is for all the bytes: 1 MB at 1 MB a second.
  const spy = `process.hrtime.bigint = () => 10n ** 12n;
    require("node:timers/promises").setTimeout = async (ms) => console.error(String(ms));`;
  expect(spiedOn(spy)).toBe("");
  expect(Number(spiedOn(spy, "--max-rate", "1MB").trim().split("\n").at(-1))).toBeCloseTo(980, -2);
});
