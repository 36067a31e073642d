// A real S3 server on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePorts } from "../../kafka/support/server-process.js";
import { runTool, toolEnvironment } from "../../support/tools.js";

export const [ACCESS_KEY, SECRET_KEY] = ["test-access-key", "test-secret-never-printed"];

/** None of this machine's own AWS settings or services is consulted. */
export function awsEnvironment(port: number): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(
      Object.keys(process.env).flatMap((name) => (name.startsWith("AWS_") ? [[name, undefined]] : [])),
    ),
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    AWS_ACCESS_KEY_ID: ACCESS_KEY,
    AWS_SECRET_ACCESS_KEY: SECRET_KEY,
    AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
  };
}

/** Makes `store:` a remote of rclone. */
export function rcloneEnvironment(port: number): NodeJS.ProcessEnv {
  return {
    ...awsEnvironment(port),
    RCLONE_CONFIG: "/dev/null",
    RCLONE_CONFIG_STORE_TYPE: "s3",
    RCLONE_CONFIG_STORE_PROVIDER: "Minio",
    RCLONE_CONFIG_STORE_ENV_AUTH: "true",
    RCLONE_CONFIG_STORE_ENDPOINT: `http://127.0.0.1:${port}`,
  };
}

export interface Server {
  port: number;
  /** Runs rclone, where `store:BUCKET/KEY` is on this server. */
  rclone(...args: string[]): void;
  stop(): Promise<void>;
}

export async function startMinio(): Promise<Server> {
  const [port, consolePort] = await freePorts(2);
  const home = mkdtempSync(join(tmpdir(), "segscan-minio-"));
  const addresses = ["--address", `127.0.0.1:${port}`, "--console-address", `127.0.0.1:${consolePort}`];
  const child = spawn("minio", ["server", join(home, "data"), "--certs-dir", join(home, "certs"), ...addresses], {
    stdio: "ignore",
    env: toolEnvironment({
      MINIO_ROOT_USER: ACCESS_KEY,
      MINIO_ROOT_PASSWORD: SECRET_KEY,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    }),
  });
  await once(child, "spawn");
  const kill = (): boolean => child.kill("SIGKILL");
  process.once("exit", kill);
  const isReady = (): Promise<boolean> =>
    fetch(`http://127.0.0.1:${port}/minio/health/cluster`).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await isReady())) {
    if (child.exitCode !== null) throw new Error("minio did not start");
    await sleep(100);
  }
  return {
    port,
    rclone(...args) {
      const { status, stderr } = runTool("rclone", args, { env: rcloneEnvironment(port), timeout: 600_000 });
      if (status !== 0) throw new Error(stderr);
    },
    async stop() {
      kill();
      await once(child, "exit");
      rmSync(home, { recursive: true });
    },
  };
}
