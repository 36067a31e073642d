import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { BatchBuilder } from "../../../src/api/index.js";
import { dumpLogs } from "../../../src/features/dump/dump.js";
import { findInLogs } from "../../../src/features/find/find.js";
import { NO_BOUNDS } from "../../../src/log/bounds.js";
import { ALL_AS_JSON } from "../../../src/log/record-printer.js";
import { batch, join, marker, message, smallBatch } from "../../support/batches.js";
import { flipBit, garble, zero } from "../../support/damage.js";
import { FIXTURES, fixture, jsonLines, logName, scratch, segscan } from "../../support/files.js";
import { logOf, metadataRecord } from "../../support/internal.js";
import { logsOf } from "../../support/logs.js";

async function printed(print, files, options) {
  const [parts, findings] = [[], []];
  const report = ({ code, file, position }) => findings.push([code, file, position]);
  const all = { ...ALL_AS_JSON, onSearched() {}, onTooMany() {}, report, ...options };
  for await (const part of print(await logsOf(files), all)) parts.push(Buffer.from(part));
  return { lines: jsonLines(Buffer.concat(parts).toString()), findings };
}

const textOf = (field) =>
  field === null ? [] : [field.base64 ? Buffer.from(field.base64, "base64").toString() : field];
const textsOf = ({ key, value, headers }) => ({
  key: textOf(key),
  value: textOf(value),
  headers: headers.flatMap((header) => [header.key, ...textOf(header.value)]),
});

async function expectFilter(files, dumped, query, options = {}) {
  const { text, ignoresCase, places = ["key", "value", "headers"] } = query;
  const fold = (own) => (ignoresCase ? own.toLowerCase() : own);
  const has = (line) => places.some((place) => textsOf(line)[place].some((own) => fold(own).includes(fold(text))));
  const found = await printed(findInLogs, files, { query, ...options });
  const lines = found.lines.map(({ labels, ...line }) => line);
  expect({ ...found, lines }, JSON.stringify(query)).toEqual({ ...dumped, lines: dumped.lines.filter(has) });
  return lines.length;
}

