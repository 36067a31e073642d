import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseClientConfig } from "../../src/node/kafka/client-config.js";
import * as libraries from "../../src/node/kafka/libraries.js";
import { withMapFile } from "../../src/node/kafka/map-file.js";
import { checkpoint, node, replica, STRAY } from "../support/cluster-files.js";
import { scratch, segscan } from "../support/files.js";
import { idOf } from "../support/nodes.js";

const ODD = "it's $(here)";
const FILES = node(
  1,
  {
    [`t-0${STRAY}`]: replica([0, 0]),
    "t-0": replica([0], { id: "n" }),
    "log-start-offset-checkpoint": checkpoint("t 0 2"),
  },
  ODD,
);
const CHOICES = ["--voters", "1@[::1]:9093", "--topic-id", `t=${idOf("t")}`];

const contentsOf = (root) =>
  readdirSync(root, { recursive: true })
    .sort()
    .map((name) => [name, statSync(join(root, name)).isFile() && readFileSync(join(root, name), "hex")]);

describe("rebuild", () => {
  it("only plans by default, and writes in place only for a stopped node", () => {
    const cwd = scratch(FILES);
    const before = contentsOf(cwd);
    const plan = segscan(["rebuild", ODD, ...CHOICES], { cwd });
    expect([plan.status, plan.stdout]).toEqual([
      0,
      expect.stringContaining(
        `segscan rebuild 'it'\\''s $(here)' --topic-id t=${idOf("t")} --voters '1@[::1]:9093' --in-place`,
      ),
    ]);
    expect(segscan(["rebuild", ODD, "--out", "out"], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^segscan: Nothing was written. Different topics/),
    });
    expect(segscan(["rebuild", ODD, ...CHOICES, "--in-place", "--backup", "b"], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--broker-stopped"),
    });
    expect(contentsOf(cwd)).toEqual(before);
  });

  it("installs from --out, on another host, what --in-place writes, and check finds nothing wrong with it", () => {
    const cwd = scratch(FILES);
    cpSync(join(cwd, ODD), join(cwd, "moved"), { recursive: true });
    expect(segscan(["rebuild", ODD, ...CHOICES, "--out", "out", "--broker-stopped"], { cwd }).status).toBe(0);
    expect(
      segscan(["rebuild", ODD, ...CHOICES, "--in-place", "--backup", "b", "--broker-stopped"], { cwd }).status,
    ).toBe(0);
    renameSync(join(cwd, "out/node-1"), join(cwd, "carried"));
    cpSync(join(cwd, "moved"), join(cwd, "other/n1"), { recursive: true });
    writeFileSync(
      join(cwd, "other/n1/meta.properties"),
      `version=1\nnode.id=1\ncluster.id=c\ndirectory.id=${idOf("e")}\n`,
    );
    const install = (path) => spawnSync("sh", ["carried/install.sh", path], { cwd, encoding: "utf8" });
    expect([install("other/n1").stderr, install("moved").status, install("moved").stderr]).toEqual([
      expect.stringContaining("lacks directory.id="),
      0,
      expect.stringContaining("installed already"),
    ]);
    // As if it had been killed just before its end.
    rmSync(join(cwd, "carried/replaced/done"));
    expect(install("moved").status).toBe(0);
    expect(contentsOf(join(cwd, "moved"))).toEqual(contentsOf(join(cwd, ODD)));
    expect(readFileSync(join(cwd, "carried/replaced", ODD, "log-start-offset-checkpoint"), "utf8")).toBe(
      checkpoint("t 0 2"),
    );
    const { verdict, nodes } = JSON.parse(segscan(["check", "moved", "--json"], { cwd }).stdout);
    expect([verdict, nodes[0].start.outcome]).toEqual(["healthy", "starts"]);

    writeFileSync(join(cwd, ODD, "recovery-point-offset-checkpoint"), checkpoint("t 0 4"));
    expect(segscan(["rebuild", "--undo", "b", "--broker-stopped"], { cwd }).stderr).toContain("has changed since");
  });

  it.each([
    ["--voters", "1@host"],
    ["--voters", "1,1"],
    ["--topic-id", "t"],
    ["--release-version", "2.8"],
    ["--leave-out", "nowhere"],
    ["--metadata", "nowhere"],
    ["--config", "nowhere"],
  ])("refuses %s %s in one line", (...flags) => {
    const { status, stderr } = segscan(["rebuild", ODD, ...flags], { cwd: scratch(FILES) });
    expect([status, stderr.split("\n")]).toEqual([2, [expect.stringContaining(flags[1]), ""]]);
  });
});

describe("restore", () => {
  it("plans from the disks alone, and leaves no map", () => {
    const cwd = scratch(FILES);
    const { status, stdout } = segscan(["restore", ODD, "--topic-id", `t=${idOf("t")}`, "--rename", "t=u"], { cwd });
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(
        /^PLAN: 4 records of 1 topic[\s\S]*t as u[\s\S]*add --bootstrap-server HOST:PORT --execute\.\n$/,
      ),
    ]);
    expect([segscan(["restore", ODD, "--execute"], { cwd }).status, readdirSync(cwd)]).toEqual([2, [ODD]]);
  });

  it("never replaces a file that is not a map, or a map before the new one is whole", async () => {
    const header = {
      offsetMapVersion: 1,
      sourceClusterId: null,
      targetClusterId: "c",
      producerId: "7",
      producerEpoch: 0,
      topics: [],
    };
    const root = scratch({ other: "text", later: '{"offsetMapVersion":2}', map: `${JSON.stringify(header)}\n` });
    const open = (name) =>
      withMapFile(join(root, name), true, async ({ earlier, draft }) => draft.write("x".repeat(100_000)) ?? earlier);
    await expect(open("other")).rejects.toThrow("is not an offset map");
    await expect(open("later")).rejects.toThrow("a later segscan");
    expect([await open("map"), await open("map"), existsSync(join(root, "map.tmp"))]).toEqual([header, header, false]);
  });

  const configOf = (text) =>
    parseClientConfig({ path: "client.properties", bytes: Buffer.from(text) }, libraries).connection;

  it("reads a login over several lines, in any letter case", () => {
    const text =
      "security.protocol : sasl_plaintext \r\nsasl.mechanism=scram-sha-256\r\nsasl.jaas.config=M required \\\r\n  username='a b' \\\r\n  password=\"p;=\";\r\n";
    expect(configOf(text).sasl).toEqual({ mechanism: "SCRAM-SHA-256", username: "a b", password: "p;=" });
  });

  it.each([
    ["\ufeffsecurity.protocol=SSL", "byte order mark"],
    ["security.protocol=TLS", "none of PLAINTEXT"],
    ["security.protocol=SASL_SSL", "GSSAPI"],
    ["security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN", "no username and password"],
    ["security.protocol=SSL\nssl.truststore.location=nowhere", "its truststore nowhere cannot be read"],
    ["request.timeout.ms=soon", "request.timeout.ms"],
  ])("names the fault in the config %j", (text, cause) => {
    expect(() => configOf(text)).toThrow(cause);
  });
});
