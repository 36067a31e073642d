import { execFileSync } from "node:child_process";
import { linkSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { batch, join, smallSegment } from "../support/batches.js";
import { cutAt, flipBit, garble, seededBytes, zero } from "../support/damage.js";
import { copyOf, editFile, logName, scratch, segscan } from "../support/files.js";

const LOGS = ["4.4", "2.8"].map((version) => `test/fixtures/kafka-${version}/logs`);
const tar = (root, ...args) => execFileSync("tar", ["c", "-C", root, ...args], { maxBuffer: 1 << 28 });
const filesUnder = (root) =>
  readdirSync(root, { recursive: true })
    .filter((file) => statSync(`${root}/${file}`).isFile())
    .sort();
const saved = (bytes, name = "logs.tar") => `${scratch({ [name]: bytes })}/${name}`;
const codesOf = ({ findings }) => findings.map(({ code }) => code);

async function reportOn(path, options) {
  const text = JSON.stringify(await checkPaths([path], options), (key, value) =>
    key === "archive" ? undefined : typeof value === "bigint" ? `${value}` : value,
  );
  return JSON.parse(text.replaceAll(path, "ROOT"));
}

it("finds in an archive what it finds in the directory, whatever the damage and the order of members", async () => {
  const kinds = [zero, garble, (position, size) => flipBit(position, size % 8), cutAt];
  const faults = fc.array(fc.tuple(fc.nat(3), fc.nat(), fc.nat(), fc.integer({ min: 1, max: 3000 })), {
    minLength: 8,
    maxLength: 40,
  });
  const property = fc.asyncProperty(
    fc.constantFrom(...LOGS),
    faults,
    fc.boolean(),
    fc.nat(),
    async (logs, list, deep, order) => {
      const root = copyOf(logs);
      const files = filesUnder(root);
      const segments = files.filter((file) => file.endsWith(".log"));
      for (const [at, [kind, file, position, size]] of list.entries()) {
        const among = at % 4 === 0 ? files : segments;
        editFile(`${root}/${among[file % among.length]}`, (bytes) =>
          bytes.length === 0 ? bytes : kinds[kind](position % bytes.length, size)(bytes),
        );
      }
      const shuffled = fc.sample(fc.shuffledSubarray(files, { minLength: files.length }), {
        seed: order,
        numRuns: 1,
      })[0];
      const bytes = tar(root, ...shuffled);
      expect(await reportOn(saved(order % 2 ? gzipSync(bytes, { level: 1 }) : bytes), { deep })).toEqual(
        await reportOn(root, { deep }),
      );
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 10),
    numRuns: Number(process.env.RUNS ?? 6),
    endOnFailure: true,
  });
});

describe("a segment larger than is kept in memory", () => {
  const value = seededBytes(100_000);
  const one = batch({ offset: 0, records: [{ value }] });
  const large = join(Array.from({ length: 120 }, (_, offset) => join(Buffer.alloc(7), [[offset]], one.subarray(8))));
  const env = { TMPDIR: "/nonexistent" };

  it("needs no temporary file while it is sound, padded or not", () => {
    const input = tar(scratch({ [`t-0/${logName(0)}`]: join(large, Buffer.alloc(12 << 20)) }), ".");
    for (const flags of [[], ["--deep"]]) expect(segscan(["check", "-", ...flags], { input, env }).status).toBe(0);
  });

  it("spills from its first damage on, and says so when it cannot", async () => {
    const root = scratch({ [`t-0/${logName(0)}`]: flipBit(11_000_000)(flipBit(1_500_000)(large)) });
    const input = tar(root, ".");
    expect(await reportOn(saved(input))).toEqual(await reportOn(root));
    expect(segscan(["check", "-"], { input, env })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("Set TMPDIR"),
    });
  });
});

it("takes a gzipped segment, by name or on standard input", async () => {
  const input = gzipSync(flipBit(70)(smallSegment(5, 40)));
  const [byName] = (await reportOn(saved(input, `${logName(40)}.gz`))).partitions;
  expect(byName).toMatchObject({
    batches: 4,
    findings: [{ code: "crc-mismatch", lostOffsets: { first: "40", last: "41" } }],
  });
  expect(JSON.parse(segscan(["check", "-", "--json"], { input }).stdout).partitions).toMatchObject([{ batches: 4 }]);
  const cut = await reportOn(saved(gzipSync(smallSegment(50)).subarray(0, -20), "x.log.gz"));
  expect([cut.verdict, codesOf(cut), codesOf(cut.partitions[0])]).toEqual([
    "incomplete",
    ["cut-archive"],
    ["limit-reached"],
  ]);
});

