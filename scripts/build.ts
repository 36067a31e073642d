// Writes build/ (what the source embeds) and dist/ (what the package ships). Does nothing when both are current.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { type BuildOptions, type BuildResult, build as esbuild, type Plugin } from "esbuild";
import { thirdPartyNotices } from "./notices.js";
import { pageOf } from "./page.js";
import { damagedSample } from "./sample.js";

const INPUTS = [
  "assembly",
  "src",
  "scripts",
  "test/fixtures/kafka-4.4/logs",
  "package.json",
  "package-lock.json",
  "asconfig.json",
];
const STAMP = "build/finished";
const ZSTD_WASM = "node_modules/@bokuweb/zstd-wasm/dist/web/zstd.wasm";
/** That module is compiled for size, so its inner loops call the bit reader. Inlined, it decodes a fifth faster. */
const ZSTD_FOR_SPEED = [
  "-O3",
  "--flexible-inline-max-function-size=40",
  "--enable-bulk-memory",
  "--enable-sign-ext",
  "--enable-nontrapping-float-to-int",
];
/** It holds its WASM as base64. */
const ZSTD_STREAM = "node_modules/zstddec/dist/zstddec-stream.mjs";
const SDK = "src/node/s3/sdk.ts";
const KAFKA_CLIENT = "kafka-client.cjs";
const SHARED: BuildOptions = {
  bundle: true,
  metafile: true,
  target: "es2022",
  logLevel: "warning",
  legalComments: "none",
};

/** Takes the portable build of each dependency, since the library's main entry must not import from Node. */
const ANY_RUNTIME: BuildOptions = { platform: "neutral", mainFields: ["module", "main"], external: ["node:*"] };

/** Every file that some bundle has code from. */
const bundledFiles = new Set<string>();

async function build(options: BuildOptions): Promise<BuildResult> {
  const result = await esbuild(options);
  for (const { inputs } of Object.values(result.metafile?.outputs ?? {}))
    for (const [path, { bytesInOutput }] of Object.entries(inputs)) if (bytesInOutput > 0) bundledFiles.add(path);
  return result;
}

function changedAt(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  const inside = stats?.isDirectory() ? readdirSync(path).map((name) => changedAt(join(path, name))) : [];
  return Math.max(stats?.mtimeMs ?? 0, ...inside);
}

function embed(name: string, text: string): void {
  writeFileSync(`build/${name}.js`, `export default ${JSON.stringify(text)};\n`);
}

function runTool(script: string, ...args: string[]): void {
  execFileSync(process.execPath, [`node_modules/${script}`, ...args], { stdio: ["ignore", 2, 2] });
}

/** Workers are handed compiled modules, so their programs carry no WASM. */
const withoutWasm: Plugin = {
  name: "without-wasm",
  setup(bundler): void {
    bundler.onLoad({ filter: /build[\\/](kernel|zstd)\.js$/ }, () => ({ contents: 'export default ""' }));
  },
};

async function bundleToText(options: BuildOptions): Promise<string> {
  const { outputFiles = [] } = await build({ ...SHARED, minify: true, ...options, write: false });
  return outputFiles.map((file) => file.text).join("");
}

/** The library's bundle would get the SDK's code for browsers, and the command's would get all of it. */
const withSdkForNode: Plugin = {
  name: "with-sdk-for-node",
  setup(bundler): void {
    bundler.onLoad({ filter: /s3[\\/]sdk\.ts$/ }, async () => ({
      contents: await bundleToText({
        entryPoints: [SDK],
        platform: "node",
        format: "esm",
        mainFields: ["module", "main"],
      }),
    }));
  },
};

