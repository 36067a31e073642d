import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { launch } from "puppeteer-core";
import { expect, it, onTestFinished } from "vitest";
import { repeatedBatches } from "../support/batches.js";
import { FIREFOX, PAGE_URL } from "../support/browser.js";
import { zero } from "../support/damage.js";
import { logName, scratch } from "../support/files.js";
import { REAL_NODE } from "../support/nodes.js";

it("checks an archive, reads, searches and answers in Firefox", async () => {
  const orders = `logs/orders-0/${logName(0)}`;
  const large = { [`logs/large-0/${logName(0)}`]: repeatedBatches(80_000, 930) };
  const root = scratch({ ...REAL_NODE, ...large, [orders]: zero(16384, 4096)(REAL_NODE[orders]) });
  execFileSync("tar", ["czf", "logs.tgz", "logs"], { cwd: root });
  if (FIREFOX === undefined) throw new Error("Firefox is not on the PATH, and SEGSCAN_FIREFOX does not name it.");
  const browser = await launch({ browser: "firefox", executablePath: FIREFOX });
  onTestFinished(() => browser.close());
  const [page, errors] = [await browser.newPage(), []];
  page.on("pageerror", ({ message }) => errors.push(message));
  await page.goto(PAGE_URL);
  const sees = (text) =>
    expect
      .poll(() => page.evaluate(() => document.querySelector("main").textContent), { timeout: 60_000 })
      .toContain(text);
  const click = (name) => page.locator(`::-p-xpath(//button[normalize-space()="${name}"])`).click();

  await (await page.waitForSelector("input[type=file]:not([webkitdirectory])")).uploadFile(join(root, "logs.tgz"));
  await sees("9 offsets cannot be read");
  await click("Verify every record");
  await sees("every CRC, header and record");
  await page.locator("#go-to-offset").fill("40");
  await page.keyboard.press("Enter");
  await sees("Offset 40 is lost");
  await click("43");
  await sees('"orderId": "ord-100044"');
  await click("Show its bytes");
  await sees("they match");
  await page.evaluate(() => history.back());
  await sees("The record at offset 43");
  await click("Search");
  await page.locator("input[type=search]").fill("ord-100044");
  await page.keyboard.press("Enter");
  await sees("1 place could not be read");
  await click("Groups");
  await sees("LOG-END");
  expect(errors).toEqual([]);
});
