// The writer is held to the bytes that real brokers and clients wrote.

import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { decodeBatches, decodeFetchResponse } from "../../src/api/index.js";
import { ByteWriter } from "../../src/base/byte-writer.js";
import { CONTROL_MESSAGES, decodeControl } from "../../src/format/batch/control-records.js";
import { schemaOf } from "../../src/format/messages/declare.js";
import { parseFetchFrame, parseProduceFrame } from "../../src/format/messages/frame.js";
import { decodeRecord, encodeRecord, tableOf } from "../../src/format/messages/internal-records.js";
import { METADATA_RECORDS } from "../../src/format/messages/metadata-schemas.js";
import { FETCH_RESPONSE, PRODUCE_REQUEST } from "../../src/format/messages/wire-schemas.js";
import { writeMessage } from "../../src/format/messages/writer.js";
import { int, join } from "../support/batches.js";
import { FIXTURES } from "../support/files.js";

const hex = (bytes) => bytes && Buffer.from(bytes).toString("hex");
const written = (message, version, value) =>
  writeMessage(new ByteWriter(), schemaOf(message), version, value).written();

it.each(FIXTURES.filter(({ name }) => name.startsWith("__")))(
  "writes the records of $version $name again",
  ({ name, directory, files }) => {
    const table = tableOf(name.replace(/-\d+$/, ""));
    const batches = files.flatMap((file) => decodeBatches(readFileSync(`${directory}/${file}`)).batches);
    expect(batches.length).toBeGreaterThan(0);
    for (const batch of batches) {
      for (const stored of batch.records()) {
        if (batch.control) {
          const { type, version, fields } = decodeControl(stored);
          expect(hex(written(CONTROL_MESSAGES[type], version, fields))).toBe(hex(stored.value));
          continue;
        }
        const { name: type, key, value = null, version } = decodeRecord(table, stored);
        const again = encodeRecord(table, type, { key, value, version });
        expect([hex(again.key), hex(again.value)], type).toEqual([hex(stored.key), hex(stored.value)]);
      }
    }
  },
);

it("writes the body of every captured frame again", () => {
  const names = readdirSync("test/fixtures/wire").filter((name) => name.endsWith(".bin"));
  expect(names.length).toBeGreaterThan(40);
  for (const name of names) {
    const [frame, version] = [readFileSync(`test/fixtures/wire/${name}`), Number(/-v(\d+)/.exec(name)[1])];
    const body = name.startsWith("fetch")
      ? written(FETCH_RESPONSE, version, parseFetchFrame(frame, version))
      : written(PRODUCE_REQUEST, version, parseProduceFrame(frame, version));
    expect(hex(body), name).toBe(hex(frame.subarray(-body.length)));
  }
});

it.each([
  ["Topic", { topicId: "short" }, 0, "topicId must be a uuid"],
  ["Topic", { name: null }, 0, "name must not be null"],
  ["Topic", { name: "x".repeat(40_000) }, 0, "the length of name"],
  ["Topic", {}, 1, "no version 1"],
  ["FeatureLevel", { featureLevel: 70_000 }, 0, "featureLevel must be a whole number"],
  ["ProducerIds", { nextProducerId: 2n ** 63n }, 0, "nextProducerId must be a whole number"],
  ["Partition", { directories: ["A".repeat(22)] }, 0, "version 0 has no field directories"],
])("refuses to write a %s that would not read back", (name, value, version, message) => {
  expect(() => encodeRecord(METADATA_RECORDS, name, { value, version })).toThrow(message);
});

// A real broker's frames have the same number in many fields, so this one is spelled out with a different one in each.
it("puts every field of a Fetch response in its place", () => {
  const tag = (number, ...fields) => join([int(1, number), int(1, join(fields).length + 1)], fields, int(1, 0));
  const partition = join(
    [int(4, 5), int(2, 6), int(8, 7), int(8, 8), int(8, 9)],
    [int(1, 2), int(8, 10), int(8, 11), int(1, 0)],
    [int(4, 12), int(1, 1), int(1, 3)],
    [tag(0, int(4, 13), int(8, 14)), tag(1, int(4, 15), int(4, 16)), tag(2, int(8, 17), int(4, 18))],
  );
  const endpoints = [int(1, 2), int(4, 19), int(1, 2), Buffer.from("h"), int(4, 20), int(1, 2), Buffer.from("r")];
  const body = join(
    [int(4, 1), int(1, 0), int(4, 2), int(2, 3), int(4, 4)],
    [int(1, 2), Buffer.alloc(16, 0xff), int(1, 2), partition, int(1, 0)],
    [int(1, 1), tag(0, ...endpoints)],
  );
  expect(decodeFetchResponse(join(int(4, body.length), body), 16)).toMatchObject({
    correlationId: 1,
    throttleTimeMs: 2,
    errorCode: 3,
    sessionId: 4,
    topics: [
      {
        topicId: "_____________________w",
        partitions: [
          {
            partition: 5,
            errorCode: 6,
            highWatermark: 7n,
            lastStableOffset: 8n,
            logStartOffset: 9n,
            abortedTransactions: [{ producerId: 10n, firstOffset: 11n }],
            preferredReadReplica: 12,
            divergingEpoch: { epoch: 13, endOffset: 14n },
            currentLeader: { leaderId: 15, leaderEpoch: 16 },
            snapshotId: { endOffset: 17n, epoch: 18 },
          },
        ],
      },
    ],
    nodeEndpoints: [{ nodeId: 19, host: "h", port: 20, rack: "r" }],
  });
});
