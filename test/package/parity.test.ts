// A program that has only the tarball gives the JSON and the text of each command, from paths and from bytes.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { runNode } from "../support/consumer.js";
import { zero } from "../support/damage.js";
import { editFile, logName, segscan } from "../support/files.js";
import { configOf } from "../support/nodes.js";

const PRELUDE = `
  import { readdirSync, readFileSync, statSync } from "node:fs";
  import { decodeProduceRequest, toJson } from "segscan";
  import * as logs from "segscan/logs";
  import { fromPaths, rebuildPaths, repairPaths, undoWrite } from "segscan/node";
  const files = readdirSync(".", { recursive: true })
    .filter((path) => !path.startsWith("node_modules") && statSync(path).isFile());
  const fromBytes = (paths) => logs.fromFiles(files.map((path) => [path, readFileSync(path)]), { paths });
  const config = logs.parseServerConfig(readFileSync("server.properties"));
  const print = async (result) => {
    for await (const item of Symbol.asyncIterator in result ? result : [result]) console.log(toJson(item));
  };`;
const onFinding = "onFinding() {}";

let cwd;
beforeAll(() => {
  cwd = mkdtempSync(join(tmpdir(), "segscan-test-"));
  const npm = (directory, ...args) =>
    execFileSync("npm", [...args, "--silent"], { cwd: directory, encoding: "utf8" }).trim();
  writeFileSync(join(cwd, "package.json"), "{}");
  npm(cwd, "install", join(cwd, npm(".", "pack", "--pack-destination", cwd)));
  for (const name of ["logs", "sound"]) cpSync("test/fixtures/kafka-4.4/logs", join(cwd, name), { recursive: true });
  cpSync("test/fixtures/schemas", join(cwd, "schemas"), { recursive: true });
  cpSync("test/fixtures/wire/produce-v9.bin", join(cwd, "produce.bin"));
  editFile(join(cwd, "logs/orders-0", logName(0)), zero(16384, 4096));
  execFileSync("tar", ["czf", "logs.tgz", "logs"], { cwd });
  writeFileSync(join(cwd, "server.properties"), configOf());
  for (const name of ["logs", "sound"])
    writeFileSync(join(cwd, `${name}.json`), command(`check ${name} --host ${name} --json`));
});
afterAll(() => rmSync(cwd, { recursive: true, force: true }));

const command = (line) => segscan(line.split(" "), { cwd }).stdout;
const program = (code) => runNode(cwd, "--input-type=module", "-e", `${PRELUDE}\n${code}`);

it.each([
  ["check logs --deep --host h", 'checkLogs(from(["logs"]), { deep: true, host: "h" })'],
  [
    "check logs.tgz --host h --shard 0/2",
    'checkLogs(from(["logs.tgz"]), { host: "h", shard: { index: 0, count: 2 } })',
  ],
  ["check --config server.properties --host h", 'checkLogs(from([]), { config, host: "h" })'],
  ["check --config server.properties --startup --host h", 'checkStartup(from([]), { config, host: "h" })'],
  ["usage logs --deep", 'readUsage(from(["logs"]), { deep: true })'],
  ["groups logs", 'readGroups(from(["logs"]))'],
  ["transactions logs", 'readTransactions(from(["logs"]))'],
  ["metadata logs --history --as-of 60", 'readMetadata(from(["logs"]), { history: true, asOfOffset: 60 })'],
  ["compare logs sound --topic orders", 'compareReplicas(from(["logs", "sound"]), { topics: ["orders"] })'],
  [
    "merge logs.json sound.json",
    'mergeReports(["logs.json", "sound.json"].map((name) => ({ name, report: readFileSync(name) })))',
  ],
])("gives the JSON and the text of %s", (line, call) => {
  const code = `for (const from of [fromPaths, fromBytes]) {
    const result = await logs.${call};
    await print(result);
    process.stdout.write(logs.toText(result));
  }`;
  expect(program(code)).toBe((command(`${line} --json`) + command(line)).repeat(2));
});

it.each([
  ["dump logs --control", `dumpRecords(from(["logs"]), { control: true, ${onFinding} })`],
  ["dump schemas --decode", 'dumpRecords(from(["schemas"]), { decode: true })'],
  ["find -i A logs --limit 900", `findRecords(from(["logs"]), "A", { ignoreCase: true, limit: 900, ${onFinding} })`],
])("gives the lines of %s", (line, call) => {
  const expected = command(`${line} --json`);
  expect(expected.length).toBeGreaterThan(10_000);
  expect(program(`for (const from of [fromPaths, fromBytes]) await print(logs.${call});`)).toBe(expected.repeat(2));
});

it("gives the lines of wire", () => {
  const code = `for (const { name: topic, partitions } of decodeProduceRequest(readFileSync("produce.bin")).topics)
    for (const { partition, batches } of partitions)
      for (const record of batches.flatMap((batch) => batch.records())) await print({ topic, partition, ...record });`;
  expect(program(code)).toBe(command("wire produce.bin --api produce --json"));
});

it.each([
  ["repair logs --replica sound", "Repair", '{ replicas: ["sound"] }'],
  ["rebuild logs --accept-loss", "Rebuild", "{ acceptLoss: true }"],
])("plans, writes and undoes %s", (line, job, options) => {
  // New metadata has random ids and the time of day.
  const comparable = (json) => json.replace(/"[\w-]{22}"|"\d{13}"/g, '""');
  const write = `${job.toLowerCase()}Paths(["logs"], { ...${options}, backup: "backup" })`;
  const plan = `{ ...(await logs.plan${job}(fromBytes(["logs"]), ${options})), undone: [], written: null }`;
  const ours = program(`await print(${plan}); await print(await ${write}); await print(await undoWrite("backup"));`);
  rmSync(join(cwd, "backup"), { recursive: true });
  const lines = [line, `${line} --in-place --backup backup`, `${job.toLowerCase()} --undo backup`];
  expect(comparable(ours)).toBe(comparable(lines.map((own) => command(`${own} --json`)).join("")));
  expect(ours).toContain('"status":"written"');
  rmSync(join(cwd, "backup"), { recursive: true });
});

it("ships no bytecode, and no script that an install would run", () => {
  expect(readdirSync(join(cwd, "node_modules/segscan/dist")).filter((name) => name.endsWith(".bytecode"))).toEqual([]);
  const scripts = JSON.parse(runNode(cwd, "-p", 'JSON.stringify(require("segscan/package.json").scripts)'));
  expect(Object.keys(scripts).filter((name) => /^(pre|post)?install$|^prepare$/.test(name))).toEqual([]);
});
