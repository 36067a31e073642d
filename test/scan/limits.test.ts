import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { checkSegment } from "../../src/api/index.js";
import { observeSegments } from "../../src/features/check/rules/segments.js";
import { LONE_INPUT } from "../../src/log/places.js";
import { scanSource } from "../../src/scan/drive.js";
import { sourceOf } from "../../src/storage/input.js";
import { batch, bitwiseCrc, CASTAGNOLI, int, join, smallBatch, smallSegment } from "../support/batches.js";
import { flipBit, overwrite, seededBytes, zero } from "../support/damage.js";
import { fixture, inChunks, logName } from "../support/files.js";
import { brief } from "../support/findings.js";

const MIB = 1024 * 1024;

/** Copies of one batch with rising offsets, which no CRC covers. */
function repeated(one, copies, { first = 0, step = 2 } = {}) {
  const bytes = Buffer.alloc(one.length * copies, one);
  for (let copy = 0; copy < copies; copy++) bytes.writeBigInt64BE(BigInt(first + copy * step), copy * one.length);
  return bytes;
}

function readerOf(bytes, onRead) {
  const read = (position, into) => {
    onRead(position, into.length);
    return bytes.copy(into, 0, position, position + into.length);
  };
  return { sizeBytes: bytes.length, read };
}

describe("work stays linear", () => {
  const falseHeader = (length) => overwrite(8, int(4, length))(smallBatch(30).subarray(0, 64));
  it.each([
    ["zeros", () => Buffer.alloc(24 * MIB)],
    ["random bytes", () => seededBytes(24 * MIB)],
    ["false headers that claim 3 MiB each", () => Buffer.alloc(24 * MIB, falseHeader(3 * MIB))],
    [
      "false headers that lead to one another",
      () => repeated(falseHeader(3 * MIB - 12), (24 * MIB) / 64, { first: 20, step: 0 }),
    ],
  ])("in %s, and the batches after them are found", async (_, filler) => {
    const large = batch({ records: [{ value: seededBytes(50_000) }, {}] });
    const bytes = join(smallSegment(10), filler(), repeated(large, 70, { first: 100 }));
    let readBytes = 0;
    const { batches, findings } = await checkSegment(
      readerOf(bytes, (_, sizeBytes) => (readBytes += sizeBytes)),
      { baseOffset: 0n },
    );
    expect(batches).toBe(80);
    expect(findings).toMatchObject([{ position: 1000, sizeBytes: 24 * MIB, lostOffsets: { first: 20n, last: 99n } }]);
    expect(readBytes).toBeLessThan(14 * bytes.length);
  });

  it("when every other length is damaged", async () => {
    const bytes = repeated(batch({ records: [{ value: "x".repeat(4000) }, {}] }), 4000);
    for (let at = 0; at < bytes.length; at += bytes.length / 2000) bytes[at + 9] ^= 0x40;
    let readBytes = 0;
    const { batches } = await checkSegment(
      readerOf(bytes, (_, sizeBytes) => (readBytes += sizeBytes)),
      { baseOffset: 0n },
    );
    expect(batches).toBe(2000);
    expect(readBytes).toBeLessThan(40 * bytes.length);
  });
});

it("blames one damaged offset in a long compacted log, wherever it lies", async () => {
  const one = batch({ records: [{ value: "x".repeat(9000) }, {}] });
  for (const index of [1, 470, 1100, 1990]) {
    const bytes = flipBit(index * one.length + 5, 3)(repeated(one, 2000, { step: 5 }));
    const { batches, findings } = await checkSegment(inChunks(bytes, [MIB]), { baseOffset: 0n });
    expect([batches, ...findings.map(brief)]).toEqual([
      1999,
      `bad-base-offset ${index * one.length}+${one.length} lost ${index * 5 - 3}..${index * 5 + 4}`,
    ]);
  }
});

it("reads a large Blob as it does a buffer, going back where it must", async () => {
  const bytes = zero(3 * MIB, 5000)(flipBit(700_000)(repeated(smallBatch(0), 90_000)));
  const expected = await checkSegment(bytes);
  expect([expected.findings.length, await checkSegment(new Blob([bytes]))]).toEqual([2, expected]);
});

it("reads a stream past a hole larger than its look-back", async () => {
  const bytes = join(smallSegment(2), Buffer.alloc(40 * MIB), smallSegment(2, 10));
  expect((await checkSegment(inChunks(bytes, [65_536]))).findings.map(brief)).toEqual([
    `zero-hole 200+${40 * MIB} lost 4..9`,
  ]);
});

