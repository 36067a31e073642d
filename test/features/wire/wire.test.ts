import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { DamageError, decodeFetchResponse, decodeProduceRequest, fetchedRecords } from "../../../src/api/index.js";
import { int, join, message, wrapper } from "../../support/batches.js";
import { flipBit } from "../../support/damage.js";
import { batchAsKafka } from "../../support/kafka-reading.js";

const FRAMES = readdirSync("test/fixtures/wire")
  .filter((file) => file.endsWith(".bin"))
  .map((file) => ({
    name: file.slice(0, -4),
    bytes: readFileSync(`test/fixtures/wire/${file}`),
    ...JSON.parse(readFileSync(`test/fixtures/wire/${file.replace(/bin$/, "json")}`, "utf8")),
  }));
const frame = (wanted) => FRAMES.find(({ name }) => name === wanted);
const decode = ({ api, bytes, version }) =>
  api === "fetch" ? decodeFetchResponse(bytes, version) : decodeProduceRequest(bytes);
const firstPartition = (name) => decode(frame(name)).topics[0].partitions[0];
const sized = (...parts) => join(int(4, join(parts).length), parts);

it("has a real frame of every version", () => {
  expect(
    ["fetch", "produce"].map(
      (api) => new Set(FRAMES.filter((found) => found.api === api).map(({ version }) => version)).size,
    ),
  ).toEqual([19, 14]);
});

it.each(FRAMES)("reads $name as Kafka does", (expected) => {
  const { correlationId, topics } = decode(expected);
  const asKafka = ({ partition, errorCode, highWatermark, bytes, batches, findings }) => {
    expect(findings).toEqual([]);
    const fetched = errorCode === undefined ? {} : { errorCode, highWatermark: `${highWatermark}` };
    return { partition, ...fetched, recordsSize: bytes.length, batches: batches.map((batch) => batchAsKafka(batch)) };
  };
  expect(expected).toMatchObject({
    correlationId,
    topics: topics.map((topic) => ({ ...topic, partitions: topic.partitions.map(asKafka) })),
  });
});

it.each(["fetch-2.8-v12-magic0", "fetch-2.8-v12-magic1"])("gives 100 of 100 keys and values from %s", (name) => {
  expect(
    fetchedRecords(firstPartition(name)).filter(({ key, value }) => key?.length > 0 && value?.length > 0),
  ).toHaveLength(100);
});

it("takes a partial last batch as normal", () => {
  const { bytes, consumedBytes, findings } = firstPartition("fetch-4.4-v12-partial");
  expect([consumedBytes < bytes.length, findings]).toEqual([true, []]);
});

it("filters aborted transactions, and offsets below the one fetched", () => {
  const partition = firstPartition("fetch-4.4-v12-read-committed");
  const { batches, abortedTransactions } = frame("fetch-4.4-v12-read-committed").topics[0].partitions[0];
  const isAborted = (batch) =>
    abortedTransactions.some(({ producerId, firstOffset }) => {
      const end = batches.find(
        (later) => later.control && later.producerId === producerId && Number(later.baseOffset) > Number(firstOffset),
      );
      return (
        batch.producerId === producerId &&
        Number(batch.baseOffset) >= Number(firstOffset) &&
        Number(batch.baseOffset) < Number(end.baseOffset)
      );
    });
  const expected = batches
    .filter((batch) => !batch.control && !isAborted(batch))
    .flatMap(({ records }) => records.map(({ offset }) => BigInt(offset)));
  expect(expected.length).toBeLessThan(fetchedRecords(partition).length);
  expect(fetchedRecords(partition, { isolation: "read_committed" }).map(({ offset }) => offset)).toEqual(expected);
  expect(fetchedRecords(partition, { fromOffset: 1 })[0].offset).toBe(1n);
});

it("reads tagged fields, and steps over unknown ones", () => {
  const tags = [
    int(1, 3),
    int(2, 0x000d),
    int(4, 7),
    int(8, 90),
    int(1, 0),
    int(2, 0x0109),
    int(4, 2),
    int(4, 8),
    int(1, 0),
    int(2, 0x0902),
    "??",
  ];
  const partition = join(int(4, 5), int(2, 6), Buffer.alloc(24), int(1, 0), int(4, -1), int(1, 0), tags);
  const { topics } = decodeFetchResponse(
    sized(int(4, 1), int(1, 0), Buffer.alloc(10), int(2, 0x0202), "t", int(1, 2), partition, int(2, 0)),
    12,
  );
  expect(topics).toMatchObject([
    {
      name: "t",
      partitions: [
        {
          partition: 5,
          divergingEpoch: { epoch: 7, endOffset: 90n },
          currentLeader: { leaderId: 2, leaderEpoch: 8 },
          snapshotId: null,
          batches: [],
        },
      ],
    },
  ]);
});

it("reads an old producer's messages, whose offsets mean nothing yet", () => {
  const records = join(message(), message(), wrapper({ offset: 0, inner: [0, 1, 2] }));
  const request = sized(
    int(2, 0),
    int(2, 2),
    int(4, 9),
    int(2, -1),
    int(2, 1),
    int(4, 500),
    int(4, 1),
    int(2, 1),
    "t",
    int(4, 1),
    int(4, 0),
    sized(records),
  );
  const { batches, findings } = decodeProduceRequest(request).topics[0].partitions[0];
  expect([batches.flatMap((batch) => batch.records()).length, findings]).toEqual([5, []]);
});

it("names the versions that fit a frame", () => {
  const finding = (call) => {
    try {
      return call();
    } catch (error) {
      return error.finding;
    }
  };
  expect(finding(() => decodeFetchResponse(frame("fetch-4.4-v8").bytes, 12))).toMatchObject({
    code: "bad-frame",
    details: { versionsThatFit: [7, 8, 9, 10] },
  });
  expect(finding(() => decodeProduceRequest(frame("produce-v9").bytes, 8)).message).toMatch(/It fits version 9\./);
  expect(() => decodeFetchResponse(frame("fetch-4.4-v8").bytes, 19)).toThrow(/^version must be/);
});

it("reports a bad CRC in a frame, and refuses to pass over it", () => {
  const { bytes, version } = frame("fetch-4.4-v12");
  const [partition] = decodeFetchResponse(flipBit(bytes.length - 30)(bytes), version).topics[0].partitions;
  expect(partition.findings).toMatchObject([{ code: "crc-mismatch" }]);
  expect(() => fetchedRecords(partition)).toThrow(DamageError);
});

it("answers any damage to a frame with a result or a finding", () => {
  const property = fc.property(
    fc.constantFrom(...FRAMES),
    fc.array(fc.tuple(fc.nat(90), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff)), { maxLength: 5 }),
    (original, edits) => {
      const bytes = Buffer.from(original.bytes);
      for (const [at, byte] of edits) bytes[at] = byte;
      try {
        expect(decode({ ...original, bytes }).topics).toBeInstanceOf(Array);
      } catch (error) {
        expect(error.finding?.code).toBe("bad-frame");
      }
    },
  );
  fc.assert(property, { seed: 5, numRuns: 1000 });
});
