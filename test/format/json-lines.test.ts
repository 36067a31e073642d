import fc from "fast-check";
import { expect, it } from "vitest";
import { decodeBatches } from "../../src/api/index.js";
import { jsonLines } from "../../src/format/batch/record-text.js";
import { printableJson } from "../../src/text/escape.js";
import { batch } from "../support/batches.js";

const bothWays = (fields, topic = "t") => {
  const [found] = decodeBatches(batch(fields)).batches;
  const format = jsonLines({ topic, partition: 0 }, "auto");
  const quick = format.allRecords(found);
  return [
    quick && Buffer.from(quick).toString(),
    found
      .records()
      .map((record) => format.record(record, found))
      .join(""),
  ];
};

it("has the kernel write the lines that JavaScript writes", () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\a {}~\n\r\té大😀—'), maxLength: 70, size: "max" });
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
    expect(quick).toBe((byte >= 0x20 && byte < 0x7f) || [9, 10, 13].includes(byte) ? slow : null);
  }
  expect(bothWays({}, "t".repeat(600))[0]).toBeNull();
  expect(bothWays({ records: [{ headers: Array(5000).fill(["", ""]) }] })[0]).toBeNull();
});

it("takes every character that JavaScript prints as it is, and no other", () => {
  const points = Array.from({ length: 0x11000 - 0x80 }, (_, at) => 0x80 + at).concat(0x10ffff);
  const characters = points
    .filter((point) => point < 0xd800 || point > 0xdfff)
    .map((point) => String.fromCodePoint(point));
  const plain = characters.filter((character) => printableJson(character) === character);
  const [quick, slow] = bothWays({ records: [{ value: plain.join("") }] });
  expect(quick === slow).toBe(true);
  for (const value of characters.filter((character) => printableJson(character) !== character))
    expect(bothWays({ records: [{ value }] })[0]).toBeNull();
});

it.each(["c0af", "c2", "c241", "e08080", "e282", "eda080", "edbfbf", "f08f8080", "f4908080", "f888808080", "c3a9a9"])(
  "leaves %s, which is not UTF-8, to JavaScript at any place",
  (hex) => {
    for (let lead = 0; lead < 18; lead++) {
      const key = Buffer.concat([Buffer.alloc(lead, "a"), Buffer.from(hex, "hex")]);
      // The value's length then looks like a continuation of the key's last character.
      expect(bothWays({ records: [{ key, value: "v".repeat(70) }] })[0]).toBeNull();
    }
  },
);
