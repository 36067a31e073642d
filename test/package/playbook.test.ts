// Runs examples/check-fleet.yml with local directories as its hosts.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { zero } from "../support/damage.js";
import { editFile, fixture, logName, scratch } from "../support/files.js";
import { runTool } from "../support/tools.js";

const STALE = JSON.stringify({ schemaVersion: 1, verdict: "healthy", depth: "batches", findings: [], partitions: [] });

/** Gives each host a replica of `orders-0`, and the variables that it is listed with. */
function fleetOf(variables, files = {}) {
  const root = scratch(files);
  const hosts = {};
  for (const [host, own] of Object.entries(variables)) {
    const logs = join(root, `${host}'s logs`);
    cpSync(fixture("orders-0").directory, join(logs, "orders-0"), { recursive: true });
    hosts[host] = { segscan_log_dirs: [logs], ...own };
  }
  const vars = { ansible_connection: "local", ansible_python_interpreter: "auto_silent", segscan_poll_seconds: 1 };
  writeFileSync(join(root, "inventory.json"), JSON.stringify({ kafka: { hosts, vars } }));
  mkdirSync(join(root, "tmp"));
  return root;
}

const damage = (root, host) => editFile(join(root, `${host}'s logs/orders-0`, logName(0)), zero(16384, 4096));

function play(root, ...args) {
  const env = {
    LC_ALL: "C.UTF-8",
    TMPDIR: join(root, "tmp"),
    ANSIBLE_HOME: join(root, "ansible"),
    ANSIBLE_REMOTE_TMP: join(root, "ansible/remote"),
    ANSIBLE_ASYNC_DIR: join(root, "ansible/async"),
  };
  const playbook = resolve("examples/check-fleet.yml");
  const run = runTool("ansible-playbook", ["-i", "inventory.json", playbook, ...args], { cwd: root, env });
  const path = join(root, "segscan-results/fleet.json");
  const fleet = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : null;
  return { status: run.status, output: run.stdout + run.stderr, fleet };
}

it("checks three brokers, and says which have the damaged one's offsets intact", () => {
  const describe = "\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1,2,3\tIsr: 1,2,3\n";
  const root = fleetOf({ a: {}, b: {}, c: {} }, { "topics.txt": describe });
  damage(root, "b");
  const { status, output, fleet } = play(root, "-e", "segscan_describe=topics.txt");
  expect(status, output).toBe(0);
  expect(output).toContain("DAMAGED");
  expect(fleet).toMatchObject({
    verdict: "damaged",
    findings: [],
    partitions: [
      { host: "a", verdict: "healthy" },
      { host: "b", verdict: "damaged" },
      { host: "c", verdict: "healthy" },
    ],
    risks: [{ topic: "orders", losses: [{ host: "b", intactOn: [{ host: "a" }, { host: "c" }] }] }],
  });
  expect(readdirSync(join(root, "tmp")).filter((name) => name.startsWith("segscan."))).toEqual([]);
});

it("is incomplete when brokers are unreachable, crash or have no logs, whatever the last run left", () => {
  const hosts = {
    // Ansible calls a host unreachable when it can run no command there.
    unreachable: { ansible_shell_executable: "/bin/false" },
    crashing: { segscan_node: "false" },
    unmounted: { segscan_log_dirs: ["absent"] },
    sound: {},
  };
  const stale = Object.keys(hosts).map((host) => [`segscan-results/brokers/${host}.json`, STALE]);
  const { status, output, fleet } = play(fleetOf(hosts, Object.fromEntries(stale)));
  expect(status, output).not.toBe(0);
  expect(output).toContain("[unreachable]: UNREACHABLE!");
  expect(fleet, output).toMatchObject({ verdict: "incomplete", hosts: ["sound"] });
  for (const host of ["unreachable", "crashing", "unmounted"])
    expect(JSON.stringify(fleet.findings)).toContain(`brokers/${host}.json`);
});

it("leaves no result when no broker answers", () => {
  const root = fleetOf({ a: { ansible_shell_executable: "/bin/false" } }, { "segscan-results/fleet.json": STALE });
  expect(play(root)).toMatchObject({ status: 4, fleet: null });
});

it("fails on damage when asked to, and merges only the brokers within --limit", () => {
  const root = fleetOf({ a: {}, b: {} });
  damage(root, "b");
  expect(play(root, "--limit", "b", "-e", "segscan_fail_on_damage=true")).toMatchObject({
    status: 2,
    fleet: { verdict: "damaged", hosts: ["b"], findings: [] },
  });
});
