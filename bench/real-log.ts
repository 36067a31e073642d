// A log that a real broker wrote, for Kafka's own load generator with the clients' default settings.

import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startBroker } from "../test/kafka/support/broker.js";
import { runKafkaTool } from "../test/kafka/support/jvm.js";
import { DATA_DIRECTORY, MIB } from "./data.js";

const [PRODUCERS, RECORDS_EACH, RECORD_BYTES] = [8, 260_000, 1000];

async function produce(bootstrap: string): Promise<void> {
  const load = ["--num-records", `${RECORDS_EACH}`, "--record-size", `${RECORD_BYTES}`, "--throughput", "-1"];
  const args = ["--topic", "real", ...load, "--bootstrap-server", bootstrap];
  const { status, stdout, stderr } = await runKafkaTool("org.apache.kafka.tools.ProducerPerformance", args);
  if (status !== 0) throw new Error(`The producer ended with ${status}: ${stdout}${stderr}`);
}

/** About 2 GiB, in segments of 256 MiB. */
export async function realLog(): Promise<string> {
  const [directory, home] = [join(DATA_DIRECTORY, "real-0"), join(DATA_DIRECTORY, "broker")];
  if (existsSync(directory)) return directory;
  rmSync(home, { recursive: true, force: true });
  const broker = await startBroker({
    dir: home,
    config: { "auto.create.topics.enable": true, "log.segment.bytes": 256 * MIB },
  });
  try {
    await Promise.all(Array.from({ length: PRODUCERS }, () => produce(broker.bootstrap)));
    await broker.stop();
    renameSync(join(broker.logDir, "real-0"), directory);
  } finally {
    await broker.dispose();
  }
  return directory;
}
