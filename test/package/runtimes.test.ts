// The built package on each runtime that it is for, judged by the Node that runs the tests.
import { cpSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { consumerProject, runNode } from "../support/consumer.js";
import { zero } from "../support/damage.js";
import { editFile, logName, segscan } from "../support/files.js";
import { runTool } from "../support/tools.js";

const CODECS = ["none", "gzip", "snappy", "lz4", "zstd"];
const WORKER_WORTHY_BYTES = 40 * 1024 * 1024;

const LIBRARY = `
  import { readFileSync } from "node:fs";
  import { BatchBuilder, checkingStream, checkSegment, crc32c, decodeBatches, readRecords, toJson } from "segscan";
  import { checkLogs, findRecords, fromFiles, readGroups } from "segscan/logs";
  import { checkPaths, fromPaths, openFile } from "segscan/node";

  const read = {};
  for (const codec of ${JSON.stringify(CODECS)}) {
    const blob = new Blob([readFileSync("healthy/4.4/v2-" + codec + "-0/${logName(0)}")]);
    read[codec] = [];
    for await (const { value } of readRecords(blob.stream())) read[codec].push(value && crc32c(value));
  }
  const written = ["gzip", "zstd"].map((codec) => {
    const bytes = new BatchBuilder({ codec }).append({ value: codec }).build();
    return new TextDecoder().decode(decodeBatches(bytes).batches[0].records()[0].value);
  });
  const segment = await checkSegment(await openFile("damaged/orders-0/${logName(0)}"), { baseOffset: 0n });
  const healthy = await checkPaths(["healthy"], { deep: true });
  const damaged = await checkPaths(["damaged"], { deep: true, jobs: 2, host: "a" });
  const bytes = readFileSync("damaged/orders-0/${logName(0)}");
  const upload = await new Blob([bytes]).stream().pipeThrough(checkingStream()).pipeTo(new WritableStream()).catch(({ name }) => name);
  const inHand = (await checkLogs(fromFiles([new File([bytes], "${logName(0)}")]))).verdict;
  const { groups } = await readGroups(fromPaths(["healthy/4.4"]));
  const found = [];
  for await (const { offset } of findRecords(fromPaths(["schemas"]), "CANCELLED", { decode: true })) found.push(offset);
  // With only --allow-read, Deno does not tell the host's name.
  console.log(toJson({ read, written, upload, inHand, groups, found, segment, healthy: { ...healthy, host: null }, damaged }));`;

/** Real brokers' logs, and a damaged copy that is large enough for a deep check to start a worker thread. */
function project() {
  const root = consumerProject({ "library.mjs": LIBRARY, "package.json": '{ "dependencies": { "segscan": "*" } }' });
  const copy = (version, to) => cpSync(`test/fixtures/kafka-${version}/logs`, join(root, to), { recursive: true });
  for (const version of ["4.4", "2.8"]) copy(version, `healthy/${version}`);
  copy("4.4", "damaged");
  cpSync("test/fixtures/schemas", join(root, "schemas"), { recursive: true });
  editFile(join(root, "damaged/orders-0", logName(0)), zero(16384, 4096));
  truncateSync(join(root, "damaged/v2-gzip-0", logName(0)), WORKER_WORTHY_BYTES);
  return root;
}

it.each([20, 22, 24])("checks logs on Node %i", (major) => {
  const [node, cwd] = [`node${major}`, project()];
  expect(runTool(node, ["--version"]).stdout).toMatch(`v${major}.`);
  const cases = [
    { script: "segscan.cjs", args: ["healthy", "--deep"], status: 0 },
    { script: "segscan.cjs", args: ["damaged", "--deep", "--jobs", "2"], status: 1 },
    { script: "segscan-standalone.cjs", args: ["damaged", "--json"], status: 1 },
    { script: "segscan.cjs", args: ["-"], input: readFileSync(join(cwd, "damaged/orders-0", logName(0))), status: 1 },
  ];
  for (const { script, args, input, status } of cases) {
    const { stdout } = segscan(["check", ...args], { cwd, input });
    const result = runTool(node, [`node_modules/segscan/dist/${script}`, "check", ...args], { cwd, input });
    expect(result).toEqual({ status, stdout, stderr: "" });
  }
});

it.each([
  { runtime: "node20", args: [] },
  { runtime: "node22", args: [] },
  { runtime: "node24", args: [] },
  { runtime: "deno", args: ["run", "--allow-read"] },
  { runtime: "bun", args: ["run", "--no-install"] },
])("runs the library on $runtime", ({ runtime, args }) => {
  const cwd = project();
  const expected = JSON.parse(runNode(cwd, "library.mjs"));
  expect(expected).toMatchObject({
    written: ["gzip", "zstd"],
    segment: { findings: [{ code: "zero-hole", lostOffsets: { first: "34", last: "42" } }] },
    healthy: { verdict: "healthy" },
    upload: "DamageError",
    inHand: "damaged",
    found: expect.arrayContaining(["5"]),
    damaged: { verdict: "damaged" },
  });
  const env = { DENO_DIR: join(cwd, "deno"), DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
  const { status, stdout, stderr } = runTool(runtime, [...args, "library.mjs"], { cwd, env });
  expect([status, stderr]).toEqual([0, ""]);
  expect(JSON.parse(stdout)).toEqual(expected);
});
