import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join as joinPath } from "node:path";
import { describe, expect, it } from "vitest";
import { parseTime } from "../../src/cli/time.js";
import { batch, join, smallBatch, smallSegment } from "../support/batches.js";
import { flipBit, zero } from "../support/damage.js";
import { CLI, copyOf, editFile, FIXTURES, fixture, jsonLines, logName, scratch, segscan } from "../support/files.js";
import { dataRecords, recordAsKafka } from "../support/kafka-reading.js";

const dump = (...args) => {
  const { status, stdout, stderr } = segscan(["dump", "--json", ...args]);
  const lines = jsonLines(stdout);
  return { status, stderr, lines, offsets: lines.map(({ offset }) => Number(offset)) };
};
const orders = fixture("orders-0");

describe("dump", () => {
  it.each([
    ["auto", (field) => (typeof field === "string" ? Buffer.from(field) : Buffer.from(field.base64, "base64"))],
    ["base64", (field) => Buffer.from(field, "base64")],
    ["hex", (field) => Buffer.from(field, "hex")],
  ])("is lossless in encoding %s", (encoding, decode) => {
    const bytesOf = (field) => (field === null ? null : decode(field));
    const { status, lines } = dump(...FIXTURES.map(({ directory }) => directory), "--encoding", encoding);
    const records = lines.map(({ key, value, headers, ...rest }) =>
      recordAsKafka({
        ...rest,
        key: bytesOf(key),
        value: bytesOf(value),
        headers: headers.map((header) => ({ ...header, value: bytesOf(header.value) })),
      }),
    );
    expect([status, records]).toEqual([0, FIXTURES.flatMap(({ batches }) => dataRecords(batches))]);
  });

  it("prints both sides of damage, says what is lost, and exits with 1", () => {
    const bytes = join(zero(100, 100)(smallSegment(3)), smallBatch(6, { count: 3 }), smallBatch(8));
    const { status, offsets, stderr } = dump(scratch({ [`t-0/${logName(0)}`]: bytes }));
    expect([status, offsets]).toEqual([1, [0, 1, 4, 5, 8, 9]]);
    expect(stderr).toMatch(
      /^segscan: .*zero-hole at position 100.*Lost: offsets 2 to 3.*\nsegscan: .*bad-records.*Lost: offsets 6 to 7.*\n$/,
    );
  });

  it("filters by offset, key and count, and prints batches and markers on request", () => {
    const [first] = dump(orders.directory, "--from-offset", "100", "--limit", "1").lines;
    expect(first).toMatchObject({ topic: "orders", partition: 0, offset: "100" });
    expect(new Set(dump(orders.directory, "--key", first.key).lines.map(({ key }) => key))).toEqual(
      new Set([first.key]),
    );
    const { directory, batches } = fixture("transactional-0");
    expect(dump(directory, "--batches").lines.map(({ crc, baseOffset }) => [crc, baseOffset])).toEqual(
      batches.map(({ crc, baseOffset }) => [crc, baseOffset]),
    );
    const markers = dump(directory, "--control").lines.filter(({ control }) => control);
    expect([markers.length, new Set(markers.map(({ control }) => control))]).toEqual([
      batches.filter(({ control }) => control).length,
      new Set(["abort", "commit"]),
    ]);
  });

  it("prints what a real read_committed consumer got, even when every marker of a segment is lost", () => {
    const expected = JSON.parse(
      readFileSync("test/fixtures/kafka-4.4/expected/transactional-0.committed.json", "utf8"),
    ).map(Number);
    const { directory, batches, files } = fixture("transactional-0");
    expect(dump(directory, "--committed")).toMatchObject({
      status: 0,
      offsets: expected,
      stderr: expect.stringContaining("open-transaction"),
    });
    const copy = joinPath(copyOf("test/fixtures/kafka-4.4/logs"), "transactional-0");
    for (const { position } of batches.filter(({ control, file }) => control && file === files[0]))
      editFile(joinPath(copy, files[0]), flipBit(position + 70));
    expect(dump(copy, "--committed")).toMatchObject({ status: 1, offsets: expected });
    for (const file of files) rmSync(joinPath(copy, file.replace(".log", ".txnindex")), { force: true });
    const { offsets, stderr } = dump(copy, "--committed");
    expect([offsets.filter((offset) => !expected.includes(offset)), stderr]).toEqual([
      [],
      expect.stringContaining("transaction-outcome-unknown"),
    ]);
  });

  it("sends no control character to the terminal", () => {
    const text = "\x1b[2J\x07\n\u009b\u202e";
    const path = joinPath(
      scratch({ log: batch({ records: [{ key: text, value: text, headers: [[text, text]] }] }) }),
      "log",
    );
    for (const flags of [[], ["--json"]]) expect(segscan(["dump", path, ...flags]).stdout).toMatch(/^[ -~]*\n$/);
    expect(dump(path).lines[0]).toMatchObject({ key: text, value: text, headers: [{ key: text, value: text }] });
  });

  it("is quiet on a closed pipe", () => {
    const { stdout, stderr } = spawnSync(
      "bash",
      ["-c", '"$@" | head -n 1 | wc -l; echo "$PIPESTATUS"', "bash", process.execPath, CLI, "dump", "test/fixtures"],
      { encoding: "utf8" },
    );
    expect([stdout.split(/\s+/).filter(Boolean), stderr]).toEqual([["1", "0"], ""]);
  });

  it("reads standard input, and refuses what is no segment", () => {
    expect(
      jsonLines(
        segscan(["dump", "-", "--json", "--committed"], {
          input: readFileSync(`${fixture("transactional-0").directory}/${logName(0)}`),
        }).stdout,
      ).length,
    ).toBeGreaterThan(3);
    expect(dump("README.md")).toMatchObject({ status: 2, stderr: expect.stringContaining("it is text") });
  });
});

