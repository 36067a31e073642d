import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { BatchBuilder, DamageError, decodeBatches, readBatches, readRecords } from "../../../src/api/index.js";
import { openFile } from "../../../src/api/node.js";
import { batch, int, join, marker, message, smallBatch, smallSegment, TIME, wrapper } from "../../support/batches.js";
import { append, cutAt, flipBit, zero } from "../../support/damage.js";
import { FIXTURES, fixture, inChunks, scratch } from "../../support/files.js";
import { brief } from "../../support/findings.js";
import { batchAsKafka, collect, dataRecords, recordAsKafka } from "../../support/kafka-reading.js";

const offsetsOf = async (input, options) =>
  (await collect(readRecords(input, options))).map(({ offset }) => Number(offset));
const wholeLog = ({ directory, files }) => join(files.map((file) => readFileSync(`${directory}/${file}`)));
const upTo = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);

it("has fixtures in all three formats and five codecs", () => {
  expect(new Set(FIXTURES.flatMap(({ batches }) => batches.map(({ magic, codec }) => `${magic} ${codec}`))).size).toBe(
    13,
  );
});

it.each(FIXTURES)("reads $name from Kafka $version as Kafka does", async ({ directory, files, batches }) => {
  for (const file of files) {
    const path = `${directory}/${file}`;
    const expected = batches.filter((batch) => batch.file === file);
    expect((await collect(readBatches(await openFile(path)))).map((batch) => batchAsKafka(batch, file))).toEqual(
      expected,
    );
    expect(decodeBatches(readFileSync(path)).batches.map((batch) => batchAsKafka(batch, file))).toEqual(expected);
    expect((await collect(readRecords(inChunks(readFileSync(path), [700, 3])))).map(recordAsKafka)).toEqual(
      dataRecords(expected),
    );
  }
});

describe("shapes that are healthy in the field", () => {
  const rawSnappy = (records) => join(int(1, records.length), int(1, (records.length - 1) << 2), records);
  const zstd = (records) => new BatchBuilder({ codec: "zstd" }).append(records).build();
  it.each([
    [
      "a compacted batch that lost its first and last records",
      batch({ offset: 10, records: [{ delta: 2 }], lastDelta: 5 }),
      [12],
    ],
    [
      "a batch that lost all its records",
      join(batch({ offset: 0, records: [], lastDelta: 4, time: -1 }), batch({ offset: 5 })),
      [5],
    ],
    ["Snappy as one raw block", batch({ attributes: 2, records: [{}, {}], compress: rawSnappy }), [0, 1]],
    ["zstd with more than 1 MiB of output", zstd({ value: "z".repeat(5 << 20) }), [0]],
    [
      "a magic 1 wrapper at 104 with inner offsets 0, 2, 4",
      wrapper({ offset: 104, inner: [0, 2, 4] }),
      [100, 102, 104],
    ],
    [
      "a magic 0 wrapper, whose inner offsets are absolute",
      wrapper({ offset: 104, inner: [100, 104], magic: 0 }),
      [100, 104],
    ],
    ["magic 1, then 2, then 1", join(message(), smallBatch(1), message({ offset: 3 })), [0, 1, 2, 3]],
    [
      "a sequence that wraps",
      join(smallBatch(0, { producerId: 1, sequence: 2 ** 31 - 1 }), smallBatch(2, { producerId: 1, sequence: 1 })),
      [0, 1, 2, 3],
    ],
    ["a preallocated tail", append(Buffer.alloc(99))(smallSegment(1)), [0, 1]],
    ["a write in flight", cutAt(150)(smallSegment(2)), [0, 1]],
    ["nothing at all", Buffer.alloc(0), []],
  ])("reads %s", async (_, bytes, expected) => expect(await offsetsOf(bytes)).toEqual(expected));

  it("keeps 64 bits, negative time deltas, and header keys that are not UTF-8", async () => {
    const bytes = batch({
      offset: 2n ** 62n + 1n,
      time: 2n ** 60n,
      records: [{ timeDelta: 1n - 2n ** 59n, headers: [[[0xff], "v"]] }],
    });
    const [record] = await collect(readRecords(bytes));
    expect(record).toMatchObject({
      offset: 2n ** 62n + 1n,
      timestamp: 2n ** 59n + 1n,
      headers: [{ key: "\ufffd", keyBytes: Uint8Array.of(0xff) }],
    });
  });
});

