import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import {
  batch,
  int,
  join,
  marker,
  message,
  record,
  smallBatch,
  smallSegment,
  TIME,
  wrapper,
} from "../support/batches.js";
import { all, append, cutAt, flipBit, garble, insert, overwrite, seededBytes, zero } from "../support/damage.js";
import { brief, checkBytes } from "../support/findings.js";

const findingsOf = async (bytes, options) =>
  (await checkBytes(bytes, { baseOffset: 0n, ...options })).findings.map(brief);
const segment = smallSegment(10);
const zeros = Buffer.alloc(5000);

describe("in the middle of a segment", () => {
  it.each([
    ["a flipped payload bit", flipBit(370), ["crc-mismatch 300+100 lost 6..7"]],
    ["three bad batches in a row", all(flipBit(370), flipBit(470), flipBit(570)), ["crc-mismatch 300+300 lost 6..11"]],
    [
      "two bad batches apart",
      all(flipBit(370), flipBit(570)),
      ["crc-mismatch 300+100 lost 6..7", "crc-mismatch 500+100 lost 10..11"],
    ],
    ["zeroed batches", zero(300, 200), ["zero-hole 300+200 lost 6..9"]],
    ["zeros across a header", zero(350, 100), ["zero-hole 300+200 lost 6..9"]],
    ["zeros at the start", zero(0, 150), ["zero-hole 0+200 lost 0..3"]],
    [
      "one batch between two holes",
      all(zero(300, 100), zero(500, 100)),
      ["zero-hole 300+100 lost 6..7", "zero-hole 500+100 lost 10..11"],
    ],
    ["foreign bytes", garble(300, 130), ["foreign-bytes 300+200 lost 6..9"]],
    [
      "one batch between foreign bytes",
      all(garble(300, 99), garble(500, 99, 2)),
      ["foreign-bytes 300+100 lost 6..7", "warning unconfirmed-batches 400+null", "foreign-bytes 500+100 lost 10..11"],
    ],
    ["inserted text", insert(300, "hello, world"), ["foreign-bytes 300+12"]],
    ["half a batch, then all of it", insert(300, segment.subarray(300, 370)), ["torn-write 300+70"]],
    ["a length past the end", flipBit(308, 6), ["bad-length 300+100 lost 6..7"]],
    ["a negative length", flipBit(308, 7), ["bad-length 300+100 lost 6..7"]],
    ["a shorter length", flipBit(311, 3), ["bad-length 300+100 lost 6..7"]],
    ["a length that lands on a later batch", overwrite(308, int(4, 288)), ["bad-length 300+100 lost 6..7"]],
    ["magic 3", overwrite(316, [3]), ["bad-magic 300+100 lost 6..7"]],
    ["magic 0 on a current batch", overwrite(316, [0]), ["bad-magic 300+100 lost 6..7"]],
    ["an offset far too high", flipBit(302), ["bad-base-offset 300+100 lost 6..7"]],
    ["an offset one too high", flipBit(307), ["bad-base-offset 300+100 lost 6..7"]],
    ["a zeroed offset", zero(300, 8), ["bad-base-offset 300+100 lost 6..7"]],
    ["a negative offset", flipBit(300, 7), ["bad-base-offset 300+100 lost 6..7"]],
    ["the first offset too high", flipBit(5), ["bad-base-offset 0+100 lost 0..1"]],
    ["two damaged offsets in a row", all(flipBit(305), flipBit(404)), ["bad-base-offset 300+200 lost 6..9"]],
    ["a batch written twice", insert(400, segment.subarray(300, 400)), ["offset-regression 400+100"]],
    ["three batches written twice", insert(500, segment.subarray(200, 500)), ["offset-regression 500+300"]],
    [
      "a misdirected block of later batches",
      overwrite(300, smallSegment(2, 5000)),
      ["offset-regression 300+200 lost 6..9"],
    ],
    [
      "a misdirected block that is not aligned",
      overwrite(330, smallSegment(3, 5000).subarray(60, 290)),
      ["torn-write 300+300 lost 6..11"],
    ],
    ["one epoch too high", flipBit(314), ["leader-epoch-falls 300+100"]],
    ["a negative epoch", flipBit(312, 7), ["leader-epoch-falls 300+100"]],
    ["epoch -1 between real ones", overwrite(312, int(4, -1)), ["warning leader-epoch-falls 300+100"]],
  ])("reports %s", async (_, damage, expected) => {
    expect(await findingsOf(damage(segment))).toEqual(expected);
  });

  it("locates a flipped bit, in the body and in the CRC itself", async () => {
    for (const [bytes, position] of [
      [segment, 370],
      [segment, 318],
      [join(message(), message({ offset: 1 })), 20],
    ]) {
      const { findings } = await checkBytes(flipBit(position, 5)(bytes), { baseOffset: 0n });
      expect(findings[0].details.flippedBit).toEqual({ position, bit: 5 });
    }
  });

  it("gives the neighbours' times, and the alignment of zeros", async () => {
    const [finding] = (await checkBytes(zero(4096, 4096)(smallSegment(100)))).findings;
    expect(finding).toMatchObject({
      lostTime: { after: BigInt(TIME + 78), before: BigInt(TIME + 164) },
      resumeOffset: 164n,
    });
    expect(finding.message).toContain("whole 4 KiB blocks");
  });
});

