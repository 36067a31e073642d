import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Broker, startBroker, startLegacyBroker } from "./support/broker.js";
import { captureWireFrames } from "./support/capture-wire.js";
import { consume } from "./support/consume.js";
import { readWithKafka } from "./support/read-with-kafka.js";
import { writeWorkload } from "./support/workload.js";

const FIXTURES = fileURLToPath(new URL("../fixtures", import.meta.url));
const WIRE = join(FIXTURES, "wire");
const MAX_FILE_BYTES = 200_000;
const INDEX_ENTRY_BYTES: Record<string, number> = { ".index": 8, ".timeindex": 12 };

async function saveLogs(broker: Broker): Promise<void> {
  const topics = await writeWorkload(broker);
  const committed = topics.includes("transactional") ? await committedOffsets(broker, "transactional") : undefined;
  await broker.stop();

  const root = emptyDir(join(FIXTURES, `kafka-${broker.version}`));
  const expected = emptyDir(join(root, "expected"));
  const logs = join(root, "logs");
  cpSync(broker.logDir, logs, { recursive: true });
  if (broker.version === "4.4") trimIndexes(join(logs, "__cluster_metadata-0"));
  assertFitToCommit(logs, dirname(broker.logDir));
  if (committed) writeJsonLines(join(expected, "transactional-0.committed.json"), [committed]);

  const partitions = readdirSync(broker.logDir).filter((name) => statSync(join(broker.logDir, name)).isDirectory());
  const dirs = partitions.map((name) => join(broker.logDir, name));
  const readings = await readWithKafka(dirs, { version: broker.version });
  for (const [index, batches] of readings.entries()) {
    writeJsonLines(join(expected, `${partitions[index]}.jsonl`), batches);
  }
}

async function committedOffsets(broker: Broker, topic: string): Promise<string[]> {
  const { offsets, error } = await consume(broker, { topic, partition: 0, from: 0, isolation: "read_committed" });
  if (error !== null) throw new Error(`Cannot consume ${topic}: ${error}`);
  return offsets;
}

async function saveWireFrames(broker: Broker): Promise<void> {
  for (const { name, bytes, reading } of await captureWireFrames(broker)) {
    writeFileSync(join(WIRE, `${name}.bin`), bytes);
    writeJsonLines(join(WIRE, `${name}.json`), [reading]);
  }
}

/** Even a clean stop of 4.4 leaves the metadata log's indexes at their preallocated 10 MiB. */
function trimIndexes(partitionDir: string): void {
  for (const name of readdirSync(partitionDir)) {
    const entryBytes = INDEX_ENTRY_BYTES[extname(name)];
    if (entryBytes === undefined) continue;
    const path = join(partitionDir, name);
    const index = readFileSync(path);
    let end = 0;
    while (index.subarray(end, end + entryBytes).some((byte) => byte !== 0)) end += entryBytes;
    truncateSync(path, end);
  }
}

function assertFitToCommit(logDir: string, localPath: string): void {
  for (const name of readdirSync(logDir, { recursive: true, encoding: "utf8" })) {
    const path = join(logDir, name);
    const stats = statSync(path);
    if (!stats.isFile()) continue;
    if (stats.size > MAX_FILE_BYTES) throw new Error(`${name} has ${stats.size} bytes; was it left untrimmed?`);
    if (readFileSync(path).includes(localPath)) throw new Error(`${name} holds a local path.`);
  }
}

function emptyDir(path: string): string {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(path, { recursive: true });
  return path;
}

function writeJsonLines(path: string, values: unknown[]): void {
  writeFileSync(path, values.map((value) => `${JSON.stringify(value)}\n`).join(""));
}

emptyDir(WIRE);
for (const start of [startBroker, startLegacyBroker]) {
  const broker = await start();
  try {
    await saveLogs(broker);
    // After the copy, so that the capture's topics stay out of the saved log directory.
    await broker.restart();
    await saveWireFrames(broker);
    console.log(`Wrote the fixtures of Kafka ${broker.version}.`);
  } finally {
    await broker.dispose();
  }
}
