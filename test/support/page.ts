// Drives the page in Chromium, as a user would.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launch, PAGE_URL } from "./browser.js";
import { scratch } from "./files.js";

const LAG_MS = Number(process.env.SEGSCAN_LAG_MS ?? 50);

/** Holds back Preact's effects and requests to the worker, so that a test which does not wait fails on a fast machine too. */
function lag(ms) {
  const [later, { postMessage }] = [setTimeout, Worker.prototype];
  window.setTimeout = (call, wait, ...args) => later(call, wait ?? ms, ...args);
  Worker.prototype.postMessage = function (...args) {
    later(() => postMessage.apply(this, args), ms);
  };
}

/** Returns a function that opens the page. Every test also shows that it asked for nothing but itself, and logged no error. */
export function inChromium() {
  let browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());
  return async ({ url = PAGE_URL, init = () => delete window.showSaveFilePicker, ...options } = {}) => {
    const context = await browser.newContext({ viewport: { width: 1200, height: 900 }, ...options });
    const [page, unexpected] = [await context.newPage(), []];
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
    page.setDefaultTimeout(45_000);
    await page.addInitScript(lag, LAG_MS);
    await page.addInitScript(init);
    await page.goto(url);
    return userOf(page);
  };
}

function userOf(page) {
  const button = (name) => page.getByRole("button", { name, exact: true }).first();
  const user = {
    page,
    button,
    click: (name) => button(name).click(),
    sees: (text) => page.getByText(text).first().waitFor(),
    text: () => page.locator("main").innerText(),
    verdict: () => page.locator(".verdict h1").textContent(),
    focused: () => page.evaluate(() => `${document.activeElement.localName} ${document.activeElement.textContent}`),
    copied: () => page.evaluate(() => navigator.clipboard.readText()),
    choose: (label, paths) => page.getByLabel(label).setInputFiles(paths),
    /** Chooses the first folder of these files, by their paths. */
    chooseFolder: (files) => user.choose("Choose a folder", join(scratch(files), Object.keys(files)[0].split("/")[0])),
    chooseFile: (name, buffer) => user.choose("Choose files", join(scratch({ [name]: buffer }), name)),
    /** The first cell of each row of a table of records. */
    offsets: () =>
      page
        .locator(".rows tbody tr")
        .evaluateAll((rows) => rows.map((row) => row.querySelector(".damage code, button").textContent)),
    async download(name, encoding = "utf8") {
      const [file] = await Promise.all([page.waitForEvent("download"), user.click(name)]);
      return readFileSync(await file.path(), encoding);
    },
    async goTo(what, text) {
      await page.locator(`input[name=${what}]`).fill(String(text));
      await user.click(`Go to ${what}`);
    },
    async search(text, where = "anywhere") {
      await page.getByRole("navigation").getByRole("button", { name: "Search" }).click();
      await page.getByLabel("Where").selectOption(where);
      await page.getByLabel("Text").fill(text);
      await page.getByLabel("Text").press("Enter");
    },
    async drop(files) {
      const session = await page.context().newCDPSession(page);
      for (const type of ["dragEnter", "dragOver", "drop"])
        await session.send("Input.dispatchDragEvent", {
          type,
          x: 300,
          y: 300,
          data: { items: [], files, dragOperationsMask: 1 },
        });
    },
    /** With SEGSCAN_SCREENSHOTS set to a directory, it also saves a picture there. */
    async audit(name) {
      const { SEGSCAN_SCREENSHOTS: directory } = process.env;
      if (directory) await page.screenshot({ path: join(directory, `${name}.png`), fullPage: true });
      if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
      expect(violations.map(({ id, nodes }) => `${name} ${id}: ${nodes[0].html}`)).toEqual([]);
      const [overflow, focused] = await page.evaluate(() => [
        document.documentElement.scrollWidth - innerWidth,
        document.activeElement.localName,
      ]);
      expect([name, overflow <= 0, focused !== "body"]).toEqual([name, true, true]);
    },
  };
  return user;
}
