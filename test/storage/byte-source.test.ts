import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { byteSource, checkSegment } from "../../src/api/index.js";
import { openFile } from "../../src/api/node.js";
import { batch } from "../support/batches.js";
import { seededBytes } from "../support/damage.js";
import { inChunks, scratch } from "../support/files.js";

const MIB = 1024 * 1024;
const first = batch({ records: [{ value: "x".repeat(26) }] });

const OPENERS = {
  buffer: (path) => byteSource(readFileSync(path)),
  Blob: (path) => byteSource(new Blob([readFileSync(path)])),
  "web stream": (path) => byteSource(Readable.toWeb(Readable.from(inChunks(readFileSync(path), [7, 70_000])))),
  "async iterable": (path) => byteSource(inChunks(readFileSync(path), [33, 1, 3 * MIB])),
  file: openFile,
};

async function readAll(source, position = 0, into = new Uint8Array(2000)) {
  return Buffer.from(into.subarray(0, await source.read(position, into)));
}

describe.each(Object.entries(OPENERS))("a source over a %s", (_, open) => {
  const data = seededBytes(1000);
  const small = () => open(join(scratch({ data }), "data"));

  it("stops at 94 bytes of batch in a 100 MiB preallocated file, read through a 5 MiB buffer", async () => {
    const path = join(scratch({ log: first }), "log");
    truncateSync(path, 100 * MIB);
    const source = await open(path);
    const buffer = new Uint8Array(5 * MIB).fill(0xee);
    expect(first.length).toBe(94);
    expect(await readAll(source.slice(0, 94), 0, buffer)).toEqual(first);
    expect(buffer.indexOf(0, 94)).toBe(-1);
    expect(await checkSegment(source.slice(0, 94))).toMatchObject({ verdict: "healthy", batches: 1, findings: [] });
    await source.close();
  });

  it("bounds every kind of slice", async () => {
    const source = await small();
    const reused = new Uint8Array(2000);
    expect(await readAll(source, 0, reused)).toEqual(data);
    expect(await readAll(source.slice(0, 10), 0, reused)).toEqual(data.subarray(0, 10));
    expect(await readAll(source.slice(500, 0))).toHaveLength(0);
    expect(await readAll(source.slice(1000))).toHaveLength(0);
    expect(await readAll(source.slice(100, 50))).toEqual(data.subarray(100, 150));
    expect(await readAll(source.slice(100, 50), 45)).toEqual(data.subarray(145, 150));
    expect(await readAll(source.slice(100, 50), 60)).toHaveLength(0);
    expect(await readAll(source.slice(100, 50).slice(40, 500))).toEqual(data.subarray(140, 150));
    expect(await readAll(source.slice(990, 500))).toEqual(data.subarray(990));
    await source.close();
  });

  it("refuses a slice outside its parent, and a read after closing", async () => {
    const source = await small();
    expect(() => source.slice(100, 50).slice(51)).toThrow(/^position must be/);
    expect(() => source.slice(0, -1)).toThrow(/^sizeBytes must be/);
    await expect(source.read(-1, new Uint8Array(1))).rejects.toThrow(RangeError);
    await source.close();
    await expect(readAll(source)).rejects.toThrow(/closed/);
  });
});

it("refuses to go back further than a stream keeps", async () => {
  const source = byteSource(inChunks(new Uint8Array(40 * MIB), [MIB]));
  await readAll(source, 39 * MIB);
  expect(await readAll(source, 8 * MIB)).toHaveLength(2000);
  await expect(readAll(source, 0)).rejects.toMatchObject({ code: "look-back" });
});

it("reads a file past 4 GiB", async () => {
  const path = join(scratch({ log: first }), "log");
  truncateSync(path, 2 ** 32 + 10);
  const source = await openFile(path);
  expect(await readAll(source, 2 ** 32)).toEqual(Buffer.alloc(10));
  await source.close();
});
