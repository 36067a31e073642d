import { once } from "node:events";
import { readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { describe, expect, it } from "vitest";
import { checkingStream, checkSegment, readRecords, toJson } from "../../../src/api/index.js";
import { batch, join, smallSegment } from "../../support/batches.js";
import { append, cutAt, flipBit } from "../../support/damage.js";
import { fixture, inChunks, logName } from "../../support/files.js";
import { collect } from "../../support/kafka-reading.js";

const SEGMENT = readFileSync(`${fixture("orders-0").directory}/${logName(0)}`);
const codesOf = ({ verdict, findings }) => [verdict, ...findings.map(({ code }) => code)].join(" ");

it.each([
  ["a whole file", smallSegment(3), "healthy", "healthy"],
  ["a cut batch", cutAt(250)(smallSegment(3)), "healthy torn-tail", "damaged torn-tail"],
  ["zeros at the end", append(Buffer.alloc(99))(smallSegment(3)), "healthy preallocated-tail", "damaged zero-hole"],
  ["nothing", Buffer.alloc(0), "incomplete not-a-segment", "damaged not-a-segment no-batches"],
  ["nothing, under a segment's name", new File([], logName(7)), "incomplete not-a-segment", "damaged no-batches"],
  ["text", Buffer.from("hello\n".repeat(99)), "incomplete not-a-segment", "damaged not-a-segment no-batches"],
  ["a name above its offsets", new File([smallSegment(3)], logName(50)), "healthy", "damaged offset-below-base"],
  [
    "a name past the greatest offset",
    new File([smallSegment(3)], `${"9".repeat(20)}.log`),
    "healthy",
    "damaged offset-below-base",
  ],
  ["a name below its offsets, as after compaction", new File([smallSegment(3, 60)], logName(50)), "healthy", "healthy"],
])("judges %s as it stands, and as sealed", async (_, input, open, sealed) => {
  expect([codesOf(await checkSegment(input)), codesOf(await checkSegment(input, { sealed: true }))]).toEqual([
    open,
    sealed,
  ]);
});

describe("release: false", () => {
  it("lets a Node stream flow again after an abort while it waits", async () => {
    const stream = new PassThrough();
    stream.write(smallSegment(1));
    await expect(checkSegment(stream, { release: false, signal: AbortSignal.timeout(20) })).rejects.toThrow();
    const rest = once(stream.resume(), "data");
    stream.end("rest");
    expect(String(await rest)).toBe("rest");
  });

  it("rejects when a Node stream is destroyed, and does not take that for its end", async () => {
    const stream = new PassThrough();
    stream.write(smallSegment(1));
    setTimeout(() => stream.destroy(), 10);
    await expect(checkSegment(stream, { release: false })).rejects.toThrow("closed before its end");
  });

  it("unlocks a web stream when a loop is left", async () => {
    let [offset, isCancelled] = [0, false];
    const pull = (queue) => queue.enqueue(smallSegment(500, 1000 * offset++));
    const stream = new ReadableStream({ pull, cancel: () => (isCancelled = true) });
    for await (const _ of readRecords(stream, { release: false })) break;
    expect([stream.locked, isCancelled]).toEqual([false, false]);
  });
});

describe("checkingStream", () => {
  async function pass(chunks, options) {
    const [check, passed] = [checkingStream(options), []];
    const sink = new WritableStream({ write: (chunk) => void passed.push(chunk) });
    const error = await ReadableStream.from(chunks)
      .pipeThrough(check)
      .pipeTo(sink)
      .catch((thrown) => thrown);
    return { error, passed: join(passed), result: await check.result.catch(({ message }) => message) };
  }

  it.each([[[1 << 20]], [[700, 0, 3]]])("passes a good file on unchanged, in chunks of %j", async (sizes) => {
    const { error, passed, result } = await pass(inChunks(SEGMENT, sizes));
    expect([error, passed.equals(SEGMENT), result]).toEqual([undefined, true, await checkSegment(SEGMENT)]);
  });

  it.each([
    ["torn-tail", cutAt(SEGMENT.length - 1)],
    ["crc-mismatch", flipBit(SEGMENT.length - 1)],
    ["not-a-segment", () => Buffer.alloc(0)],
  ])("never passes on the whole of a file with %s", async (code, edit) => {
    const bytes = edit(SEGMENT);
    const { error, passed, result } = await pass([bytes.subarray(0, 999), bytes.subarray(999), Buffer.alloc(0)]);
    expect([error.finding.code, result.verdict]).toEqual([code, "damaged"]);
    expect(passed.length).toBeLessThan(1000);
  });

  it("passes on what it checked, though the writer reuses its buffer", async () => {
    const [check, room] = [checkingStream(), Buffer.alloc(4096)];
    const [passed, writer] = [collect(check.readable), check.writable.getWriter()];
    for (let at = 0; at < SEGMENT.length; at += room.length)
      await writer.write(room.subarray(0, SEGMENT.copy(room, 0, at)));
    await writer.close();
    expect(join(await passed).equals(SEGMENT)).toBe(true);
  });

  it("refuses another kind of file without taking all of it", async () => {
    const chunks = Array(2000).fill(Buffer.concat([Buffer.from([0x1f, 0x8b, 8]), Buffer.alloc(9999, 0xff)]));
    const { error, passed } = await pass(chunks);
    expect([error.finding.code, passed.length < 5e6]).toEqual(["not-a-segment", true]);
  });

  it("ends its check when the source fails, or the signal fires", async () => {
    async function* failing() {
      yield smallSegment(2);
      throw new Error("reset");
    }
    expect(await pass(failing())).toMatchObject({ error: { message: "reset" }, result: "reset" });
    const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    expect((await pass(silent, { signal: AbortSignal.timeout(10) })).error.name).toBe("TimeoutError");
  });
});

it("writes a record's bytes as dump does", async () => {
  const bytes = batch({ records: [{ key: "\ufeffk", value: Buffer.from([0xff]), headers: [["h", "\x1b"]] }] });
  const { value: record } = await readRecords(bytes).next();
  expect(JSON.parse(toJson({ record, buffer: Buffer.from("b") }))).toMatchObject({
    record: { key: "\ufeffk", value: { base64: "/w==" }, headers: [{ key: "h", value: "\x1b" }] },
    buffer: "b",
  });
});
