// Choosing files, and the check of them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { batch, smallSegment } from "../support/batches.js";
import { cutAt, flipBit, seededBytes, zero } from "../support/damage.js";
import { CLI, editFile, logName, scratch, segscan } from "../support/files.js";
import { inChromium } from "../support/page.js";

const open = inChromium();

function damagedLogs() {
  const root = scratch();
  cpSync("test/fixtures/kafka-4.4/logs", join(root, "logs"), { recursive: true });
  const faults = {
    "orders-0": zero(9000, 3000),
    "v2-zstd-0": flipBit(4000),
    "v2-gzip-0": cutAt(7000),
    "transactional-0": flipBit(5),
  };
  for (const [name, fault] of Object.entries(faults)) editFile(join(root, "logs", name, logName(0)), fault);
  editFile(join(root, "logs/v2-lz4-0", logName(0, ".index")), flipBit(7));
  return root;
}

it("gives the command line's report and records, for a folder that is picked or dropped", async () => {
  const root = damagedLogs();
  const cli = (...args) =>
    segscan([...args, "logs", "--json"], { cwd: root }).stdout.replace(/"host":"[^"]*","paths"/, '"host":null,"paths"');
  const { page, choose, click, download, drop, verdict } = await open();
  await choose("Choose a folder", join(root, "logs"));
  expect(await verdict()).toMatch(/^Damaged\. \d errors in \d of \d+ partitions/);
  expect(await download(/^Download report/)).toBe(cli("check"));
  expect(await download(/^Download records/)).toBe(cli("dump"));

  await click("Check something else");
  await page.getByLabel("Deep check").check();
  await drop([join(root, "logs")]);
  expect(await download(/^Download report/)).toBe(cli("check", "--deep"));
});

it("takes a drop as soon as it is drawn", async () => {
  // With no timers, nothing that waits for a later frame ever runs.
  const { drop, verdict } = await open({ init: "window.setTimeout = () => 0" });
  await drop([join(scratch({ [`t-0/${logName(0)}`]: smallSegment(3) }), "t-0")]);
  expect(await verdict()).toMatch(/^Healthy/);
});

it("streams records to a file where the browser can", async () => {
  const init = () => {
    window.saved = "";
    const write = (piece) => void (window.saved += new TextDecoder().decode(piece));
    window.showSaveFilePicker = async () => ({ createWritable: async () => new WritableStream({ write }) });
  };
  const { page, click, sees } = await open({ init });
  await click("Try a damaged sample");
  await click(/^Download records/);
  await sees("2 places could not be read");
  expect(await page.evaluate(() => window.saved)).toMatch(/^\{"topic":"orders","partition":0,"offset":"0"/);
});

it("copies a command", async () => {
  const { page, click, sees } = await open({ permissions: ["clipboard-read", "clipboard-write"] });
  await click("Try a damaged sample");
  await sees("For a group stuck at 34");
  await sees("Show the bytes");
  await click("Copy");
  await sees("Copied");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
    /^kafka-consumer-groups .* --to-offset 45 --dry-run$/,
  );
});

it("gives a plain message for what is no log, and stays usable", async () => {
  const { page, choose, click, sees, verdict } = await open();
  const inputs = {
    "it is empty": Buffer.alloc(0),
    "it is an image": Buffer.concat([Buffer.from("ffd8ffe0", "hex"), seededBytes(999)]),
    "it is text": gzipSync("x"),
  };
  for (const [message, buffer] of Object.entries(inputs)) {
    await choose("Choose files", { name: "input", mimeType: "application/octet-stream", buffer });
    await sees(message);
    await click("Check something else");
  }
  await choose("Choose a folder", scratch({ "notes.txt": "hello" }));
  expect(await page.getByRole("alert").textContent()).toContain("No .log segments are here");
  await click("Try a damaged sample");
  expect(await verdict()).toMatch(/^Damaged/);
});

