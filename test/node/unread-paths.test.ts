// What only a real file system can put under a path.
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { smallSegment } from "../support/batches.js";
import { notableIn } from "../support/checked.js";
import { logName, scratch, segscan } from "../support/files.js";

const soundLogs = () => scratch({ [`t-0/${logName(0)}`]: smallSegment(3), [`t-0/${logName(0, ".index")}`]: "" });
const linkToNothing = (path) => symlinkSync("unmounted", path);
const timeIndex = (root) => join(root, "t-0", logName(0, ".timeindex"));
const notUtf8 = (before, after = "") => Buffer.concat([Buffer.from(before), Buffer.of(0xff), Buffer.from(after)]);

it.each([
  ["a partition that is a link to nothing", (root) => linkToNothing(join(root, "u-0")), /link to nothing/],
  ["a link that leads to itself", (root) => symlinkSync("u-0", join(root, "u-0")), /round in a loop/],
  ["an index that is a link to nothing", (root) => linkToNothing(timeIndex(root)), /link to nothing/],
  [
    "a checkpoint that is a link to nothing",
    (root) => linkToNothing(join(root, "recovery-point-offset-checkpoint")),
    /link to nothing/,
  ],
  ["a directory in place of an index", (root) => mkdirSync(timeIndex(root)), /not a (regular )?file/],
  ["a directory in place of a segment", (root) => mkdirSync(join(root, "t-0", logName(6))), /not a (regular )?file/],
  ["a pipe in place of an index", (root) => execFileSync("mkfifo", [timeIndex(root)]), /not a (regular )?file/],
  [
    "a directory whose name is not UTF-8",
    (root) => {
      mkdirSync(notUtf8(`${root}/caf`, "-0"));
      writeFileSync(notUtf8(`${root}/caf`, `-0/${logName(0)}`), smallSegment(1));
    },
    /not UTF-8/,
  ],
])("reports %s, once", async (_, add, words) => {
  const root = soundLogs();
  add(root);
  const report = await checkPaths([root]);
  expect(report.verdict).toBe("incomplete");
  expect(notableIn(report)).toMatchObject([{ code: "unreadable-file", message: expect.stringMatching(words) }]);
});

it.each(["dump", "transactions", "repair"])("does not let %s pass over a link or a compressed segment", (command) => {
  const [linked, packed] = [soundLogs(), soundLogs()];
  expect(segscan([command, linked]).status).toBe(0);
  linkToNothing(join(linked, "u-0"));
  writeFileSync(join(packed, "t-0", `${logName(6)}.gz`), "bytes");
  expect([linked, packed].map((root) => segscan([command, root]).status)).toEqual([2, 2]);
});
