import { once } from "node:events";
import { connect } from "node:net";
import { join as joinPath } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { BatchAccumulator, BatchBuilder, decodeBatches, validateAppend } from "../../src/api/index.js";
import { APPEND_CASES } from "../support/append-cases.js";
import { int, join, message, smallBatch } from "../support/batches.js";
import { scratch } from "../support/files.js";
import { dataRecords, recordAsKafka } from "../support/kafka-reading.js";
import { startBroker } from "./support/broker.js";
import { consume } from "./support/consume.js";
import { runDriver, runKafkaTool } from "./support/jvm.js";
import { readWithKafka } from "./support/read-with-kafka.js";

it("validateAppend agrees with Kafka's log class, on the named shapes and on random input", async () => {
  const piece = fc.record({
    step: fc.constantFrom(2, 2, 2, 2, 2, 3, 9, 1, 0),
    epoch: fc.constantFrom(3, 5, 5, 5, 5, 5, 6, -1),
    isLegacy: fc.nat(7),
  });
  const fetched = fc.tuple(
    fc.array(piece, { maxLength: 5 }),
    fc.array(fc.tuple(fc.nat(499), fc.nat(7)), { maxLength: 1 }),
    fc.nat(1500),
    fc.nat(12),
  );
  const random = fc.sample(fetched, { seed: 7, numRuns: 1500 }).map(([pieces, flips, cut, logEndOffset]) => {
    let offset = 8;
    const whole = join(
      pieces.map(({ step, epoch, isLegacy }) =>
        isLegacy === 0 ? message({ offset: (offset += step) }) : smallBatch((offset += step), { epoch }),
      ),
    );
    for (const [at, bit] of flips) whole[at] ^= 1 << bit;
    return { bytes: whole.subarray(0, cut), logEndOffset };
  });
  const cases = [...APPEND_CASES.map(([, bytes]) => ({ bytes, logEndOffset: 10 })), ...random];
  const root = scratch({
    cases: cases.map(({ bytes, logEndOffset }) => `${logEndOffset} 5 ${bytes.toString("base64")}\n`).join(""),
  });
  const kafka = await runDriver("FollowerAppend", [joinPath(root, "cases"), root], {});

  const reasons = new Set();
  for (const [at, { bytes, logEndOffset }] of cases.entries()) {
    const ours = validateAppend(bytes, { logEndOffset, leaderEpoch: 5 });
    reasons.add(ours.rest?.reason);
    const outcome = {
      acceptedBytes: ours.acceptedBytes,
      logEndOffset: `${ours.logEndOffset}`,
      exception: ours.rest?.exception ?? null,
    };
    // Kafka lists the records in its message for misplaced offsets, and throws something else if one is damaged.
    const failedToList =
      /offset/.test(ours.rest?.reason) &&
      kafka[at].exception !== null &&
      decodeBatches(bytes).findings.some(({ code }) => !/offset/.test(code));
    if (failedToList) outcome.exception = kafka[at].exception;
    expect(outcome, `at ${logEndOffset}: ${bytes.toString("hex")}`).toEqual(kafka[at]);
  }
  expect(reasons.size).toBe(10);
});

