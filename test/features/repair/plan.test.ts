import { describe, expect, it } from "vitest";
import { decodeBatches } from "../../../src/api/index.js";
import { IndexBuilder } from "../../../src/features/repair/index-builder.js";
import { scanBytes } from "../../../src/scan/drive.js";
import { batch, int, join, message, smallBatch, smallSegment, wrapper } from "../../support/batches.js";
import { all, append, cutAt, flipBit, garble, insert, overwrite, zero } from "../../support/damage.js";
import { FIXTURES, fixture, logName } from "../../support/files.js";
import { batchesIn, filesIn, repaired, under } from "../../support/repair.js";

const FIRST = logName(0);
const sound = smallSegment(6);
/** A sealed segment of offsets 0 to 11, and an active one. */
const partition = (first, more = {}) => ({ [FIRST]: first, [logName(12)]: smallSegment(2, 12), ...more });
const without = (...batches) =>
  join([0, 1, 2, 3, 4, 5].filter((at) => !batches.includes(at)).map((at) => smallBatch(2 * at)));
const checkpoint = (...lines) => `0\n${lines.length}\n${lines.map((line) => `${line}\n`).join("")}`;
const offsetsIn = (files) =>
  decodeBatches(join(batchesIn(files))).batches.flatMap((found) => found.records().map(({ offset }) => Number(offset)));

describe("a header", () => {
  it.each([
    ["length", flipBit(208, 6)],
    ["magic", overwrite(216, [3])],
    ["offset", flipBit(204)],
    ["leader epoch", flipBit(212)],
    ["offset, length, magic", zero(200, 17)],
    ["offset, length, leader epoch, magic", garble(200, 17)],
  ])("gets back its %s with no flag", async (fields, damage) => {
    const { files, steps, all, plan } = await repaired(partition(damage(sound)), { acceptLoss: false });
    expect([plan.status, steps, all[0].fields.join(", ")]).toEqual(["ready", ["restore-header back 4..5"], fields]);
    expect(files).toEqual(partition(sound));
  });

  it("is restored in two neighbours at once", async () => {
    expect((await repaired(partition(all(flipBit(204), flipBit(303))(sound)))).files).toEqual(partition(sound));
  });

  it.each([0, 1])("is restored in a magic %i wrapper", async (magic) => {
    const wrapped = (first) =>
      wrapper({ offset: first + 2, magic, inner: [0, 1, 2].map((at) => at + (magic ? 0 : first)) });
    const log = join([0, 3, 6, 9].map(wrapped));
    expect((await repaired({ [FIRST]: flipBit(wrapped(0).length + 3)(log) })).files).toEqual({ [FIRST]: log });
  });

  it("is not given an offset that the neighbours leave open", async () => {
    const gapped = join(smallSegment(2), smallBatch(20), smallSegment(2, 40));
    expect((await repaired({ [FIRST]: flipBit(202)(gapped) })).steps).toEqual(["drop lost 4..39"]);
  });

  it.each([0, 2, 6, 10])("does not renumber a stray copy of the batch at %i", async (offset) => {
    const { steps, files } = await repaired(partition(overwrite(200, smallBatch(offset))(sound)));
    expect([steps, files[FIRST]]).toEqual([["drop lost 4..5"], without(2)]);
  });

  it("yields to a replica where a valid batch from elsewhere may lie", async () => {
    const options = { replicas: ["b"], others: under("b/t-0", partition(sound)) };
    expect((await repaired(partition(overwrite(200, smallBatch(9000))(sound)), options)).files).toEqual(
      partition(sound),
    );
  });

  it("hides no missing segment after it", async () => {
    const own = { [FIRST]: flipBit(116)(smallSegment(2)), [logName(12)]: smallSegment(2, 12) };
    expect((await repaired(own)).cautions).toEqual(["gap-left"]);
    const { files } = await repaired(own, { replicas: ["b"], others: under("b/t-0", partition(sound)) });
    expect(batchesIn(files)).toEqual(batchesIn(partition(sound)));
  });

  it("is blamed for a high epoch by the checkpoint, where the batches alone are tied", async () => {
    const own = { [FIRST]: all(flipBit(114), flipBit(414))(sound), "leader-epoch-checkpoint": checkpoint("0 0") };
    expect((await repaired(own)).files[FIRST]).toEqual(sound);
  });
});

