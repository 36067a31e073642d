// Records what every command prints and writes, so that `diff -r` of two recordings shows all that a change did.
// Usage: npm run record -- OUT_DIR [SCENES] [PROGRAM]
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buildScene, FIXTURES, fixtureCommands } from "./scenes.js";

const [out, scenes = "60", program = "dist/segscan.cjs"] = process.argv.slice(2);
if (out === undefined) throw new Error("Usage: npm run record -- OUT_DIR [SCENES] [PROGRAM]");

function run(line: string, cwd: string): Promise<string> {
  const options = { cwd, maxBuffer: 1 << 30, env: { ...process.env, NO_COLOR: "1" } };
  return new Promise((done) => {
    execFile(
      "sh",
      ["-c", `"$0" "$1" ${line}`, process.execPath, resolve(program)],
      options,
      (error, stdout, stderr) => {
        // One field a line keeps a diff short.
        const output = line.startsWith("dump") ? stdout : stdout.replaceAll(',"', ',\n"');
        done(`$ ${line}\n${output}${stderr}exit ${error?.code ?? 0}\n\n`.replaceAll(cwd, "."));
      },
    );
  });
}

function hashesUnder(root: string, directory: string): string[] {
  const paths = existsSync(join(root, directory))
    ? readdirSync(join(root, directory), { recursive: true, encoding: "utf8" }).map((path) => join(directory, path))
    : [];
  return paths
    .filter((path) => statSync(join(root, path)).isFile() && !path.endsWith("manifest.json"))
    .sort()
    .map(
      (path) =>
        `${createHash("sha1")
          .update(readFileSync(join(root, path)))
          .digest("hex")} ${path}\n`,
    );
}

async function record(scene: number | "fixtures", file: string): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "segscan-record-"));
  try {
    const lines = scene === "fixtures" ? fixtureCommands() : buildScene(root, scene);
    if (scene === "fixtures") cpSync(FIXTURES, root, { recursive: true });
    else execFileSync("tar", ["--sort=name", "-cf", "damaged.tar", "damaged"], { cwd: root });
    let text = "";
    for (const line of lines) text += await run(line, root);
    const written = ["from-replica", "with-loss"].flatMap((name) => [name, `${name}.segscan`]);
    writeFileSync(file, text + written.flatMap((directory) => hashesUnder(root, directory)).join(""));
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

mkdirSync(out, { recursive: true });
const waiting = ["fixtures" as const, ...Array.from({ length: Number(scenes) }, (_, seed) => seed)].values();
await Promise.all(
  Array.from({ length: availableParallelism() }, async () => {
    for (const scene of waiting) await record(scene, join(out, `${scene}.txt`));
  }),
);