it("BatchBuilder's uncompressed bytes equal those of Kafka's builder", async () => {
  const field = fc.option(fc.uint8Array({ maxLength: 200 }));
  const time = fc.oneof(fc.bigInt(-1n, 2n ** 62n), fc.bigInt(1_700_000_000_000n, 1_700_000_100_000n));
  const headers = fc.array(fc.record({ key: fc.string({ unit: "grapheme" }), value: field }), { maxLength: 3 });
  const record = fc.record({
    step: fc.integer({ min: 1, max: 300 }),
    timestamp: time,
    key: field,
    value: field,
    headers,
  });
  const producer = fc.record({ id: fc.bigInt(0n, 2n ** 62n), epoch: fc.nat(0x7fff), sequence: fc.nat() });
  const fields = {
    baseOffset: fc.bigInt(0n, 2n ** 62n),
    leaderEpoch: fc.integer({ min: -1 }),
    records: fc.array(record),
    producer,
    transactional: fc.boolean(),
    logAppendTime: fc.bigInt(0n, 2n ** 50n),
  };
  const batches = fc
    .sample(fc.record(fields, { requiredKeys: ["baseOffset", "leaderEpoch", "records"] }), { seed: 8, numRuns: 400 })
    .map((batch) => {
      let offset = batch.baseOffset - 1n;
      return {
        ...batch,
        transactional: batch.producer && batch.transactional,
        records: batch.records.map((fields) => ({ ...fields, offset: (offset += BigInt(fields.step)) })),
      };
    });
  const json = JSON.stringify(batches, (_, value) =>
    typeof value === "bigint"
      ? `${value}`
      : value instanceof Uint8Array
        ? Buffer.from(value).toString("base64")
        : value,
  );
  const kafka = await runDriver("BuildBatches", [joinPath(scratch({ json }), "json")], {});
  const ours = batches.map((batch) =>
    batch.records.reduce((builder, fields) => builder.append(fields), new BatchBuilder(batch)).build(),
  );
  expect(ours.map((bytes) => Buffer.from(bytes).toString("base64"))).toEqual(kafka);
});

it("a real broker accepts and serves what the accumulator writes, in every codec", async () => {
  const broker = await startBroker();
  onTestFinished(() => broker.dispose());
  await runKafkaTool("org.apache.kafka.tools.TopicCommand", [
    "--bootstrap-server",
    broker.bootstrap,
    "--create",
    "--topic",
    "ours",
  ]);
  const [host, port] = broker.bootstrap.split(":");
  const socket = connect(Number(port), host);
  onTestFinished(() => socket.destroy());
  const sized = (...parts) => join(int(4, join(parts).length), parts);
  const produce = async (batch) => {
    socket.write(
      sized(
        int(2, 0),
        int(2, 7),
        int(4, 1),
        int(2, -1),
        int(2, -1),
        int(2, 1),
        int(4, 9000),
        int(4, 1),
        int(2, 4),
        "ours",
        int(4, 1),
        int(4, 0),
        sized(batch),
      ),
    );
    const [response] = await once(socket, "data");
    return response.readInt16BE(26);
  };

  // A caller's compressors, which only store.
  const little = (sizeBytes, value) => int(sizeBytes, value).reverse();
  const compressors = {
    snappy: (records) =>
      join(
        Uint8Array.of((records.length % 128) + 128, records.length >> 7, 61 << 2),
        little(2, records.length - 1),
        records,
      ),
    lz4: (records) =>
      join(Buffer.from("04224d18604082", "hex"), little(4, 0x8000_0000 + records.length), records, little(4, 0)),
  };
  const written = ["none", "gzip", "zstd", "snappy", "lz4"].flatMap((codec) => {
    const accumulator = new BatchAccumulator({ codec, compress: compressors[codec], maxBatchBytes: 3000 });
    const values = Array.from({ length: 60 }, (_, at) =>
      at === 30 && ["gzip", "zstd"].includes(codec) ? "x".repeat(90_000) : `${codec} ${at} `.repeat(12),
    );
    return [
      ...values.flatMap((value, at) =>
        accumulator.append({ key: at % 3 ? `k${at}` : null, value, headers: [{ key: "é", value: null }] }),
      ),
      ...accumulator.flush(),
    ];
  });
  for (const batch of written) expect(await produce(Buffer.from(batch).fill(0, 0, 8))).toBe(0);

  const sent = written
    .flatMap((bytes) => decodeBatches(bytes).batches[0].records())
    .map((record, offset) => recordAsKafka({ ...record, offset }));
  expect(await consume(broker, { topic: "ours", partition: 0, from: 0 })).toEqual({
    offsets: sent.map(({ offset }) => offset),
    error: null,
  });
  const stored = await readWithKafka(joinPath(broker.logDir, "ours-0"));
  expect([sent.length, new Set(stored.map(({ codec }) => codec)).size, dataRecords(stored)]).toEqual([300, 5, sent]);
});
