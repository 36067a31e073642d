// The views that follow a check.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tieredSample } from "../buckets/support/tiered.js";
import { batch, smallSegment, TIME } from "../support/batches.js";
import { flipBit, zero } from "../support/damage.js";
import { jsonLines, logName, scratch, segscan } from "../support/files.js";
import { inTransaction, logOf, metadataRecord } from "../support/internal.js";
import { configOf, REAL_NODE, renamed } from "../support/nodes.js";
import { inChromium } from "../support/page.js";

const open = inChromium();
const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };
const ORDERS = `logs/orders-0/${logName(0)}`;
const HOLED = { ...REAL_NODE, [ORDERS]: zero(16384, 4096)(REAL_NODE[ORDERS]) };
const TWO_COPIES = { ...renamed(HOLED, /^/, "nodes/a/"), ...renamed(REAL_NODE, /^/, "nodes/b/") };

it.each([
  ["light", { colorScheme: "light" }],
  ["dark", { colorScheme: "dark" }],
  ["phone", { viewport: { width: 375, height: 800 } }],
])("shows every view with no axe violation, no overflow and the focus on the page (%s)", async (mode, options) => {
  const { audit, chooseFolder, click, goTo, search, sees } = await open(options);
  const steps = [
    ["start", () => {}, "Choose a folder"],
    ["check", () => chooseFolder(TWO_COPIES), "offsets 34 to 42 (9)"],
    ["partition", () => click("nodes/a/logs/orders-0"), "What to do"],
    ["bytes", () => click("Show the bytes"), "ord-100044"],
    ["batches", () => click("Batches"), "none, magic 2"],
    ["summary", () => click("Summary"), "Batches by codec"],
    ["log", () => click("nodes/a/logs/orders-0").then(() => goTo("offset", 40)), "Offset 40 is lost"],
    ["record", () => click("43"), '"orderId": "ord-100044"'],
    ["search", () => search("ord-100044"), /records match/],
    ["starts", () => click("Will it start?"), "Last stop"],
    ["groups", () => click("Groups"), "LAG"],
    ["transactions", () => click("Transactions"), "last stable offset"],
    ["topics", () => click("Topics"), "LEADER-EPOCH"],
    ["usage", () => click("Disk usage"), "AVERAGE BATCH"],
    ["replicas", () => click("Replicas"), "with a loss"],
    ["repair", () => click("Repair"), "From these files alone:"],
  ];
  for (const [name, act, text] of steps) {
    await act();
    await sees(text);
    await audit(`${mode}-${name}`);
  }
});

it("answers about nodes as the commands do", async () => {
  const root = scratch(TWO_COPIES);
  const { page, choose, click, download, sees } = await open();
  await choose("Choose a folder", join(root, "nodes"));
  const commands = {
    Groups: "groups",
    Transactions: "transactions",
    "Disk usage": "usage",
    Replicas: "compare",
    Topics: "metadata",
  };
  for (const [view, command] of Object.entries(commands)) {
    await click(view);
    expect(await download("Download (JSON)")).toBe(segscan([command, "nodes", "--json"], { cwd: root }).stdout);
  }
  await page.getByLabel("Filter").fill("V2-LZ4");
  await sees("Only the headings and rows");
  expect(await page.locator("tbody td:first-child").allTextContents()).toEqual([
    "v2-lz4",
    "v2-lz4-0",
    "TOPIC",
    "TOPIC",
    "TOPIC",
  ]);
  await click("Replicas");
  const cells = page.getByRole("row", { name: /^orders-0/ }).getByRole("cell");
  await expect
    .poll(() => cells.allTextContents())
    .toEqual(["orders-0", "damaged", "offsets 0 to 241, with a loss", "offsets 0 to 241"]);
});

it("uses a server.properties that is dropped with a node or after it, and says when it cannot", async () => {
  const root = scratch({
    ...REAL_NODE,
    "server.properties": configOf({ "log.dirs": "/var/lib/kafka" }),
    "other/server.properties": configOf({ "log.dirs": "/var/lib/kafka", "node.id": 7 }),
    "two/server.properties": configOf({ "log.dirs": "/a/logs,/b/more" }),
  });
  const { page, drop, sees } = await open();
  await drop([join(root, "logs"), join(root, "server.properties")]);
  await sees("Node 1 starts, and deletes nothing.");
  await drop([join(root, "other/server.properties")]);
  await sees("Node 7 does not start");
  await sees("with logs taken for /var/lib/kafka");
  await drop([join(root, "two/server.properties")]);
  await sees("was not used: no chosen log directory has the name of its b/more");
  await drop([join(root, "server.properties")]);
  await sees("Node 1 starts");
  expect(await page.locator(".verdict h2").allTextContents()).toEqual(["Node 1 starts, and deletes nothing."]);
});