describe("what cannot be brought back", () => {
  it.each([
    ["a hole", zero(230, 120), "drop lost 4..7", without(2, 3)],
    ["a cut", cutAt(450), "drop lost 8..11", without(4, 5)],
    ["a file of zeros", zero(0, 600), "drop lost 0..11", Buffer.alloc(0)],
  ])("is dropped from %s, only with consent", async (_, damage, step, left) => {
    const { steps, files, cautions } = await repaired(partition(damage(sound)));
    expect([steps, files[FIRST], cautions]).toEqual([[step], left, ["followers-differ"]]);
    expect((await repaired(partition(damage(sound)), { acceptLoss: false })).obstacles).toEqual(["needs-accept-loss"]);
  });

  it("needs no consent where no offset is missing", async () => {
    const { plan, files } = await repaired(partition(insert(200, sound.subarray(200, 270))(sound)), {
      acceptLoss: false,
    });
    expect([plan.status, plan.losesRecords, files[FIRST]]).toEqual(["ready", false, sound]);
  });

  it.each([
    ["__consumer_offsets-3", {}, ["internal-topic-gap"], []],
    ["t-0", { "cleaner-offset-checkpoint": checkpoint("t 0 12") }, ["compacted-gap"], []],
    ["__cluster_metadata-0", {}, [], ["metadata-gap"]],
  ])("is weighed for %s", async (name, beside, cautions, obstacles) => {
    expect(await repaired(partition(zero(200, 100)(sound)), { name, beside })).toMatchObject({
      cautions: ["followers-differ", ...cautions],
      obstacles,
    });
  });

  it("blocks a partition that could not all be checked", async () => {
    const large = batch({ offset: 12, records: [{ value: "x".repeat(999) }] });
    const files = { [FIRST]: zero(200, 100)(sound), [logName(12)]: large };
    expect((await repaired(files, { maxBatchBytes: 500 })).obstacles).toEqual(["not-checked"]);
  });
});

describe("a flipped bit", () => {
  it("is corrected only when asked, with its odds", async () => {
    const damaged = partition(all(flipBit(280, 3), flipBit(318))(sound));
    expect((await repaired(damaged)).all).toMatchObject([{ action: "drop", wouldHelp: "fix-bits" }]);
    const fixed = await repaired(damaged, { fixBits: true });
    expect(fixed.files).toEqual(partition(sound));
    expect(fixed.all).toMatchObject([{ bitPosition: 280, bit: 3, oneIn: 2_684_355 }, { bitPosition: 318 }]);
  });

  it("is not corrected into records that do not parse", async () => {
    const unparsable = overwrite(200, smallBatch(4, { count: 1 }))(sound);
    expect((await repaired(partition(flipBit(280)(unparsable)), { fixBits: true })).steps).toEqual(["drop lost 4..5"]);
  });
});

it("keeps batches that may be nested only when told to", async () => {
  const carried = smallSegment(2, 5);
  const host = batch({ offset: 4, records: [{ value: "pad".repeat(9) }, { value: carried }, {}, {}, {}, {}] });
  const files = { [FIRST]: zero(200, 102)(join(smallSegment(2), host, smallSegment(2, 10))) };
  expect((await repaired(files)).all).toMatchObject([{ action: "drop", wouldHelp: "keep-undecided" }]);
  expect(offsetsIn((await repaired(files, { keepUndecided: true })).files)).toEqual([
    0, 1, 2, 3, 5, 6, 7, 8, 10, 11, 12, 13,
  ]);
});

