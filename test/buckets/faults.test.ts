// Random faults in a bucket's objects. RUNS=500 tries more.

import { readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { expect, it } from "vitest";
import { checkPaths, readPartition } from "../../src/api/node.js";
import { allFindings } from "../../src/features/check/report.js";
import { Random } from "../fuzz/random.js";
import { flipBit } from "../support/damage.js";
import { editFile } from "../support/files.js";
import { READABLE, tieredSample } from "./support/tiered.js";

const BASES = [49, 97, 145, 196, 243, 295, 339, 388, 435, 482, 527];

function spoil(sample, random) {
  const base = random.pick(BASES);
  const objects = sample.objectsOf(base);
  const path = random.oneIn(2) ? sample.object(base) : random.pick(objects);
  const at = random.below(statSync(path, { throwIfNoEntry: false })?.size || 1);
  const [name, fault] = random.pick([
    ["remove all", () => objects.map((one) => rmSync(one))],
    ["remove", () => rmSync(path)],
    ["cut", () => truncateSync(path, at)],
    ["flip", () => editFile(path, flipBit(at, random.below(8)))],
    ["zero", () => editFile(path, (bytes) => bytes.fill(0, at, Math.min(at + 700, bytes.length)))],
    ["lengthen", () => editFile(path, (bytes) => Buffer.concat([bytes, bytes]))],
    ["swap", () => editFile(path, () => readFileSync(sample.object(random.pick(BASES), /\.[\w-]+$/.exec(path)[0])))],
  ]);
  try {
    fault();
  } catch {
    // An earlier fault has taken the object.
  }
  return `${name} ${path.slice(-50)} ${at}`;
}

async function read(path, options) {
  const [offsets, findings] = [[], []];
  for await (const { offset } of readPartition(path, { onFinding: (found) => findings.push(found), ...options }))
    offsets.push(Number(offset));
  return { offsets, findings };
}

const isLostIn = (findings) => (offset) =>
  findings.some(({ lostOffsets: lost }) => lost && offset >= (lost.first ?? 0) && offset <= (lost.last ?? offset));

it.each(Array.from({ length: Number(process.env.RUNS ?? 24) }, (_, seed) => seed))(
  "invents no record, and reports each that it cannot read (%i)",
  async (seed) => {
    const random = new Random(`bucket ${seed}`);
    const sample = tieredSample(READABLE[seed % READABLE.length]);
    const faults = Array.from({ length: 1 + random.below(3) }, () => spoil(sample, random)).join("; ");
    const remote = sample.bucket;
    const [all, committed] = [
      await read(sample.partition, { remote }),
      await read(sample.partition, { remote, committed: true }),
    ];
    const checked = allFindings(await checkPaths([sample.partition], { remote }));
    const given = new Set(all.offsets);
    expect(all.offsets, faults).toEqual(sample.readUncommitted.filter((offset) => given.has(offset)));
    expect(
      committed.offsets.filter((offset) => !sample.readCommitted.includes(offset)),
      faults,
    ).toEqual([]);
    const missing = sample.readUncommitted.filter((offset) => !given.has(offset));
    for (const findings of [all.findings, checked]) {
      if (findings.some(({ code }) => code === "unreadable-file")) continue;
      expect(sample.readUncommitted.filter(isLostIn(findings)), faults).toEqual(missing);
    }
    if (missing.some((offset) => offset >= 97 && offset < 482))
      expect((await checkPaths([remote])).verdict, faults).not.toBe("healthy");
  },
);
