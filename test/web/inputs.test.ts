// The files that support teams receive, and work that is stopped halfway.
import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { batch, repeatedBatches, smallSegment } from "../support/batches.js";
import { flipBit, zero } from "../support/damage.js";
import { logName, scratch } from "../support/files.js";
import { REAL_NODE } from "../support/nodes.js";
import { inChromium } from "../support/page.js";

const open = inChromium();
const sh = (cwd, script) => execFileSync("sh", ["-c", script], { cwd });
const ORDERS = `logs/orders-0/${logName(0)}`;
const HOLED = { ...REAL_NODE, [ORDERS]: zero(16384, 4096)(REAL_NODE[ORDERS]) };
const contentsOf = (directory) => readdirSync(directory).map((name) => join(directory, name));

it("checks each kind of archive as it does the folder, also inside a folder, and says when one is cut", async () => {
  const { page, drop, sees, verdict } = await open();
  const root = scratch({ [`t-0/${logName(0)}`]: flipBit(170)(smallSegment(9)) });
  const verdictOf = async (path) => {
    await drop([join(root, path)]);
    await page.getByText(path).first().waitFor();
    return verdict();
  };
  const ofFolder = await verdictOf("t-0");
  expect(ofFolder).toMatch(/^Damaged/);
  const scripts = {
    "padded.tar.gz": "(tar cz t-0; head -c 9000 /dev/zero) > padded.tar.gz",
    "members.tgz": "tar c t-0 | split -b 700 --filter=gzip > members.tgz",
    "bundle.tzst": "tar c t-0 | zstd -q > bundle.tzst",
    "bundle.zip": "zip -qr bundle.zip t-0",
    ticket: "mkdir ticket; cp bundle.zip ticket/; echo hello > ticket/notes.txt",
    "nested.zip": "zip -q nested.zip members.tgz",
  };
  for (const [path, script] of Object.entries(scripts)) {
    sh(root, script);
    expect(await verdictOf(path), script).toBe(ofFolder);
  }
  sh(root, "tar c t-0 | head -c 1200 > cut.tar");
  expect(await verdictOf("cut.tar")).toMatch(/^Incomplete/);
  await sees("The archive is cut");
});

it.each([
  ["big.tgz", "tar c t-0 | gzip -1 > big.tgz"],
  ["big.zip", "zip -qr1 big.zip t-0"],
])("reads records from anywhere in %s, which it does not keep", async (name, script) => {
  const root = scratch({ [`t-0/${logName(0)}`]: flipBit(150_000_500)(repeatedBatches(160_000, 930)) });
  sh(root, script);
  const { choose, click, goTo, sees, verdict } = await open();
  await choose("Choose files", join(root, name));
  expect(await verdict()).toBe("Damaged. 1 error in 1 partition. 1 offset cannot be read.");
  await goTo("offset", "150,000");
  await sees("Offset 150000 is lost");
  await click("150001");
  await sees("v".repeat(930));
});

it("checks a tar of 3 GiB, with progress, after a cancel", async () => {
  const root = scratch(
    Object.fromEntries([0, 1, 2].map((at) => [`logs/t-${at}/${logName(0)}`, flipBit(170)(smallSegment(3))])),
  );
  for (const at of [0, 1, 2]) truncateSync(join(root, `logs/t-${at}`, logName(0)), 2 ** 30);
  sh(root, "tar c logs | cp --sparse=always /dev/stdin logs.tar");
  const { choose, click, sees, verdict } = await open();
  await choose("Choose files", join(root, "logs.tar"));
  await sees(/of 3\.0 GiB/);
  await click("Cancel");
  await sees("cancelled, so there is no verdict");
  await choose("Choose files", join(root, "logs.tar"));
  expect(await verdict()).toMatch(/^Damaged\. 3 errors in 3 of 3 partitions/);
});

it("gives a result, and the records, of 1 GiB that is one segment repeated", async () => {
  const path = join(scratch(), logName(0));
  const block = Buffer.alloc(1670 * REAL_NODE[ORDERS].length, REAL_NODE[ORDERS]);
  for (let sizeBytes = 0; sizeBytes < 2 ** 30; sizeBytes += block.length) appendFileSync(path, block);
  const { choose, click, button, verdict } = await open();
  await choose("Choose files", path);
  expect(await verdict()).toMatch(/^Damaged/);
  await click("Read the records");
  await button("49").waitFor();
});

