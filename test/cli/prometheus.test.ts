import { spawnSync } from "node:child_process";
import { linkSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { smallSegment } from "../support/batches.js";
import { all, zero } from "../support/damage.js";
import { CLI, logName, scratch, segscan } from "../support/files.js";

const HEALTHY = smallSegment(10);
const HOLED = zero(100, 200)(HEALTHY);

function samplesIn(path) {
  const lines = readFileSync(path, "utf8").split("\n");
  expect(lines.pop()).toBe("");
  return lines.filter((line) => !line.startsWith("#"));
}

it("writes totals, findings by code, and a series for only the unhealthy partition", () => {
  const cwd = scratch({
    [`logs/orders-3/${logName(0)}`]: all(zero(100, 200), zero(500, 100))(HEALTHY),
    [`logs/fine-0/${logName(0)}`]: HEALTHY,
  });
  const startedAt = Math.floor(Date.now() / 1000);
  const { status, stdout, stderr } = segscan(["check", "logs", "--prometheus", "segscan.prom"], { cwd });
  expect([status, stdout, stderr]).toEqual([1, segscan(["check", "logs"], { cwd }).stdout, ""]);
  const samples = samplesIn(join(cwd, "segscan.prom"));
  expect(samples).toEqual([
    'segscan_verdict{shard="0/1",verdict="healthy"} 0',
    'segscan_verdict{shard="0/1",verdict="damaged"} 1',
    'segscan_verdict{shard="0/1",verdict="incomplete"} 0',
    expect.stringMatching(/^segscan_last_run_timestamp_seconds\{shard="0\/1"\} \d{10}$/),
    expect.stringMatching(/^segscan_last_run_duration_seconds\{shard="0\/1"\} \d{1,2}(\.\d+)?$/),
    'segscan_shards{shard="0/1"} 1',
    'segscan_partitions{shard="0/1",verdict="healthy"} 1',
    'segscan_partitions{shard="0/1",verdict="damaged"} 1',
    'segscan_partitions{shard="0/1",verdict="incomplete"} 0',
    'segscan_checked_bytes{shard="0/1"} 2000',
    'segscan_lost_offsets{shard="0/1"} 6',
    'segscan_findings{shard="0/1",code="zero-hole",severity="error"} 2',
    'segscan_unhealthy_partition{shard="0/1",path="logs/orders-3",topic="orders",partition="3",verdict="damaged"} 1',
  ]);
  expect(Number(samples[3].split(" ")[1])).toBeGreaterThanOrEqual(startedAt);
});

it("escapes a file name's backslash, quote and control characters", () => {
  const name = 'a\\n"} 1\nb\u001b\r';
  const cwd = scratch({ [`${name}/${logName(0)}`]: HOLED });
  segscan(["check", name, "--prometheus", "segscan.prom"], { cwd });
  expect(samplesIn(join(cwd, "segscan.prom")).at(-1)).toBe(
    String.raw`segscan_unhealthy_partition{shard="0/1",path="a\\n\"} 1\nb\\u001b\\r",topic="",partition="",verdict="damaged"} 1`,
  );
});

it("gives no two shards a series in common", () => {
  const cwd = scratch(Object.fromEntries([0, 1, 2, 3, 4, 5].map((at) => [`logs/orders-${at}/${logName(0)}`, HOLED])));
  const series = [0, 1, 2].flatMap((index) => {
    segscan(["check", "logs", "--shard", `${index}/3`, "--prometheus", `${index}.prom`], { cwd });
    return samplesIn(join(cwd, `${index}.prom`)).map((sample) => sample.split(" ")[0]);
  });
  expect(series).toEqual([...new Set(series)]);
  expect(series.filter((name) => name.startsWith("segscan_unhealthy_partition"))).toHaveLength(6);
});

it("replaces the file in one step, readable by all whatever the umask, and leaves nothing else", () => {
  const cwd = scratch({ [`orders-0/${logName(0)}`]: HEALTHY, "metrics/segscan.prom": "old\n" });
  const path = join(cwd, "metrics/segscan.prom");
  linkSync(path, join(cwd, "opened-before"));
  const command = [process.execPath, CLI, "check", "orders-0", "--prometheus", path];
  expect(spawnSync("sh", ["-c", 'umask 077; exec "$@"', "sh", ...command], { cwd }).status).toBe(0);
  expect(readFileSync(join(cwd, "opened-before"), "utf8")).toBe("old\n");
  expect(samplesIn(path)).toContain('segscan_verdict{shard="0/1",verdict="healthy"} 1');
  expect(statSync(path).mode & 0o777).toBe(0o644);
  expect(readdirSync(join(cwd, "metrics"))).toEqual(["segscan.prom"]);
});

it("says incomplete when the check fails, in place of the last verdict", () => {
  const cwd = scratch({ "segscan.prom": "old\n" });
  const { status, stderr } = segscan(["check", "unmounted", "--shard", "1/2", "--prometheus", "segscan.prom"], { cwd });
  expect([status, stderr]).toEqual([2, expect.stringContaining("unmounted")]);
  expect(samplesIn(join(cwd, "segscan.prom"))).toContain('segscan_verdict{shard="1/2",verdict="incomplete"} 1');
});

it.each([
  { path: "absent/segscan.prom", reason: "no such file or directory" },
  { path: "plain/segscan.prom", reason: "not a directory" },
  { path: "orders-0", reason: "it is not a regular file" },
  { path: "absent/", reason: "it is not a regular file" },
  { path: "link", reason: "it is not a regular file" },
  { path: "", reason: "it is not a regular file" },
])("refuses '$path' before it scans", ({ path, reason }) => {
  const cwd = scratch({ [`orders-0/${logName(0)}`]: HOLED, plain: "" });
  symlinkSync("plain", join(cwd, "link"));
  const { status, stdout, stderr } = segscan(["check", "orders-0", "--prometheus", path], { cwd });
  const advice = "Give --prometheus a file in a directory that you can write to.";
  expect([status, stdout, stderr]).toEqual([
    2,
    "",
    `segscan: ${path}: cannot write the metrics: ${reason}. ${advice}\n`,
  ]);
  expect(readdirSync(cwd).sort()).toEqual(["link", "orders-0", "plain"]);
});

it.each([
  { verdict: "healthy", segment: smallSegment(5000), status: 2 },
  { verdict: "damaged", segment: zero(100, 200)(smallSegment(5000)), status: 1 },
])("still prints a $verdict report when the directory goes during the scan", ({ verdict, segment, status }) => {
  const cwd = scratch({ segment, "metrics/segscan.prom": "" });
  // The segment is larger than a pipe holds, so `cat` ends only once the scan has begun.
  const script = '{ cat segment; rm -r metrics; } | "$@" check - --json --prometheus metrics/segscan.prom';
  const result = spawnSync("sh", ["-c", script, "sh", process.execPath, CLI], { cwd, encoding: "utf8" });
  expect([result.status, JSON.parse(result.stdout).verdict]).toEqual([status, verdict]);
  expect(result.stderr).toContain("cannot write the metrics");
});
