import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { batch, smallSegment } from "../support/batches.js";
import { launch, PAGE_URL } from "../support/browser.js";
import { cutAt, flipBit, seededBytes, zero } from "../support/damage.js";
import { CLI, editFile, logName, scratch, segscan } from "../support/files.js";
import { logOf, metadataRecord } from "../support/internal.js";

describe("the page", () => {
  let browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());

  /** Every test also shows that the page asked for nothing but itself, and logged no error. */
  async function open({ url = PAGE_URL, init = () => delete window.showSaveFilePicker, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 1200, height: 900 }, ...options });
    const page = await context.newPage();
    const unexpected = [];
    context.on(
      "request",
      (request) => request.url() === url || request.url().startsWith("blob:") || unexpected.push(request.url()),
    );
    page.on("pageerror", (error) => unexpected.push(error.message));
    page.on("console", (message) => message.type() === "error" && unexpected.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(unexpected).toEqual([]);
    });
    page.setDefaultTimeout(30_000);
    await page.addInitScript(init);
    await page.goto(url);
    const click = (name) => page.getByRole("button", { name }).first().click();
    const download = async (name) =>
      readFileSync(await (await Promise.all([page.waitForEvent("download"), click(name)]))[0].path(), "utf8");
    const choose = (label, paths) => page.getByLabel(label).setInputFiles(paths);
    return {
      page,
      click,
      download,
      choose,
      verdict: () => page.locator(".verdict h1").textContent(),
      sees: (text) => page.getByText(text).first().waitFor(),
    };
  }

  async function drop(page, files) {
    const session = await page.context().newCDPSession(page);
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", {
        type,
        x: 300,
        y: 300,
        data: { items: [], files, dragOperationsMask: 1 },
      });
  }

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
      segscan([...args, "logs", "--json"], { cwd: root }).stdout.replace(
        /"host":"[^"]*","paths"/,
        '"host":null,"paths"',
      );
    const { page, choose, click, download, verdict } = await open();
    await choose("Choose a folder", join(root, "logs"));
    expect(await verdict()).toMatch(/^Damaged\. \d errors in \d of \d+ partitions/);
    expect(await download("Download report")).toBe(cli("check"));
    expect(await download("Download records")).toBe(cli("dump"));

    await click("Check something else");
    await page.getByLabel("Deep check").check();
    await drop(page, [join(root, "logs")]);
    expect(await download("Download report")).toBe(cli("check", "--deep"));
  });

  it("decodes the metadata log, and shows a secret only when asked", async () => {
    const config = metadataRecord("Config", { name: "ssl.key.password", value: "hunter2" });
    const { page, choose, click, sees } = await open();
    await choose(
      "Choose a folder",
      join(scratch({ [`__cluster_metadata-0/${logName(0)}`]: logOf([[config]]) }), "__cluster_metadata-0"),
    );
    await page.getByLabel("Offset", { exact: true }).fill("0");
    await click("Go to offset");
    await sees('"name":"ssl.key.password","value":"(hidden)"');
    await page.getByLabel("Show credentials").check();
    await sees("hunter2");
  });

  it("streams records to a file where the browser can", async () => {
    const init = () => {
      window.saved = "";
      const write = (piece) => void (window.saved += new TextDecoder().decode(piece));
      window.showSaveFilePicker = async () => ({ createWritable: async () => new WritableStream({ write }) });
    };
    const { page, click, sees } = await open({ init });
    await click("Try a damaged sample");
    await click("Download records");
    await sees("2 places could not be read");
    expect(await page.evaluate(() => window.saved)).toMatch(/^\{"topic":"orders","partition":0,"offset":"0"/);
  });

  it.each([
    ["light", 1200],
    ["dark", 375],
  ])("shows the sample in every view with no axe violation (%s, %i wide)", async (colorScheme, width) => {
    const { page, click, sees } = await open({ colorScheme, viewport: { width, height: 900 } });
    const audit = async (name) => {
      if (process.env.SEGSCAN_SCREENSHOTS)
        await page.screenshot({
          path: join(process.env.SEGSCAN_SCREENSHOTS, `${name}-${colorScheme}.png`),
          fullPage: name === "result",
        });
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      expect(violations.map(({ id, nodes }) => `${name} ${id}: ${nodes[0].html}`)).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    };
    await audit("start");
    await click("Try a damaged sample");
    await sees("offsets 34 to 42 (9)");
    await sees("11 offsets would be lost for good");
    await sees("segscan repair sample --accept-loss --out REPAIRED_DIR");
    await audit("result");
    await page.getByRole("button", { name: /^crc-mismatch: bytes 8538/ }).press("Enter");
    await sees("MISMATCH");
    await expect
      .poll(() => page.getByRole("region", { name: "The records after" }).getByRole("button").allTextContents())
      .toEqual(["102", "103", "104"]);
    await audit("bytes");
    await click("Go to the flipped bit");
    expect(await page.locator(".culprit").getAttribute("title")).toMatch(/^9000/);
    for (const [tab, text] of [
      ["Records", "ord-100"],
      ["Batches", "none, magic 2"],
      ["Summary", "Batches by codec"],
    ]) {
      await page.locator(".tabs").getByRole("button", { name: tab }).click();
      await sees(text);
      await audit(tab);
    }
    await page.keyboard.press("Escape");
    await page.getByLabel("Offset", { exact: true }).fill("40");
    await click("Go to offset");
    await sees("Offset 40 is lost");
  });

  it("copies a command", async () => {
    const { page, click, sees } = await open({ permissions: ["clipboard-read", "clipboard-write"] });
    await click("Try a damaged sample");
    await click("Copy");
    await sees("Copied");
    expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
      /^kafka-consumer-groups .* --to-offset 45 --dry-run$/,
    );
  });

  it("renders only the visible rows of a long segment, and shows one bad batch in it", async () => {
    const one = smallSegment(1);
    const bytes = Buffer.alloc(200_000 * 100, one);
    for (let at = 0; at < 200_000; at++) bytes.writeUInt32BE(2 * at, at * 100 + 4);
    const { page, choose, click, sees } = await open();
    await choose("Choose files", join(scratch({ [logName(0)]: flipBit(19_999_980)(bytes) }), logName(0)));
    expect((await page.getByRole("button", { name: /^crc-mismatch/ }).boundingBox()).width).toBeGreaterThanOrEqual(14);
    await page.getByLabel("Offset", { exact: true }).fill("345679");
    await click("Go to offset");
    await sees("345,677 to 345,690 of 399,998 records");
    expect([
      await page.locator(".rows .selected button").textContent(),
      await page.locator(".rows tbody tr").count(),
    ]).toEqual(["345679", 14]);
    await page.getByRole("region", { name: "All records" }).evaluate((list) => list.scrollTo(0, 1e9));
    await page.getByRole("button", { name: "399997" }).waitFor();
  });

  it("shows names, keys and values as text", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const { page, choose, click, sees } = await open();
    await choose("Choose files", {
      name: `${markup}.log`,
      mimeType: "text/plain",
      buffer: batch({ records: [{ key: markup, value: `${markup}!` }] }),
    });
    await click("Browse");
    await page.locator(".tabs").getByRole("button", { name: "Records" }).click();
    await sees(`${markup}!`);
    expect(await page.locator("img").count()).toBe(0);
  });

  it("checks each kind of archive as it does the folder, and says when one is cut", async () => {
    const { choose, click, sees, verdict } = await open();
    const root = scratch({ [`t-0/${logName(0)}`]: flipBit(170)(smallSegment(9)) });
    const tar = execFileSync("tar", ["c", "-C", root, "t-0"]);
    await choose("Choose a folder", root);
    const ofFolder = await verdict();
    await click("Check something else");
    await choose("Choose files", { name: "logs.tar.gz", mimeType: "application/gzip", buffer: gzipSync(tar) });
    expect([ofFolder, await verdict()]).toEqual([expect.stringMatching(/^Damaged/), ofFolder]);
    await sees("logs.tar.gz/t-0");
    for (const script of [
      "tar c t-0 | split -b 700 --filter=gzip; head -c 99 /dev/zero",
      "tar c t-0 | zstd -q",
      "zip -qr - t-0 | cat",
    ]) {
      await click("Check something else");
      await choose("Choose files", {
        name: "bundle",
        mimeType: "application/octet-stream",
        buffer: execFileSync("sh", ["-c", script], { cwd: root }),
      });
      expect(await verdict(), script).toBe(ofFolder);
    }
    await click("Check something else");
    await choose("Choose files", { name: "logs.tar", mimeType: "application/x-tar", buffer: tar.subarray(0, 1200) });
    expect(await verdict()).toMatch(/^Incomplete/);
    await sees("The archive is cut");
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

  it("checks 10,000 files", async () => {
    const one = smallSegment(1);
    const files = Array.from({ length: 10_000 }, (_, at) => [
      `t-${at >> 2}/${logName(0, [".log", ".index", ".timeindex", ".txnindex"][at & 3])}`,
      at & 3 ? "" : one,
    ]);
    const { page, choose, verdict } = await open();
    await choose("Choose a folder", scratch(Object.fromEntries(files)));
    expect([await verdict(), await page.locator("tbody tr").count()]).toEqual([
      expect.stringMatching(/^Healthy\. No damage in 2,500 partitions/),
      12,
    ]);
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
    const { page, choose, click, sees } = await open();
    await choose("Choose files", path);
    await sees(/of 64 GiB, .*\/s, .* left/);
    if (process.env.SEGSCAN_SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SEGSCAN_SCREENSHOTS, "scanning.png") });
    await click("Cancel");
    await sees("cancelled, so there is no verdict");
    await expect.poll(() => page.workers().length, { timeout: 10_000 }).toBe(0);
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
});
