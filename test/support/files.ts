import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const CLI = resolve("dist/segscan.cjs");
export const logName = (offset, suffix = ".log") => `${String(offset).padStart(20, "0")}${suffix}`;
export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** A directory that holds these files until the test ends. */
export function scratch(files = {}) {
  const root = mkdtempSync(join(tmpdir(), "segscan-test-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), data);
  }
  return root;
}

export function copyOf(directory) {
  const root = scratch();
  cpSync(directory, root, { recursive: true });
  return root;
}

export function editFile(path, change) {
  writeFileSync(path, change(readFileSync(path)));
}

export function segscan(args, options = {}) {
  const env = { ...process.env, FORCE_COLOR: "", NO_COLOR: "", ...options.env };
  return spawnSync(process.execPath, [CLI, ...args], { encoding: "utf8", maxBuffer: 1 << 28, ...options, env });
}

/** Every partition that the real brokers wrote, with Kafka's own reading of it. */
export const FIXTURES = ["4.4", "2.8"].flatMap((version) => {
  const root = `test/fixtures/kafka-${version}`;
  return readdirSync(`${root}/expected`)
    .filter((file) => file.endsWith(".jsonl"))
    .map((file) => {
      const name = file.replace(".jsonl", "");
      const batches = jsonLines(readFileSync(`${root}/expected/${file}`, "utf8"));
      return {
        version,
        name,
        directory: `${root}/logs/${name}`,
        batches,
        files: [...new Set(batches.map((batch) => batch.file))],
      };
    });
});

export const fixture = (name, version = "4.4") =>
  FIXTURES.find((found) => found.name === name && found.version === version);

export async function* inChunks(bytes, sizes) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const end = at + sizes[turn % sizes.length];
    yield bytes.subarray(at, end);
    at = end;
  }
}
