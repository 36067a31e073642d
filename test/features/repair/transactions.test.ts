import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { readRecords } from "../../../src/api/index.js";
import { parseProducerSnapshot } from "../../../src/format/files/side-indexes.js";
import { int, join, marker, smallBatch } from "../../support/batches.js";
import { cutAt, flipBit, zero } from "../../support/damage.js";
import { fixture, logName } from "../../support/files.js";
import { batchesIn, filesIn, repaired } from "../../support/repair.js";

const { directory, batches } = fixture("transactional-0");
const original = filesIn(directory);
const committed = JSON.parse(readFileSync("test/fixtures/kafka-4.4/expected/transactional-0.committed.json", "utf8"));
const markers = batches.filter(({ control }) => control);
const isAbort = ({ file, position }) => original[file][position + 69] === 0;

const losing = ({ file, position, size }, files = original) => ({
  ...files,
  [file]: zero(position, size)(files[file]),
});
const unindexed = Object.fromEntries(Object.entries(original).filter(([file]) => !file.endsWith(".txnindex")));

async function committedIn(files) {
  const offsets = [];
  for await (const { offset } of readRecords(join(batchesIn(files)), { isolation: "read_committed" }))
    offsets.push(String(offset));
  return offsets;
}

it.each(markers.filter(isAbort))("restores the abort at $baseOffset from the index, with no loss", async (lost) => {
  const { files, steps } = await repaired(losing(lost), { acceptLoss: false, needsOutcomes: true });
  expect(steps).toEqual([`write-marker back ${lost.baseOffset}..${lost.baseOffset}`]);
  expect(await committedIn(files)).toEqual(committed);
  for (const file of Object.keys(original).filter((name) => /txnindex|snapshot/.test(name)))
    expect(files[file], file).toEqual(original[file]);
});

it.each(markers.slice(0, -1))(
  "guesses no outcome for the marker at $baseOffset, and takes a decision",
  async (lost) => {
    const damaged = losing(lost, unindexed);
    const { all, files } = await repaired(damaged);
    const left = all.find(
      ({ action, producerId }) => action === "leave-transaction" && String(producerId) === lost.producerId,
    );
    const next = markers.find((later) => later.producerId === lost.producerId && +later.baseOffset > +lost.baseOffset);
    expect(left.joins).toEqual(
      next ? { offset: BigInt(next.baseOffset), outcome: isAbort(next) ? "abort" : "commit" } : null,
    );
    expect(batchesIn(files).length).toBe(batches.length - 1);
    expect((await repaired(damaged, { needsOutcomes: true })).obstacles).toEqual(["needs-outcome"]);

    const outcomes = new Map([
      [left.key, isAbort(lost) ? "abort" : "commit"],
      ["", "unknown"],
    ]);
    const decided = await repaired(damaged, { needsOutcomes: true, outcomes });
    expect([decided.obstacles, await committedIn(decided.files)]).toEqual([[], committed]);
  },
);

it("marks a transaction that is left open in the later snapshots, so that a clean start does not commit it", async () => {
  const { files } = await repaired(
    losing(
      markers.find(({ baseOffset }) => baseOffset === "84"),
      unindexed,
    ),
  );
  const open = parseProducerSnapshot(files[logName(88, ".snapshot")]).map(({ producerId, transactionFirstOffset }) => [
    producerId,
    transactionFirstOffset,
  ]);
  expect(open).toContainEqual([6n, 79n]);
});

it("does not suspect a transaction that a snapshot shows to outlast the hole", async () => {
  const lost = batches.find(({ baseOffset }) => baseOffset === "28");
  expect((await repaired(losing(lost), { needsOutcomes: true })).steps).toEqual(["drop lost 28..30"]);
});

const data = (offset) => smallBatch(offset, { attributes: 0x10, producerId: 9, sequence: 0 });
const abortEntry = (first, last) =>
  join(
    int(2, 0),
    [9, first, last, last + 1].map((value) => int(8, value)),
  );

it("does not let the abort of lost records end the transaction before them", async () => {
  const lost = join(marker({ offset: 2, producerId: 9, commit: true }), data(3), marker({ offset: 5, producerId: 9 }));
  const log = zero(100, lost.length)(join(data(0), lost, smallBatch(6)));
  const { steps } = await repaired({ [logName(0)]: log, [logName(0, ".txnindex")]: abortEntry(3, 5) });
  expect(steps).toEqual(["leave-transaction", "drop lost 2..5"]);
});

it("restores an abort that was cut off exactly at its start, in a log where gaps are normal", async () => {
  const files = {
    [logName(0)]: cutAt(200)(join(smallBatch(0), data(4), marker({ offset: 6, producerId: 9 }))),
    [logName(0, ".txnindex")]: abortEntry(4, 6),
    [logName(7)]: zero(100, 100)(join(smallBatch(7), smallBatch(9), smallBatch(11))),
  };
  expect(await committedIn((await repaired(files)).files)).toEqual(["0", "1", "7", "8", "11", "12"]);
});

it("restores a recorded abort after a cut that leaves no damaged byte", async () => {
  const { file, position } = markers.find(({ baseOffset }) => baseOffset === "53");
  const { steps, cautions } = await repaired({ ...original, [file]: cutAt(position)(original[file]) });
  expect([steps.slice(0, 2), cautions[0]]).toEqual([
    ["write-marker back 53..53", "leave-transaction"],
    "followers-differ",
  ]);
});

it("stops for a decision when the index entry of a lost abort is damaged too", async () => {
  const damaged = losing(markers.find(isAbort));
  const file = logName(33, ".txnindex");
  damaged[file] = flipBit(9, 3)(damaged[file]);
  expect((await repaired(damaged, { needsOutcomes: true })).obstacles).toEqual(["needs-outcome"]);
});

it("does not keep an index entry that reaches back over the producer's earlier marker", async () => {
  const log = join(
    data(0),
    marker({ offset: 2, producerId: 9, commit: true }),
    data(3),
    marker({ offset: 5, producerId: 9 }),
  );
  const { files } = await repaired({ [logName(0)]: log, [logName(0, ".txnindex")]: join(abortEntry(0, 5), "cut") });
  expect(files[logName(0, ".txnindex")]).toEqual(abortEntry(3, 5));
});
