import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, it } from "vitest";

const LAYERS = [
  "kernel",
  "source",
  "codec",
  "format",
  "scan",
  "replay",
  "check",
  "repair",
  "report",
  "run",
  "fleet",
  "node",
  "cli",
  "web",
];
const layerOf = (path) => LAYERS.indexOf(path.split("/")[0]);

const imports = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file) && file !== "index.ts")
  .flatMap((file) =>
    Array.from(readFileSync(join("src", file), "utf8").matchAll(/(?:from|import\(?) ?"([^"]+)"/g), ([, name]) => ({
      file,
      name,
    })),
  );
const local = imports
  .filter(({ name }) => name.startsWith("."))
  .map(({ file, name }) => ({ file, target: relative("src", join("src", dirname(file), name)) }));

it("has each folder import only from those before it", () => {
  expect(local.length).toBeGreaterThan(100);
  expect(local.filter(({ file, target }) => layerOf(target) > layerOf(file))).toEqual([]);
});

it("keeps Node out of everything but node/ and cli/", () => {
  const isNodeOnly = (path) => /^(node|cli)\//.test(path);
  expect(imports.filter(({ file, name }) => name.startsWith("node:") && !isNodeOnly(file))).toEqual([]);
  expect(local.filter(({ file, target }) => isNodeOnly(target) && !isNodeOnly(file))).toEqual([]);
});