describe("a replica", () => {
  const holed = partition(zero(100, 400)(sound));
  const from = (replicas, own = holed, beside = {}) =>
    repaired(own, {
      replicas: Object.keys(replicas),
      beside,
      others: Object.assign({}, ...Object.entries(replicas).map(([path, files]) => under(path, files))),
    });
  const inLogDirectory = (files, beside = {}) => ({ ...under("t-0", files), ...beside });
  const id = (letter) => ({ "partition.metadata": `version: 0\ntopic_id: ${letter.repeat(21)}A` });

  it("is used before a flipped bit is guessed at", async () => {
    const options = { fixBits: true, replicas: ["b"], others: under("b/t-0", partition(sound)) };
    expect((await repaired(partition(flipBit(280)(sound)), options)).steps).toEqual(["copy-from-replica back 4..5"]);
  });

  it("is joined with others that are damaged elsewhere and roll at other offsets", async () => {
    const b = { [FIRST]: smallSegment(2), [logName(4)]: zero(100, 100)(smallSegment(6, 4)) };
    const { files, steps } = await from({ b: inLogDirectory(b), "c/t-0": partition(flipBit(180)(sound)) });
    expect(files).toEqual(partition(sound));
    expect(steps.toSorted()).toEqual(["2..5", "6..7", "8..9"].map((offsets) => `copy-from-replica back ${offsets}`));
  });

  it("leaves lost what no replica has", async () => {
    expect((await from({ "b/t-0": partition(zero(200, 100)(sound)) })).steps).toContain("drop lost 4..5");
    expect((await from({ "b/t-0": partition(without(2)) })).steps).toContain("drop lost 4..5");
  });

  it("brings back a missing segment under its own name", async () => {
    const whole = { [FIRST]: smallSegment(2), [logName(4)]: smallSegment(4, 4), [logName(12)]: smallSegment(2, 12) };
    const { [logName(4)]: _, ...own } = whole;
    expect((await from({ "b/t-0": partition(sound) }, own)).files).toEqual(whole);
    expect((await repaired(own)).plan.status).toBe("nothing-to-repair");
  });

  it("fills the end of the log no further than the damage", async () => {
    const { files } = await from({ "b/t-0": { [FIRST]: smallSegment(9) } }, { [FIRST]: garble(400, 200)(sound) });
    expect(files).toEqual({ [FIRST]: sound });
  });

  const forked = (at, fields) => partition(overwrite(100 * at, smallBatch(2 * at, fields))(sound));
  it.each([
    ["other-partition", { "b/u-0": partition(sound) }],
    ["other-partition", { "b/t-1": partition(sound) }],
    ["other-topic-id", { "b/t-0": partition(sound, id("C")) }],
    ["neighbours-differ", { "b/t-0": forked(5, { time: 5 }) }],

    ["epochs-differ", { "b/t-0": forked(3, { epoch: 1 }) }],
    ["unvouched", { "b/t-0": { [logName(2)]: smallSegment(3, 2) } }],
    ["no-replica", { b: under("u-0", partition(sound)) }],
  ])("is refused for %s", async (reason, replicas) => {
    const { cautions, steps } = await from(replicas, { ...holed, ...id("B") });
    expect([cautions[0], steps]).toEqual([reason, ["drop lost 2..9"]]);
  });

  it("is refused where a batch that is in no doubt differs", async () => {
    const { cautions, steps } = await from({ "b/t-0": forked(0, { time: 5 }) }, partition(flipBit(180)(sound)));
    expect([cautions[0], steps]).toEqual(["neighbours-differ", ["drop lost 2..3"]]);
  });

  it("gives nothing at or above its high watermark", async () => {
    const { cautions, steps } = await from({
      b: inLogDirectory(partition(sound), { "replication-offset-checkpoint": checkpoint("t 0 6") }),
    });
    expect([cautions[0], steps]).toEqual(["above-high-watermark", ["copy-from-replica back 2..5", "drop lost 6..9"]]);
  });

  it("that is compacted further gives what it has, and the rest is lost", async () => {
    const b = inLogDirectory(partition(without(2)), { "cleaner-offset-checkpoint": checkpoint("t 0 12") });
    const { cautions, steps } = await from({ b });
    expect([cautions[0], steps.at(-1)]).toEqual(["replica-compacted", "drop lost 4..5"]);
    expect((await from({ b, "c/t-0": partition(sound) })).files).toEqual(partition(sound));
  });

  it.each([
    [12, ["copy-from-replica back 6..7"]],
    [6, ["copy-from-replica back 6..7", "drop lost 8..11"]],
  ])("cleaned up to %i explains offsets after a cut only below that", async (cleaned, steps) => {
    const b = inLogDirectory(partition(without(4, 5)), { "cleaner-offset-checkpoint": checkpoint(`t 0 ${cleaned}`) });
    expect((await from({ b }, partition(cutAt(350)(sound)))).steps).toEqual(steps);
  });

  it("does not pass off its own repair's empty batch as a record", async () => {
    const own = {
      [FIRST]: flipBit(199)(join(smallBatch(0), batch({ offset: 2, records: [{ value: "x".repeat(40) }] }))),
    };
    expect((await from({ "b/t-0": (await repaired(own)).files }, own)).steps).toContain("drop lost 2..2");
  });

  it.each([cutAt(450), cutAt(400), zero(450, 150)])(
    "makes a log whole up to its recorded end, after a crash",
    async (damage) => {
      const beside = { "recovery-point-offset-checkpoint": checkpoint("t 0 12") };
      const { files, plan } = await from({ "b/t-0": { [FIRST]: smallSegment(9) } }, { [FIRST]: damage(sound) }, beside);
      expect([files, plan.losesRecords]).toEqual([{ [FIRST]: sound }, false]);
    },
  );
});

