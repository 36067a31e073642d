// A real broker keeps bytes for each reason that `usage` names, and frees them in the way that it gives.
import { appendFileSync, cpSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { overwrite } from "../support/damage.js";
import { editFile, fixture, logName, segscan } from "../support/files.js";
import { startBroker } from "./support/broker.js";
import { runDriver } from "./support/jvm.js";
import { runTools } from "./support/run-tools.js";

const [DAY, NEVER] = [86_400_000, 10 ** 12];
const COMPACTED = "cleanup.policy=compact min.cleanable.dirty.ratio=0.01";
const TOPICS = {
  future: `retention.ms=${DAY} message.timestamp.after.max.ms=${NEVER}`,
  expired: `retention.ms=${DAY}`,
  unrolled: `retention.ms=${DAY} segment.bytes=99999999`,
  long: `retention.ms=${365 * DAY}`,
  cleaned: COMPACTED,
  blocked: COMPACTED,
  stuck: "min.cleanable.dirty.ratio=0.01",
  dropped: "retention.ms=-1",
};

let broker;
let beforeRetention;
let report;

const tools = async (...lines) => {
  const runs = await runTools(
    lines.map((line) => line.replace("SERVER", "--bootstrap-server HOST:9092").replace("HOST:9092", broker.bootstrap)),
  );
  expect(runs.filter(({ status }) => status !== 0)).toEqual([]);
};
const write = (...topics) => runDriver("Aged", [broker.bootstrap, ...topics], {});
const usage = () => JSON.parse(segscan(["usage", broker.logDir, "--json"]).stdout);
const causeOf = ({ causes }, name, wanted) => causes.find(({ topic, code }) => topic === name && code === wanted);
const sizesOf = (topic) =>
  readdirSync(join(broker.logDir, `${topic}-0`))
    .filter((name) => name.endsWith(".log"))
    .map((name) => statSync(join(broker.logDir, `${topic}-0`, name)).size);
const bytesOf = (sizes) => sizes.reduce((total, size) => total + size, 0);
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

beforeAll(async () => {
  const config = {
    "log.initial.task.delay.ms": NEVER,
    "log.retention.check.interval.ms": 200,
    "log.segment.bytes": 1 << 20,
    "log.roll.ms": NEVER,
    "log.segment.delete.delay.ms": NEVER,
  };
  broker = await startBroker({ config });
  await tools(
    ...Object.entries(TOPICS).map(
      ([topic, configs]) => `kafka-topics SERVER --create --topic ${topic} ${configs.replace(/\S+/g, "--config $&")}`,
    ),
  );
  await write(
    "future=9,-400,9,8,0",
    "expired=9,9,0",
    "unrolled=9,8,0",
    "long=9,8,0",
    "cleaned=9,9,9,9,0",
    "stuck=9,9,9,0",
    "dropped=0",
  );
  await broker.stop();
  beforeRetention = usage();

  cpSync(fixture("orders-0").directory, join(broker.logDir, "orders-0"), { recursive: true });
  appendFileSync(join(broker.logDir, "../server.properties"), "\nlog.initial.task.delay.ms=0\n");
  await broker.restart();
  await write("blocked=open,9,9,9,0");
  editFile(join(broker.logDir, "stuck-0", logName(1)), overwrite(16, [9]));
  await tools(
    "kafka-topics SERVER --delete --topic dropped",
    "kafka-configs SERVER --alter --topic stuck --add-config cleanup.policy=compact",
  );
  await until(() => {
    expect(broker.output()).toMatch(/stuck-0\S* as uncleanable/);
    expect([sizesOf("expired").length, sizesOf("future").length]).toEqual([1, 4]);
    expect(bytesOf(sizesOf("cleaned"))).toBeLessThan(1_300_000);
  });
  report = usage();
});
afterAll(() => broker?.dispose());

it("names each cause, and no fault where the broker has done its work", () => {
  const faults = report.causes.filter(({ code }) => code !== "retention" && code !== "leftovers");
  expect(faults.map(({ topic, code, state }) => `${topic} ${state ?? code}`).sort()).toEqual([
    "blocked open-transaction",
    "dropped delete",
    "future future-timestamp",
    "orders stray",
    "stuck stuck-cleaner",
    "unrolled active-segment",
  ]);
  expect(causeOf(report, "long", "retention")).toMatchObject({
    sizeBytes: bytesOf(sizesOf("long")),
    message: expect.stringContaining("365 days"),
  });
  expect(causeOf(report, "stuck", "stuck-cleaner").wayOut).toMatch(/damaged/);
});

it("called overdue what retention has since deleted", () => {
  expect(causeOf(beforeRetention, "expired", "overdue").offsets).toEqual({ first: "0", last: "1" });
  expect(causeOf(report, "expired", "leftovers").sizeBytes).toBeGreaterThan(1_200_000);
});

it("prints no command for the only copy, or against a running transaction", () => {
  expect([
    causeOf(report, "orders", "set-aside").commands,
    causeOf(report, "blocked", "open-transaction").commands,
  ]).toEqual([[], []]);
});

it("frees what it says in the way that it says", async () => {
  const [future, blocked] = [
    causeOf(report, "future", "future-timestamp"),
    causeOf(report, "blocked", "open-transaction"),
  ];
  const [futureBytes, file] = [bytesOf(sizesOf("future")), join(broker.logDir, "../delete.json")];
  expect(blocked.sizeBytes).toBe(bytesOf(sizesOf("blocked").slice(0, -1)));
  const offset = Number(/up to offset (\d+)/.exec(future.wayOut)[1]);
  writeFileSync(file, JSON.stringify({ version: 1, partitions: [{ topic: "future", partition: 0, offset }] }));
  await tools(
    `kafka-delete-records SERVER --offset-json-file ${file}`,
    causeOf(report, "unrolled", "active-segment").commands[0].line,
    "kafka-transactions SERVER forceTerminateTransaction --transactionalId stuck",
  );
  await write("unrolled=0");
  await until(() => {
    expect(bytesOf(sizesOf("future"))).toBe(futureBytes - future.sizeBytes);
    expect(sizesOf("unrolled")).toHaveLength(2);
    expect(bytesOf(sizesOf("blocked"))).toBeLessThan(1_300_000);
  });
});
