// Puts our batches and records in the form that Kafka's own reading of the fixtures has.
import { createHash } from "node:crypto";

export const digest = (bytes) =>
  bytes === null ? null : `${createHash("sha256").update(bytes).digest("hex").slice(0, 16)}:${bytes.length}`;

export function recordAsKafka({ offset, timestamp, key, value, headers }) {
  return {
    offset: `${offset}`,
    timestamp: `${timestamp}`,
    key: digest(key),
    value: digest(value),
    headers: headers.map((header) => [header.key, digest(header.value)]),
  };
}

export function batchAsKafka(batch, file = null) {
  const {
    position,
    sizeBytes: size,
    magic,
    codec,
    count,
    leaderEpoch,
    producerEpoch,
    baseSequence,
    transactional,
    control,
    timestampType,
    crc,
  } = batch;
  const longs = Object.fromEntries(
    ["baseOffset", "lastOffset", "producerId", "maxTimestamp"].map((name) => [name, `${batch[name]}`]),
  );
  return {
    file,
    position,
    size,
    magic,
    codec,
    count,
    leaderEpoch,
    producerEpoch,
    baseSequence,
    transactional,
    control,
    timestampType,
    crc,
    ...longs,
    records: batch.records().map(recordAsKafka),
  };
}

export const dataRecords = (batches) => batches.filter(({ control }) => !control).flatMap(({ records }) => records);

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
