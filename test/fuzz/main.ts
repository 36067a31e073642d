// npm run fuzz -- [SEED] [SECONDS] [TARGET...]
import { type ChildProcess, fork } from "node:child_process";
import { randomInt } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { Random } from "./random.js";
import type { Case, Outcome } from "./runner.js";
import { TARGETS, type Target } from "./targets.js";

const HANG_MS = 5000;
const START_MS = 60_000;
const SAVED = "build/fuzz";

/** Kills a runner that gives no answer in time. */
function answerOf(runner: ChildProcess, limitMs: number): Promise<Outcome> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => runner.kill("SIGKILL"), limitMs);
    const settle = (outcome: Outcome): void => {
      clearTimeout(timer);
      runner.off("message", settle).off("close", onClose);
      resolve(outcome);
    };
    const onClose = (status: number | null, signal: string | null): void =>
      settle({ failure: runner.killed ? `No answer in ${limitMs} ms` : `The runner died with ${signal ?? status}` });
    runner.on("message", settle).on("close", onClose);
  });
}

let runner: ChildProcess | undefined;

async function run(next: Case): Promise<Outcome> {
  if (!runner?.connected) {
    const execArgv = [...process.execArgv, "--max-old-space-size=512"];
    runner = fork(new URL("runner.ts", import.meta.url), { execArgv, serialization: "advanced" });
    const { failure } = await answerOf(runner, START_MS);
    if (failure !== null) throw new Error(`${failure}, before its first case.`);
  }
  runner.send(next);
  return answerOf(runner, HANG_MS);
}

/** Prints the first failure from each place in the source, and saves its input. */
async function fuzz(name: string, target: Target, seed: string, limitMs: number): Promise<void> {
  const places = new Set<string>();
  let [cases, failures] = [0, 0];
  for (const endMs = performance.now() + limitMs; performance.now() < endMs; cases++) {
    const input = target.input(new Random(`${seed} ${name} ${cases}`));
    const { failure } = await run({ target: name, input });
    if (failure === null) continue;
    failures++;
    process.exitCode = 1;
    const place = /at .*\/src\/.*/.exec(failure)?.[0] ?? failure.replace(/\n.*/s, "");
    if (places.has(place)) continue;
    places.add(place);
    const path = `${SAVED}/${name}-${seed}-${cases}`;
    mkdirSync(SAVED, { recursive: true });
    writeFileSync(path, input.bytes);
    console.log(`FAILED ${path}, made from ${input.name}\n${failure}`);
  }
  console.log(`${name.padEnd(20)}${String(cases).padStart(8)} cases, ${failures} failed`);
}

const [seed = String(randomInt(1e9)), seconds = "120", ...wanted] = process.argv.slice(2);
const names = Object.keys(TARGETS);
if (!/^\d+$/.test(seed) || !/^[1-9]\d*$/.test(seconds) || wanted.some((name) => !names.includes(name))) {
  console.error(`Usage: npm run fuzz -- [SEED] [SECONDS] [TARGET...]\nTargets: ${names.join(" ")}`);
  process.exit(2);
}
const chosen = Object.entries(TARGETS).filter(([name]) => wanted.length === 0 || wanted.includes(name));
console.log(`Seed ${seed}, ${seconds} s`);
for (const [name, target] of chosen) await fuzz(name, target, seed, (1000 * Number(seconds)) / chosen.length);
runner?.kill();
