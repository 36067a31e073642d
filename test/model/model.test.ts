import { expect, it } from "vitest";
import { drawCase, LOGS, runCase } from "./case.js";

it("holds check, dump and repair to the model's rules", async () => {
  const asked = [];
  for (let number = 0; number < 250; number++) {
    const running = runCase(drawCase(number, 40));
    asked.push(await running.catch((error) => expect.unreachable(`case ${number}: ${error.message}`)));
  }
  expect(asked.filter(({ isDecidable }) => isDecidable).length).toBeGreaterThan(100);
  expect(asked.filter(({ mustMend }) => mustMend).length).toBeGreaterThan(50);
});

it.each([
  ["a false length that ends in zeros", 654],
  ["a false legacy header", 43180],
  ["an island after a block with higher offsets", 8634],
  ["a zeroed offset that pushed an island out", 3016],
  ["a zeroed offset beside an island", 21363],
  ["a few zeros over an offset", 58222],
  ["a zeroed last offset that looks like the log's start", 85800],
  ["garbage in the offset before the last batch", 25326],
  ["an original that a ruled-out copy covers", 5026],
  ["an original that was cut in favour of its copy", 62519],
  ["a copy that was cut, with the original ruled out", 20745],
  ["a copy of a copy, below the segment's base", 11205],
  ["another log's first block, with other epochs", 32860],
  ["another log's batches with a newer epoch", 58899],
  ["a marker that is written anew", 9749],
  ["an index that shows the end past the last damage", 39666],
  ["moved batches in a segment that adds up", 13098],
  ["a hole that spans a whole segment and a cut one", 13846],
  ["gaps between restored batches, before a lost segment", 53910],
  ["a marker in a missing segment, after one that adds up", 48546],
  ["zeros that end in a length, and leave offset 0", 104146],
  ["a missing compacted segment that starts with a gap", 100295],
  ["a zeroed offset at which the epoch differs", 129259],
  ["a compacted segment whose first blocks are swapped", 139809],
  ["a cut segment whose size a damaged replica matches by chance", 141651],
  ["another log's first block, which ends with a batch", 141822],
  ["a stale block that starts at a batch, in a compacted log", 150500],
  ["a size that a moved block has shifted", 76552],
  ["a compacted replica that is cut between two batches", 36709],
])("keeps the rules with %s", async (_, number) => {
  await expect(runCase(drawCase(number, LOGS))).resolves.toBeDefined();
});
