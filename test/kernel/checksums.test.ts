import fc from "fast-check";
import { expect, it } from "vitest";
import { crc32, crc32c } from "../../src/kernel/checksums.js";
import { Walker } from "../../src/kernel/walker.js";
import { bitwiseCrc, CASTAGNOLI, IEEE } from "../support/batches.js";
import { seededBytes } from "../support/damage.js";

const data = seededBytes(600_000);
const KINDS = [
  { name: "CRC-32C", crc: crc32c, polynomial: CASTAGNOLI, check: 0xe3069283 },
  { name: "CRC-32", crc: crc32, polynomial: IEEE, check: 0xcbf43926 },
];

it.each(KINDS)("$name gives the published check value", ({ crc, check }) => {
  expect(crc(Buffer.from("123456789"))).toBe(check);
});

it.each(KINDS)("$name equals a bitwise one at every length through both folds", ({ crc, polynomial }) => {
  let expected = 0;
  for (let length = 0; length <= 24_000; length++) {
    if (crc(data.subarray(0, length)) !== expected) expect.fail(`wrong at length ${length}`);
    expected = bitwiseCrc([data[length]], polynomial, expected);
  }
  expect(crc(data)).toBe(bitwiseCrc(data, polynomial));
});

it.each(KINDS)("$name equals a bitwise one at any alignment, from any register", ({ polynomial }) => {
  const walker = Walker.acquire();
  walker.window.set(data);
  const lengths = fc.oneof(fc.nat(2000), fc.nat(40_000), fc.integer({ min: 262_100, max: 262_600 }));
  const property = fc.property(fc.nat(64), lengths, fc.nat(0xffff_ffff), (from, length, previous) => {
    const expected = bitwiseCrc(data.subarray(from, from + length), polynomial, previous);
    expect(walker.checksum(polynomial === CASTAGNOLI, from, length, previous)).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it("names a wrong argument", () => {
  expect(() => crc32c("abc")).toThrow(new TypeError("bytes must be a Uint8Array, not string"));
  expect(() => crc32c(data, -1)).toThrow(RangeError);
});
