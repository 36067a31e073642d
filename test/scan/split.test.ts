import fc from "fast-check";
import { expect, it } from "vitest";
import { scanSource, verifySourceRange } from "../../src/scan/drive.js";
import { SplitScan } from "../../src/scan/threads/split-scan.js";
import { sourceOf } from "../../src/storage/input.js";
import { batch, join, smallSegment } from "../support/batches.js";
import { all, flipBit, garble, zero } from "../support/damage.js";
import { FIXTURES } from "../support/files.js";
import { batchesIn, filesIn } from "../support/repair.js";

const nested = join([0, 1, 2, 3].map((offset) => batch({ offset, records: [{ value: smallSegment(9, offset) }] })));
const LOGS = [nested, ...FIXTURES.map(({ directory }) => join(batchesIn(filesIn(directory))))];
const FAULTS = [zero, garble, (position, size) => flipBit(position, size % 8)];

async function scanInPieces(bytes, rangeBytes) {
  const ahead = new SplitScan(bytes.length, (range) => verifySourceRange(sourceOf(bytes), range, {}), 2, rangeBytes);
  let helped = 0;
  const rowsAt = async (position) => {
    const rows = await ahead.rowsAt(position);
    helped += Number(rows !== null);
    return rows;
  };
  return { scan: await scanSource(sourceOf(bytes), { baseOffset: 0n, rowsAt }), helped };
}

it("takes every piece of a healthy log from its helpers", async () => {
  expect(await scanInPieces(smallSegment(100), 950)).toMatchObject({ scan: { batches: 100 }, helped: 11 });
});

it("gives the same scan wherever the cuts fall", async () => {
  const faults = fc.array(fc.tuple(fc.nat(2), fc.nat(200_000), fc.integer({ min: 1, max: 3000 })), { maxLength: 4 });
  const property = fc.asyncProperty(
    fc.nat(LOGS.length - 1),
    faults,
    fc.integer({ min: 300, max: 9000 }),
    async (at, list, rangeBytes) => {
      const bytes = all(...list.map(([kind, position, size]) => FAULTS[kind](position % LOGS[at].length, size)))(
        LOGS[at],
      );
      expect((await scanInPieces(bytes, rangeBytes)).scan).toEqual(
        await scanSource(sourceOf(bytes), { baseOffset: 0n }),
      );
    },
  );
  await fc.assert(property, { seed: Number(process.env.SEED ?? 9), numRuns: Number(process.env.RUNS ?? 150) });
});
