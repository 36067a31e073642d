// Installs the package as its users do. It needs the npm registry, so it is not part of `npm test`.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratch } from "../support/files.js";

const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(lifecycle|package)|^INIT_CWD$/.test(name)),
);
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

/** A repository of the working tree's files, with nothing built or installed. */
function bareClone() {
  const root = scratch();
  const files = run(".", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter(existsSync)) cpSync(file, join(root, file));
  run(root, "git", "init", "--quiet");
  run(root, "git", "add", ".");
  run(
    root,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "--quiet",
    "--message",
    "test",
  );
  return root;
}

function expectInstallable(specifier) {
  const project = scratch({ "package.json": "{}" });
  run(project, "npm", "install", specifier);
  expect(run(project, join(project, "node_modules/.bin/segscan"), "demo")).toMatch(/^DAMAGED/);
  expect(run(project, process.execPath, "-p", 'require("segscan").crc32c(Buffer.from("123456789")).toString(16)')).toBe(
    "e3069283\n",
  );
}

it("starts from a bare clone, and installs from its tarball", () => {
  const clone = bareClone();
  expect(run(clone, "npm", "start")).toContain("DAMAGED: 2 errors");
  const report = run(join(clone, "test/fixtures"), "npm", "start", "--silent", "--", "check", "kafka-2.8", "--json");
  expect(JSON.parse(report).verdict).toBe("healthy");
  expect(run(clone, "git", "status", "--porcelain")).toBe("");
  expectInstallable(join(clone, run(clone, "npm", "pack", "--silent").trim()));
});

it("installs from a git URL", () => expectInstallable(`git+file://${bareClone()}`));
