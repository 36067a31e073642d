// The kernel's shortcuts, each against the plain way.

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { scanBytes, scanSource } from "../../src/scan/drive.js";
import { ProducerFollower } from "../../src/scan/totals/producers.js";
import { sourceOf } from "../../src/storage/input.js";
import { batch, bitwiseCrc, CASTAGNOLI, join, marker, smallBatch, smallSegment } from "../support/batches.js";
import { all, flipBit, garble, zero } from "../support/damage.js";
import { FIXTURES, inChunks } from "../support/files.js";
import { batchesIn, filesIn } from "../support/repair.js";

const RUNS = { seed: Number(process.env.SEED ?? 5), numRuns: Number(process.env.RUNS ?? 200) };
const scanOf = (input, options) => scanSource(sourceOf(input), { baseOffset: 0n, digest: true, ...options });

describe("one CRC for a run of batches", () => {
  const nested = join([0, 1, 2, 3].map((offset) => batch({ offset, records: [{ value: smallSegment(9, offset) }] })));
  const LOGS = [nested, smallSegment(900), ...FIXTURES.map(({ directory }) => join(batchesIn(filesIn(directory))))];
  const FAULTS = [zero, garble, (position, size) => flipBit(position, size % 8)];

  it("gives the scan that a CRC for each batch gives", async () => {
    const faults = fc.array(fc.tuple(fc.nat(2), fc.nat(200_000), fc.integer({ min: 1, max: 3000 })), { maxLength: 4 });
    const property = fc.asyncProperty(fc.nat(LOGS.length - 1), faults, fc.boolean(), async (at, list, isStream) => {
      const log = LOGS[at];
      const bytes = all(...list.map(([kind, position, size]) => FAULTS[kind](position % log.length, size)))(log);
      const input = () => (isStream ? inChunks(bytes, [5000, 70]) : bytes);
      expect(await scanOf(input(), { chainsCrcs: true })).toEqual(await scanOf(input()));
    });
    await fc.assert(property, RUNS);
  });

  it("sees every flipped bit that a batch's own CRC covers", async () => {
    const log = smallSegment(3);
    for (let bit = 0; bit < log.length * 8; bit += 3) {
      if ((bit >> 3) % 100 < 17) continue;
      const { damage } = await scanOf(flipBit(bit >> 3, bit & 7)(log), { chainsCrcs: true });
      expect(
        damage.map(({ position }) => position),
        `bit ${bit}`,
      ).toEqual([Math.floor(bit / 800) * 100]);
    }
  });

  it("misses two faults that were made to cancel, which is why only check uses it", async () => {
    // The first batch's stored CRC is off by one bit. The second's makes up for where that bit lands 100 bytes on.
    const log = smallSegment(2);
    const effect = bitwiseCrc(Buffer.alloc(100), CASTAGNOLI, 1) ^ bitwiseCrc(Buffer.alloc(100), CASTAGNOLI, 0);
    log.writeInt32BE(log.readInt32BE(17) ^ 1, 17);
    log.writeInt32BE(log.readInt32BE(117) ^ effect, 117);
    expect([(await scanOf(log, { chainsCrcs: true })).batches, (await scanOf(log)).batches]).toEqual([2, 0]);
  });
});

it("follows producers in streaks as it does one batch at a time", async () => {
  // 1 and 28658 share a slot of the kernel's hash table.
  const step = fc.record({
    producerId: fc.constantFrom(-1, 1, 28658, 3, 2 ** 32 + 1),
    kind: fc.constantFrom("data", "data", "transactional", "transactional", "empty", "commit", "abort"),
    skip: fc.constantFrom(0, 0, 0, 0, 0, 0, 1, -2),
    bump: fc.constantFrom(0, 0, 0, 0, 0, 0, 0, 1),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 80, size: "max" }), async (steps) => {
    const states = new Map();
    const batches = steps.map(({ producerId, kind, skip, bump }, at) => {
      const { sequence = 0, producerEpoch = 0 } = states.get(producerId) ?? {};
      const fields = { producerId, producerEpoch: producerEpoch + bump, sequence: Math.max(sequence + skip, 0) };
      const isMarker = kind === "commit" || kind === "abort";
      states.set(producerId, { ...fields, sequence: fields.sequence + (isMarker ? 0 : 2) });
      if (isMarker) return marker({ ...fields, offset: 2 * at, lastDelta: 1, commit: kind === "commit" });
      const empty = kind === "empty" && { records: [], lastDelta: 1 };
      return smallBatch(2 * at, { ...fields, ...empty, attributes: kind === "data" ? 0 : 0x10 });
    });
    const { producers } = await scanOf(join(batches));
    const alone = new ProducerFollower();
    for (const { table } of scanBytes(join(batches), { baseOffset: 0n, emit: true }))
      for (let row = 0; row < table.count; row++) alone.add(table.slice(row, row + 1));
    expect(producers).toEqual(alone.finish());
  });
  await fc.assert(property, RUNS);
});