async function buildEmbedded(): Promise<void> {
  if (changedAt("build/kernel.wasm") < Math.max(changedAt("assembly"), changedAt("asconfig.json")))
    runTool("assemblyscript/bin/asc.js");
  if (changedAt("build/zstd.wasm") < Math.max(changedAt("package-lock.json"), changedAt("scripts/build.ts")))
    runTool("binaryen/bin/wasm-opt", ...ZSTD_FOR_SPEED, ZSTD_WASM, "--output", "build/zstd.wasm");
  for (const name of ["kernel", "zstd"]) {
    embed(name, readFileSync(`build/${name}.wasm`, "base64"));
    copyFileSync(`build/${name}.wasm`, `dist/${name}.wasm`);
  }
  embed("zstd-stream", /["'](AGFzbQ[^"']+)/.exec(readFileSync(ZSTD_STREAM, "utf8"))?.[1] as string);
  embed("version", (JSON.parse(readFileSync("package.json", "utf8")) as { version: string }).version);
  embed("sample", JSON.stringify(damagedSample()));
  embed(
    "node-worker",
    await bundleToText({ entryPoints: ["src/node/worker.ts"], platform: "node", plugins: [withoutWasm] }),
  );
}

async function buildLibrary(): Promise<void> {
  // The last entry point puts the CRC in a chunk of its own, so that a program that wants only that gets no codec.
  const entryPoints = {
    index: "src/api/index.ts",
    node: "src/api/node.ts",
    logs: "src/api/logs.ts",
    checksums: "src/kernel/checksums.ts",
  };
  await build({
    ...SHARED,
    entryPoints,
    ...ANY_RUNTIME,
    format: "esm",
    splitting: true,
    outdir: "dist/esm",
    plugins: [withSdkForNode],
  });
  rmSync("dist/esm/checksums.js");
  runTool("typescript/bin/tsc", "--project", "tsconfig.types.json");

  await build({
    ...SHARED,
    entryPoints: ["dist/esm/*.js"],
    bundle: false,
    platform: "node",
    format: "cjs",
    outdir: "dist/cjs",
    ignoreAnnotations: true,
  });
  cpSync("dist/esm/types", "dist/cjs/types", { recursive: true });
  writeFileSync("dist/cjs/package.json", `${JSON.stringify({ type: "commonjs", sideEffects: false })}\n`);
}

async function buildPage(): Promise<void> {
  embed("web-worker", await bundleToText({ entryPoints: ["src/web/desk/worker.ts"], plugins: [withoutWasm] }));
  const [script, style] = await Promise.all([
    bundleToText({ entryPoints: ["src/web/main.tsx"] }),
    bundleToText({ entryPoints: ["src/web/styles.css"] }),
  ]);
  writeFileSync("dist/web/index.html", pageOf(script, style));
}

/** The element starts its worker from the file beside it, which a strict content security policy allows. */
async function buildUploadElement(): Promise<void> {
  const entryPoints = { index: "src/web/upload/element.ts", worker: "src/web/upload/worker.ts" };
  await build({ ...SHARED, entryPoints, format: "esm", minify: true, outdir: "dist/upload" });
}

/** Commander loads this for a feature that is not used, and that alone takes several milliseconds. */
const withoutChildProcess: Plugin = {
  name: "without-child-process",
  setup(bundler): void {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      importer.includes("commander") ? { path, namespace: "unused" } : null,
    );
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }));
  },
};

/** The Kafka client is a file of its own, so that only `restore` reads it. */
const withKafkaClientBeside: Plugin = {
  name: "with-kafka-client-beside",
  setup(bundler): void {
    bundler.onResolve({ filter: /^\.\/libraries\.js$/ }, () => ({ path: `./${KAFKA_CLIENT}`, external: true }));
  },
};

async function buildKafkaClient(): Promise<void> {
  await build({
    ...SHARED,
    entryPoints: ["src/node/kafka/libraries.ts"],
    platform: "node",
    outfile: `dist/${KAFKA_CLIENT}`,
    minify: true,
    // The client's default build reads its WASM from a file, and tries for optional packages that it can do without.
    alias: { "@platformatic/wasm-utils": "@platformatic/wasm-utils/bundled" },
    define: { "import.meta.url": "__filename" },
  });
}

async function buildCommand(): Promise<void> {
  const entryPoints = { segscan: "src/cli/launcher.ts", "segscan-standalone": "src/cli/main.ts" };
  await build({
    ...SHARED,
    entryPoints,
    platform: "node",
    format: "cjs",
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    minify: true,
    supported: { "dynamic-import": false },
    plugins: [withoutChildProcess, withSdkForNode, withKafkaClientBeside],
    banner: { js: "#!/usr/bin/env node" },
  });
  for (const name of Object.keys(entryPoints)) chmodSync(`dist/${name}.cjs`, 0o755);
  if (/\P{ASCII}/u.test(readFileSync("dist/segscan-standalone.cjs", "utf8")))
    throw new Error("the launcher reads the program as ASCII");
  // A real check first, so that the bytecode includes the functions that V8 compiles only when they are called.
  const saveBytecode = `const { cachePath, script } = require("./dist/segscan.cjs");
    process.on("exit", () => fs.writeFileSync(cachePath, script.createCachedData()));`;
  execFileSync(process.execPath, ["-e", saveBytecode, "check", "test/fixtures/kafka-4.4/logs/orders-0"]);
}

if (!existsSync("dist") || changedAt(STAMP) < Math.max(...INPUTS.map(changedAt))) {
  rmSync(STAMP, { force: true });
  rmSync("dist", { recursive: true, force: true });
  for (const directory of ["build", "dist/web"]) mkdirSync(directory, { recursive: true });
  await buildEmbedded();
  await buildLibrary();
  await buildPage();
  await buildUploadElement();
  await buildKafkaClient();
  await buildCommand();
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", thirdPartyNotices([...bundledFiles, ZSTD_WASM, ZSTD_STREAM]));
  writeFileSync(STAMP, "");
}
