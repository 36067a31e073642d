// `restore` against Kafka's own load generator: it copies what that has just written, into the same broker.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Broker, startBroker } from "../test/kafka/support/broker.js";
import { kafkaCommand } from "../test/kafka/support/jvm.js";
import { runTools } from "../test/kafka/support/run-tools.js";
import { DATA_DIRECTORY, LARGE, partition } from "./data.js";
import { CLI, flatMemoryRow, median, type Program, peakMib, REPORT_PEAK, type Row, run, seconds } from "./measure.js";

const ROUNDS = 3;
const LOADS = [
  { work: "1,000-byte records, 1 partition", records: 1_000_000, recordBytes: 1000, partitions: 1, codec: "none" },
  { work: "100-byte records, 6 partitions", records: 5_000_000, recordBytes: 100, partitions: 6, codec: "none" },
  {
    work: "1,000-byte records in LZ4, 6 partitions",
    records: 1_000_000,
    recordBytes: 1000,
    partitions: 6,
    codec: "lz4",
  },
];

function restore(
  { bootstrap }: Broker,
  paths: readonly string[],
  rename: string,
  nodeFlags: readonly string[] = [],
): Program {
  const map = join(DATA_DIRECTORY, "offset-map.jsonl");
  const flags = ["--bootstrap-server", bootstrap, "--execute", "--offset-map", map, "--rename", rename];
  return {
    argv: [process.execPath, ...nodeFlags, CLI, "restore", ...paths, ...flags],
    prepare: () => rmSync(map, { force: true }),
  };
}

export async function* restoreRows(): AsyncGenerator<Row> {
  const [small, large] = [partition("single", LARGE, 1), partition("ten", LARGE, 10)];
  const broker = await startBroker({ config: { "log.segment.delete.delay.ms": 0, "log.initial.task.delay.ms": 0 } });
  const topics = (flags: string): Promise<unknown> =>
    runTools([`kafka-topics --bootstrap-server ${broker.bootstrap} ${flags}`]);
  let serial = 0;
  try {
    for (const { work, records, recordBytes, partitions, codec } of LOADS) {
      const times: { ours: number; peer: number }[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        const topic = `load${serial++}`;
        await topics(`--create --topic ${topic} --partitions ${partitions}`);
        const load = `--topic ${topic} --num-records ${records} --record-size ${recordBytes} --throughput -1 --bootstrap-server ${broker.bootstrap} --command-property compression.type=${codec}`;
        const peer = run({ argv: [...kafkaCommand("org.apache.kafka.tools.ProducerPerformance"), ...load.split(" ")] });
        const paths = Array.from({ length: partitions }, (_, number) => join(broker.logDir, `${topic}-${number}`));
        times.push({ peer: peer.seconds, ours: run(restore(broker, paths, `${topic}=${topic}copy`)).seconds });
        await topics(`--delete --topic '${topic}(copy)?'`);
      }
      yield {
        work: `restore, ${work}: speed over kafka-producer-perf-test`,
        ours: seconds(median(times.map(({ ours }) => ours))),
        peer: seconds(median(times.map(({ peer }) => peer))),
        ratio: median(times.map(({ ours, peer }) => peer / ours)),
        atLeast: 1,
      };
    }
    const [smallMib = 0, largeMib = 0] = [small, large].map((path, at) =>
      peakMib(restore(broker, [path], `${path.replace(/^.*\/|-\d+$/g, "")}=memory${at}`, REPORT_PEAK)),
    );
    yield flatMemoryRow("restore: peak memory for 10 GiB", largeMib, smallMib);
  } finally {
    await broker.dispose();
  }
}
