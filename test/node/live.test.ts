// A broker, or a failing disk, changes the files under the scan.

import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { expect, it } from "vitest";
import { DiskStorage } from "../../src/node/disk-storage.js";
import { BoundedSource } from "../../src/storage/byte-source.js";
import { batch, join, smallSegment } from "../support/batches.js";
import { flipBit } from "../support/damage.js";
import { logName, scratch } from "../support/files.js";
import { reportOn } from "../support/logs.js";

const long = smallSegment(2000);

/** Checks a partition of two segments, calling `onRead` before each read of the first. */
async function checkWhile(onRead, after = () => {}) {
  const root = scratch({ [`t-0/${logName(0)}`]: long, [`t-0/${logName(4000)}`]: smallSegment(5, 4000) });
  const [first, second] = [0, 4000].map((offset) => joinPath(root, "t-0", logName(offset)));
  const storage = new DiskStorage();
  const open = storage.open.bind(storage);
  let reads = 0;
  storage.open = async (path) => {
    if (path !== first) return open(path);
    onRead({ first, second, read: reads++ });
    const source = await open(path);
    const read = async (position, into) => {
      onRead({ first, second, read: reads++ });
      const count = await source.read(position, into);
      after({ position, into, read: reads });
      return count;
    };
    return new BoundedSource({ sizeBytes: source.sizeBytes, read, close: () => source.close() });
  };
  const [partition] = (await reportOn(storage, [root])).partitions;
  return { verdict: partition.verdict, batches: partition.batches, codes: partition.findings.map(({ code }) => code) };
}

const atRead = (turn, change) => (files) => files.read === turn && change(files);

it("is healthy when the active segment grows", async () => {
  const grow = ({ second }) => appendFileSync(second, smallSegment(1, 4010).subarray(0, 70));
  expect(await checkWhile(atRead(2, grow))).toEqual({ verdict: "healthy", batches: 2005, codes: ["torn-tail"] });
});

it("is healthy when a follower truncates, and writes other batches", async () => {
  const rewrite = ({ first, second }) => {
    rmSync(second);
    truncateSync(first, 10_000);
    appendFileSync(first, join(Array.from({ length: 900 }, (_, index) => batch({ offset: 200 + index, epoch: 1 }))));
  };
  expect(await checkWhile(atRead(2, rewrite))).toEqual({ verdict: "healthy", batches: 1000, codes: [] });
});

it("is healthy when retention deletes a segment", async () => {
  expect(await checkWhile(atRead(0, ({ first }) => rmSync(first)))).toEqual({
    verdict: "healthy",
    batches: 5,
    codes: [],
  });
});

it("is healthy when the cleaner merges two segments", async () => {
  const merge = ({ first, second }) => {
    appendFileSync(first, readFileSync(second));
    rmSync(second);
  };
  expect(await checkWhile(atRead(0, merge))).toEqual({ verdict: "healthy", batches: 2005, codes: [] });
});

it.each([
  ["a record", 170],
  ["an offset", 105],
])("reads %s again before calling it damaged", async (_, at) => {
  const glitch = ({ into, read }) => read === 2 && into.set(flipBit(at)(into));
  expect(await checkWhile(() => {}, glitch)).toEqual({ verdict: "healthy", batches: 2005, codes: [] });
});

it("is incomplete when each reading shows other damage", async () => {
  let turn = 0;
  const glitch = ({ position, into }) => position === 0 && into.set(flipBit(105 + 100 * turn++)(into));
  expect(await checkWhile(() => {}, glitch)).toMatchObject({ verdict: "incomplete", codes: ["changed-during-scan"] });
});

it("still reports real damage in a file that keeps changing", async () => {
  const damaged = flipBit(170)(long);
  expect(await checkWhile(({ first }) => writeFileSync(first, damaged))).toMatchObject({
    verdict: "damaged",
    codes: ["crc-mismatch"],
  });
});

it("goes on after a file that it may not read", async () => {
  const deny = () => {
    throw Object.assign(new Error("denied"), { code: "EACCES" });
  };
  expect(await checkWhile(deny)).toEqual({ verdict: "incomplete", batches: 5, codes: ["unreadable-file"] });
});