describe("valid batches with the same offsets", () => {
  const rewritten = (offset) => smallBatch(offset, { time: 7 });
  const later = join([8, 10, 12, 14].map(rewritten));
  it.each([
    ["one segment", { [FIRST]: join(sound, later) }],
    ["two segments", { [FIRST]: sound, [logName(8)]: later }],
  ])("in %s need a choice", async (_, files) => {
    expect((await repaired(files)).obstacles).toEqual(["needs-keep"]);
    const kept = async (keep) => join(batchesIn((await repaired(files, { keep })).files));
    expect(await kept("first")).toEqual(join(sound, later.subarray(200)));
    expect(await kept("last")).toEqual(join(smallSegment(4), later));
  });

  it.each([
    ["a batch", batch({ offset: 10, lastDelta: 1, count: 2, payload: "junk" })],
    ["a wrapper", message({ offset: 11, attributes: 1, value: "no gzip" })],
  ])("lose %s whose records are bad, whichever is kept", async (_, bad) => {
    const files = { [FIRST]: join(smallSegment(9), rewritten(8), bad, rewritten(12)) };
    for (const keep of ["first", "last"]) {
      const { all, plan, files: after } = await repaired(files, { keep });
      expect(plan.status).toBe("ready");
      expect(all).toContainEqual(
        expect.objectContaining({
          action: "drop",
          position: 1000,
          lostOffsets: expect.objectContaining({ last: 11n }),
        }),
      );
      expect(offsetsIn(after)).toEqual(Array.from({ length: 18 }, (_, offset) => offset));
    }
  });

  it("need none when they are the same bytes", async () => {
    const { steps, files, plan } = await repaired(partition(insert(400, sound.subarray(100, 400))(sound)));
    expect([steps, plan.losesRecords, files[FIRST]]).toEqual([["drop-repeat"], false, sound]);
  });
});

