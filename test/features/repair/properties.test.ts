import fc from "fast-check";
import { expect, it } from "vitest";
import { flipBit, garble, zero } from "../../support/damage.js";
import { FIXTURES } from "../../support/files.js";
import { batchesIn, filesIn, repaired, under } from "../../support/repair.js";

const SETTINGS = { seed: Number(process.env.SEED ?? 7), numRuns: Number(process.env.RUNS ?? 25) };
const FAULTS = { zero, garble, flip: (position, size) => flipBit(position, size % 8) };
const LOGS = FIXTURES.filter(({ name, files }) => files.length > 2 && !name.startsWith("__")).map((log) => ({
  ...log,
  original: filesIn(log.directory),
  toString: () => `${log.version} ${log.name}`,
}));
const faults = fc.array(
  fc.tuple(fc.constantFrom(...Object.keys(FAULTS)), fc.nat(1), fc.nat(40_000), fc.integer({ min: 1, max: 3000 })),
  { minLength: 1, maxLength: 4 },
);

/** Damages the sealed segments, since zeros at the end of the last are no damage. */
function damaged({ original, files }, list) {
  const copy = { ...original };
  for (const [kind, at, position, size] of list)
    copy[files[at]] = FAULTS[kind](position % copy[files[at]].length, size)(copy[files[at]]);
  return copy;
}

const hex = (bytes) => bytes.toString("hex");

it("keeps every untouched batch byte for byte, invents no record, and reports each offset that it drops", async () => {
  const property = fc.asyncProperty(fc.constantFrom(...LOGS), faults, fc.boolean(), async (log, list, fixBits) => {
    const input = damaged(log, list);
    const { files, all, obstacles } = await repaired(input, { name: log.name, fixBits });
    expect(obstacles).toEqual([]);
    const written = new Set(batchesIn(files).map(hex));
    for (const { file, position, size, baseOffset, lastOffset, count, control } of log.batches) {
      const bytesIn = (found) => hex(found[file].subarray(position, position + size));
      if (written.delete(bytesIn(log.original))) continue;
      expect(bytesIn(input), `the batch at ${baseOffset}`).not.toBe(bytesIn(log.original));
      const covers = (range) => range !== null && range.first <= BigInt(baseOffset) && range.last >= BigInt(lastOffset);
      // Between compacted neighbours, a damaged offset can be as plausible as the real one. Only such a batch may move.
      const isRenumbered = bytesIn(input).slice(16) === bytesIn(log.original).slice(16);
      if (isRenumbered && log.name.startsWith("compacted") && written.delete(bytesIn(input))) continue;
      if (count > 0 && !control)
        expect(
          all.some(({ lostOffsets }) => covers(lostOffsets)),
          `the loss of ${baseOffset}`,
        ).toBe(true);
    }
    const markers = all.filter(({ action }) => action === "write-marker").length;
    expect(written.size).toBe(markers);
  });
  await fc.assert(property, SETTINGS);
});

it.each(LOGS.filter(({ name }) => name.startsWith("compacted")))(
  "reports the loss of any one batch of %s",
  async (log) => {
    for (const { file, position, size, baseOffset, lastOffset } of log.batches.filter(
      (found) => found.file === log.files[0],
    )) {
      const input = { ...log.original, [file]: flipBit(position + size - 3)(log.original[file]) };
      const { files, all } = await repaired(input, { name: log.name });
      expect(batchesIn(files)).toHaveLength(log.batches.length - 1);
      const [lost, other] = all.flatMap(({ lostOffsets }) => lostOffsets ?? []);
      expect([lost.first <= BigInt(baseOffset), lost.last >= BigInt(lastOffset), other]).toEqual([
        true,
        true,
        undefined,
      ]);
    }
  },
);

it("loses nothing with an intact replica", async () => {
  const property = fc.asyncProperty(fc.constantFrom(...LOGS), faults, async (log, list) => {
    const options = {
      name: log.name,
      acceptLoss: false,
      replicas: ["b"],
      others: under(`b/${log.name}`, log.original),
    };
    const { files, obstacles } = await repaired(damaged(log, list), options);
    expect([obstacles, batchesIn(files).map(hex)]).toEqual([[], batchesIn(log.original).map(hex)]);
  });
  await fc.assert(property, SETTINGS);
});