describe("at the end of a segment", () => {
  it.each([
    ["zeros", append(zeros), "info preallocated-tail 1000+5000", "zero-hole 1000+5000"],
    ["zeroed batches", zero(800, 200), "info preallocated-tail 800+200", "zero-hole 800+200 lost 16..19"],
    ["a cut batch", cutAt(970), "warning torn-tail 900+70", "torn-tail 900+70 lost 18..19"],
    ["a cut header", cutAt(910), "warning torn-tail 900+10", "torn-tail 900+10 lost 18..19"],
    [
      "half a batch, then zeros",
      all(cutAt(970), append(zeros)),
      "warning torn-tail 900+5070",
      "torn-tail 900+5070 lost 18..19",
    ],
    ["a flipped bit", flipBit(980), "crc-mismatch 900+100 lost 18..19", "crc-mismatch 900+100 lost 18..19"],
    ["a length past the end", flipBit(909), "bad-length 900+100 lost 18..19", "bad-length 900+100 lost 18..19"],
    [
      "an offset far too high",
      flipBit(902),
      "bad-base-offset 900+100 lost 18..19",
      "bad-base-offset 900+100 lost 18..19",
    ],
    ["text", append("not a batch, by any means"), "foreign-bytes 1000+25 lost 20..?", "foreign-bytes 1000+25"],
    [
      "another segment's batches",
      all(zero(800, 30), overwrite(900, smallBatch(2 ** 33))),
      "zero-hole 800+200 lost 16..?",
      "zero-hole 800+200 lost 16..19",
    ],
  ])("reports %s, as the last and as a sealed one", async (_, damage, last, sealed) => {
    expect(await findingsOf(damage(segment))).toEqual([last]);
    expect(await findingsOf(damage(segment), { nextBaseOffset: 20n })).toEqual([sealed]);
  });

  it.each([
    ["a flipped bit", flipBit(980), "crc-mismatch"],
    ["a length past the end", flipBit(908, 5), "bad-length"],
    ["a length into the zeros", flipBit(910), "bad-length"],
    ["magic 3", overwrite(916, [3]), "bad-magic"],
  ])("does not let preallocated zeros hide %s", async (_, damage, code) => {
    expect(await findingsOf(join(damage(segment), zeros))).toEqual([
      `${code} 900+100 lost 18..19`,
      "info preallocated-tail 1000+5000",
    ]);
  });

  it("does not take a marker's own zeros for a torn write", async () => {
    const bytes = garble(1030, 4)(join(segment, marker({ offset: 20, producerId: 1, commit: false }), zeros));
    expect(await findingsOf(bytes)).toEqual(["crc-mismatch 1000+78 lost 20..20", "info preallocated-tail 1078+5000"]);
  });

  it("does not let a torn tail hide the damage before it", async () => {
    expect(await findingsOf(all(flipBit(880), cutAt(970))(segment))).toEqual([
      "crc-mismatch 800+100 lost 16..?",
      "warning torn-tail 900+70",
    ]);
  });

  it("takes no bound from a damaged last batch whose offset does not follow", async () => {
    expect(await findingsOf(all(flipBit(905), flipBit(980), flipBit(981))(segment))).toEqual([
      "crc-mismatch 900+100 lost 18..?",
    ]);
  });

  it("does not take a codec's own last zeros for a torn write", async () => {
    const packed = smallBatch(20, { attributes: 1, compress: gzipSync });
    expect((await findingsOf(garble(1075, 5)(join(segment, packed, zeros))))[0]).toMatch(/^crc-mismatch/);
  });

  it("blames only the second-last batch for its offset", async () => {
    expect(await findingsOf(flipBit(805)(segment))).toEqual(["bad-base-offset 800+100 lost 16..17"]);
  });

  it("calls every cut of the last batch healthy", async () => {
    for (let end = 901; end < 1000; end++) {
      for (const tail of [[], zeros]) {
        expect(
          await checkBytes(join(segment.subarray(0, end), Buffer.from(tail)), { baseOffset: 0n }),
          `cut at ${end}`,
        ).toMatchObject({ verdict: "healthy" });
      }
    }
  });
});