it("tells folders of one name apart, for a config and in a command", async () => {
  const ofNode = (id) => Buffer.from(String(REAL_NODE["logs/meta.properties"]).replace("node.id=1", `node.id=${id}`));
  const root = scratch({ ...TWO_COPIES, "nodes/b/logs/meta.properties": ofNode(2), "server.properties": configOf() });
  const { drop, sees } = await open();
  await drop(["b", "a"].map((node) => join(root, "nodes", node, "logs")));
  await sees(/^cp -a PARENT_DIR_2\/logs/);
  await drop([join(root, "server.properties")]);
  await sees("with PARENT_DIR_2/logs taken for logs");
});

it("opens the very record that a search found where segments overlap, and names an offset that does not parse", async () => {
  const one = (offset, value) => batch({ offset, records: [{ value }] });
  const { chooseFolder, click, goTo, search, sees } = await open();
  await chooseFolder({
    [`t-0/${logName(0)}`]: Buffer.concat([one(0, "a"), one(1, "shadowed")]),
    [`t-0/${logName(1)}`]: Buffer.concat([
      one(1, "served"),
      batch({ offset: 2, records: [{}, {}], payload: Buffer.alloc(20, 0x7e) }),
      one(4, "z"),
    ]),
  });
  for (const value of ["served", "shadowed"]) {
    await search(value);
    await sees("1 record matches");
    await click("1");
    await sees("Its batch");
    await sees(value);
  }
  await click("Show it in the log");
  await goTo("offset", 3);
  await sees(/Offset 3 cannot be read\..* The next readable one is 4/);
});

it("reads the records of compressed objects in tiered storage", async () => {
  const { choose, click, search, sees } = await open();
  await choose("Choose a folder", tieredSample("aiven-zstd").bucket);
  await click("Read the records");
  await click("Later");
  await click("100");
  await sees('"payment": 98');
  await search("daa3018b5674e0eb");
  await click("49");
  await sees('"payment": 49');
});

it("pages through a partition across segments, with its damage in line, and goes to an offset or a time", async () => {
  const { page, chooseFolder, click, goTo, offsets, sees } = await open();
  await chooseFolder({
    [`t-0/${logName(0)}`]: flipBit(1970)(smallSegment(20)),
    [`t-0/${logName(40)}`]: smallSegment(40, 40),
  });
  const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => String(first + at));
  const firstPage = [...range(0, 37), "crc-mismatch", ...range(40, 50)];
  for (const [name, expected] of [
    ["Read the records", firstPage],
    ["Later", range(51, 100)],
    ["Last", range(70, 119)],
    ["Earlier", [...range(19, 37), "crc-mismatch", ...range(40, 69)]],
    ["First", firstPage],
  ]) {
    await click(name);
    await expect.poll(offsets).toEqual(expected);
  }
  await goTo("time", TIME + 63);
  await sees("has offset 64.");
  expect(await page.locator(".selected button").textContent()).toBe("64");
  await goTo("time", "03/04/2025");
  await sees("That date is ambiguous");
  await goTo("offset", 999);
  await sees("No record here has offset 999. No readable record follows it.");
  await click(/^Lost: offsets 38 to 39/);
  await sees("Offset 38 is lost. The next readable one is 40.");
  await sees("A follower that needs these offsets");
});

