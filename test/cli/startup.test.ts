import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratch, segscan } from "../support/files.js";
import { configOf, REAL_NODE } from "../support/nodes.js";

const EXAMPLES = {
  systemd: /^ExecStartPre=\S+ (.*)/m.exec(readFileSync("examples/segscan-gate.conf", "utf8"))[1].split(" "),
  Kubernetes: /command:\s*\[([^\]]*)/
    .exec(readFileSync("examples/segscan-gate.yml", "utf8"))[1]
    .match(/(?<=")[^"\s,]+(?=")/g),
};

it.each(Object.entries(EXAMPLES))("passes and fails a node with the gate's example for %s", (_, [, ...words]) => {
  const cwd = scratch({ ...REAL_NODE, "server.properties": configOf() });
  const args = words.map((word) => word.replace("/etc/kafka/", "").replace("$(NODE_ID)", "1"));
  expect(segscan(args, { cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^SAFE TO START: Node 1 starts/),
  });
  rmSync(join(cwd, "logs/orders-0"), { recursive: true });
  expect(segscan(args, { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^DO NOT START: .* re-creates orders-0 empty/),
  });
});

it("lets no merge take the gate's report for a whole check", () => {
  const cwd = scratch({ ...REAL_NODE, c: configOf() });
  const input = segscan(["check", "--config", "c", "--startup", "--json"], { cwd }).stdout;
  expect(segscan(["merge", "-"], { input })).toMatchObject({ status: 2, stdout: expect.stringContaining("--startup") });
});

it.each([
  [["logs", "--startup"], "need --config"],
  [["logs", "--config", "c"], "give no path"],
  [["--config", "absent"], "The config absent cannot be read"],
  [["--config", "c", "--override", "node.id"], "KEY=VALUE"],
])("refuses %j", (args, message) => {
  expect(segscan(["check", ...args], { cwd: scratch({ c: configOf() }) })).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