it("advises no command on a path inside an archive", () => {
  const path = saved(tar(scratch({ [`t-0/${logName(0)}`]: flipBit(70)(smallSegment(5)) }), "."));
  expect(
    segscan(["check", path])
      .stdout.match(/^ +(cp -a|segscan repair) .*/gm)
      .map((line) => line.trim()),
  ).toEqual([`cp -a ${path} BACKUP_DIR/`]);
});

describe("a cut archive", () => {
  it.each(["directories", "files"])(
    "of a healthy log is incomplete, and never damaged, with %s in order",
    async (order) => {
      const bytes =
        order === "files"
          ? tar(LOGS[0], ...filesUnder(LOGS[0]).sort((a, b) => a.slice(-9).localeCompare(b.slice(-9))))
          : tar(LOGS[0], ".");
      const step = Number(process.env.STEP ?? 512 * 331 + 128);
      for (let end = 512; end < bytes.length - 12_000; end += step) {
        const report = await reportOn(saved(bytes.subarray(0, end)), { deep: true });
        expect([end, report.verdict, codesOf(report)[0]]).toEqual([end, "incomplete", "cut-archive"]);
      }
    },
  );

  it("does not miss a segment that the cut took from an earlier directory", async () => {
    const files = [`a-0/${logName(0)}`, `a-0/${logName(20)}`, `b-0/${logName(0)}`, `a-0/${logName(10)}`];
    const root = scratch(Object.fromEntries(files.map((file) => [file, smallSegment(5, Number(file.slice(4, 24)))])));
    const report = await reportOn(saved(tar(root, ...files).subarray(0, 3 * 1024)));
    expect([report.verdict, codesOf(report.partitions[0])]).toEqual([
      "incomplete",
      expect.arrayContaining(["partial-copy"]),
    ]);
  });

  it.each([
    ["tar", (bytes) => bytes],
    ["gzip", gzipSync],
  ])("keeps the damage before the cut (%s)", async (_, pack) => {
    const damaged = flipBit(70)(smallSegment(5));
    const root = scratch({
      [`a-0/${logName(0)}`]: damaged,
      [`b-0/${logName(0)}`]: smallSegment(5),
      [`c-0/${logName(0)}`]: join(damaged, batch({ offset: 10, records: [{ value: seededBytes(90_000) }] })),
    });
    const report = await reportOn(saved(pack(tar(root, "a-0", "b-0", "c-0")).subarray(0, -40_000)));
    expect(report.partitions.map(codesOf)).toEqual([
      ["crc-mismatch"],
      [],
      ["crc-mismatch", "limit-reached", "partial-copy"],
    ]);
  });

  it("is noticed in its first header, behind a banner, and where zeros replace its end", async () => {
    const bytes = tar(LOGS[0], "orders-0");
    const zeroed = join(tar(LOGS[0], "meta.properties"), Buffer.alloc(400_000));
    for (const input of [
      bytes.subarray(0, 60),
      bytes.subarray(0, 200),
      join("hello\n", bytes),
      flipBit(258)(bytes),
      zeroed,
    ])
      expect((await reportOn(saved(input))).verdict).toBe("incomplete");
    for (const flag of ["--format=v7", "--label=backup"])
      expect((await reportOn(saved(tar(LOGS[0], flag, "orders-0")))).verdict).toBe("healthy");
  });

  it("is noticed by gzip's own checksum, after the last member", async () => {
    const bytes = gzipSync(tar(scratch({ [`a-0/${logName(0)}`]: smallSegment(5) }), "--blocking-factor=4096", "."));
    const report = await reportOn(saved(flipBit(bytes.length - 6)(bytes)));
    expect(report).toMatchObject({ findings: [{ code: "cut-archive" }], partitions: [{ batches: 5 }] });
  });
});

it("follows hard links, and calls symbolic links and sparse members unread rather than healthy or damaged", async () => {
  const root = scratch({
    [`a-0/${logName(0)}`]: smallSegment(5),
    "b-0/leader-epoch-checkpoint": "0\n0\n",
    "c-0/x": "",
  });
  linkSync(`${root}/a-0/${logName(0)}`, `${root}/b-0/${logName(0)}`);
  writeFileSync(`${root}/c-0/${logName(0)}`, readFileSync(`${root}/a-0/${logName(0)}`));
  truncateSync(`${root}/c-0/${logName(0)}`, 1 << 20);
  symlinkSync("/elsewhere", `${root}/data`);
  for (const format of ["gnu", "pax"]) {
    const report = await reportOn(saved(tar(root, "--sparse", `--format=${format}`, ".")));
    expect(report).toMatchObject({
      verdict: "incomplete",
      findings: [{ file: "ROOT/data", message: expect.stringContaining("symbolic link") }],
      partitions: [{ batches: 5 }, { batches: 5 }, { findings: [{ message: expect.stringContaining("sparse") }] }],
    });
  }
});
