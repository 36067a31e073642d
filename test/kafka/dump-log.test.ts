import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cutAt, flipBit, overwrite } from "../support/damage.js";
import { copyOf, editFile, fixture, logName, segscan } from "../support/files.js";
import { DUMP_LOG_CLASS, runKafkaTool } from "./support/jvm.js";

const filesIn = (root, pattern) =>
  readdirSync(root, { recursive: true })
    .filter((path) => pattern.test(path))
    .sort()
    .map((path) => join(root, path));
const LOGS = /\.(log|checkpoint)$/;
const SIDE_FILES = /\.(index|timeindex|txnindex|snapshot)$/;

/** The summary's lines without their order, and without the real tool's false first line for each file. */
const summaryOf = (stderr) =>
  stderr
    .split("\n")
    .filter((line) => /^( {2}|Indexed offset)/.test(line) && !line.startsWith("  -1 is followed"))
    .sort();

async function expectSame(files, flags) {
  const args = ["--files", files.join(","), ...flags];
  const [real, ours] = [await runKafkaTool(DUMP_LOG_CLASS, args), segscan(["dump-log", ...args])];
  expect(real.stdout.split("\n").length).toBeGreaterThan(files.length);
  expect(ours.stdout.split("\n")).toEqual(real.stdout.split("\n"));
  expect([ours.status, summaryOf(ours.stderr)]).toEqual([real.status, summaryOf(real.stderr)]);
}

it.each([
  [LOGS, []],
  [LOGS, ["--deep-iteration"]],
  [LOGS, ["--print-data-log"]],
  [LOGS, ["--print-data-log", "--skip-record-metadata"]],
  [LOGS, ["--deep-iteration", "--skip-record-metadata"]],
  [LOGS, ["--max-bytes", "3000"]],
  [SIDE_FILES, []],
  [SIDE_FILES, ["--verify-index-only"]],
  [SIDE_FILES, ["--index-sanity-check"]],
])("prints the real tool's lines for %s with %j", (pattern, flags) =>
  expectSame(filesIn(copyOf("test/fixtures"), pattern), flags),
);

it("prints the real tool's lines for the damage that the real tool survives", async () => {
  const root = copyOf("test/fixtures");
  const damage = (name, version, suffix, fault) => {
    const path = join(root, `kafka-${version}/logs`, name, logName(0, suffix));
    editFile(path, fault(fixture(name, version).batches[2]));
    return path;
  };
  const files = [
    damage("orders-0", "4.4", ".log", ({ position, size }) => flipBit(position + size - 9)),
    damage("v1-none-0", "2.8", ".log", ({ position, size }) => flipBit(position + size - 9)),
    damage("v2-gzip-0", "4.4", ".log", ({ position }) => flipBit(position + 4)),
    damage("v2-lz4-0", "4.4", ".log", ({ position }) => cutAt(position + 99)),
    damage("v2-zstd-0", "4.4", ".log", ({ position }) => overwrite(position + 16, [3])),
    damage("v2-none-0", "4.4", ".index", () => flipBit(3)),
    damage("v2-snappy-0", "4.4", ".timeindex", () => flipBit(7)),
    damage("edge-values-0", "4.4", ".timeindex", () => flipBit(11)),
  ];
  await expectSame(files, ["--print-data-log"]);
});