it("says so when a file changes after it was chosen", async () => {
  const path = join(scratch({ [logName(0)]: smallSegment(3) }), logName(0));
  const { choose, click, sees, verdict } = await open();
  await choose("Choose files", path);
  expect(await verdict()).toMatch(/^Healthy/);
  appendFileSync(path, smallSegment(1, 6));
  await click("Verify every record");
  await sees("The file changed or was removed after it was chosen");
  expect(await verdict()).toMatch(/^Incomplete/);
});

it("shows progress, and can be cancelled", async () => {
  const path = join(scratch({ [logName(0)]: smallSegment(3) }), logName(0));
  truncateSync(path, 2 ** 36);
  const { page, choose, click, sees, audit } = await open();
  await choose("Choose files", path);
  await sees(/of 64 GiB, .*\/s, .* left/);
  await audit("checking");
  const [scanning] = page.workers();
  await click("Cancel");
  await sees("cancelled, so there is no verdict");
  await expect.poll(() => page.workers().includes(scanning), { timeout: 10_000 }).toBe(false);
});

it("tells a browser without SIMD so", async () => {
  const init = () => {
    WebAssembly.Module = function Module() {
      throw new WebAssembly.CompileError("invalid opcode 0xfd");
    };
  };
  const { page } = await open({ init });
  expect(await page.getByRole("alert").textContent()).toContain("needs WebAssembly with SIMD");
});

it("is served by segscan ui, under a policy that forbids requests", async () => {
  const server = spawn(process.execPath, [CLI, "ui"], { stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => server.kill());
  const url = String(await once(server.stdout, "data")).trim();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  const { page, click, verdict } = await open({ url });
  await click("Try a damaged sample");
  expect(await verdict()).toMatch(/^Damaged/);
  page.removeAllListeners("console");
  expect(
    await page.evaluate(
      (own) =>
        fetch(own).then(
          () => "allowed",
          () => "forbidden",
        ),
      url,
    ),
  ).toBe("forbidden");
  expect((await fetch(`${url}package.json`)).status).toBe(404);
});

it("shows names, keys and values as text, in every view", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  const { page, chooseFile, click, search, sees } = await open();
  await chooseFile(
    `${markup}.log`,
    batch({ records: [{ key: markup, value: `${markup}!\u202e`, headers: [[markup, markup]] }] }),
  );
  for (const step of [() => click("Read the records"), () => click("0"), () => search("img")]) {
    await step();
    await sees(`${markup}!\\u202e`);
    expect(await page.locator("img").count()).toBe(0);
  }
});

it("lists 10,000 files' partitions by the rows in view, and opens one far down", async () => {
  const one = smallSegment(1);
  const files = Array.from({ length: 10_000 }, (_, at) => [
    `logs/t-${at >> 2}/${logName(0, [".log", ".index", ".timeindex", ".txnindex"][at & 3])}`,
    at & 3 ? "" : one,
  ]);
  const { page, button, chooseFolder, click, focused, verdict } = await open();
  await chooseFolder(Object.fromEntries(files));
  expect(await verdict()).toMatch(/^Healthy\. No damage in 2,500 partitions/);
  await button("logs/t-13").waitFor();
  await page.getByRole("region", { name: "All partitions" }).evaluate((list) => list.scrollTo(0, 1e9));
  await button("logs/t-2499").waitFor();
  expect(await page.locator("tbody tr").count()).toBe(14);
  await click("logs/t-2499");
  await button("Read the records").waitFor();
  expect([await focused(), await page.evaluate(() => scrollY)]).toEqual([expect.stringMatching(/^h1 logs\/t-2499/), 0]);
  await page.goBack();
  await expect.poll(focused).toBe("button logs/t-2499");
  await page.getByLabel("Filter").fill("T-1234");
  await expect.poll(() => page.locator("tbody th").allTextContents()).toEqual(["logs/t-1234"]);
});
