import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { flipBit, overwrite, zero } from "../support/damage.js";
import { editFile, segscan } from "../support/files.js";
import { startBroker, startLegacyBroker } from "./support/broker.js";
import { consume } from "./support/consume.js";
import { readWithKafka } from "./support/read-with-kafka.js";
import { writeWorkload } from "./support/workload.js";

const offsetsOf = (batches) => batches.flatMap(({ records }) => records.map(({ offset }) => offset));

function check(path, ...flags) {
  const { status, stdout } = segscan(["check", path, "--json", ...flags]);
  const report = JSON.parse(stdout);
  return {
    status,
    report,
    findings: [report, ...report.partitions].flatMap(({ path, findings }) =>
      findings.map((finding) => ({ path, ...finding })),
    ),
  };
}

/** The one warning that these directories earn is for preallocation in __consumer_offsets. */
function expectHealthy(logDir) {
  const { status, report, findings } = check(logDir, "--deep");
  expect(findings.filter(({ severity, code }) => severity !== "info" && code !== "preallocated-tail")).toEqual([]);
  expect([status, report.verdict]).toEqual([0, "healthy"]);
  return { report, findings };
}

describe.each([
  { version: "4.4", start: startBroker, topics: ["v2-none", "v2-zstd", "v2-lz4", "v2-gzip"] },
  { version: "2.8", start: startLegacyBroker, topics: ["v0-none", "v1-gzip", "v1-none", "v0-snappy"] },
])("a log directory that Kafka $version writes", ({ version, start, topics }) => {
  let broker;
  beforeAll(async () => {
    broker = await start({ config: { "log.preallocate": "true" } });
  });
  afterAll(() => broker?.dispose());

  it("is healthy while the broker writes, rolls and compacts", async () => {
    let isWriting = true;
    const writing = writeWorkload(broker, { scale: 4, segments: 4 }).finally(() => (isWriting = false));
    let checks = 0;
    for (; isWriting; await sleep(20)) {
      const report = await checkPaths([broker.logDir], { deep: true }).catch(
        (error) => void expect(error.code).toBe("nothing-to-check"),
      );
      if (report === undefined) continue;
      expect(
        [report, ...report.partitions]
          .flatMap(({ findings }) => findings)
          .filter(({ severity }) => severity === "error"),
      ).toEqual([]);
      checks++;
    }
    await writing;
    expect(checks).toBeGreaterThan(5);
    const warned = expectHealthy(broker.logDir).findings.filter(({ severity }) => severity === "warning");
    expect(new Set(warned.map(({ path }) => /__consumer_offsets/.test(path)))).toEqual(new Set([true]));
  });

  it("is healthy after kill -9, with the batches that Kafka reads", async () => {
    await broker.kill();
    const { partitions } = expectHealthy(broker.logDir).report;
    const readings = await readWithKafka(
      partitions.map(({ path }) => path),
      { version },
    );
    expect(partitions.map(({ batches }) => batches)).toEqual(readings.map((batches) => batches.length));
  });

  it("is healthy after a clean stop", async () => {
    await broker.restart();
    await broker.stop();
    expect(readdirSync(broker.logDir)).toContain(".kafka_cleanshutdown");
    expectHealthy(broker.logDir);
  });

  it("has its lost offsets named exactly, and a real consumer reads on from seekOffset and no sooner", async () => {
    const faults = [
      { damage: ({ position, size }) => zero(position + 30, size * 2), touches: 3 },
      { damage: ({ position }) => zero(position, 20), touches: 1 },
      { damage: ({ position }) => flipBit(position + 5), touches: 1 },
      { damage: ({ position, size }) => overwrite(position + size - 20, "overwritten"), touches: 1 },
    ];
    const directories = topics.map((topic) => join(broker.logDir, `${topic}-0`));
    const readings = await readWithKafka(directories, { version });
    const cases = readings.map((batches, at) => {
      const { damage, touches } = faults[at];
      const path = join(directories[at], batches[3].file);
      editFile(path, damage(batches[3]));
      const { status, findings } = check(directories[at]);
      const errors = findings.filter(({ severity }) => severity === "error");
      const lastTouched = batches.findLastIndex(
        (batch) =>
          batch.file === batches[3].file &&
          batch.position < batches[3].position + (touches === 1 ? 1 : 30 + batches[3].size * 2),
      );
      const lost = offsetsOf(batches.slice(3, lastTouched + 1));
      expect([status, errors]).toMatchObject([1, [{ lostOffsets: { first: lost[0], last: lost.at(-1) } }]]);
      return { topic: topics[at], later: offsetsOf(batches.slice(lastTouched + 1)), ...errors[0] };
    });

    await broker.restart();
    const requests = cases.flatMap(({ topic, seekOffset }) =>
      [BigInt(seekOffset), BigInt(seekOffset) - 1n].map((from) => ({ topic, partition: 0, from })),
    );
    const results = await consume(broker, requests);
    for (const [at, { later, seekOffset, skippedRecords }] of cases.entries()) {
      const [fromSeek, fromJustBefore] = results.slice(2 * at);
      expect(later[skippedRecords]).toBe(seekOffset);
      expect(fromSeek).toEqual({ offsets: later.slice(skippedRecords), error: null });
      expect(fromJustBefore.offsets).not.toContain(seekOffset);
    }
  });

  it("is then repaired, and a real consumer reads all that is left after a full recovery", async () => {
    await broker.stop();
    const flags = ["--accept-loss", "--in-place", "--backup", `${broker.logDir}.backup`];
    const repaired = segscan(["repair", broker.logDir, ...flags]);
    expect(repaired.status, repaired.stdout + repaired.stderr).toBe(1);
    const readings = await readWithKafka(
      topics.map((topic) => join(broker.logDir, `${topic}-0`)),
      { version },
    );
    for (const name of [".kafka_cleanshutdown", "recovery-point-offset-checkpoint"]) rmSync(join(broker.logDir, name));
    await broker.restart();
    expect(
      await consume(
        broker,
        topics.map((topic) => ({ topic, partition: 0, from: 0 })),
      ),
    ).toEqual(readings.map((batches) => ({ offsets: offsetsOf(batches), error: null })));
    // Where a metadata log shows that a topic was never compacted, what the repair dropped stays visible.
    const { status, findings } = check(broker.logDir, "--deep");
    const warnings = findings.filter(({ severity, code }) => severity !== "info" && code !== "preallocated-tail");
    expect([status, ...warnings.map(({ code }) => code)]).toEqual([
      0,
      ...Array(version === "4.4" ? 3 : 0).fill("offset-gap"),
    ]);
  });
});