describe("a segment's range", () => {
  it.each([
    ["overlap with the next", segment, { nextBaseOffset: 16n }, ["segment-overlap 800+200"]],
    ["offsets below the name", segment, { baseOffset: 4n }, ["offset-below-base 0+200"]],
    ["overflow", join(segment, smallSegment(2, 2 ** 31 + 6)), {}, ["offset-overflow 1000+200"]],
    [
      "overflow by one batch",
      join(segment, smallBatch(2 ** 31 + 6)),
      { nextBaseOffset: 2n ** 32n },
      ["offset-overflow 1000+100"],
    ],
    [
      "offsets that go back at the end",
      join(segment, smallSegment(2, 4)),
      {},
      ["offset-regression 1000+200 lost 20..?"],
    ],
    [
      "the highest offsets",
      join([4n, 2n].map((below) => smallBatch(2n ** 63n - below))),
      { baseOffset: undefined },
      [],
    ],
  ])("reports %s", async (_, bytes, options, expected) => {
    expect(await findingsOf(bytes, options)).toEqual(expected);
  });

  const compacted = join([3, 20, 40, 60, 61 + 30].map((offset) => smallBatch(offset)));
  it.each([
    ["nothing for gaps", (bytes) => bytes, []],
    ["an upper bound for a hole", zero(200, 100), ["zero-hole 200+100 lost 22..59"]],
    ["the one batch whose removal restores order", flipBit(206), ["bad-base-offset 200+100 lost 22..59"]],
    ["both, when either could be wrong", overwrite(200, int(8, 61)), ["bad-base-offset 200+200 lost 22..90 undecided"]],
  ])("in a compacted log reports %s", async (_, damage, expected) => {
    expect(await findingsOf(damage(compacted))).toEqual(expected);
  });
});

describe("legacy messages", () => {
  const wrappers = [4, 9, 14, 19].map((offset) => wrapper({ offset, inner: [0, 1, 2, 3, 4] }));
  const size = wrappers[0].length;

  it("opens the wrapper after a hole for its first offset", async () => {
    expect(await findingsOf(zero(size, size)(join(wrappers)))).toEqual([`zero-hole ${size}+${size} lost 5..9`]);
  });

  it("finds a wrapper whose offset is one too low only when deep", async () => {
    const bytes = flipBit(size + 7)(join(wrappers));
    expect(await findingsOf(bytes)).toEqual([]);
    expect(await findingsOf(bytes, { deep: true })).toEqual([`bad-base-offset ${size}+${size} lost 5..9`]);
  });

  it("opens a segment's first and last wrappers, whose offsets no neighbour vouches for", async () => {
    expect(await findingsOf(flipBit(3 * size + 7)(join(wrappers)), { nextBaseOffset: 20n })).toEqual([
      `bad-base-offset ${3 * size}+${size} lost 15..19`,
    ]);
    expect(await findingsOf(flipBit(7, 2)(join(wrappers)))).toEqual([`bad-base-offset 0+${size} lost 0..4`]);
  });

  it("keeps what follows a partial entry", async () => {
    const journal = join([0, 1, 2, 3].map((offset) => message({ offset, magic: 0, value: "0123456789" })));
    expect(await findingsOf(insert(36, journal.subarray(36, 66))(journal))).toEqual(["torn-write 36+30"]);
  });
});