it("shows a record whole, with all its headers, and copies and downloads it", async () => {
  const json = '{"id":9007199254740993,"tags":[],"note":"a\\",b"}';
  const headers = Array.from({ length: 30 }, (_, at) => [`h${at}`, `value ${at}`]);
  const key = Buffer.from([0xff, 0, 1]);
  const root = scratch({
    [`t-0/${logName(0)}`]: batch({ records: [{ key, value: json, headers }, { value: `${"x".repeat(50_000)}end` }] }),
  });
  const { page, choose, click, copied, download, sees } = await open(CLIPBOARD);
  await choose("Choose a folder", join(root, "t-0"));
  await click("Read the records");
  await click("0");
  await sees("9007199254740993");
  await sees("ff 00 01");
  expect(await page.locator(".headers dd").allTextContents()).toEqual(headers.map(([, value]) => value));
  await click("Copy value");
  await expect.poll(copied).toBe('{\n  "id": 9007199254740993,\n  "tags": [],\n  "note": "a\\",b"\n}');
  await click("value as Hex");
  await sees("7b 22 69 64");
  expect(await download("Download key", null)).toEqual(key);
  expect(jsonLines(await download("Download as JSON"))).toEqual(
    jsonLines(segscan(["dump", "t-0", "--json", "--limit", "1"], { cwd: root }).stdout),
  );
  await page.goBack();
  await click("1");
  await click("Show more of the value");
  await sees(/xend$/);
});

it("says how a record's transaction ended, in a later segment too", async () => {
  const [a, b, c] = [1, 2, 3].map((id) => inTransaction(id, { value: `of ${id}` }));
  const { page, chooseFolder, click, sees } = await open();
  await chooseFolder({
    [`t-0/${logName(0)}`]: logOf([a, b, c]),
    [`t-0/${logName(3)}`]: logOf(
      [
        { commit: false, producerId: 2 },
        { commit: true, producerId: 1 },
      ],
      3,
    ),
  });
  await click("Read the records");
  for (const [offset, outcome] of [/^Committed/, /^Aborted/, /^Open: no marker/].entries()) {
    await click(String(offset));
    await sees(outcome);
    await page.goBack();
  }
});

it("decodes by the schemas in _schemas, searches what is decoded, and takes a schema file", async () => {
  const root = scratch({
    [`t-0/${logName(0)}`]: batch({ records: [{ value: Buffer.from("\x04hi") }] }),
    "a.avsc": '{"type":"record","name":"R","fields":[{"name":"greeting","type":"string"}]}',
  });
  cpSync("test/fixtures/schemas", join(root, "logs"), { recursive: true });
  const { page, choose, click, drop, search, sees } = await open();
  await choose("Choose a folder", join(root, "logs"));
  for (const [topic, format] of [
    ["orders-avro", "AVRO"],
    ["orders-protobuf", "PROTOBUF"],
  ]) {
    await search('"status":"PLACED"');
    await page.getByRole("row", { name: topic }).first().getByRole("button").click();
    await sees(`Decoded as ${format}`);
    await sees('"status": "PLACED"');
  }
  await drop([join(root, "t-0")]);
  await click("Read the records");
  await click("0");
  await choose("Decode with a schema file", join(root, "a.avsc"));
  await sees('"greeting": "hi"');
});

it("searches by text, key and header as find does, and opens the right replica's record", async () => {
  const root = scratch({
    ...TWO_COPIES,
    [`nodes/h-0/${logName(0)}`]: batch({ records: [{ headers: [["a", "1"]] }, { headers: [["a", "12"]] }] }),
  });
  const { page, choose, offsets, search, sees } = await open();
  await choose("Choose a folder", join(root, "nodes"));
  const searches = [
    ["Lyon", "value", ["find", "Lyon", "--in", "value"]],
    ["a=1", "exact-header", ["find", "", "--header", "a=1"]],
    ["ord-100037", "exact-key", ["dump", "--key", "ord-100037"]],
  ];
  for (const [text, where, args] of searches) {
    const found = jsonLines(segscan([...args, "nodes", "--json"], { cwd: root }).stdout);
    await search(text, where);
    await sees(new RegExp(`^${found.length} records? match.*1 place could not be read`));
    expect(await offsets()).toEqual(found.slice(0, 50).map(({ offset }) => offset));
  }
  await page.getByRole("row", { name: "nodes/b/logs/orders-0" }).getByRole("button").click();
  await sees('"orderId": "ord-100037"');
});

const SECRET = metadataRecord("Config", { name: "ssl.key.password", value: "hunter2" });

