import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";
import { expect, it } from "vitest";
import { consumerProject, runNode } from "../support/consumer.js";
import { fixture, logName } from "../support/files.js";

const segmentOf = (codec) => resolve(fixture(`v2-${codec}-0`).directory, logName(0));
const firstCount = (codec) => fixture(`v2-${codec}-0`).batches[0].count;

function bundle(source) {
  const root = consumerProject({ "main.js": source });
  const { outputFiles, warnings } = buildSync({
    entryPoints: [join(root, "main.js")],
    bundle: true,
    minify: true,
    write: false,
  });
  expect(warnings).toEqual([]);
  return outputFiles[0].text;
}

it("works with import and with require, sharing classes between its entry points", () => {
  const body = `node.checkPaths(["nowhere"]).catch((error) => console.log(error instanceof main.SegscanError, main.crc32c(Buffer.from("123456789"))));`;
  const root = consumerProject({
    "a.mjs": `import * as main from "segscan"; import * as node from "segscan/node"; ${body}`,
    "a.cjs": `const [main, node] = [require("segscan"), require("segscan/node")]; ${body}`,
  });
  expect([runNode(root, "a.mjs"), runNode(root, "--no-experimental-require-module", "a.cjs")]).toEqual(
    Array(2).fill("true 3808858755\n"),
  );
});

it("bundles with no configuration, and reads every codec with no Node and no compiling on import", () => {
  const code = bundle(
    'import { decodeBatches } from "segscan"; globalThis.count = (bytes) => decodeBatches(bytes).batches[0].records().length;',
  );
  const context = { atob, TextDecoder };
  runInNewContext(
    "globalThis.wasm = WebAssembly; WebAssembly = new Proxy({}, { get() { throw new Error('work on import'); } });",
    context,
  );
  runInNewContext(`${code}; WebAssembly = wasm;`, context);
  for (const codec of ["none", "gzip", "snappy", "lz4", "zstd"])
    expect(context.count(readFileSync(segmentOf(codec)))).toBe(firstCount(codec));
  expect(code.length).toBeLessThan(570_000);
});

it("charges a program that checks segments for none of the features of whole logs", () => {
  expect(bundle('import { checkSegment } from "segscan"; globalThis.check = checkSegment;').length).toBeLessThan(
    600_000,
  );
});

it("bundles segscan/logs for a browser, with nothing from Node and no Kafka client", () => {
  const code = bundle('import * as logs from "segscan/logs"; globalThis.logs = logs;');
  expect(code).not.toMatch(/["']node:|kafka-client/);
});

it("charges a program that only wants CRCs for no codec", () => {
  const code = bundle('import { crc32c } from "segscan"; globalThis.crc = crc32c(new Uint8Array(32));');
  const context = { atob, TextDecoder };
  runInNewContext(code, context);
  expect(context.crc).toBe(0x8a9136aa);
  expect(code.length).toBeLessThan(30_000);
});

it("runs on modules that it is handed, where compiling is forbidden", () => {
  const program = `
    const { readFileSync } = require("node:fs");
    const { decodeBatches, useWasmModules } = require("segscan");
    const [kernel, zstd] = ["kernel", "zstd"].map((name) => new WebAssembly.Module(readFileSync(require.resolve("segscan/" + name + ".wasm"))));
    WebAssembly.Module = new Proxy(WebAssembly.Module, { construct() { throw new Error("forbidden"); } });
    const count = () => decodeBatches(readFileSync(process.argv[2])).batches[0].records().length;
    try { count(); } catch (error) { console.log(error.code); }
    useWasmModules({ kernel, zstd });
    console.log(count());`;
  expect(runNode(consumerProject({ "a.cjs": program }), "a.cjs", segmentOf("zstd"))).toBe(
    `unsupported-runtime\n${firstCount("zstd")}\n`,
  );
});

it("is clean under publint and attw", () => {
  const root = consumerProject({});
  const directory = join(root, "node_modules/segscan");
  expect(runNode(".", "node_modules/publint/src/cli.js", directory, "--strict", "--pack", "false")).toContain(
    "All good",
  );
  runNode(root, "-e", 'child_process.execSync("cp -r node_modules/segscan package && tar czf package.tgz package")');
  const wasm = ["--exclude-entrypoints", "kernel.wasm", "zstd.wasm", "upload", "upload/worker"];
  expect(
    runNode(".", "node_modules/@arethetypeswrong/cli/dist/index.js", join(root, "package.tgz"), ...wasm),
  ).toContain("No problems found");
});
