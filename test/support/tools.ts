import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

/** Where .ci/tools puts what it does not install with apt. */
const TOOLS = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "segscan-tools/bin");

/** Runs a program that the project does not depend on. One that is missing fails the test. */
export function runTool(name, args, options = {}) {
  const env = { ...process.env, PATH: TOOLS + delimiter + process.env.PATH, FORCE_COLOR: undefined, ...options.env };
  const { error, status, stdout, stderr } = spawnSync(name, args, {
    encoding: "utf8",
    timeout: 120_000,
    ...options,
    env,
  });
  if (error?.code === "ENOENT") throw new Error(`${name} is not installed. Run .ci/tools.`);
  if (error) throw error;
  return { status, stdout, stderr };
}
