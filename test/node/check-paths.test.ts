import { readdirSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { DiskStorage } from "../../src/node/disk-storage.js";
import { threadsFor, workersFor } from "../../src/node/threads.js";
import { repeatedBatches, smallSegment } from "../support/batches.js";
import { zero } from "../support/damage.js";
import { copyOf, editFile, FIXTURES, logName, scratch } from "../support/files.js";
import { reportOn } from "../support/logs.js";

const MIB = 1024 * 1024;

it.each([false, true])("counts the batches that Kafka reads in the real brokers' logs (deep: %s)", async (deep) => {
  const report = await checkPaths(["test/fixtures/kafka-2.8", "test/fixtures/kafka-4.4"], { deep });
  expect(report).toMatchObject({ verdict: "healthy", depth: deep ? "records" : "batches" });
  expect(report.partitions.flatMap(({ findings }) => findings).filter(({ severity }) => severity !== "info")).toEqual(
    [],
  );
  const counts = Object.fromEntries(report.partitions.map(({ path, batches }) => [path, batches]));
  expect(counts).toEqual(Object.fromEntries(FIXTURES.map(({ directory, batches }) => [directory, batches.length])));
});

function damagedAndLarge() {
  const root = copyOf("test/fixtures/kafka-4.4/logs");
  for (const topic of ["v2-zstd-0", "v2-lz4-0", "orders-0"]) editFile(join(root, topic, logName(0)), zero(5000, 900));
  truncateSync(join(root, "v2-gzip-0", logName(0)), 40 * MIB);
  return root;
}

it("gives the same report on worker threads, and with direct I/O", async () => {
  const root = damagedAndLarge();
  const expected = await checkPaths([root], { deep: true, jobs: 1 });
  expect(expected.partitions.filter(({ verdict }) => verdict === "damaged")).toHaveLength(4);
  expect(await checkPaths([root], { deep: true, jobs: 3 })).toEqual(expected);
  const direct = await checkPaths([root], { deep: true, jobs: 2, direct: true });
  const refusal = direct.partitions[0].findings.find(({ code }) => code === "unreadable-file");
  if (refusal === undefined) expect(direct).toEqual(expected);
  else expect(refusal.message).toContain("without --direct");
});

it("starts no worker for a small input, or for one segment", () => {
  expect(workersFor({ sizeBytes: 10 * MIB, segments: 500 }, 8, false)).toBe(0);
  expect(workersFor({ sizeBytes: 4096 * MIB, segments: 1 }, 8, false)).toBe(0);
  expect(workersFor({ sizeBytes: 4096 * MIB, segments: 4 }, 2, false)).toBe(1);
});

it("changes nothing on disk", async () => {
  const root = damagedAndLarge();
  const state = () => readdirSync(root, { recursive: true }).map((path) => [path, statSync(join(root, path)).ctimeMs]);
  const before = state();
  await checkPaths([root], { deep: true });
  expect(state()).toEqual(before);
});

it("reports progress up to the total, and stops on a signal", async () => {
  const root = damagedAndLarge();
  const seen = [];
  const report = await checkPaths([root], { deep: true, onProgress: (progress) => seen.push(progress) });
  const totalBytes = report.partitions.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  expect(seen.at(-1)).toEqual({ doneBytes: totalBytes, totalBytes });
  const stop = new AbortController();
  await expect(
    checkPaths([root], { deep: true, signal: stop.signal, onProgress: () => stop.abort() }),
  ).rejects.toMatchObject({ name: "AbortError" });
});

it("waits to keep to a rate", async () => {
  const root = scratch({ [`t-0/${logName(0)}`]: smallSegment(600) });
  const slow = checkPaths([root], { maxBytesPerSecond: 20_000, signal: AbortSignal.timeout(300) });
  await expect(slow).rejects.toMatchObject({ name: "TimeoutError" });
  expect(await checkPaths([root], { maxBytesPerSecond: 100 * MIB })).toMatchObject({ verdict: "healthy" });
});

it("follows links, but not in circles", async () => {
  const root = scratch({ [`disk/t-0/${logName(0)}`]: smallSegment(1), "logs/meta": "" });
  symlinkSync(join(root, "disk/t-0"), join(root, "logs/t-0"));
  symlinkSync(join(root, "logs"), join(root, "logs/loop"));
  expect((await checkPaths([join(root, "logs")])).partitions).toMatchObject([{ topic: "t", batches: 1 }]);
});

it("does not take a link to nothing for a segment that the broker deleted", async () => {
  const root = scratch({ [`t-0/${logName(0)}`]: smallSegment(1) });
  symlinkSync(join(root, "unmounted"), join(root, "t-0", logName(2)));
  expect(await checkPaths([root])).toMatchObject({
    verdict: "incomplete",
    partitions: [{ findings: [{ code: "unreadable-file" }] }],
  });
});

it("names a wrong argument", async () => {
  await expect(checkPaths("logs")).rejects.toThrow(new TypeError("paths must be an array of strings, not string"));
  await expect(checkPaths(["."], { jobs: 0 })).rejects.toThrow(/^jobs must be/);
});

it("gives the same result when worker threads share one large file", async () => {
  const bytes = repeatedBatches(8500, 16_000);
  // Across the border of two ranges, inside one, and near the end.
  for (const position of [16 * MIB - 3000, 40 * MIB, 129 * MIB]) bytes.fill(0, position, position + 20_000);
  const root = scratch({ [`t-0/${logName(0)}`]: bytes });
  const threads = threadsFor({ jobs: 2 });
  const sharedBytes = [0, 0];
  const start = (workload, local) =>
    threads.start(workload, local).map((worker, at) => ({
      depth: worker.depth,
      close: () => worker.close(),
      scan(job, onPosition) {
        sharedBytes[at] += job.range?.sizeBytes ?? 0;
        return worker.scan(job, onPosition);
      },
    }));
  const alone = await reportOn(new DiskStorage(), [root]);
  expect(alone.partitions[0].findings).toHaveLength(3);
  expect(await reportOn(new DiskStorage(), [root], { threads: { ...threads, start } })).toEqual(alone);
  expect(Math.min(...sharedBytes)).toBeGreaterThan(0);
});