describe("a time", () => {
  it.each([
    ["2025-03-10", false, "2025-03-10T00:00:00.000Z"],
    ["2025-03-10", true, "2025-03-10T23:59:59.999Z"],
    ["2025-03-10t09:30+01", false, "2025-03-10T08:30:00.000Z"],
    ["2025-03-10 08:30:01,25 -0530", true, "2025-03-10T14:00:01.250Z"],
    ["1741595400000", false, "2025-03-10T08:30:00.000Z"],
    ["1741595400ms", false, "1970-01-21T03:46:35.400Z"],
  ])("%s is read", (text, isEnd, expected) =>
    expect(new Date(Number(parseTime(text, isEnd))).toISOString()).toBe(expected),
  );

  it.each(["01/02/2024", "2025-03-10T08:30", "20250310", "1741595400", "2025-02-30", "2025-13-01", "yesterday", ""])(
    "%j is refused with the accepted forms",
    (text) => {
      expect(() => parseTime(text, false)).toThrow(/2025-03-10T08:30:00Z.*epoch milliseconds/);
    },
  );
});

describe("dump-log", () => {
  const dumpLog = (bytes, ...flags) =>
    segscan(["dump-log", "--files", logName(0), ...flags], { cwd: scratch({ [logName(0)]: bytes }) });
  const outline = ({ stdout }) =>
    stdout
      .trimEnd()
      .split("\n")
      .map((line) => line.replace(/^(baseOffset: \d+).* (isvalid: \w+)$/, "$1 $2"));

  it("goes on past a hole, and accounts for every byte", () => {
    const run = dumpLog(join(flipBit(490)(zero(150, 100)(smallSegment(6))), Buffer.alloc(99)));
    expect([run.status, ...outline(run)]).toEqual([
      1,
      `Dumping ${logName(0)}`,
      "Log starting offset: 0",
      "baseOffset: 0 isvalid: true",
      "baseOffset: 2 isvalid: false",
      `Found 100 invalid bytes at position 200 of ${logName(0)}`,
      "baseOffset: 6 isvalid: true",
      "baseOffset: 8 isvalid: false",
      "baseOffset: 10 isvalid: true",
      `Found 99 invalid bytes at the end of ${logName(0)}`,
    ]);
  });

  it("exits with 0 for a bad CRC and a preallocated tail, and goes on after a missing file", () => {
    expect(dumpLog(join(flipBit(90)(smallSegment(2)), Buffer.alloc(99))).status).toBe(0);
    expect(segscan(["dump-log", "--files", `absent.log,${orders.directory}/${logName(0, ".index")}`])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/offset: \d+ position: \d+/),
    });
  });
});

