// The nightly scrub of examples/, with systemd and Prometheus as the judges.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, it } from "vitest";
import { smallSegment } from "../support/batches.js";
import { zero } from "../support/damage.js";
import { CLI, logName, scratch, segscan } from "../support/files.js";
import { runTool } from "../support/tools.js";

const SERVICE = "examples/segscan-scrub.service";
const ALERTS = "examples/segscan-alerts.yml";
const QUIET = { status: 0, stdout: "", stderr: "" };
const HOLED = zero(100, 200)(smallSegment(10));

/** The service's command and environment, as systemd itself has parsed them. */
function parsedService() {
  const { stdout } = runTool("systemd-analyze", ["verify", SERVICE], { env: { SYSTEMD_LOG_LEVEL: "debug" } });
  const [, line] = stdout.match(/Command Line: (.*)/);
  // Only this step is left for the moment of the start. With every $ doubled, it has nothing to substitute.
  expect(line.replaceAll("\\$\\$", "")).not.toContain("$");
  const settings = Array.from(stdout.matchAll(/\tEnvironment: (\w+)=(.*)/g), ([, name, value]) => [name, value]);
  return { command: line.replaceAll("\\$\\$", "\\$"), environment: Object.fromEntries(settings) };
}

/** A broker with 20 partitions in two log directories, and a function that runs one night's scrub on it. */
function broker(files = {}) {
  const logs = Array.from({ length: 20 }, (_, at) => [
    `disk${at % 2}/orders-${at}/${logName(0)}`,
    at === 5 ? HOLED : smallSegment(10),
  ]);
  const root = scratch({ ...Object.fromEntries(logs), ...files });
  for (const name of ["bin", "metrics"]) mkdirSync(join(root, name));
  symlinkSync(CLI, join(root, "bin/segscan"));
  const { command, environment } = parsedService();
  const env = {
    ...environment,
    PATH: join(root, "bin") + delimiter + process.env.PATH,
    LOG_DIRS: `${root}/disk0 ${root}/disk1`,
    METRICS_DIR: join(root, "metrics"),
  };
  return { metrics: env.METRICS_DIR, scrub: () => runTool("sh", ["-c", command], { cwd: root, env }) };
}

it("has units that systemd accepts without a remark", () => {
  expect(runTool("systemd-analyze", ["verify", SERVICE, "examples/segscan-scrub.timer"])).toEqual(QUIET);
});

it("has a gate that systemd accepts as a drop-in, and runs before the service", () => {
  const root = scratch({
    "broker.service": "[Service]\nExecStart=/bin/true\n",
    "broker.service.d/gate.conf": readFileSync("examples/segscan-gate.conf"),
  });
  const verify = (env) => runTool("systemd-analyze", ["verify", join(root, "broker.service")], { env });
  expect(verify({})).toEqual(QUIET);
  expect(verify({ SYSTEMD_LOG_LEVEL: "debug" }).stdout).toMatch(
    /ExecStartPre:\s+Command Line: .* segscan check --config/,
  );
});

it("checks every partition once in seven nights, going on past a damaged shard", () => {
  const { metrics, scrub } = broker();
  const nights = Array.from({ length: 7 }, scrub);
  expect(nights.map(({ stderr }) => stderr).join("")).toBe("");
  expect(nights.map(({ status }) => status).sort()).toEqual([0, 0, 0, 0, 0, 0, 1]);
  const files = readdirSync(metrics).sort();
  expect(files).toEqual([0, 1, 2, 3, 4, 5, 6].map((shard) => `segscan-${shard}.prom`));
  const texts = files.map((file) => readFileSync(join(metrics, file), "utf8"));
  for (const input of texts) expect(runTool("promtool", ["check", "metrics"], { input })).toEqual(QUIET);
  const counts = Array.from(texts.join("").matchAll(/^segscan_partitions\{.*\} (\d+)$/gm), ([, count]) => +count);
  expect(counts.reduce((a, b) => a + b)).toBe(20);
  expect(texts.join("").match(/^segscan_unhealthy_partition.*/gm)).toEqual([expect.stringContaining('partition="5"')]);
  for (const name of readFileSync(ALERTS, "utf8").match(/segscan_\w+/g)) expect(texts[0]).toContain(`\n${name}{`);
});

it.each([
  { state: "the last shard", saved: "6\n", next: 0 },
  { state: "a shard of a larger count", saved: "9\n", next: 3 },
  { state: "a write cut short", saved: "", next: 0 },
  { state: "garbage", saved: "0 8\n", next: 0 },
])("takes the right shard after $state", ({ saved, next }) => {
  const { metrics, scrub } = broker({ "last-shard": saved });
  expect(scrub().stderr).toBe("");
  expect(readdirSync(metrics)).toEqual([`segscan-${next}.prom`]);
});

it.each([
  { run: "on a strange name", path: 'a\\t"\n\r\té', expected: "segscan_unhealthy_partition" },
  { run: "that fails", path: "absent", expected: 'verdict="incomplete"} 1' },
])("writes metrics that Prometheus reads for a check $run", ({ path, expected }) => {
  const cwd = scratch({ [`a\\t"\n\r\té/${logName(0)}`]: HOLED });
  segscan(["check", path, "--prometheus", "segscan.prom"], { cwd });
  const input = readFileSync(join(cwd, "segscan.prom"), "utf8");
  expect(input).toContain(expected);
  expect(runTool("promtool", ["check", "metrics"], { input })).toEqual(QUIET);
});

it.each([
  ["check", ALERTS],
  ["test", "test/package/alerts.test.yml"],
])("passes promtool %s rules", (verb, file) => {
  const { status, stdout, stderr } = runTool("promtool", [verb, "rules", file]);
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: expect.stringContaining("SUCCESS"), stderr: "" });
});