describe("segments", () => {
  it("are split where their offsets overflow", async () => {
    const far = 2 ** 31 + 10;
    const { files } = await repaired({ [FIRST]: join(sound, smallSegment(3, far)), [logName(0, ".index")]: "" });
    expect(Object.keys(files).sort()).toEqual([0, far].flatMap((base) => [logName(base, ".index"), logName(base)]));
    expect([files[FIRST], files[logName(far)]]).toEqual([sound, smallSegment(3, far)]);
  });

  it("have lost their own offsets when they hold a copy of the one before", async () => {
    const own = { [FIRST]: sound, [logName(12)]: sound, [logName(30)]: smallSegment(1, 30) };
    expect((await repaired(own)).steps).toEqual(["drop-repeat", "drop lost 12..29"]);
  });

  it("are renamed where their name is above their offsets", async () => {
    expect((await repaired({ [logName(4)]: sound })).files).toEqual({ [FIRST]: sound });
  });
});

describe("the log's end", () => {
  const stopped = (end) => ({
    ".kafka_cleanshutdown": "",
    "recovery-point-offset-checkpoint": checkpoint(`t 0 ${end}`),
  });
  const lastOf = (files) => decodeBatches(batchesIn(files).at(-1)).batches[0];

  it.each([
    ["the recovery point", zero(400, 200), {}, stopped(12)],
    ["the recovery point, after a clean cut", cutAt(400), {}, stopped(12)],
    ["the high watermark", garble(400, 200), {}, { "replication-offset-checkpoint": checkpoint("t 0 12") }],
    ["a snapshot, past a torn tail", all(flipBit(80), cutAt(450)), { [logName(12, ".snapshot")]: "" }, {}],
    ["the damaged batch's own header", flipBit(580), {}, {}],
    ["the epoch checkpoint", garble(400, 200), { "leader-epoch-checkpoint": checkpoint("0 0", "1 12") }, {}],
  ])("is held where %s shows it", async (_, damage, side, beside) => {
    const { files } = await repaired({ [FIRST]: damage(sound), ...side }, { beside });
    expect(lastOf(files)).toMatchObject({ lastOffset: 11n, count: 0, leaderEpoch: 0 });
  });

  it("is said to be unknown where nothing shows it", async () => {
    const { steps, cautions } = await repaired({ [FIRST]: garble(400, 200)(sound) });
    expect([steps, cautions[0]]).toEqual([["drop lost 8..?"], "log-end-unknown"]);
  });

  it("is held by an empty segment in a legacy log", async () => {
    const log = join([0, 1, 2].map((offset) => message({ offset, magic: 0 })));
    const { files } = await repaired({ [FIRST]: cutAt(60)(log) }, { beside: stopped(3) });
    expect(files).toEqual({ [FIRST]: log.subarray(0, 54), [logName(3)]: Buffer.alloc(0) });
  });

  it("keeps a running broker's tail, unless its segment changes anyway", async () => {
    const active = append(Buffer.alloc(5000))(smallSegment(2, 12));
    expect((await repaired(partition(zero(0, 100)(sound), { [logName(12)]: active }))).files[logName(12)]).toEqual(
      active,
    );
    expect((await repaired({ [FIRST]: all(zero(0, 100), cutAt(550))(sound) })).files[FIRST]).toEqual(without(0, 5));
  });
});