function randomOf(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

describe("find equals a filter over dump", () => {
  it("in real logs of every codec and format, whole or damaged", async () => {
    const random = randomOf(19);
    let matches = 0;
    for (const { name, directory, files: names } of FIXTURES.filter((own) => !own.name.startsWith("__"))) {
      const edits = [(bytes) => bytes, flipBit(300 + random(500)), zero(random(900), 200), garble(random(900), 90, 3)];
      const damaged = names[random(names.length)];
      const edit = (file) => edits[file === damaged ? random(edits.length) : 0];
      const files = Object.fromEntries(
        names.map((file) => [`${name}/${file}`, edit(file)(readFileSync(`${directory}/${file}`))]),
      );
      const options = { committed: random(3) === 0 };
      const dumped = await printed(dumpLogs, files, options);
      const texts = dumped.lines.flatMap((line) => Object.values(textsOf(line)).flat()).filter(Boolean);
      for (let round = 0; round < 4; round++) {
        const whole = [...texts[random(texts.length)]];
        const text = whole.splice(random(whole.length), 1 + random(40)).join("");
        const ignoresCase = random(3) === 0;
        const places = [undefined, undefined, ["key"], ["value", "headers"]][random(4)];
        matches += await expectFilter(
          files,
          dumped,
          { text: ignoresCase ? text.toUpperCase() : text, ignoresCase, places },
          options,
        );
      }
    }
    expect(matches).toBeGreaterThan(500);
  });

  it.each(["none", "gzip", "zstd"])("wherever a match lies in windows and blocks of %s", async (codec) => {
    const [random, needle] = [randomOf(7), "Needle-in/a:haystack"];
    const batches = Array.from({ length: 9 }, (_, baseOffset) => {
      const value = Buffer.alloc(baseOffset === 4 ? 2_500_000 : 70_000 + random(99_999), "needle-in/a:haystac ");
      const at = [0, value.length - needle.length, 65_536 - 20, 32_768 - 20][baseOffset % 4];
      if (baseOffset % 3 < 2) value.write(needle, baseOffset === 4 ? 2_097_152 - 20 : at);
      return new BatchBuilder({ codec, baseOffset }).append({ value, timestamp: 1 }).build();
    });
    const { lines } = await printed(findInLogs, { [`t-0/${logName(0)}`]: join(batches) }, { query: { text: needle } });
    expect(lines.map(({ offset }) => Number(offset))).toEqual([0, 1, 3, 4, 6, 7]);
  });

  it("where the match lies across the end of a read", async () => {
    const filler = (offset, length) =>
      new BatchBuilder({ baseOffset: offset }).append({ value: Buffer.alloc(length, "x") }).build();
    for (const windowBytes of [1 << 16, 1 << 18, 1 << 19, 1 << 20]) {
      const first = filler(0, windowBytes - 150);
      const second = batch({ offset: 1, records: [{ value: "abcdefghijklmnopqrstuvwxyz" }] });
      expect(windowBytes - first.length - second.indexOf("a", 61)).toBeGreaterThan(0);
      expect(first.length + second.indexOf("xyz")).toBeGreaterThan(windowBytes);
      const files = { [`t-0/${logName(0)}`]: join(first, second, filler(2, 500)) };
      const { lines } = await printed(findInLogs, files, { query: { text: "abcdefghijklmnopqrstuvwxyz" } });
      expect(lines.map(({ offset }) => offset)).toEqual(["1"]);
    }
  });

  it.each([
    ["text that spans two fields", { text: "ke\u0004va" }, []],
    ["other scripts in another case", { text: "zÜrich", ignoresCase: true }, ["1"]],
    ["signs that differ only in the bit of case", { text: "{A}", ignoresCase: true }, ["3"]],
    ["a text longer than the kernel takes", { text: `${"n".repeat(5000)}1` }, ["4"]],
    ["a pattern", { text: "^Z.rich$", isRegex: true }, ["1"]],
    ["signs of a pattern in a plain text", { text: "[a]" }, ["2"]],
    ["a header", { text: "", headers: [{ name: "trace", value: "a9" }] }, ["2"]],
  ])("for %s", async (_, query, offsets) => {
    const records = [
      { key: "ke", value: "va" },
      { value: "Zürich" },
      { value: "[a]", headers: [["trace", "a9"]] },
      { value: "{a}", headers: [["trace", "a99"]] },
      { value: `${"n".repeat(5000)}1` },
      { value: `${"n".repeat(5000)}2` },
    ];
    const files = {
      [`t-0/${logName(0)}`]: join(records.map((record, offset) => batch({ offset, records: [record] }))),
    };
    expect((await printed(findInLogs, files, { query })).lines.map(({ offset }) => offset)).toEqual(offsets);
  });
});

it("labels each copy of a secret that no consumer sees", async () => {
  const secret = (offset, key, fields) => batch({ offset, records: [{ key, value: "secret" }], ...fields });
  const inTransaction = (producerId) => ({ attributes: 0x10, producerId, sequence: 0 });
  const files = {
    "cleaner-offset-checkpoint": "0\n1\nt 0 0\n",
    "log-start-offset-checkpoint": "0\n1\nt 0 1\n",
    [`t-0/${logName(0)}`]: join(
      secret(0, "early"),
      secret(1, "ada"),
      secret(2, "bob"),
      secret(3, "bob", inTransaction(1)),
      marker({ offset: 4, producerId: 1, commit: false }),
      batch({ offset: 5, records: [{ key: "ada", value: null }] }),
      secret(6, "bob", inTransaction(2)),
    ),
    ...Object.fromEntries(
      ["delete", "future", "stray"].map((state) => [
        `u-0.${"0".repeat(32)}-${state}/${logName(0)}`,
        message({ value: "secret" }),
      ]),
    ),
  };
  const { lines } = await printed(findInLogs, files, { query: { text: "secret" } });
  expect(lines.map(({ offset, labels = [] }) => `${offset} ${labels}`)).toEqual([
    "0 below-log-start",
    "1 superseded",
    "2 ",
    "3 aborted",
    "6 open-transaction",
    "0 delete-directory",
    "0 future-directory",
    "0 stray-directory",
  ]);
});

it("finds a transaction's marker past the bounds", async () => {
  const files = {
    [`t-0/${logName(0)}`]: batch({ attributes: 0x10, producerId: 1, sequence: 0 }),
    [`t-0/${logName(1)}`]: marker({ offset: 1, producerId: 1, commit: false }),
  };
  const { lines } = await printed(findInLogs, files, { query: { text: "v" }, bounds: { ...NO_BOUNDS, toOffset: 0n } });
  expect(lines[0].labels).toEqual(["aborted"]);
});

it.each(["__cluster_metadata-0", "__cluster_metadata-0-1", "copy-0"])("gives away no secret of %s", async (name) => {
  const config = (key, value) => metadataRecord("Config", { resourceType: 4, resourceName: "", name: key, value });
  const files = {
    [`${name}/${logName(0)}`]: logOf([
      { records: [config("a", "b")] },
      { records: [config("ssl.key.password", "hunter2")] },
    ]),
  };
  const search = async (text, options) => (await printed(findInLogs, files, { query: { text }, ...options })).lines;
  expect(await search("hunter2")).toEqual([]);
  expect(await search("hunter2", { showSecrets: true })).toHaveLength(1);
  expect(await search("password")).toMatchObject([{ value: { hidden: true } }]);
  expect((await printed(dumpLogs, files)).lines[1].value).toEqual({ hidden: true });
});

describe("the command", () => {
  const { directory, files } = fixture("orders-0");

  it("prints dump's lines, from a directory or a pipe", () => {
    const expected = segscan(["dump", directory, "--json", "--from-offset", "7", "--limit", "1"]).stdout;
    const { key } = JSON.parse(expected);
    expect(segscan(["find", key, directory, "--json", "--in", "key", "--limit", "1"])).toMatchObject({
      status: 0,
      stdout: expected,
    });
    const input = readFileSync(`${directory}/${files[0]}`);
    expect(segscan(["find", key, "-", "--in", "key", "--count"], { input }).stdout).toMatch(/ 1\n$/);
  });

  it("says that nothing matches, and still reports damage", () => {
    const root = scratch({ [`t-0/${logName(0)}`]: join(flipBit(80)(smallBatch(0)), smallBatch(2)) });
    expect(segscan(["find", "nowhere", root])).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(/offsets 0 to 1[\s\S]*No match in the readable records of 1 partition/),
    });
    expect(segscan(["find", "--regex", "(", root])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^segscan: Invalid regular.*\n$/),
    });
  });

  it("highlights a match, and leaves the log's own escapes as text", () => {
    const root = scratch({ [`t-0/${logName(0)}`]: batch({ records: [{ value: "a\x1b[2Jneedle" }] }) });
    expect(segscan(["find", "needle", root], { env: { FORCE_COLOR: "1" } }).stdout).toContain(
      "a\\u001b[2J\x1b[1;31mneedle\x1b[0m",
    );
  });

  it("keeps the log's order on several threads", () => {
    const filler = (baseOffset) =>
      new BatchBuilder({ baseOffset }).append({ value: Buffer.alloc(6 << 20, "x") }).build();
    const segments = [0, 2, 4, 6].map((offset) => [
      `t-0/${logName(offset)}`,
      join(filler(offset), batch({ offset: offset + 1, records: [{ value: "needle" }] })),
    ]);
    const { stdout } = segscan(["find", "needle", scratch(Object.fromEntries(segments)), "--json", "--jobs", "2"]);
    expect(jsonLines(stdout).map(({ offset }) => offset)).toEqual(["1", "3", "5", "7"]);
  });
});