it.each([`__cluster_metadata-0/${logName(0)}`, "x/00000000000000000009-0000000001.checkpoint", "x/copy.bak"])(
  "hides a secret in %s until it is asked for",
  async (path) => {
    const bytes = logOf([[SECRET], [SECRET], [SECRET]]);
    const file = join(scratch({ [path]: flipBit(bytes.length / 3 + 30)(bytes) }), path);
    const { page, choose, click, download, search, sees, text } = await open();
    await choose(
      path.startsWith("x/") ? "Choose files" : "Choose a folder",
      path.startsWith("x/") ? file : join(file, ".."),
    );
    let seen = await download(/^Download records/);
    const hex = () =>
      page
        .locator(".hex .ascii")
        .allTextContents()
        .then((lines) => lines.join(""));
    await click("Show the bytes");
    await sees("Bytes shown as **");
    seen += await hex();
    await search("hunter2");
    await sees("No readable record matches");
    await click("Check");
    await click("Read the records");
    await sees('"value":"(hidden)"');
    seen += await text();
    await click("0");
    await sees('"value": "(hidden)"');
    seen += (await text()) + (await download("Download as JSON"));
    await click("Show its bytes");
    await sees("Bytes shown as **");
    expect(seen + (await hex())).not.toContain("hunter2");
    await page.getByLabel("Show credentials").check();
    await expect.poll(hex).toContain("hunter2");
  },
);

it("leads the repair plan with the ways that lose nothing", async () => {
  const { page, click, sees } = await open();
  await click("Try a damaged sample");
  await click("Repair");
  await sees("11 offsets would be lost for good");
  expect(await page.locator(".command code").allTextContents()).toEqual(
    ["--replica OTHER_COPY_DIR", "--fix-bits", "--accept-loss --out REPAIRED_DIR"].map(
      (flags) => `segscan repair sample ${flags}`,
    ),
  );
});

it("opens the hex view at the bad byte, and marks the damage and the fields", async () => {
  const { page, button, click, sees } = await open();
  await click("Try a damaged sample");
  await button(/^crc-mismatch: bytes 8538/).press("Enter");
  await sees("MISMATCH");
  expect(await page.locator(".bytes .culprit").getAttribute("title")).toMatch(/^9000, /);
  for (const _ of [1, 2]) await click("Later bytes");
  await page.locator('.bytes [title^="9649, base offset"]').waitFor();
  const lookOf = (at) =>
    page.locator(`.bytes [title^="${at},"]`).evaluate((byte) => {
      const { color, borderLeftWidth } = getComputedStyle(byte);
      return [color, borderLeftWidth];
    });
  const [damaged, first, second] = [await lookOf(9648), await lookOf(9649), await lookOf(9650)];
  expect([damaged[0] === first[0], first[1], second[1]]).toEqual([false, "2px", "0px"]);
});

it("renders only the visible batches of a long segment, and shows one bad batch in it", async () => {
  const bytes = Buffer.alloc(200_000 * 100, smallSegment(1));
  for (let at = 0; at < 200_000; at++) bytes.writeUInt32BE(2 * at, at * 100 + 4);
  const { page, button, chooseFile, click, sees } = await open();
  await chooseFile(logName(0), flipBit(19_999_980)(bytes));
  expect((await button(/^crc-mismatch/).boundingBox()).width).toBeGreaterThanOrEqual(14);
  await button(/^Browse/).press("Enter");
  await click("Batches");
  await sees("1 to 14 of 199,999");
  await page.getByRole("region", { name: "All batches" }).evaluate((list) => list.scrollTo(0, 1e9));
  await button("399996 to 399997").waitFor();
  expect(await page.locator(".rows tbody tr").count()).toBe(14);
});

it("is used by keyboard alone, and back and forward return to each view and to the control that left it", async () => {
  const { page, focused, sees } = await open();
  const press = async (wanted) => {
    await page.getByRole("button", { name: wanted, exact: true, disabled: false }).first().waitFor();
    for (let tabs = 0; (await focused()) !== `button ${wanted}`; tabs++) {
      expect(tabs).toBeLessThan(30);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  for (const name of ["Try a damaged sample", "Read the records", "Later", "60"]) await press(name);
  await expect.poll(focused).toBe("h1 The record at offset 60");
  await press("Show it in the log");
  for (const expected of [
    /^button Show it in the log/,
    /^button 60/,
    /^button/,
    /^button Read the records/,
    /^h1 Check a Kafka log/,
  ]) {
    await page.goBack();
    await expect.poll(focused).toMatch(expected);
  }
  await page.goForward();
  await sees("11 offsets cannot be read");
  await page.reload();
  await sees("Choose a folder");
});
