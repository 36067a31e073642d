import { execFileSync } from "node:child_process";
import {
  closeSync,
  linkSync,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkPaths } from "../../src/api/node.js";
import { spoolingHost } from "../../src/node/archive-host.js";
import { blobHost } from "../../src/storage/archive/blob-host.js";
import { batch, join, smallSegment } from "../support/batches.js";
import { cutAt, flipBit, garble, seededBytes, zero } from "../support/damage.js";
import { copyOf, editFile, inChunks, logName, scratch, segscan } from "../support/files.js";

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

describe("archives as people make them", () => {
  const LONG = `${"d".repeat(110)}/t-0`;
  /** The second segment has more holes than a GNU header has room for, and the last one ends in a hole. */
  function source() {
    const root = scratch({
      [`${LONG}/${logName(0)}`]: flipBit(70)(smallSegment(5)),
      [`u-0/${logName(0)}`]: smallSegment(9),
    });
    const descriptor = openSync(`${root}/${LONG}/${logName(10)}`, "w");
    for (let at = 0; at < 30; at++) writeSync(descriptor, smallSegment(1, 10 + 2 * at), 0, 100, at * 16_384);
    closeSync(descriptor);
    truncateSync(`${root}/u-0/${logName(0)}`, 1 << 20);
    return root;
  }
  const made = (script, cwd) => execFileSync("sh", ["-ec", script], { cwd, maxBuffer: 1 << 28 });

  it.each([
    "tar c --sparse --format=gnu --label=backup .",
    "tar c --sparse --format=pax .",
    "tar c --sparse --format=pax --sparse-version=0.1 .",
    "tar c d*; tar c -b1 u-0",
    "tar cz -b1 d*; head -c 999 /dev/zero; tar cz u-0; head -c 7000 /dev/zero",
    "tar c . | zstd -q",
    "tar c d* | zstd -q --long; tar c u-0 | zstd -q",
    "zip -qr - . | cat",
    "zip -qr -0 -fz $$.zip d* u-0; cat $$.zip; rm $$.zip",
  ])("finds in `%s` what it finds in the directory", async (script) => {
    const root = source();
    expect(await reportOn(saved(made(script, root)))).toEqual(await reportOn(root));
  });

  it.each([
    ["tar c . | zstd -q", cutAt(-3)],
    ["tar c . | zstd -q", (bytes) => flipBit(bytes.length - 1)(bytes)],
    ["tar cz .; echo more", (bytes) => bytes],
    ["zip -qr - . | cat", cutAt(-3)],
    ["zip -q -0 - x | cat", (bytes) => flipBit(bytes.indexOf("text"))(bytes)],
    ["tar c u-0 x y", zero(2048, 512 * 3)],
  ])("notices that `%s` has been spoilt, %#", async (script, spoil) => {
    const root = scratch({ [`u-0/${logName(0)}`]: smallSegment(9), x: "text".repeat(200), y: "" });
    expect(codesOf(await reportOn(saved(spoil(made(script, root)))))).toContain("cut-archive");
  });

  it("reports a zip's encrypted members as unread", async () => {
    const report = await reportOn(saved(made("zip -qr -P secret - u-0 | cat", source())));
    expect(report).toMatchObject({
      verdict: "incomplete",
      partitions: [{ findings: [{ message: expect.stringContaining("encrypted") }] }],
    });
  });

  it("refuses a member past the limit on expansion, before it reads any of it", async () => {
    const root = scratch({ [`t-0/${logName(0)}`]: "" });
    truncateSync(`${root}/t-0/${logName(0)}`, 2 ** 40);
    expect((await reportOn(saved(tar(root, "--sparse", ".")))).findings[0]).toMatchObject({
      details: { isPastLimit: true },
    });
  });

  it("gives a zip on a pipe to a command that reads twice, and takes the member paths that check prints", () => {
    const input = made("zip -qr - . | cat", LOGS[0]);
    const groupsIn = (path, options) => JSON.parse(segscan(["groups", path, "--json"], options).stdout).groups;
    expect(groupsIn("-", { input })).toEqual(groupsIn(LOGS[0]));
    const path = saved(input, "logs.zip");
    expect(segscan(["explain", `${path}/orders-0/${logName(83)}`, "--offset", "90"])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("record 90"),
    });
    expect(segscan(["check", `${path}/absent-0`]).status).toBe(2);
  });

  it.each([blobHost(() => undefined), spoolingHost(null)])(
    "inflates members and padding however they are split, in host %#",
    async (host) => {
      const parts = [seededBytes(3000), Buffer.alloc(600_000), Buffer.from("end")];
      const packed = join(
        gzipSync(parts[0]),
        gzipSync(parts[1]),
        Buffer.alloc(40),
        gzipSync(parts[2]),
        Buffer.alloc(9),
      );
      const inflated = (bytes, size) => buffer(host.unpackerFor("", "gzip").gunzip(inChunks(bytes, [size])));
      for (const size of [1, 7, gzipSync(parts[0]).length, packed.length])
        expect((await inflated(packed, size)).equals(join(parts))).toBe(true);
      expect(await inflated(packed.subarray(0, -9), 500)).toHaveLength(603_003);
      await expect(inflated(packed.subarray(0, -10), 500)).rejects.toThrow("unexpected end");
    },
  );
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

it("follows hard links, and calls symbolic links and obsolete sparse members unread rather than healthy or damaged", async () => {
  const root = scratch({
    [`a-0/${logName(0)}`]: smallSegment(5),
    "b-0/leader-epoch-checkpoint": "0\n0\n",
    "c-0/x": "",
  });
  linkSync(`${root}/a-0/${logName(0)}`, `${root}/b-0/${logName(0)}`);
  writeFileSync(`${root}/c-0/${logName(0)}`, readFileSync(`${root}/a-0/${logName(0)}`));
  truncateSync(`${root}/c-0/${logName(0)}`, 1 << 20);
  symlinkSync("/elsewhere", `${root}/data`);
  expect(await reportOn(saved(tar(root, "--sparse-version=0.0", "--format=pax", ".")))).toMatchObject({
    verdict: "incomplete",
    findings: [{ file: "ROOT/data", message: expect.stringContaining("symbolic link") }],
    partitions: [{ batches: 5 }, { batches: 5 }, { findings: [{ message: expect.stringContaining("sparse") }] }],
  });
});