it.each([0, 1 << 20])("says that a segment of %i zeros holds no records", async (sizeBytes) => {
  const { chooseFile, verdict } = await open();
  await chooseFile(logName(5), Buffer.alloc(sizeBytes));
  expect(await verdict()).toMatch(
    /^No records\. This file holds no records\. That is normal for a partition's newest segment/,
  );
});

it("says that the index is needed to know where to resume", async () => {
  const { chooseFile, sees } = await open();
  await chooseFile(logName(0), HOLED[ORDERS]);
  await sees("unknown without this segment's .index file. The data continues at 43");
});

it.each(["logs", "logs/orders-0", "logs/__cluster_metadata-0", "."])(
  "gives the contents of %s the directory's result",
  async (directory) => {
    const root = scratch({ ...HOLED, "notes.txt": "hello\n", "server.log": "[2025-03-10] INFO started\n" });
    const { page, click, drop, verdict } = await open();
    const result = async () => `${await verdict()} ${await page.getByRole("navigation").textContent()}`;
    await drop([join(root, directory)]);
    const ofFolder = await result();
    await click("Check something else");
    await drop(contentsOf(join(root, directory)));
    expect([await result(), ofFolder]).toEqual([ofFolder, expect.stringMatching(/^Damaged|^Healthy/)]);
  },
);

it("marks the placeholder in a command for loose files", async () => {
  const { page, choose, sees } = await open();
  await choose("Choose files", contentsOf(join(scratch(HOLED), "logs/orders-0")));
  await sees("Replace PARTITION_DIR, BACKUP_DIR.");
  const command = page.locator(".command code", { hasText: "segscan repair" });
  expect([await command.textContent(), await command.locator("var").textContent()]).toEqual([
    "segscan repair PARTITION_DIR",
    "PARTITION_DIR",
  ]);
});

/** Its check is quick, and its records are slow to read: each batch unpacks to 8 MB. */
const SLOW = (() => {
  const one = batch({ records: [{ value: "v".repeat(8e6) }], attributes: 1, compress: gzipSync });
  const bytes = Buffer.alloc(5000 * one.length, one);
  for (let at = 0; at < 5000; at++) bytes.writeUInt32BE(at, at * one.length + 4);
  return bytes;
})();

it("keeps the quick result when a deep check is cancelled, and a search can be cancelled too", async () => {
  const { chooseFile, click, focused, search, sees, verdict } = await open();
  await chooseFile(logName(0), SLOW);
  const quick = await verdict();
  await click("Verify every record");
  await sees(/^Checking: /);
  await click("Cancel");
  await sees("The earlier result stands");
  expect([await verdict(), await focused()]).toEqual([quick, expect.stringMatching(/^section Healthy/)]);
  await search("absent");
  await sees(/^Searching: .* of /);
  await click("Cancel");
  await sees("cancelled, so there may be more matches");
});

it.each(["while it writes", "while it closes", "in memory"])("stops saving %s, and leaves no file", async (when) => {
  const init = `window.steps = [];
    const step = (name) => async () => {
      if (!steps.includes(name)) steps.push(name);
      if (name === "close") await new Promise((resolve) => addEventListener("click", resolve));
    };
    const file = { createWritable: async () => new WritableStream({ close: step("close"), abort: step("abort") }), remove: step("remove") };
    if (${when === "in memory"}) delete window.showSaveFilePicker;
    else window.showSaveFilePicker = async () => file;`;
  const { page, chooseFile, click, sees } = await open({ init });
  const downloads = [];
  page.on("download", (download) => downloads.push(download));
  await chooseFile(logName(0), when === "while it closes" ? smallSegment(3) : SLOW);
  await click(/^Download records/);
  await (when === "while it closes" ? page.waitForFunction(() => window.steps.length > 0) : sees(/^Saving: /));
  await click("Stop saving");
  await sees("Stopped. Nothing was saved.");
  const steps = { "while it writes": ["abort", "remove"], "while it closes": ["close", "remove"], "in memory": [] };
  expect([await page.evaluate(() => window.steps), downloads]).toEqual([steps[when], []]);
});
