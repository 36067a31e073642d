import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { BatchAccumulator, BatchBuilder, decodeBatches } from "../../src/api/index.js";
import { join } from "../support/batches.js";
import { seededBytes } from "../support/damage.js";
import { fixture } from "../support/files.js";

const decode = (batches) => decodeBatches(join(batches), { deep: true }).batches;
const valuesOf = (batches) =>
  decode(batches).map((batch) => batch.records().map(({ value }) => Buffer.from(value).toString("latin1")));

describe("BatchBuilder", () => {
  it.each(["v2-none-0", "edge-values-0", "orders-0", "transactional-0"])(
    "writes the uncompressed batches of %s as Kafka did",
    (name) => {
      const { directory, files } = fixture(name);
      const batches = decode(files.map((file) => readFileSync(`${directory}/${file}`))).filter(
        ({ codec, control }) => codec === "none" && !control,
      );
      expect(batches.length).toBeGreaterThan(5);
      for (const batch of batches) {
        const {
          baseOffset,
          leaderEpoch,
          transactional,
          producerId: id,
          producerEpoch: epoch,
          baseSequence: sequence,
        } = batch;
        const builder = new BatchBuilder({
          baseOffset,
          leaderEpoch,
          transactional,
          producer: id < 0n ? undefined : { id, epoch, sequence },
        });
        for (const record of batch.records()) builder.append(record);
        expect(Buffer.from(builder.build()).toString("hex")).toBe(Buffer.from(batch.bytes).toString("hex"));
      }
    },
  );

  it.each(["gzip", "zstd"])("compresses with %s", (codec) => {
    const bytes = new BatchBuilder({ codec })
      .append({ value: "a".repeat(9000) })
      .append({ value: "b" })
      .build();
    expect([bytes.length < 200, decode([bytes])[0].codec, valuesOf([bytes])]).toEqual([
      true,
      codec,
      [["a".repeat(9000), "b"]],
    ]);
  });

  it("gives no bytes when empty, and is unchanged by a bad record", () => {
    const builder = new BatchBuilder({ baseOffset: 5 });
    expect(builder.build()).toHaveLength(0);
    const before = builder.append({ value: "a", timestamp: 1 }).build();
    expect(() => builder.append({ value: "b", headers: [{ key: "k", value: 7 }] })).toThrow(
      /^a header's value must be/,
    );
    expect(() => builder.append({ offset: 5 })).toThrow(/^offset must be/);
    expect(() => builder.append({ timestamp: -2 })).toThrow(/^timestamp must be/);
    expect(builder.build()).toEqual(before);
  });

  it("refuses settings that Kafka would", () => {
    expect(() => new BatchBuilder({ codec: "lz4" })).toThrow(/^compress must be given/);
    expect(() => new BatchBuilder({ transactional: true })).toThrow(/^producer must be given/);
    expect(() => new BatchBuilder({ producer: { id: 1, epoch: 0 } })).toThrow(/^producer.sequence must be/);
  });
});

describe("BatchAccumulator", () => {
  it("never flushes an empty batch", () => {
    const accumulator = new BatchAccumulator({ maxBatchBytes: 200, codec: "gzip" });
    expect([accumulator.flush(), accumulator.append([])]).toEqual([[], []]);
    expect(valuesOf(accumulator.append({ value: "a".repeat(5000) }))).toEqual([["a".repeat(5000)]]);
    expect(accumulator.flush()).toEqual([]);
  });

  it("takes what fits only when compressed, after what was waiting", () => {
    const accumulator = new BatchAccumulator({ maxBatchBytes: 200, codec: "zstd" });
    accumulator.append({ value: "first" });
    expect(valuesOf(accumulator.append([{ value: "a".repeat(5000) }, { value: "b" }]))).toEqual([
      ["first"],
      ["a".repeat(5000), "b"],
    ]);
  });

  it("refuses what does not fit, with nothing half-written", () => {
    const accumulator = new BatchAccumulator({ maxBatchBytes: 200, codec: "gzip" });
    accumulator.append({ value: "first" });
    expect(() => accumulator.append([{ value: "fits" }, { value: seededBytes(300) }])).toThrow(
      expect.objectContaining({ code: "record-too-large" }),
    );
    expect(() => accumulator.append([{ value: "fits" }, { value: 1 }])).toThrow(TypeError);
    accumulator.append({ value: "second" });
    expect(valuesOf(accumulator.flush())).toEqual([["first", "second"]]);
  });

  it("keeps every record once, in order, in batches within the limit, with sequences that wrap", () => {
    const value = fc.oneof(
      fc.nat(600).map((size) => seededBytes(size, size)),
      fc.nat(3000).map((size) => Buffer.alloc(size)),
    );
    const property = fc.property(
      fc.array(value, { maxLength: 30 }),
      fc.constantFrom("none", "gzip", "zstd"),
      fc.integer({ min: 70, max: 900 }),
      (values, codec, maxBatchBytes) => {
        const accumulator = new BatchAccumulator({
          maxBatchBytes,
          codec,
          baseOffset: 7,
          producer: { id: 1, epoch: 0, sequence: 2 ** 31 - 3 },
        });
        const [written, accepted] = [[], []];
        for (const candidate of values) {
          try {
            written.push(...accumulator.append({ value: candidate, timestamp: 1 }));
            accepted.push(candidate.toString("latin1"));
          } catch (error) {
            expect([error.code, candidate.length + 61 + 9 > maxBatchBytes]).toEqual(["record-too-large", true]);
          }
        }
        written.push(...accumulator.flush());
        expect(valuesOf(written).flat()).toEqual(accepted);
        let count = 0;
        for (const batch of decode(written)) {
          expect([batch.count > 0, batch.sizeBytes <= maxBatchBytes, batch.baseOffset, batch.baseSequence]).toEqual([
            true,
            true,
            BigInt(7 + count),
            (2 ** 31 - 3 + count) % 2 ** 31,
          ]);
          count += batch.count;
        }
      },
    );
    fc.assert(property, { seed: 6, numRuns: 200 });
  });
});
