import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { Bench } from "tinybench";

/** One line of the table. */
export interface Row {
  work: string;
  ours: string;
  peer: string;
  ratio: number;
  /** The bar on the ratio. */
  atLeast?: number;
  atMost?: number;
}

export type Suite = () => AsyncIterable<Row> | Iterable<Row>;

export interface Program {
  argv: readonly string[];
  /** Default 0. */
  status?: number;
  env?: NodeJS.ProcessEnv;
  /** Runs before it, and is not timed. */
  prepare?(): void;
}

export const CLI = resolve("dist/segscan.cjs");
export const segscan = (...args: string[]): Program => ({ argv: [process.execPath, CLI, ...args] });

export function median(values: readonly number[]): number {
  return [...values].sort((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/** Runs a whole process with its output thrown away. Returns its seconds and its standard error. */
export function run({ argv: [command = "", ...args], status = 0, env, prepare }: Program): {
  seconds: number;
  stderr: string;
} {
  prepare?.();
  const startedAt = performance.now();
  const result = spawnSync(command, args, {
    stdio: ["ignore", "ignore", "pipe"],
    encoding: "utf8",
    maxBuffer: 1 << 28,
    // Node reads the certificates that this names at every start, which can take longer than a check.
    env: { ...process.env, ...env, NODE_EXTRA_CA_CERTS: undefined },
  });
  if (result.status !== status)
    throw new Error(`${command} ended with ${result.status}: ${result.error ?? result.stderr.slice(-2000)}`);
  return { seconds: (performance.now() - startedAt) / 1000, stderr: result.stderr };
}

/** Medians over alternating pairs. A first run of ours warms the page cache for both. */
export function race(ours: Program, peer: Program, pairs: number): { ours: number; peer: number; timeRatio: number } {
  run(ours);
  const times = Array.from({ length: pairs }, () => ({ ours: run(ours).seconds, peer: run(peer).seconds }));
  return {
    ours: median(times.map((time) => time.ours)),
    peer: median(times.map((time) => time.peer)),
    timeRatio: median(times.map((time) => time.ours / time.peer)),
  };
}

export const seconds = (value: number): string => `${value.toFixed(value < 0.2 ? 3 : 2)} s`;

/** A row whose ratio is our time over the peer's. */
export function timeRow(work: string, ours: Program, peerName: string, peer: Program, atMost: number, pairs = 7): Row {
  const result = race(ours, peer, pairs);
  return {
    work: `${work}: time over ${peerName}`,
    ours: seconds(result.ours),
    peer: seconds(result.peer),
    ratio: result.timeRatio,
    atMost,
  };
}

/** A row whose ratio is the peer's time over ours. */
export function speedRow(
  work: string,
  ours: Program,
  peerName: string,
  peer: Program,
  atLeast: number,
  pairs = 3,
): Row {
  const result = race(ours, peer, pairs);
  return {
    work: `${work}: speed over ${peerName}`,
    ours: seconds(result.ours),
    peer: seconds(result.peer),
    ratio: 1 / result.timeRatio,
    atLeast,
  };
}

/** Node flags that make a process print its peak resident memory, workers included, as it exits. */
export const REPORT_PEAK = [
  "--import",
  // Not maxRSS, which starts from the size of the process that forked it.
  "data:text/javascript,process.on('exit',()=>console.error(process.getBuiltinModule('fs').readFileSync('/proc/self/status','utf8')))",
];

export function peakMib(program: Program): number {
  return Number(/VmHWM:\s*(\d+)/.exec(run(program).stderr)?.[1]) / 1024;
}

export function memoryRow(work: string, oursMib: number, peerMib: number, atMost: number): Row {
  return {
    work,
    ours: `${oursMib.toFixed(0)} MiB`,
    peer: `${peerMib.toFixed(0)} MiB`,
    ratio: oursMib / peerMib,
    atMost,
  };
}

export function flatMemoryRow(work: string, largeMib: number, oneGibMib: number): Row {
  return memoryRow(`${work}: over that for 1 GiB`, largeMib, oneGibMib, 1.1);
}

/** Median milliseconds of each function in this process, over alternating rounds. */
export async function raceCalls(calls: readonly (() => unknown)[], rounds = 5): Promise<number[]> {
  const samples = calls.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    const bench = new Bench({ time: 150, iterations: 3, warmupTime: 50, warmupIterations: 1, throws: true });
    for (const [index, call] of calls.entries()) bench.add(String(index), call);
    for (const [index, { result }] of (await bench.run()).entries())
      samples[index]?.push("latency" in result ? result.latency.p50 : Number.NaN);
  }
  return samples.map(median);
}

/** The built package, so that no loader's overhead is timed. */
export function builtLibrary(): Promise<typeof import("../src/api/index.js")> {
  return import(resolve("dist/esm/index.js"));
}
