import { expect, it } from "vitest";
import { parseServerConfig } from "../../src/format/files/server-config.js";
import { configOf } from "../support/nodes.js";

const parsed = (text, overrides) => parseServerConfig("c", Buffer.from(text), overrides);

it.each([
  ["CRLF and a continued line", configOf({ "log.dirs": "/a, \\\n  /b" }).replaceAll("\n", "\r\n")],
  [
    "colons, spaces and comments",
    `# log.dirs=/x \\\n${configOf({ "log.dirs": null })}  log.dirs : /a ,/b \n! node.id=3`,
  ],
  ["an earlier value, and log.dir", `log.dirs=/x\nlog.dir=/y\n${configOf({ "log.dirs": "/a,/b,/a" })}`],
  ["escapes, and broker.id", configOf({ "log.dirs": "/\\u0061,\\/b", "node.id": null, "broker.id": 1 })],
  ["a byte order mark before a comment", `\ufeff# Kafka\n${configOf({ "log.dirs": "/a,/b" })}`],
])("reads a config with %s", (_, text) => {
  expect(parsed(text)).toMatchObject({
    nodeId: 1,
    logDirs: ["/a", "/b"],
    metadataLogDir: "/a",
    namesOnlyItself: true,
    faults: [],
  });
});

it.each([
  [`\ufeff${configOf()}`, "byte order mark"],
  [Buffer.from(`\ufeff${configOf()}`, "utf16le"), "UTF-16"],
  [configOf({ "process.roles": "Broker" }), '"Broker"'],
  [configOf({ "node.id": "1 # first" }), "not a number"],
  [configOf({ "broker.id": 2 }), "differ"],
  [configOf({ "controller.quorum.bootstrap.servers": null }), "neither controller.quorum"],
  [configOf({ "controller.quorum.voters": "2@b:9093" }), "lacks this controller"],
  [configOf({ "controller.quorum.voters": "1@b:9093", "process.roles": "broker" }), "only a broker"],
])("names the cause in config %#", (text, cause) => {
  expect(parsed(text).faults).toEqual([expect.stringContaining(cause)]);
});

it("asks for a value that a config provider gives, and takes it as an override", () => {
  const text = configOf({ "node.id": "$" + "{env:ID}" });
  expect(() => parsed(text)).toThrow("--override node.id=VALUE");
  expect(parsed(text, [["node.id", "7"]]).nodeId).toBe(7);
});

it("takes a controller on another host with the same port for another one", () => {
  expect(parsed(configOf({ "controller.quorum.bootstrap.servers": "b:9093" })).namesOnlyItself).toBe(false);
});
