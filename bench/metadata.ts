import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { BatchBuilder } from "../src/format/batch/batch-builder.js";
import { encodeRecord, type StoredRecord } from "../src/format/messages/internal-records.js";
import { METADATA_RECORDS } from "../src/format/messages/metadata-schemas.js";
import { cached, seededRandom, segmentName } from "./data.js";
import { type Row, segscan, timeRow } from "./measure.js";

const [TOPICS, PARTITIONS, RECORDS, RECORDS_PER_BATCH] = [2000, 25, 1_000_000, 20];

const idOf = (topic: number): string => `T${String(topic).padStart(20, "0")}A`;

/** 50,000 partitions on 30 brokers, and then the elections and ISR changes that restarts bring. */
function* records(): Iterable<StoredRecord> {
  const random = seededRandom(5);
  const replicasOf = (number: number): number[] => [0, 1, 2].map((at) => (number + at) % 30);
  for (let topic = 0; topic < TOPICS; topic++) {
    yield encodeRecord(METADATA_RECORDS, "Topic", { value: { name: `topic-${topic}`, topicId: idOf(topic) } });
    for (let partitionId = 0; partitionId < PARTITIONS; partitionId++) {
      const replicas = replicasOf(topic + partitionId);
      const value = { partitionId, topicId: idOf(topic), replicas, isr: replicas, directories: replicas.map(idOf) };
      yield encodeRecord(METADATA_RECORDS, "Partition", { value, version: 2 });
    }
  }
  for (let count = TOPICS * (PARTITIONS + 1); count < RECORDS; count++) {
    const [topic, partitionId] = [random(TOPICS), random(PARTITIONS)];
    const isr = replicasOf(topic + partitionId).slice(random(2));
    yield encodeRecord(METADATA_RECORDS, "PartitionChange", {
      value: { partitionId, topicId: idOf(topic), isr, leader: isr[0] ?? -1 },
      version: 2,
    });
  }
}

function writeLog(directory: string): void {
  const [descriptor, all] = [openSync(join(directory, segmentName(0)), "w"), [...records()]];
  for (let baseOffset = 0; baseOffset < all.length; baseOffset += RECORDS_PER_BATCH) {
    const builder = new BatchBuilder({ baseOffset, leaderEpoch: 1 });
    for (const { value } of all.slice(baseOffset, baseOffset + RECORDS_PER_BATCH))
      builder.append({ value, timestamp: 1_750_000_000_000 + baseOffset });
    writeSync(descriptor, builder.build());
  }
  closeSync(descriptor);
}

export function* metadataRows(): Iterable<Row> {
  const log = cached("metadata/__cluster_metadata-0", writeLog);
  yield timeRow(
    "`metadata --json`, a million records",
    segscan("metadata", log, "--json"),
    "`dump --json`",
    segscan("dump", log, "--json"),
    5,
    3,
  );
}
