import fc from "fast-check";
import { expect, it } from "vitest";
import { decodeBatches } from "../../src/api/index.js";
import { jsonLines } from "../../src/format/batch/record-text.js";
import { batch } from "../support/batches.js";

const bothWays = (fields, topic = "t") => {
  const [found] = decodeBatches(batch(fields)).batches;
  const format = jsonLines({ topic, partition: 0 }, "auto");
  return [
    format.allRecords(found),
    found
      .records()
      .map((record) => format.record(record, found))
      .join(""),
  ];
};

it("has the kernel write the lines that JavaScript writes", () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\a {}~'), maxLength: 70, size: "max" });
  const field = fc.option(text);
  const records = fc.array(
    fc.record({
      key: field,
      value: field,
      timeDelta: fc.integer(),
      headers: fc.array(fc.tuple(text, field), { maxLength: 3 }),
    }),
    { minLength: 1 },
  );
  const fields = fc.record({
    records,
    offset: fc.bigInt(0n, 2n ** 62n),
    time: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  });
  fc.assert(
    fc.property(fields, (found) => {
      const [quick, slow] = bothWays(found, "é");
      expect(quick).toBe(slow);
    }),
    { seed: 4, numRuns: 200 },
  );
});

it("leaves every other byte, at any place, to JavaScript", () => {
  for (let byte = 0; byte < 256; byte++) {
    const value = Buffer.alloc(1 + (byte % 40), "a").fill(byte, byte % 40);
    const [quick, slow] = bothWays({ records: [{ value }] });
    expect(quick).toBe(byte >= 0x20 && byte < 0x7f ? slow : null);
  }
  expect(bothWays({}, "t".repeat(600))[0]).toBeNull();
  expect(bothWays({ records: [{ headers: Array(5000).fill(["", ""]) }] })[0]).toBeNull();
});