it("stops at the limit on findings, and says so", async () => {
  const bytes = repeated(batch({ records: [{ value: "x".repeat(9930) }, {}] }), 1000);
  for (let at = 80; at < bytes.length; at += bytes.length / 500) bytes[at] ^= 0xff;
  const range = { baseOffset: 0n, endOffset: 2000n };
  const scan = await scanSource(sourceOf(bytes), { ...range, maxFindings: 10 });
  const observations = observeSegments({ ...LONE_INPUT, segments: [{ file: null, hasIndex: false, ...range, scan }] });
  expect(observations.at(-1)).toMatchObject({ fact: { code: "limit-reached" }, position: scan.stoppedAt.position });
  expect(scan.stoppedAt.position).toBeLessThan(bytes.length);
  expect(observations.filter(({ lostOffsets }) => lostOffsets && lostOffsets.last - lostOffsets.first !== 1n)).toEqual(
    [],
  );
});

describe("a bad sector", () => {
  const bytes = smallSegment(200);
  const failing = (code, from, to) =>
    readerOf(bytes, (position, sizeBytes) => {
      if (position < to && from < position + sizeBytes) throw Object.assign(new Error(code), { code });
    });

  it("is a finding, and the scan goes on", async () => {
    const { batches, findings } = await checkSegment(failing("EIO", 8200, 8700), { baseOffset: 0n });
    expect([batches, ...findings.map(brief)]).toEqual([158, "unreadable-sector 8100+4200 lost 162..245"]);
  });

  it("is never a write in flight", async () => {
    expect((await checkSegment(failing("EIO", 19_999, 20_000))).findings.map(brief)).toEqual([
      "unreadable-sector 16300+3700 lost 326..?",
    ]);
  });

  it("is not assumed from other errors", async () => {
    await expect(checkSegment(failing("ECONNRESET", 0, 1))).rejects.toThrow("ECONNRESET");
  });
});

it("does not report zeros that a broker fills during the scan", async () => {
  const whole = smallSegment(3000);
  const bytes = zero(20_000, 280_000)(whole);
  const reader = readerOf(bytes, (position) => position > 0 && whole.copy(bytes));
  expect(await checkSegment(reader)).toMatchObject({ verdict: "healthy", batches: 3000, findings: [] });
});

describe("a file that is no segment", () => {
  const tar = join(overwrite(257, "ustar")(overwrite(0, "logs/x.log")(Buffer.alloc(512))), smallSegment(5));
  const redpandaFields = join(int(4, 100).reverse(), Buffer.alloc(8), int(1, 1), seededBytes(44));
  const redpanda = join(int(4, bitwiseCrc(redpandaFields, CASTAGNOLI)).reverse(), redpandaFields, seededBytes(39));
  it.each([
    ["text", "[2025-01-01 00:00:00,000] INFO Kafka Server started\n".repeat(40)],
    ["text", "hi\n"],
    ["gzip", gzipSync(smallSegment(5))],
    ["tar", tar],
    ["offset-index", readFileSync(`${fixture("orders-0").directory}/${logName(0, ".index")}`)],
    ["redpanda", redpanda],
    ["image", join(Buffer.from("ffd8ffe0", "hex"), seededBytes(900))],
    ["unknown", seededBytes(100_000)],
    ["zeros", Buffer.alloc(900)],
    ["empty", ""],
  ])("is named as %s", async (kind, data) => {
    expect(await checkSegment(Buffer.from(data))).toMatchObject({
      verdict: "incomplete",
      batches: 0,
      findings: [{ code: "not-a-segment", details: { kind } }],
    });
  });

  it("is not one whose batches are all damaged", async () => {
    expect((await checkSegment(flipBit(70)(flipBit(170)(smallSegment(2))))).findings.map(brief)).toEqual([
      "crc-mismatch 0+200 lost 0..3",
    ]);
  });
});

it("keeps the first 16 gaps of a segment", async () => {
  const bytes = join(Array.from({ length: 20 }, (_, at) => batch({ offset: 2 * at })));
  const { gaps } = await scanSource(sourceOf(bytes), { baseOffset: 0n });
  expect(gaps.map(({ fromOffset }) => fromOffset)).toEqual(Array.from({ length: 16 }, (_, at) => BigInt(2 * at + 1)));
});
