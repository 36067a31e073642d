import { readFileSync } from "node:fs";
import { deflateRawSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { xxhash32 } from "hash-wasm";
import { describe, expect, it } from "vitest";
import { CODECS, decompress } from "../../src/codec/codecs.js";
import { inflate, inflatePortably } from "../../src/codec/inflate.js";
import { int, join } from "../support/batches.js";
import { flipBit, seededBytes, zero } from "../support/damage.js";
import { fixture } from "../support/files.js";
import { ZSTD_FRAMES } from "../support/zstd-frames.js";

function decode(codec, input, { maxBytes = 1 << 26, magic = 2 } = {}) {
  const decoded = decompress(CODECS.indexOf(codec), Buffer.from(input), maxBytes, magic);
  return "failure" in decoded
    ? (decoded.reason ?? decoded.failure)
    : Buffer.from(decoded.stablePayload()).toString("latin1");
}
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const little = (value) => int(4, value).reverse();

describe("gzip", () => {
  const member = gzipSync("abc");
  const named = join(hex("1f8b0808000000000003"), "name\0", member.subarray(10));
  it.each([
    ["one member", member, "abc"],
    ["two members", join(member, gzipSync("def")), "abcdef"],
    ["a header with a name", named, "abc"],
    ["trailing bytes, which Java ignores", join(member, "junk"), "abc"],
    ["a wrong checksum", flipBit(member.length - 6)(member), "the gzip checksum or size is wrong"],
    ["a cut trailer", member.subarray(0, -1), "the gzip stream is cut short"],
    ["cut data", member.subarray(0, 12), "the gzip data does not decode"],
    ["no header", "abc", "its data is not a gzip stream"],
  ])("reads %s", (_, input, expected) => expect(decode("gzip", input)).toBe(expected));

  it("inflates the same with the host's zlib and without", () => {
    const plain = join(seededBytes(300), "abc".repeat(40_000));
    const packed = join(deflateRawSync(plain), "rest");
    const outcome = (result) =>
      "failure" in result ? result : [Buffer.from(result.output).toString("base64"), result.consumedBytes];
    expect(outcome(inflatePortably(packed, plain.length))).toEqual([plain.toString("base64"), packed.length - 4]);
    expect(inflatePortably(packed, plain.length - 1)).toEqual({ failure: "too-large" });
    for (let at = 0; at < packed.length; at += 3) {
      for (const input of [flipBit(at, at % 8)(packed), packed.subarray(0, at)]) {
        expect(outcome(inflatePortably(input, 1 << 20))).toEqual(outcome(inflate(input, 1 << 20)));
      }
    }
  });
});

describe("Snappy", () => {
  // "ab", then a copy of six bytes from two back.
  const block = hex("08 04 6162 09 02");
  const header = hex("82534e4150505900 00000001 00000001");
  const framed = join(header, int(4, block.length), block);
  it.each([
    ["one raw block", block, "abababab"],
    [
      "two- and four-byte distances and a long literal",
      join(hex("44 f0 3f"), "a".repeat(64), hex("06 0100 07 01000000")),
      "a".repeat(68),
    ],
    ["xerial frames", framed, "abababab"],
    ["xerial streams one after another, and a short rest", join(framed, framed, "xy"), "ab".repeat(8)],
    ["a cut frame", framed.subarray(0, -1), "the Snappy stream is cut short"],
    ["a copy from before the start", hex("08 04 6162 09 03"), "a Snappy block does not decode"],
    ["a size of 4 GiB", hex("ffffffff0f 04 6162"), "a Snappy block declares more than it can hold"],
  ])("reads %s", (_, input, expected) => expect(decode("snappy", input)).toBe(expected));
});

describe("LZ4", () => {
  // "ab", a match of six bytes from two back, "!".
  const block = hex("22 6162 0200 10 21");
  const hash = async (bytes) => Number.parseInt(await xxhash32(bytes), 16);
  const frame = async (descriptor, ...rest) =>
    join(hex("04224d18"), hex(descriptor), int(1, ((await hash(hex(descriptor))) >> 8) & 0xff), ...rest);
  const body = join(little(block.length), block, little(0));

  it("ignores the header checksum in magic 0 only", async () => {
    const quirky = join(hex("04224d18 60 40 1a"), body);
    expect(await frame("6040")).toEqual(hex("04224d18 60 40 82"));
    expect(decode("lz4", quirky, { magic: 0 })).toBe("abababab!");
    expect(decode("lz4", quirky, { magic: 1 })).toBe("the LZ4 header checksum is wrong");
  });

  it("takes the options that Kafka takes", async () => {
    const stored = seededBytes(50);
    const checked = join(little(0x8000_0000 + 50), stored, little(await hash(stored)), little(0));
    expect(decode("lz4", await frame("6c70 0900000000000000", body, little(123), "after"))).toBe("abababab!");
    expect(decode("lz4", await frame("7040", checked))).toBe(stored.toString("latin1"));
    expect(decode("lz4", await frame("7040", flipBit(9)(checked)))).toBe("an LZ4 block checksum is wrong");
    expect(decode("lz4", await frame("4040", body))).toMatch(/linked/);
    expect(decode("lz4", await frame("6140", body))).toBe("the LZ4 header is invalid");
    expect(decode("lz4", await frame("6040", body.subarray(0, -4)))).toBe("the LZ4 frame is cut short");
  });
});

describe("zstd", () => {
  // No content size; each block repeats one byte 128 KiB times.
  const frame = (blocks) => join(hex("28b52ffd 00 58"), Array(blocks).fill(hex("020010 61")), hex("010000"));
  it("reads more than it first makes room for, and several frames", () => {
    expect(decode("zstd", join(frame(40), frame(1)))).toHaveLength(41 * 128 * 1024);
  });
  it("tells a block that overflows any output from frames that need more", () => {
    // One literal, then three matches of 65,539 bytes: more than a block's 128 KiB.
    const overlong = hex("28b52ffd 00 58 750000 0861 03 54 01 00 34 000000000000 01");
    expect(decode("zstd", overlong, { maxBytes: 1 << 17 })).toBe("a zstd block holds more than a block can");
    const skipped = hex("5a2a4d18 02000000 ffff");
    const sized = hex("28b52ffd 20 03 1b0000 61");
    expect(decode("zstd", join(skipped, sized, frame(40)))).toHaveLength(3 + 40 * 128 * 1024);
  });
  it("takes no damage to a small real frame for a large batch", () => {
    const { directory, batches } = fixture("v2-zstd-0");
    const outcomes = new Set();
    for (const { file, position, size } of batches) {
      const packed = readFileSync(`${directory}/${file}`).subarray(position + 61, position + size);
      for (let at = packed.length - 60; at < packed.length; at++) outcomes.add(decode("zstd", zero(at, 2)(packed)));
    }
    expect([outcomes.has("too-large"), outcomes.has("a zstd block holds more than a block can")]).toEqual([
      false,
      true,
    ]);
  });
  it.each(ZSTD_FRAMES)("agrees with Kafka's reader on %s", (_, isRead, payload) => {
    expect(decode("zstd", payload).includes("vvv")).toBe(isRead);
  });
  it("refuses trailing bytes, and legacy batches", () => {
    expect(decode("zstd", join(frame(1), "junk junk"))).toMatch(/does not decode/);
    expect(decode("zstd", frame(1), { magic: 1 })).toBe("magic 1 has no zstd");
  });
});

describe.each(CODECS.slice(1))("%s from a real producer", (codec) => {
  const { directory, batches } = fixture(`v2-${codec}-0`);
  const { file, position, size } = batches[0];
  const packed = readFileSync(`${directory}/${file}`).subarray(position + 61, position + size);

  it("stops at the cap", () => {
    const sizeBytes = decode(codec, packed).length;
    expect(decode(codec, packed, { maxBytes: sizeBytes })).toHaveLength(sizeBytes);
    expect(decode(codec, packed, { maxBytes: sizeBytes - 1 })).toBe("too-large");
  });

  it("survives any damage, and decodes rightly afterwards", () => {
    const expected = decode(codec, packed);
    const edits = fc.array(fc.tuple(fc.nat(packed.length - 1), fc.nat(255)), { maxLength: 4 });
    const property = fc.property(edits, fc.nat(packed.length * 2), (changes, cut) => {
      const damaged = Buffer.from(packed.subarray(0, cut));
      for (const [at, byte] of changes) damaged[at] = byte;
      decode(codec, damaged);
      expect(decode(codec, packed)).toBe(expected);
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});
