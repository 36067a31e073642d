// Members that are read from their archive again, and not kept.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, it } from "vitest";
import { checkLogs } from "../../src/features/check/check-logs.js";
import { reportOf } from "../../src/features/check/report.js";
import { openLogs } from "../../src/log/open-logs.js";
import { blobHost } from "../../src/storage/archive/blob-host.js";
import { InflateIndex } from "../../src/storage/archive/inflate-index.js";
import { mountArchives } from "../../src/storage/archive/mount.js";
import { BoundedSource, bytesAt } from "../../src/storage/byte-source.js";
import { MemoryStorage } from "../../src/storage/memory-storage.js";
import { batch, join } from "../support/batches.js";
import { flipBit, seededBytes } from "../support/damage.js";
import { inChunks, logName, scratch, segscan } from "../support/files.js";
import { collect } from "../support/kafka-reading.js";

/** It repeats itself, so that inflating from the middle needs the window. */
const TEXT = Buffer.from(Array.from(seededBytes(300_000), (byte) => `word${byte % 50}`).join(""));

it("reads any range of several gzip members, from checkpoints that have been thinned out", async () => {
  const packed = join(gzipSync(TEXT.subarray(0, 700_000)), Buffer.alloc(900), gzipSync(TEXT.subarray(700_000)));
  let lowestRead = 0;
  const read = (position, into) => {
    lowestRead = Math.min(lowestRead, position);
    return packed.copy(into, 0, position);
  };
  const index = new InflateIndex(() => new BoundedSource({ sizeBytes: packed.length, read }), false, 1000);
  await collect(index.inflate(inChunks(packed, [400])));
  const source = new BoundedSource(index.readerOf(5, TEXT.length - 5));
  await fc.assert(
    fc.asyncProperty(fc.nat(TEXT.length - 5), fc.nat(99_999), async (position, sizeBytes) => {
      expect(
        TEXT.subarray(5 + position, 5 + position + sizeBytes).equals(await bytesAt(source, position, sizeBytes)),
      ).toBe(true);
    }),
    { seed: 1, numRuns: 40 },
  );
  lowestRead = packed.length;
  await bytesAt(new BoundedSource(index.readerOf(TEXT.length - 9, 9)), 0, 9);
  expect(lowestRead).toBeGreaterThan(0.95 * packed.length);
});

it.each([
  "tar c d",
  "tar c --format=pax d",
  "tar c d/a; tar c d/n* d/e",
  "tar c d | gzip",
  "zip -qr - d | cat",
  "zip -qr0 z d; cat z.zip",
])("gives each member of `%s` exactly", async (script) => {
  const files = { "d/a": TEXT.subarray(3), [`d/${"n".repeat(150)}`]: TEXT.subarray(0, 777), "d/e": Buffer.alloc(0) };
  const blob = new Blob([execFileSync("sh", ["-c", script], { cwd: scratch(files), maxBuffer: 1e8 })]);
  const { storage } = await mountArchives(
    new MemoryStorage(new Map([["x", blob]])),
    ["x"],
    blobHost(() => blob, 0),
    {},
  );
  for (const [path, bytes] of Object.entries(files))
    expect(bytes.equals(await bytesAt(await storage.open(`x/${path}`), 0, 1e7)), path).toBe(true);
});

it.each(["cat", "gzip -1", "zstd -q"])("finds what the command finds before a cut, through %s", async (pack) => {
  const root = scratch({
    [`t-0/${logName(0)}`]: flipBit(5000)(
      join(
        Array.from({ length: 900 }, (_, at) => batch({ offset: at, records: [{ value: seededBytes(900, at + 1) }] })),
      ),
    ),
  });
  execFileSync("sh", ["-c", `tar c t-0 | ${pack} | head -c 600000 > x`], { cwd: root });
  const ofCommand = JSON.parse(segscan(["check", "x", "--json"], { cwd: root }).stdout);
  const blob = new Blob([readFileSync(`${root}/x`)]);
  for (const host of [blobHost(() => blob, 0), blobHost(() => undefined)]) {
    const logs = await openLogs(new MemoryStorage(new Map([["x", blob]])), ["x"], { archives: host });
    const { verdict, partitions } = reportOf(await checkLogs(logs));
    const codesOf = ([{ findings }]) => findings.map(({ code }) => code);
    expect([verdict, codesOf(partitions)]).toEqual(["damaged", codesOf(ofCommand.partitions)]);
  }
});
