import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { toolEnvironment } from "../../support/tools.js";

/** Runs a program without blocking, so that a proxy in this process can answer it. */
export function start(command, args, env) {
  const child = spawn(command, args, { env: toolEnvironment(env), stdio: ["ignore", "pipe", "pipe"], detached: true });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]).then(([stdout, stderr]) => ({
    status: child.exitCode,
    stdout,
    stderr,
  }));
  return { ended, kill: () => process.kill(-child.pid, "SIGKILL") };
}