describe("at damage", () => {
  const holed = zero(100, 100)(smallSegment(4));
  const badRecords = join(smallBatch(0), smallBatch(2, { count: 3 }), smallBatch(4), smallBatch(6));

  it.each([
    ["zero-hole", holed],
    ["bad-records", badRecords],
  ])("throws %s after the records before it, or goes on if asked", async (code, bytes) => {
    const seen = [];
    const error = await (async () => {
      for await (const { offset } of readRecords(bytes)) seen.push(offset);
    })().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(DamageError);
    expect([seen, error.code, brief(error.finding)]).toEqual([[0n, 1n], "damage", `${code} 100+100 lost 2..3`]);
    const findings = [];
    expect(await offsetsOf(bytes, { onFinding: (finding) => findings.push(brief(finding)) })).toEqual([
      0, 1, 4, 5, 6, 7,
    ]);
    expect(findings).toEqual([`${code} 100+100 lost 2..3`]);
  });

  it("gives no record at a damaged offset", async () => {
    expect(await offsetsOf(inChunks(flipBit(105)(smallSegment(4)), [100]), { onFinding() {} })).toEqual([
      0, 1, 4, 5, 6, 7,
    ]);
  });

  it("throws for a cut segment that is known to be sealed, and for a file that is no segment", async () => {
    await expect(offsetsOf(cutAt(150)(smallSegment(2)), { nextBaseOffset: 4 })).rejects.toMatchObject({
      finding: { code: "torn-tail" },
    });
    await expect(offsetsOf(Buffer.from("some text, and no segment at all"))).rejects.toMatchObject({
      finding: { code: "not-a-segment" },
    });
  });

  it("throws when a segment holds offsets outside its stated range", async () => {
    await expect(offsetsOf(smallSegment(3), { nextBaseOffset: 4 })).rejects.toMatchObject({
      finding: { code: "segment-overlap" },
    });
  });

  it("ignores damage outside the wanted offsets", async () => {
    expect(await offsetsOf(holed, { fromOffset: 5, toOffset: 6n })).toEqual([5, 6]);
    expect(await offsetsOf(holed, { toOffset: 1 })).toEqual([0, 1]);
    await expect(offsetsOf(holed, { fromOffset: 3 })).rejects.toThrow(DamageError);
  });

  it("decodeBatches lists findings, stops at a partial batch, and can be fed piece by piece", () => {
    const { batches, consumedBytes, findings } = decodeBatches(cutAt(350)(holed));
    expect([batches.map(({ position }) => position), consumedBytes, findings.map(brief)]).toEqual([
      [0, 200],
      300,
      ["zero-hole 100+100 lost 2..3"],
    ]);
    for (let end = 0; end <= 300; end++) {
      expect(decodeBatches(smallSegment(3, 1000).subarray(0, end)), `cut at ${end}`).toMatchObject({
        consumedBytes: end - (end % 100),
        findings: [],
      });
    }
    expect(() => decodeBatches(badRecords).batches[1].records()).toThrow(DamageError);
    expect(decodeBatches(badRecords, { deep: true }).findings.map(brief)).toEqual(["bad-records 100+100 lost 2..3"]);
  });
});

it("selects by time, record by record", async () => {
  const bytes = join(
    batch({ records: [{ timeDelta: 5 }, { timeDelta: 1 }, { timeDelta: 9 }], maxTime: TIME + 9 }),
    message({ offset: 3, magic: 0 }),
    batch({ offset: 4, time: TIME + 5 }),
  );
  expect(await offsetsOf(bytes, { since: new Date(TIME + 5), until: TIME + 8 })).toEqual([0, 4]);
  expect(await offsetsOf(bytes, { until: TIME + 1 })).toEqual([1]);
});

describe("read_committed", () => {
  const isolation = "read_committed";
  const data = (offset, producerId) => batch({ offset, producerId, sequence: 0, attributes: 0x10 });

  it("gives what a real consumer got", async () => {
    const expected = JSON.parse(
      readFileSync("test/fixtures/kafka-4.4/expected/transactional-0.committed.json", "utf8"),
    ).map(Number);
    const bytes = wholeLog(fixture("transactional-0"));
    expect(expected.length).toBeLessThan((await offsetsOf(bytes)).length);
    expect(await offsetsOf(bytes, { isolation })).toEqual(expected);
    expect(await offsetsOf(inChunks(bytes, [500]), { isolation })).toEqual(expected);
    expect(await offsetsOf(new Blob([bytes]), { isolation, fromOffset: 40 })).toEqual(
      expected.filter((offset) => offset >= 40),
    );
  });

  it("ends at an open transaction, and says so", async () => {
    const findings = [];
    expect(
      await offsetsOf(join(batch(), data(1, 7), batch({ offset: 2 })), {
        isolation,
        onFinding: (finding) => findings.push(finding),
      }),
    ).toEqual([0]);
    expect(findings).toMatchObject([{ code: "open-transaction", details: { producerId: 7n, firstOffset: 1n } }]);
  });

  it("never lets a lost abort marker turn into the next commit", async () => {
    const lostAbort = Buffer.alloc(78);
    const bytes = join(data(0, 7), lostAbort, data(2, 7), marker({ offset: 3, producerId: 7, commit: true }));
    const codes = [];
    expect(await offsetsOf(bytes, { isolation, onFinding: ({ code }) => codes.push(code) })).toEqual([2]);
    expect(codes).toEqual(["transaction-outcome-unknown", "zero-hole"]);
  });
});