describe("under a good CRC", () => {
  const inner = (change) =>
    message({ offset: 3, attributes: 1, value: gzipSync(change(join(message(), message({ offset: 1 })))) });
  const two = (fields) => smallBatch(2, fields);
  it.each([
    ["a count too high", two({ count: 3 }), "bad-records", "record 3 is declared and missing"],
    ["a count too low", two({ count: 1 }), "bad-records", "bytes follow the 1 declared records"],
    ["a count of two billion", two({ count: 2 ** 31 - 1 }), "bad-records", "record 3 is declared and missing"],
    ["a record too long", two({ payload: record().subarray(0, -1) }), "bad-records", "the length of record 1"],
    ["an endless varint", two({ payload: Buffer.alloc(30, 0xff) }), "bad-records", "the length of record 1"],
    ["a value too long", two({ payload: overwrite(5, [0x7e])(record()) }), "bad-records", "the fields of record 1"],
    ["a negative header count", two({ payload: overwrite(7, [1])(record()) }), "bad-records", "the fields of record 1"],
    ["deltas that repeat", two({ records: [{ delta: 1 }, { delta: 1 }] }), "bad-records", "the offset of record 2"],
    [
      "a delta past the last",
      two({ records: [{}, { delta: 2 }], lastDelta: 1 }),
      "bad-records",
      "the offset of record 2",
    ],
    ["data that is not compressed", two({ attributes: 1 }), "bad-compression", "not a gzip stream"],
    ["a wrong inner CRC", inner(flipBit(69)), "bad-records", "the CRC of inner record 2"],
    ["a cut inner message", inner(cutAt(60)), "bad-records", "the length of record 2"],
    ["an empty wrapper", inner(cutAt(0)), "bad-records", "record 1 is declared and missing"],
  ])("only a deep check finds %s", async (_, bad, code, reason) => {
    const bytes = join(smallBatch(0), bad, smallBatch(4));
    expect(await checkBytes(bytes)).toMatchObject({ verdict: "healthy", depth: "batches", batches: 3, findings: [] });
    const deep = await checkBytes(bytes, { deep: true });
    expect(deep).toMatchObject({ verdict: "damaged", depth: "records", batches: 2 });
    expect(deep.findings.map(brief)).toEqual([`${code} 100+${bad.length} lost 2..3`]);
    expect(deep.findings[0].message).toContain(reason);
  });

  it("any check finds a codec that does not exist, and a negative count", async () => {
    const bytes = join(smallBatch(0, { attributes: 6 }), smallBatch(2, { count: -1 }), smallBatch(4));
    expect(await findingsOf(bytes)).toEqual(["bad-compression 0+100 lost 0..1", "bad-records 100+100 lost 2..3"]);
  });

  it("calls a batch past the limit incomplete, and no loss", async () => {
    const bomb = batch({ attributes: 1, records: [{ value: Buffer.alloc(100_000) }], compress: gzipSync });
    const { verdict, findings } = await checkBytes(bomb, { deep: true, maxBatchBytes: 50_000 });
    expect([verdict, ...findings.map(brief)]).toEqual(["incomplete", `warning batch-too-large 0+${bomb.length}`]);
  });
});

describe("a batch larger than the window", () => {
  const large = batch({ offset: 2, records: [{ value: seededBytes(2_500_000) }, {}] });
  const bytes = join(smallBatch(0), large, smallBatch(4));
  it.each([
    ["intact", (same) => same, []],
    ["with a flipped bit", flipBit(2_400_000), [`crc-mismatch 100+${large.length} lost 2..3`]],
    ["after a hole", zero(0, 100), ["zero-hole 0+100 lost 0..1"]],
  ])("is checked %s", async (_, damage, expected) => {
    for (const deep of [false, true]) expect(await findingsOf(damage(bytes), { deep })).toEqual(expected);
  });
});
