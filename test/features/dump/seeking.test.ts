import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { dumpLogs } from "../../../src/features/dump/dump.js";
import { NO_BOUNDS } from "../../../src/log/bounds.js";
import { openLogs } from "../../../src/log/open-logs.js";
import { BoundedSource } from "../../../src/storage/byte-source.js";
import { MemoryStorage } from "../../../src/storage/memory-storage.js";
import { int, join, offsetIndex, smallSegment, TIME } from "../../support/batches.js";
import { FIXTURES, jsonLines, logName } from "../../support/files.js";
import { inTransaction, logOf } from "../../support/internal.js";
import { storageOf } from "../../support/logs.js";

const OPTIONS = {
  json: true,
  encoding: "hex",
  key: null,
  limit: Number.POSITIVE_INFINITY,
  batches: false,
  control: false,
  committed: false,
};

async function dump(storage, range, options = {}) {
  const errors = [];
  const report = ({ severity, fact }) => severity === "error" && errors.push(fact.code);
  const all = { ...OPTIONS, ...options, bounds: { ...NO_BOUNDS, ...range }, report };
  let text = "";
  for await (const part of dumpLogs(await openLogs(storage, [""]), all)) text += Buffer.from(part);
  const lines = jsonLines(text);
  expect(errors).toEqual([]);
  return lines;
}

it("gives the records that a full reading would, whatever is wrong with the indexes", async () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(60), fc.nat(7)), { maxLength: 3 });
  const property = fc.asyncProperty(
    fc.constantFrom(...FIXTURES),
    fc.nat(),
    fc.boolean(),
    fc.boolean(),
    edits,
    async ({ name, directory }, pick, byTime, committed, flips) => {
      const files = new Map(
        readdirSync(directory).map((file) => [`${name}/${file}`, readFileSync(`${directory}/${file}`)]),
      );
      const all = await dump(new MemoryStorage(files), {}, { committed });
      fc.pre(all.length > 0);
      const indexes = [...files].filter(([path]) => /\.(time)?index$/.test(path)).map(([, bytes]) => bytes);
      for (const [file, at, bit] of flips) indexes[file % indexes.length][at] ^= 1 << bit;
      const field = byTime ? "timestamp" : "offset";
      const bound = BigInt(all[pick % all.length][field]);
      fc.pre(bound >= 0n);
      const found = await dump(new MemoryStorage(files), byTime ? { since: bound } : { fromOffset: bound }, {
        committed,
      });
      expect(found).toEqual(all.filter((record) => BigInt(record[field]) >= bound));
    },
  );
  await fc.assert(property, { seed: 9, numRuns: 400 });
});

it("gives committed records up to any offset, though their marker is in a later segment", async () => {
  const { name, directory } = FIXTURES.find((found) => found.name === "transactional-0");
  const storage = new MemoryStorage(
    new Map(readdirSync(directory).map((file) => [`${name}/${file}`, readFileSync(`${directory}/${file}`)])),
  );
  const all = await dump(storage, {}, { committed: true });
  for (const [at, { offset }] of all.entries())
    expect(await dump(storage, { toOffset: BigInt(offset) }, { committed: true })).toEqual(all.slice(0, at + 1));
});

it.each([[{ fromOffset: 19_001n, toOffset: 19_003n }], [{ since: BigInt(TIME + 19_001) }]])(
  "reads little of the log to seek",
  async (range) => {
    const entries = Array.from({ length: 99 }, (_, at) => 200 * (at + 1));
    const log = smallSegment(10_000);
    const storage = new MemoryStorage(
      new Map([
        [`t-0/${logName(0)}`, log],
        [`t-0/${logName(0, ".index")}`, offsetIndex(...entries.map((offset) => [offset + 1, offset * 50]))],
        [
          `t-0/${logName(0, ".timeindex")}`,
          join(entries.map((offset) => join(int(8, TIME + offset), int(4, offset + 1)))),
        ],
      ]),
    );
    let lowest = Number.POSITIVE_INFINITY;
    const open = storage.open.bind(storage);
    const read = (position, into) => {
      lowest = Math.min(lowest, position);
      return log.copy(into, 0, position, position + into.length);
    };
    storage.open = (path) => (path.endsWith(".log") ? new BoundedSource({ sizeBytes: log.length, read }) : open(path));
    expect((await dump(storage, range, { limit: 3 })).map(({ offset }) => offset)).toContain("19003");
    expect(lowest).toBeGreaterThan(900_000);
  },
);

it("hides what follows a transaction that opened before the bounds and is still open", async () => {
  const files = {
    [`t-0/${logName(0)}`]: logOf([[{}], inTransaction(7, {}), [{}]]),
    [`t-0/${logName(3)}`]: logOf([[{}]], 3),
  };
  expect(await dump(storageOf(files), { fromOffset: 3n })).toHaveLength(1);
  expect(await dump(storageOf(files), { fromOffset: 3n }, { committed: true })).toEqual([]);
});
