import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { checkSegment } from "../../src/api/index.js";
import { join } from "../support/batches.js";
import { all, flipBit, garble, zero } from "../support/damage.js";
import { FIXTURES, inChunks } from "../support/files.js";

/** Each real partition as one long segment, with its batches' positions in that. */
const LOGS = FIXTURES.filter(({ batches }) => batches.length > 20).map(
  ({ version, name, directory, files, batches }) => {
    const bytes = join(files.map((file) => readFileSync(`${directory}/${file}`)));
    let end = 0;
    const placed = batches.map((batch) => {
      end += batch.size;
      return { ...batch, position: end - batch.size, end };
    });
    const range = { baseOffset: BigInt(files[0].slice(0, 20)), nextBaseOffset: BigInt(batches.at(-1).lastOffset) + 1n };
    return { name, bytes, batches: placed, range, toString: () => `${version} ${name}` };
  },
);

const FAULTS = { zero, garble, flip: (position, size) => flipBit(position, size % 8) };
const damagedLogs = fc.constantFrom(...LOGS).chain((log) => {
  const fault = fc.tuple(
    fc.constantFrom(...Object.keys(FAULTS)),
    fc.nat(log.bytes.length - 1),
    fc.integer({ min: 1, max: 3000 }),
  );
  return fc.tuple(fc.constant(log), fc.array(fault, { minLength: 1, maxLength: 5 }));
});
const apply = (log, faults) =>
  all(...faults.map(([kind, position, size]) => FAULTS[kind](position, size, position)))(log.bytes);

it("finds every untouched batch after random damage, and loses every offset of the others", async () => {
  const property = fc.asyncProperty(damagedLogs, fc.boolean(), async ([log, faults], deep) => {
    const bytes = apply(log, faults);
    const differs = (from, to) => !bytes.subarray(from, to).equals(log.bytes.subarray(from, to));
    // No CRC covers an offset or an epoch, and the bytes cannot always tell that only one of those has changed.
    const isSubtle = ({ position, end }) =>
      differs(position, end) && !differs(position + 8, position + 12) && !differs(position + 16, end);
    fc.pre(!log.batches.some(isSubtle));
    const { verdict, batches, findings } = await checkSegment(bytes, { ...log.range, deep });
    const touched = log.batches.filter(({ position, end }) => differs(position, end));
    expect([verdict, batches]).toEqual([
      touched.length > 0 ? "damaged" : "healthy",
      log.batches.length - touched.length,
    ]);
    for (const batch of log.batches) {
      const isBlamed = findings.some(
        ({ position, sizeBytes }) => position < batch.end && batch.position < position + sizeBytes,
      );
      const isLost = ({ offset }) =>
        findings.some(({ lostOffsets }) => lostOffsets?.first <= BigInt(offset) && BigInt(offset) <= lostOffsets?.last);
      expect(new Set([isBlamed, ...batch.records.map(isLost)])).toEqual(new Set([touched.includes(batch)]));
    }
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 3), numRuns: Number(process.env.RUNS ?? 600) });
});

it("gives the same result wherever reads are cut", async () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 9000 })), {
    minLength: 2,
    maxLength: 6,
  });
  const property = fc.asyncProperty(damagedLogs, sizes, fc.boolean(), async ([log, faults], cuts, deep) => {
    const bytes = apply(log, faults);
    const options = { baseOffset: log.range.baseOffset, deep };
    const expected = await checkSegment(bytes, options);
    expect(await checkSegment(inChunks(bytes, cuts), options)).toEqual(expected);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 4), numRuns: Number(process.env.RUNS ?? 600) / 4 });
});
