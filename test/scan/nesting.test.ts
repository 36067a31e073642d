import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { decodeBatches } from "../../src/api/index.js";
import { batch, int, join, marker, message, smallBatch, smallSegment } from "../support/batches.js";
import { all, cutAt, flipBit, garble, overwrite, zero } from "../support/damage.js";
import { brief, checkBytes } from "../support/findings.js";

// The outer batch is at 200 and holds offsets 4 to 9. What it carries has offsets that would fit there.
const carried = smallSegment(2, 5);
const outerOf = (value) => batch({ offset: 4, records: [{ value: "pad".repeat(9) }, { value }, {}, {}, {}, {}] });
const around = (outer) => join(smallSegment(2), outer, smallSegment(2, 10));
const enveloped = join("envelope:", carried, ":end");

it.each([
  ["a flipped bit", carried, flipBit(270), "crc-mismatch", ""],
  ["a zeroed header", carried, zero(200, 25), "zero-hole", ""],
  ["a damaged length", carried, flipBit(208, 7), "bad-length", ""],
  ["a flipped bit, in an envelope", enveloped, flipBit(270), "crc-mismatch", ""],
  [
    "a flipped bit, with a cut batch last",
    join(carried, smallBatch(9).subarray(0, 70)),
    flipBit(270),
    "crc-mismatch",
    "",
  ],
  ["zeros up to the value itself", carried, zero(200, 102), "zero-hole", " undecided"],
  ["foreign bytes into the first carried batch", carried, garble(200, 150), "foreign-bytes", " undecided"],
])("takes no batch from a value after %s", async (_, value, damage, code, doubt) => {
  const outer = outerOf(value);
  const { batches, findings } = await checkBytes(damage(around(outer)), { baseOffset: 0n });
  expect([batches, ...findings.map(brief)]).toEqual([4, `${code} 200+${outer.length} lost 4..9${doubt}`]);
  if (doubt) expect(findings[0].message).toContain("the bytes do not show");
});

it.each([carried, enveloped])("takes no batch from the value of a torn last batch", async (value) => {
  const bytes = around(outerOf(value));
  for (let end = 300; end < 530; end++) {
    expect(await checkBytes(cutAt(end)(bytes), { baseOffset: 0n }), `cut at ${end}`).toMatchObject({
      verdict: "healthy",
      batches: 2,
    });
  }
});

it.each([
  ["a flipped bit", flipBit(55), ""],
  ["a flipped bit in the value's length", flipBit(67), " undecided"],
  ["a zeroed header", zero(35, 25), " undecided"],
])("takes no message from a legacy value after %s", async (_, damage, doubt) => {
  const bytes = join(
    message(),
    message({ offset: 1, value: message({ offset: 1, value: "carried" }) }),
    message({ offset: 2 }),
  );
  const { batches, findings } = await checkBytes(damage(bytes), { baseOffset: 0n });
  expect(batches).toBe(2);
  expect(findings.map(brief)).toEqual([expect.stringMatching(new RegExp(` 35\\+75 lost 1..1${doubt}$`))]);
});

it("does not take a number in a value for the length of what follows", async () => {
  const bytes = join(Array.from({ length: 9 }, (_, offset) => message({ offset, value: int(4, 76) })));
  const { batches, findings } = await checkBytes(all(zero(38, 20))(bytes), { baseOffset: 0n });
  expect([batches, ...findings.map(brief)]).toEqual([8, "zero-hole 38+38 lost 1..1"]);
});

it("delivers no message from a legacy value, whichever bit of its host's header flips", async () => {
  const carriedMessages = join([0, 1, 2].map((offset) => message({ offset })));
  const host = message({ offset: 1, key: "k", value: carriedMessages });
  const bytes = join(
    message(),
    host,
    [2, 3, 4].map((offset) => message({ offset })),
  );
  for (let bit = 64; bit < 35 * 8; bit++) {
    const { batches, findings } = await checkBytes(flipBit(35 + (bit >> 3), bit & 7)(bytes), { baseOffset: 0n });
    expect([batches, findings], `bit ${bit}`).toMatchObject([4, [{ position: 35, sizeBytes: host.length }]]);
  }
  for (let end = 36; end < 35 + host.length; end++)
    expect(decodeBatches(bytes.subarray(0, end)), `cut at ${end}`).toMatchObject({ consumedBytes: 35, findings: [] });
});

it("trusts a host whose magic is damaged, if its length lands", async () => {
  const outer = outerOf(smallSegment(3, 4));
  const { batches } = await checkBytes(all(flipBit(216), flipBit(590))(around(outer)), { baseOffset: 0n });
  expect(batches).toBe(4);
});

it("keeps the batches that a damaged length jumps over, when that batch has other damage too", async () => {
  const { findings } = await checkBytes(all(overwrite(108, int(4, 488)), flipBit(190))(smallSegment(9)), {
    baseOffset: 0n,
  });
  expect(findings).toMatchObject([{ position: 100, sizeBytes: 100 }]);
});

it("takes no message from a damaged magic 0 wrapper that stored it unchanged", async () => {
  const stored = (offset) =>
    message({
      offset: offset + 1,
      magic: 0,
      attributes: 1,
      value: gzipSync(join([offset, offset + 1].map((inner) => message({ offset: inner, magic: 0 }))), { level: 0 }),
    });
  const size = stored(0).length;
  const { batches } = await checkBytes(garble(size, 50)(join([0, 2, 4].map(stored))), { baseOffset: 0n });
  expect(batches).toBe(2);
});

it.each([
  ["between batches", smallSegment(1), smallSegment(1, 5)],
  ["first in its segment", [], smallSegment(1, 5)],
  ["before the last batch", smallSegment(1), []],
])("does not take the end of a marker %s for the length of what follows", async (_, before, after) => {
  // Coordinator epoch 1 and no headers read as the number 256.
  const value = join(int(2, 0), int(4, 1));
  const damaged = marker({ offset: 2, producerId: 7, records: [{ key: int(4, 0), value }] });
  const next = batch({ offset: 3, records: [{ value: "x".repeat(178) }, {}] });
  expect(next.length).toBe(256);
  const bytes = zero(before.length, 25)(join(before, damaged, next, after));
  const { findings } = await checkBytes(bytes, { baseOffset: before.length > 0 ? 0n : 2n });
  expect(findings.map(brief)).toEqual([`zero-hole ${before.length}+78 lost 2..2`]);
});
