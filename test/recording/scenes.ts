// The inputs and command lines of a recording. Each scene has a sound log directory, and a copy with seeded faults.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Random } from "../fuzz/random.js";

export const FIXTURES = "test/fixtures";

const DECODERS: Readonly<Partial<Record<string, string>>> = {
  __consumer_offsets: "--offsets-decoder",
  __transaction_state: "--transaction-log-decoder",
  __cluster_metadata: "--cluster-metadata-decoder",
};

/** Returns the new contents of a file, or null to delete it. */
type Fault = (bytes: Buffer, random: Random) => Buffer | null;

function batchStarts(bytes: Buffer): number[] {
  const starts = [0];
  for (let at = 0; at + 12 <= bytes.length && bytes.readInt32BE(at + 8) > 0; at += 12 + bytes.readInt32BE(at + 8))
    starts.push(at);
  return starts;
}

function flip(bytes: Buffer, at: number, random: Random): Buffer {
  if (at < bytes.length) bytes.writeUInt8(bytes.readUInt8(at) ^ (1 << random.below(8)), at);
  return bytes;
}

function overwrite(bytes: Buffer, data: Buffer, random: Random): Buffer {
  data.copy(bytes, random.below(bytes.length));
  return bytes;
}

const FAULTS: readonly Fault[] = [
  (bytes, random) => flip(bytes, random.below(bytes.length), random),
  (bytes, random) => flip(bytes, random.pick(batchStarts(bytes)) + random.below(21), random),
  (bytes, random) => overwrite(bytes, Buffer.alloc(random.pick([8, 512, 4096])), random),
  (bytes, random) => overwrite(bytes, random.bytes(random.pick([8, 512])), random),
  (bytes, random) =>
    overwrite(bytes, Buffer.from(bytes.subarray(random.pick(batchStarts(bytes))).subarray(0, 2048)), random),
  (bytes, random) => bytes.subarray(0, random.below(bytes.length)),
  (bytes, random) => bytes.subarray(0, random.pick(batchStarts(bytes))),
  (bytes, random) => Buffer.concat([bytes, bytes.subarray(random.pick(batchStarts(bytes)))]),
  (bytes) => Buffer.concat([bytes, Buffer.alloc(8192)]),
  () => null,
];

function damage(logs: string, partition: string, random: Random): void {
  const directory = random.oneIn(12) ? logs : join(logs, partition);
  const files = readdirSync(directory).filter((name) => statSync(join(directory, name)).isFile());
  const segments = files.filter((name) => name.endsWith(".log"));
  const path = join(directory, random.pick(segments.length === 0 || random.oneIn(4) ? files.sort() : segments.sort()));
  const bytes = random.pick(FAULTS)(readFileSync(path), random);
  if (bytes === null) rmSync(path);
  else writeFileSync(path, bytes);
}

function commandsOn(partition: string, segment: string, random: Random): string[] {
  const [path, topic] = [`damaged/${partition}`, partition.replace(/-\d+$/, "")];
  const file = `${path}/${segment}`;
  const offset = random.below(120);
  const twice = [
    "check damaged --host a",
    "check damaged --deep --host a",
    `check ${file} --host a`,
    "check damaged.tar --host a",
    "compare damaged sound",
    "repair damaged",
    "groups damaged",
    "transactions damaged",
    "metadata damaged",
    `dump ${path} --control`,
  ];
  return [
    ...twice.flatMap((line) => [line, `${line} --json`]),
    "check damaged --json --host a > a.json",
    "check sound --json --host b > b.json",
    "merge a.json b.json",
    "merge a.json b.json --json",
    `check - --json --host a < ${file}`,
    `dump ${path} --committed --json --from-offset ${offset}`,
    `dump ${file} --batches`,
    `dump-log --files ${file} ${DECODERS[topic] ?? "--print-data-log"}`,
    `dump-log --files ${file.replace(/log$/, "index")},${file.replace(/log$/, "timeindex")}`,
    `explain ${path} --offset ${offset}`,
    `explain ${file} --position ${random.below(4000)}`,
    "groups damaged --skip-damage",
    "repair damaged --replica sound --out from-replica --broker-stopped --json",
    "repair damaged --accept-loss --fix-bits --keep first --outcome abort --out with-loss --broker-stopped",
  ];
}

/** Writes `sound/` and `damaged/` into `root`, and returns the command lines to run there. */
export function buildScene(root: string, seed: number): string[] {
  const random = new Random(`scene ${seed}`);
  const source = `${FIXTURES}/kafka-${seed % 4 === 3 ? "2.8" : "4.4"}/logs`;
  const partitions = readdirSync(source).filter((name) => /-\d+$/.test(name));
  const partition = random.pick([
    ...partitions.sort(),
    ...partitions.filter((name) => /^(__|orders|trans)/.test(name)),
  ]);
  const segment = random.pick(
    readdirSync(join(source, partition))
      .filter((name) => name.endsWith(".log"))
      .sort(),
  );
  mkdirSync(root, { recursive: true });
  for (const copy of ["sound", "damaged"]) cpSync(source, join(root, copy), { recursive: true });
  // The first four scenes have no fault.
  for (let count = seed < 4 ? 0 : 1 + random.below(3); count > 0; count--)
    damage(join(root, "damaged"), partition, random);
  if (random.oneIn(3)) rmSync(join(root, "damaged/.kafka_cleanshutdown"), { force: true });
  return commandsOn(partition, segment, random);
}

/** The command lines that need no scene. They run in a copy of the fixtures. */
export function fixtureCommands(): string[] {
  const frames = readdirSync(`${FIXTURES}/wire`).filter((name) => name.endsWith(".bin"));
  const names = "check dump dump-log wire explain compare merge repair groups transactions metadata ui demo".split(" ");
  return [
    ...names.flatMap((name) => [`help ${name}`, ...(name === "ui" ? [] : [`${name} absent`])]),
    ...["check", "dump", "compare", "repair", "groups", "transactions", "metadata"].flatMap((name) =>
      ["wire", "README.md", "kafka-2.8/logs kafka-4.4/logs absent"].map((paths) => `${name} ${paths}`),
    ),
    "demo",
    "demo --json",
    "explain zero-hole",
    "explain --error CORRUPT_MESSAGE",
    ...frames.sort().flatMap((name) => {
      const [, api, version] = /^(\w+)-.*-v(\d+)/.exec(name) ?? [];
      const line = `wire wire/${name} --api ${api} --api-version ${version}`;
      return [line, `${line} --json ${api === "fetch" ? "--committed" : "--batches"}`];
    }),
  ];
}