describe("side files", () => {
  it.each(FIXTURES.filter(({ name }) => /^(orders|transactional|v1-gzip|v0-none)-0/.test(name)))(
    "of $name come back as Kafka $version wrote them",
    async ({ name, directory }) => {
      const original = filesIn(directory);
      const spoilt = Object.entries(original).map(([file, bytes]) => [
        file,
        /index$|epoch|snapshot$/.test(file) ? Buffer.alloc(bytes.length + 5, 0x7f) : bytes,
      ]);
      const { files } = await repaired(Object.fromEntries(spoilt), { name });
      // A broker orders a snapshot's producers by hash. The next test compares indexes.
      const comparable = (found) =>
        Object.entries(found)
          .filter(([file]) => !/\.(time)?index$/.test(file))
          .map(([file, bytes]) => [
            file,
            file.endsWith(".snapshot")
              ? (bytes.subarray(10).toString("hex").match(/.{92}/g) ?? []).sort()
              : bytes.toString("hex"),
          ]);
      expect(comparable(files)).toEqual(comparable(original));
    },
  );

  it.each(FIXTURES.filter(({ name, version }) => version === "4.4" && !/^(__|compacted)/.test(name)))(
    "index $name as the broker did, at its interval",
    ({ directory, files }) => {
      const original = filesIn(directory);
      for (const file of files) {
        const builder = new IndexBuilder(BigInt(file.slice(0, 20)), 2048);
        for (const { table } of scanBytes(original[file], { emit: true })) builder.add(table);
        for (const [suffix, bytes] of Object.entries(builder.finish()))
          expect(Buffer.from(bytes).toString("hex")).toBe(original[file.replace(".log", suffix)].toString("hex"));
      }
    },
  );

  it("are not added to a Graylog journal", async () => {
    const own = filesIn(fixture("v0-none-0", "2.8").directory);
    const journal = Object.fromEntries(Object.entries(own).filter(([file]) => /\.(log|index)$/.test(file)));
    const { files } = await repaired(
      { ...journal, [FIRST]: zero(2000, 3000)(journal[FIRST]) },
      { name: "messagejournal-0" },
    );
    expect(Object.keys(files)).toEqual(Object.keys(journal));
    expect(files[FIRST].length).toBeLessThan(journal[FIRST].length - 3000);
  });

  it.each([
    ["a byte order mark", `\ufeff${checkpoint("t 0 16", "u 1 7")}`, ["t 0 16", "u 1 7"]],
    ["UTF-16", Buffer.from(`\ufeff${checkpoint("t 0 16")}`, "utf16le"), ["t 0 16"]],
    ["a cut number", "0\n3\nt 0 16\nu 1 7", ["t 0 16"]],
    ["zeros", Buffer.alloc(30), []],
  ])("of the log directory are mended after %s", async (_, bytes, lines) => {
    const { after } = await repaired(partition(sound), { beside: { "replication-offset-checkpoint": bytes } });
    expect(String(after["logs/replication-offset-checkpoint"])).toBe(checkpoint(...lines));
  });

  it("get a topic id only from the user", async () => {
    const own = partition(sound, { "partition.metadata": "version: 0\n" });
    expect((await repaired(own)).steps).toEqual(["leave"]);
    const topicId = "B".repeat(22);
    expect(String((await repaired(own, { topicId })).files["partition.metadata"])).toBe(
      `version: 0\ntopic_id: ${topicId}`,
    );
  });
});

describe("--drop-offsets", () => {
  it("removes the named records from compressed batches, which keep their offsets", async () => {
    const own = filesIn(fixture("v2-zstd-0").directory);
    const records = (files) => decodeBatches(join(batchesIn(files))).batches.flatMap((found) => found.records());
    const { files, steps } = await repaired(own, {
      dropOffsets: [
        { first: 1n, last: 1n },
        { first: 9n, last: 20n },
      ],
    });
    const isKept = ({ offset }) => offset !== 1n && (offset < 9n || offset > 20n);
    expect(records(files)).toEqual(records(own).filter(isKept));
    const extent = (bytes) => join(bytes.subarray(0, 8), bytes.subarray(23, 57));
    expect([batchesIn(files).map(extent), steps[0]]).toEqual([batchesIn(own).map(extent), "drop-records lost 1..1"]);
  });

  it("refuses a marker", async () => {
    const control = batch({ attributes: 0x30, producerId: 1, records: [{ key: int(4, 0), value: Buffer.alloc(6) }] });
    const dropOffsets = [{ first: 0n, last: 0n }];
    expect((await repaired({ [FIRST]: control }, { dropOffsets })).obstacles).toEqual(["cannot-drop-records"]);
  });
});
