import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, it } from "vitest";

const LAYERS =
  "base text kernel codec format storage scan findings log state values features calls node api cli web".split(" ");
const layerOf = (path) => LAYERS.indexOf(path.split("/")[0]);

const sources = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file) && file !== "embedded.d.ts")
  .map((file) => ({ file, text: readFileSync(join("src", file), "utf8") }));
const imports = sources.flatMap(({ file, text }) =>
  Array.from(text.matchAll(/(?:(import type [^;]*?)?from|import\(?) ?"([^"]+)"/g), ([, type, name]) => ({
    file,
    name,
    isType: type !== undefined,
  })),
);
const local = imports
  .filter(({ name }) => name.startsWith("."))
  .map(({ file, name, isType }) => ({ file, isType, target: relative("src", join("src", dirname(file), name)) }));
const filesWith = (pattern) =>
  sources
    .filter(({ text }) => pattern.test(text))
    .map(({ file }) => file)
    .sort();

it("has every file in a layer, and docs/architecture.md list the layers in order", () => {
  expect(sources.filter(({ file }) => layerOf(file) < 0)).toEqual([]);
  const rows = readFileSync("docs/architecture.md", "utf8").matchAll(/^\| `src\/(\w+)\/` \|/gm);
  expect(Array.from(rows, ([, folder]) => folder)).toEqual(LAYERS);
});

it("has each folder import only from those before it", () => {
  expect(local.length).toBeGreaterThan(1000);
  expect(local.filter(({ file, target }) => layerOf(target) > layerOf(file))).toEqual([]);
});

it("keeps Node out of everything but node/ and cli/", () => {
  const isNodeOnly = (path) => /^(node|cli)\//.test(path);
  expect(imports.filter(({ file, name }) => name.startsWith("node:") && !isNodeOnly(file))).toEqual([]);
  expect(local.filter(({ file, target }) => isNodeOnly(target) && !isNodeOnly(file) && file !== "api/node.ts")).toEqual(
    [],
  );
});

it("lets a feature use another's result, and never its text", () => {
  const featureOf = (path) => /^features\/([\w-]+)\//.exec(path)?.[1];
  const across = local.filter(
    ({ file, target }) => featureOf(file) && featureOf(target) && featureOf(file) !== featureOf(target),
  );
  expect(across.length).toBeGreaterThan(10);
  // Merge reads stored reports, so it knows their types.
  const isWording = ({ file, target, isType }) =>
    /(text|prometheus)\.js$/.test(target) ||
    (target.endsWith("/report.js") && !(isType && featureOf(file) === "merge"));
  expect(across.filter(isWording)).toEqual([]);
});

it("has one place each for finding input, the exit status, offset ranges and reading a stream", () => {
  expect(local.filter(({ target }) => target === "log/discover.js").map(({ file }) => file)).toEqual([
    "log/open-logs.ts",
  ]);
  expect(filesWith(/process\.exit/)).toEqual(["cli/exit-status.ts"]);
  expect(filesWith(/\bfirst: bigint;\s+last: bigint/)).toEqual(["base/ranges.ts"]);
  expect(filesWith(/utf-16/)).toEqual(["base/saved-text.ts"]);
  // A Blob's and a tar member's streams are their readers' own, and are not input.
  expect(filesWith(/getReader\(/)).toEqual(
    ["storage/blob-reader.ts", "storage/stream-reader.ts", "storage/archive/tar.ts"].sort(),
  );
});
