import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { KafkaVersion } from "./classpath.js";
import { spawnJvm } from "./jvm.js";

export const LOOPBACK = "127.0.0.1";

const START_TIMEOUT_MS = 120_000;
const STOP_TIMEOUT_MS = 60_000;

interface ServerSpec {
  version: KafkaVersion;
  mainClass: string;
  args: string[];
  flags?: string[];
  outputFile: string;
  /** The log line that says the server takes requests. */
  ready: RegExp;
}

/** A JVM server that can be started and ended repeatedly. The output of all its runs goes to one file. */
export class ServerProcess {
  private child: ChildProcess | undefined;

  constructor(private readonly spec: ServerSpec) {}

  private get running(): boolean {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  output(fromByte = 0): string {
    return readFileSync(this.spec.outputFile).subarray(fromByte).toString();
  }

  async start(): Promise<void> {
    if (this.running) return;
    const { version, mainClass, args, flags = [], outputFile, ready } = this.spec;
    const output = openSync(outputFile, "a");
    const earlierBytes = fstatSync(output).size;
    try {
      this.child = spawnJvm(mainClass, args, { version, flags, output });
    } finally {
      closeSync(output);
    }
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!ready.test(this.output(earlierBytes))) {
      if (!this.running || Date.now() > deadline) {
        await this.kill();
        throw new Error(
          `${mainClass} did not start:\n${this.output(earlierBytes)
            .replace(/^.* INFO .*\n/gm, "")
            .slice(-8000)}`,
        );
      }
      await sleep(100);
    }
  }

  async stop(): Promise<void> {
    if (!this.running) return;
    const timer = setTimeout(() => this.child?.kill("SIGKILL"), STOP_TIMEOUT_MS);
    await this.end("SIGTERM");
    clearTimeout(timer);
    if (this.child?.signalCode === "SIGKILL") {
      throw new Error(`${this.spec.mainClass} did not stop cleanly:\n${this.output().slice(-8000)}`);
    }
  }

  kill(): Promise<void> {
    return this.end("SIGKILL");
  }

  private async end(signal: NodeJS.Signals): Promise<void> {
    if (!this.child || !this.running) return;
    const exited = once(this.child, "exit");
    this.child.kill(signal);
    await exited;
  }
}

/** All the ports are held at once, so that they differ. */
export async function freePorts(count: number): Promise<[number, number, ...number[]]> {
  const servers = Array.from({ length: Math.max(count, 2) }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports as [number, number, ...number[]];
}
