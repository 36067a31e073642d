import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

/** Where .ci/tools puts what it does not install with apt. */
const TOOLS = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "segscan-tools/bin");

export function toolEnvironment(more: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return { ...process.env, PATH: TOOLS + delimiter + process.env.PATH, FORCE_COLOR: undefined, ...more };
}

/** Runs a program that the project does not depend on. One that is missing fails the test. */
export function runTool(
  name: string,
  args: string[],
  options: SpawnSyncOptions = {},
): { status: number | null; stdout: string; stderr: string } {
  const env = toolEnvironment(options.env);
  const { error, status, stdout, stderr } = spawnSync(name, args, {
    timeout: 120_000,
    ...options,
    encoding: "utf8",
    env,
  });
  if (error && "code" in error && error.code === "ENOENT") throw new Error(`${name} is not installed. Run .ci/tools.`);
  if (error) throw error;
  return { status, stdout, stderr };
}
