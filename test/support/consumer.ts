import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./files.js";

/** A project with these files, and the built package in its node_modules. */
export function consumerProject(files) {
  const root = scratch(files);
  for (const path of ["dist", "package.json"])
    cpSync(path, join(root, "node_modules/segscan", path), { recursive: true });
  return root;
}

export function runNode(cwd, ...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd,
    encoding: "utf8",
    env: { ...process.env, FORCE_COLOR: "0" },
    maxBuffer: 1 << 26,
  });
  if (status !== 0 || stderr !== "") throw new Error(`exit ${status}: ${stdout}${stderr}`);
  return stdout;
}
