// examples/upload, with the element in Chromium under the server's strict policy.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import axe from "axe-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { repeatedBatches } from "../support/batches.js";
import { launch } from "../support/browser.js";
import { zero } from "../support/damage.js";
import { fixture, logName } from "../support/files.js";

const GOOD = readFileSync(`${fixture("orders-0").directory}/${logName(0)}`);
const BAD = [
  ["cut", GOOD.subarray(0, -9), "ends inside a batch"],
  ["damaged", zero(16384, 4096)(GOOD), "offsets 34 to 42"],
];

let browser;
let server;
let url;
let directory;
beforeAll(async () => {
  directory = mkdtempSync(join(tmpdir(), "segscan-test-"));
  server = spawn(process.execPath, ["examples/upload/server.mjs", "--port", "0", "--dir", directory], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(await once(server.stdout, "data"));
  browser = await launch();
});
afterAll(async () => {
  server.kill();
  await browser?.close();
  rmSync(directory, { recursive: true, force: true });
});

async function open() {
  const [page, complaints, sent] = [await browser.newPage(), [], []];
  page.on("console", (message) => complaints.push(message.text())).on("pageerror", (error) => complaints.push(error));
  page.on("request", (own) => own.method() === "PUT" && sent.push(own.url()));
  onTestFinished(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  await page.goto(url);
  await page.evaluate(() =>
    addEventListener("segscan-result", ({ detail }) => Object.assign(window, { verdict: detail.result.verdict })),
  );
  const choose = (buffer) =>
    page.getByLabel("Segment").setInputFiles({ name: logName(0), mimeType: "application/octet-stream", buffer });
  return { page, sent, choose, isValid: () => page.evaluate(() => document.forms[0].checkValidity()) };
}

const put = (body, sizeBytes) => {
  const own = request(`${url}/segments/${logName(0)}`, { method: "PUT", headers: { "content-length": sizeBytes } });
  Readable.from(body).pipe(own);
  return own;
};
const answerTo = async (own) => {
  const [response] = await once(own, "response");
  return { status: response.statusCode, ...(await json(response)) };
};

it("checks a good file, sends it, and stores it unchanged", async () => {
  const { page, choose, isValid } = await open();
  expect(await isValid()).toBe(false);
  await choose(GOOD);
  await page.getByText(/^Healthy: /).waitFor();
  await page.getByRole("button", { name: "Upload" }).click();
  const [, id] = /Stored as (.*)\./.exec(await page.getByText("Stored as").textContent());
  expect(readFileSync(join(directory, id, logName(0))).equals(GOOD)).toBe(true);
});

it.each(BAD)("does not send a %s file, even after a good one", async (_, bytes, words) => {
  const { page, sent, choose, isValid } = await open();
  await choose(GOOD);
  await page.getByText(/^Healthy: /).waitFor();
  await choose(bytes);
  await page.getByText(words).waitFor();
  await page.getByRole("button", { name: "Upload" }).click();
  expect([await isValid(), await page.evaluate("verdict"), sent]).toEqual([false, "damaged", []]);
  expect(await page.locator("[part=map] > .damaged").isVisible()).toBe(true);
  await page.evaluate(axe.source);
  expect(await page.evaluate("axe.run({ preload: false }).then(({ violations }) => violations)")).toEqual([]);
});

it("blocks the form while it checks, and can be cancelled by keyboard", async () => {
  const { page, choose, isValid } = await open();
  // The check cannot finish before its worker has arrived.
  await page.route("**/worker.js", () => {});
  await choose(GOOD);
  expect([await isValid(), await page.getByRole("progressbar").isVisible()]).toEqual([false, true]);
  await page.getByRole("button", { name: "Cancel" }).press("Enter");
  await page.getByText("The check was cancelled").waitFor();
  expect([await isValid(), await page.evaluate("document.activeElement.localName")]).toEqual([false, "segscan-upload"]);
});

it("answers a client that skips the element, and keeps nothing of a bad or broken upload", async () => {
  const before = readdirSync(directory);
  const gzip = Buffer.concat([Buffer.from([0x1f, 0x8b, 8]), Buffer.alloc(9 << 20, 1)]);
  for (const bytes of [...BAD.map((own) => own[1]), gzip])
    expect(await answerTo(put([bytes], bytes.length))).toMatchObject({ status: 422, check: { verdict: "damaged" } });
  const broken = request(`${url}/segments/a`, { method: "PUT", headers: { "content-length": GOOD.length + 1 } }).on(
    "error",
    () => {},
  );
  broken.write(GOOD);
  await expect.poll(() => readdirSync(directory)).not.toEqual(before);
  broken.destroy();
  await expect.poll(() => readdirSync(directory)).toEqual(before);
});

it("takes 50 uploads at once, in memory that their number bounds", async () => {
  const bytes = repeatedBatches(800, 100_000);
  const answers = await Promise.all(
    Array.from({ length: 50 }, (_, at) =>
      at % 10 === 0 ? answerTo(put([bytes], bytes.length)) : answerTo(put([bytes.subarray(0, -1)], bytes.length - 1)),
    ),
  );
  expect(answers.map(({ status }) => status)).toEqual(answers.map((_, at) => (at % 10 === 0 ? 201 : 422)));
  const peakMib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1] / 1024;
  expect(peakMib).toBeLessThan(50 * 40 + 200);
});
