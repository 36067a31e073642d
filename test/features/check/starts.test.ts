// What a broker's start is said to do. test/kafka holds these predictions to Kafka itself.
import { describe, expect, it } from "vitest";
import { batch, int, join, marker, offsetIndex, smallBatch, smallSegment } from "../../support/batches.js";
import { checkFiles, linesOf, notableIn, STOPPED_BROKER } from "../../support/checked.js";
import { all, cutAt, flipBit, overwrite, zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { logOf, metadataRecord } from "../../support/internal.js";
import { under } from "../../support/repair.js";

const checkpoint = (offset) => `0\n1\nt 0 ${offset}\n`;
const findingsWith = async (files, beside = {}, name = "t-0") =>
  notableIn(await checkFiles({ ...STOPPED_BROKER, ...beside, ...under(name, files) }));

describe("a clean start, for damage in the last segment", () => {
  /** Offsets 10 to 29, with the last index entry at the batch of 24 and 25. */
  const lastSegment = (damage, entry = [15, 700]) => ({
    [logName(10)]: damage(smallSegment(10, 10)),
    [logName(10, ".index")]: offsetIndex(entry),
  });
  const stopped = { "recovery-point-offset-checkpoint": checkpoint(30) };
  const outlookOf = async (...files) => (await findingsWith(...files))[0].outlook.broker;

  it.each([
    ["a hole before the last index entry", zero(300, 100), /^A clean start deletes nothing\. An unclean one deletes/],
    ["a flipped bit in the last batch's records", flipBit(970), /^A clean start deletes nothing\./],
    ["a torn last batch", cutAt(970), /^A clean start ends the log too early, before offset 28, and gives/],
    ["a length past the file's end", flipBit(809), /^A clean start ends the log too early, before offset 26,/],
    ["a torn batch at the entry", cutAt(770), /falls back to offset 10: the whole segment goes unserved/],
    ["a cut just before the entry", cutAt(700), /falls back to offset 10/],
    ["zeros in the last header", zero(900, 61), /^After a clean stop, the broker does not start/],
    ["a legacy magic at the entry", overwrite(716, [1]), /^After a clean stop, the broker does not start/],
    ["a raised offset in the last batch", flipBit(906), /skips to offset 286\./],
    ["a zeroed offset in the last batch", zero(900, 8), /ends the log too early, before offset 2,/],
  ])("is foretold for %s", async (_, damage, words) => {
    expect(await outlookOf(lastSegment(damage), stopped)).toMatch(words);
  });

  it("loses the entry's batch if the only header after it is too low", async () => {
    expect(await outlookOf(lastSegment(zero(900, 8), [17, 800]), stopped)).toMatch(/falls back to offset 10/);
  });

  it("finds no batch for an entry that stands for a whole append, whose end is torn", async () => {
    expect(await outlookOf(lastSegment(cutAt(970), [19, 700]), stopped)).toMatch(/falls back to offset 10/);
    const cutBetweenBatches = await findingsWith(lastSegment(cutAt(900), [19, 700]), stopped);
    expect(cutBetweenBatches.at(-1).outlook.broker).toMatch(/falls back to offset 10/);
  });

  it("is foretold for a cut that only the index shows", async () => {
    expect(await findingsWith(lastSegment(cutAt(700)))).toMatchObject([
      { code: "log-too-short", severity: "warning", outlook: { broker: expect.stringMatching(/falls back/) } },
    ]);
  });

  it("is not foretold for a write that may be in progress", async () => {
    expect(await outlookOf(lastSegment(cutAt(970)), { ".kafka_cleanshutdown": null })).not.toMatch(/too early/);
  });

  it("may fail where a marker's length is wrong, or no index shows where it looks", async () => {
    const withMarker = (bytes) => join(bytes.subarray(0, 900), marker({ offset: 28, producerId: 7, commit: true }));
    const shortened = all(withMarker, overwrite(908, int(4, 65)));
    expect(await outlookOf(lastSegment(shortened))).toMatch(/it can fail or give old offsets/);
    const copy = { [logName(0)]: zero(300, 100)(smallSegment(10)) };
    expect(await outlookOf(copy, { "meta.properties": null })).toMatch(/it can fail or give old offsets/);
  });

  it.each([
    ["a negative offset delta", flipBit(923, 7), 0],
    ["a zeroed offset", zero(900, 8), 11],
    ["a torn batch at the entry", cutAt(770), 11],
  ])("deletes the whole log where %s puts its end below its start", async (_, damage, logStart) => {
    const files = lastSegment(damage);
    const [found] = await findingsWith(files, { ...stopped, "log-start-offset-checkpoint": checkpoint(logStart) });
    expect(found.outlook.broker).toMatch(/^A clean start .* deletes the whole log/);
    expect(found.deletedAtStart.clean).toEqual({
      firstOffset: 10n,
      lastOffset: 29n,
      sizeBytes: files[logName(10)].length,
    });
  });
});

describe("a transaction index", () => {
  const entry = (version, firstOffset, lastOffset) =>
    join(
      int(2, version),
      [7, firstOffset, lastOffset, lastOffset + 1].map((value) => int(8, value)),
    );
  const sent = (offset, sequence) => batch({ offset, producerId: 7, sequence, attributes: 0x10 });
  const ending = (offset, commit) => marker({ offset, producerId: 7, commit });
  const segment = join(smallSegment(2, 10), sent(14, 0), ending(15, true), sent(16, 1), ending(17, false));
  const log = (index, damage = (bytes) => bytes) => ({
    [logName(10)]: damage(segment),
    [logName(10, ".index")]: "",
    [logName(10, ".txnindex")]: index,
    [logName(18)]: smallBatch(18),
    [logName(18, ".index")]: "",
  });

  it("with an entry below its segment makes any start cut that segment alone", async () => {
    const cut = { firstOffset: 12n, lastOffset: 17n, sizeBytes: segment.length - 100 };
    expect(await findingsWith(log(entry(0, 0, 0), flipBit(170)))).toMatchObject([
      { code: "crc-mismatch", deletedAtStart: { clean: cut, unclean: cut } },
      { code: "bad-transaction-index", details: { problem: "below-base" } },
    ]);
    expect(await findingsWith(log(entry(0, 16, 17), flipBit(170)))).toMatchObject([
      { deletedAtStart: { clean: null } },
    ]);
  });

  it("of an unknown version stops the start, unless the start rebuilds it", async () => {
    const files = log(entry(1, 16, 17));
    expect((await findingsWith(files))[0].outlook.broker).toMatch(/The broker does not start/);
    const rebuilt = await findingsWith({ ...files, [logName(10, ".index")]: null });
    expect(rebuilt.at(-1).outlook.broker).toMatch(/writes this index again/);
  });

  it.each([
    ["missing", ""],
    ["overreach", entry(0, 14, 17)],
    ["extra", join(entry(0, 14, 15), entry(0, 16, 17))],
  ])("is held against the intact batches of a damaged segment: %s", async (problem, index) => {
    expect((await findingsWith(log(index, flipBit(70)))).slice(1)).toMatchObject([{ details: { problem } }]);
  });
});

it.each([
  ["delete", null, /never serves this directory, and deletes it/],
  ["stray", { clean: null }, /never serves this directory\.$/],
  ["future", { clean: null }, /replaces the present one, damage and all/],
])("foretells no reader's trouble in a -%s directory", async (state, deletedAtStart, words) => {
  const files = { [logName(0)]: flipBit(170)(smallSegment(3)) };
  expect(await findingsWith(files, {}, `t-0.${"a".repeat(32)}-${state}`)).toMatchObject([
    { deletedAtStart, outlook: { consumer: null, follower: null, broker: expect.stringMatching(words) } },
  ]);
});

describe("the metadata log", () => {
  const noOps = logOf(Array.from({ length: 10 }, () => [metadataRecord("NoOp", {})]));
  const snapshot = logOf([{ attributes: 0x20, records: [{ key: join(int(2, 0), int(2, 4)), value: "000" }] }]);
  const snapshotAt = (offset) => logName(offset, "-0000000001.checkpoint");
  const hitBatch = (offset) => flipBit(72 * offset + 70)(noOps);
  const findingsOf = (files) =>
    findingsWith(
      {
        [logName(0)]: noOps,
        [logName(0, ".index")]: "",
        [snapshotAt(3)]: snapshot,
        [snapshotAt(6)]: snapshot,
        ...files,
      },
      {},
      "__cluster_metadata-0",
    );

  it.each([
    ["is cut by any start at damage after the snapshot", 6, 6n, /^Any start.*Unless another controller/],
    ["is dropped whole for damage below the snapshot", 5, 0n, /behind the snapshot at 6, and drops all of it/],
  ])("%s", async (_, offset, firstOffset, words) => {
    const [{ deletedAtStart, outlook }] = await findingsOf({ [logName(0)]: hitBatch(offset) });
    expect(deletedAtStart.clean).toEqual({ firstOffset, lastOffset: 9n, sizeBytes: 72 * (10 - Number(firstOffset)) });
    expect(outlook.broker).toMatch(words);
  });

  const bad = flipBit(65)(snapshot);
  it.each([
    ["replaceable", { [snapshotAt(6)]: bad }],
    ["older", { [snapshotAt(3)]: bad }],
    ["needed", { [snapshotAt(6)]: bad, [logName(0)]: hitBatch(4) }],
    ["needed", { [snapshotAt(6)]: bad, [snapshotAt(3)]: bad }],
    ["needed", { [snapshotAt(11)]: bad }],
  ])("has a damaged snapshot that is %s", async (use, files) => {
    expect((await findingsOf(files)).at(-1)).toMatchObject({ code: "bad-kraft-snapshot", details: { use } });
  });
});

describe("names", () => {
  const sound = { [logName(0)]: smallSegment(3), [logName(0, ".index")]: "" };
  const withFiles = (names, { directory = "t-0", ...beside } = {}) =>
    checkFiles({
      ...STOPPED_BROKER,
      ...beside,
      ...under(directory, { ...sound, ...Object.fromEntries(names.map((name) => [name, ""])) }),
    });

  it.each([
    ["old.index", "damaged", "error stray-file", /does not start/],
    ["old.snapshot", "damaged", "error stray-file", /does not start/],
    ["notes.swap", "damaged", "error stray-file", /does not start/],
    ["old.log", "damaged", "error stray-log-file", /does not start/],
    ["50.log", "damaged", "error stray-log-file", /starts, .* makes an empty segment at offset 50\./],
    [`._${logName(0)}`, "healthy", "warning stray-file", /does not start/],
  ])("%s in a partition is %s", async (name, verdict, finding, words) => {
    const report = await withFiles([name]);
    expect(linesOf(report)).toEqual([verdict, `${finding} ${name}`]);
    expect(notableIn(report)[0].outlook.broker).toMatch(words);
  });

  it("that a broker passes over stop nothing, though a segment's copy is still unread", async () => {
    expect(linesOf(await withFiles(["notes.txt", "50.index", "old.deleted", ".DS_Store"]))).toEqual(["healthy"]);
    const report = await withFiles([logName(0, ".bak.log")]);
    expect(report.verdict).toBe("incomplete");
    expect(notableIn(report).at(-1).outlook.broker).toBe("The broker starts, and leaves this file unread.");
  });

  it("from a Mac share one warning, which says where they come from", async () => {
    const litter = [`._${logName(0)}`, `._${logName(0, ".index")}`, "._partition.metadata"];
    expect(notableIn(await withFiles(litter))).toMatchObject([
      { message: expect.stringMatching(/^Copying on a Mac has added 2 files/) },
    ]);
  });

  it("are errors only in a log directory, even in a partition that is to be deleted", async () => {
    expect(linesOf(await withFiles(["old.index"], { "meta.properties": null }))).toEqual([
      "healthy",
      "warning stray-file old.index",
    ]);
    expect((await withFiles(["old.index"], { directory: "t-0.a-delete" })).verdict).toBe("damaged");
  });

  it.each([
    ["t-0.old-copy-delete", "healthy"],
    ["t-00000000001", "healthy"],
    ["a b-0", "healthy"],
    ["t-0-delete", "damaged"],
    ["t-2147483648", "damaged"],
    ["a b-0.x-delete", "damaged"],
  ])("%s for a directory is %s", async (directory, verdict) => {
    const strays = verdict === "damaged" ? [`error stray-directory ${directory}`] : [];
    expect(linesOf(await withFiles([], { directory }))).toEqual([verdict, ...strays]);
  });
});