describe("resources", () => {
  const logs = ["v2-lz4-0", "v2-zstd-0", "v2-none-0", "v2-gzip-0"].map((name) => fixture(name));

  it("keeps interleaved scans apart, and their values valid", async () => {
    const readers = logs.map((log) => readRecords(inChunks(wholeLog(log), [900])));
    const results = logs.map(() => []);
    for (let isLive = true; isLive; ) {
      const steps = await Promise.all(readers.map((reader) => reader.next()));
      for (const [at, step] of steps.entries()) if (!step.done) results[at].push(step.value);
      isLive = steps.some(({ done }) => !done);
    }
    expect(results.map((records) => records.map(recordAsKafka))).toEqual(
      logs.map(({ batches }) => dataRecords(batches)),
    );
  });

  it("answers calls to next in their order, even when they overlap", async () => {
    const reader = readRecords(inChunks(smallSegment(10), [130]));
    const steps = await Promise.all(upTo(22).map(() => reader.next()));
    expect(steps.map(({ value }) => value && Number(value.offset))).toEqual([...upTo(20), undefined, undefined]);
  });

  it("copies unless told not to", async () => {
    const bytes = smallSegment(1);
    const [copied, viewed] = [true, false].map((copy) => decodeBatches(bytes, { copy }).batches[0].records()[0].value);
    bytes.fill(0);
    expect([copied[0], viewed[0]]).toEqual([0x78, 0]);
    const seen = [];
    for await (const record of readRecords(inChunks(wholeLog(logs[2]), [900]), { copy: false }))
      seen.push(recordAsKafka(record));
    expect(seen).toEqual(dataRecords(logs[2].batches));
  });

  it("releases a stream when the loop is left, or never entered", async () => {
    let cancelled = 0;
    const endless = () => {
      let offset = -2;
      return new ReadableStream({
        pull: (stream) => stream.enqueue(smallBatch((offset += 2))),
        cancel: () => void cancelled++,
      });
    };
    const node = Readable.fromWeb(endless());
    const web = endless();
    for (const input of [web, node]) for await (const _ of readRecords(input)) break;
    await readBatches(endless()).return();
    expect([cancelled, web.locked, node.destroyed]).toEqual([3, false, true]);
  });

  it.runIf(existsSync("/proc/self/fd"))("releases a file when the loop is left, and can read it again", async () => {
    const path = `${scratch({ log: smallSegment(5) })}/log`;
    const isOpen = () =>
      readdirSync("/proc/self/fd").some(
        (fd) => existsSync(`/proc/self/fd/${fd}`) && readlinkSync(`/proc/self/fd/${fd}`) === path,
      );
    const source = await openFile(path);
    expect(isOpen()).toBe(true);
    for await (const _ of readRecords(source)) break;
    expect(isOpen()).toBe(false);
    expect([await offsetsOf(source), isOpen()]).toEqual([upTo(10), false]);
  });

  it("aborts while a stream is silent, and between records", async () => {
    await expect(offsetsOf(new ReadableStream(), { signal: AbortSignal.timeout(10) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    const stop = new AbortController();
    const reader = readRecords(smallSegment(5), { signal: stop.signal });
    await reader.next();
    stop.abort();
    await expect(reader.next()).rejects.toMatchObject({ name: "AbortError" });
    expect(await offsetsOf(smallSegment(1))).toEqual([0, 1]);
  });

  it("reports progress", async () => {
    const seen = [];
    await offsetsOf(smallSegment(3), { onProgress: (progress) => seen.push(progress) });
    expect(seen).toEqual([{ doneBytes: 300, totalBytes: 300 }]);
  });
});

it.each([
  ["input", () => readRecords("path/to/file"), TypeError],
  ["options", () => readRecords(smallBatch(0), null), TypeError],
  ["fromOffset", () => readRecords(smallBatch(0), { fromOffset: -1 }), RangeError],
  ["toOffset", () => readRecords(smallBatch(0), { toOffset: "5" }), TypeError],
  ["since", () => readRecords(smallBatch(0), { since: new Date("nonsense") }), RangeError],
  ["isolation", () => readBatches(smallBatch(0), { isolation: "committed" }), RangeError],
  ["onFinding", () => readBatches(smallBatch(0), { onFinding: true }), TypeError],
  ["signal", () => readBatches(smallBatch(0), { signal: new AbortController() }), TypeError],
  ["bytes", () => decodeBatches(new ArrayBuffer(9)), TypeError],
])("names a wrong %s", (name, call, type) => {
  expect(call).toThrow(type);
  expect(call).toThrow(new RegExp(`^${name} must be`));
});