describe("wire", () => {
  const frame = (name) => readFileSync(`test/fixtures/wire/${name}.bin`);
  const wire = (input, ...args) => segscan(["wire", "-", "--json", ...args], { input });
  const fetch = (version) => ["--api", "fetch", "--api-version", `${version}`];
  const legacy = frame("fetch-2.8-v12-magic1");
  const hex = legacy.toString("hex");

  it.each([
    ["upper case with CRLF and a byte order mark", `\ufeff${hex.toUpperCase().replace(/.{60}/g, "$&\r\n")}\r\n`],
    ["a C array", hex.replace(/../g, "0x$&, ")],
    ["colons, in UTF-16", Buffer.from(`\ufeff${hex.replace(/..(?!$)/g, "$&:")}`, "utf16le")],
  ])("reads hex as %s", (_, text) => {
    const expected = wire(legacy, ...fetch(12)).stdout;
    expect([jsonLines(expected).length, wire(text, ...fetch(12)).stdout]).toEqual([100, expected]);
  });

  it("reads several frames, and keeps those before a cut one", () => {
    const { status, stdout, stderr } = wire(join(legacy, legacy, legacy.subarray(0, 90)), ...fetch(12));
    expect([status, jsonLines(stdout).length, stderr]).toEqual([
      2,
      200,
      expect.stringMatching(/frame 3.*size field says/),
    ]);
    expect(
      jsonLines(wire(join(frame("produce-v3"), frame("produce-v13")), "--api", "produce").stdout).at(-1),
    ).toMatchObject({ topic: null, topicId: expect.any(String) });
  });

  it.each([
    [legacy, fetch(11), /not a Fetch response of version 11.*fits version 12\./],
    [legacy, ["--api", "fetch"], /give --api-version. This one fits 12\./],
    [`${hex}\nzz`, fetch(12), /line 2 has "z"/],
    [`${hex}0`, fetch(12), /odd number/],
    ["00000000: 0000 0166  ...f\n", fetch(12), /xxd -p/],
    ["", fetch(12), /is empty/],
  ])("says what is wrong with its input (%#)", (input, args, message) => {
    expect(wire(input, ...args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
  });

  it("says what a follower would append", () => {
    const follow = (offset) =>
      wire(frame("fetch-4.4-v12-partial"), ...fetch(12), "--leader-epoch", "0", "--log-end-offset", offset);
    expect([follow("0").status, JSON.parse(follow("0").stdout).rest.reason]).toEqual([0, "partial-batch"]);
    expect([follow("1").status, JSON.parse(follow("1").stdout)]).toMatchObject([
      1,
      { acceptedBytes: 0, rest: { reason: "below-log-end-offset" } },
    ]);
  });
});

it("check lists the offsets that are still in a legacy format", () => {
  const { directory, batches } = fixture("mixed-0", "2.8");
  const [finding] = JSON.parse(segscan(["check", directory, "--json"]).stdout).partitions[0].findings;
  const isListed = ({ baseOffset, lastOffset }) =>
    finding.details.ranges.some(
      ({ first, last }) => Number(first) <= Number(baseOffset) && Number(lastOffset) <= Number(last),
    );
  expect(batches.map(isListed)).toEqual(batches.map(({ magic }) => magic < 2));
  expect(finding).toMatchObject({ severity: "info", message: expect.stringContaining("librdkafka 2.5 to 2.14") });
});
