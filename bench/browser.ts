import { readdirSync, readFileSync } from "node:fs";
import type { Browser, Page } from "playwright-core";
import { launch, PAGE_URL } from "../test/support/browser.js";
import { LARGE, linkedCopies, MIB, partition, segmentsOf } from "./data.js";
import { flatMemoryRow, median, type Row, seconds } from "./measure.js";

// These run in the page. They are text, so that no compiler's helpers end up in them.
const WATCH = `
  window.longestTask = 0;
  new PerformanceObserver((list) => { for (const task of list.getEntries()) longestTask = Math.max(longestTask, task.duration); }).observe({ type: "longtask" });
  addEventListener("change", (event) => { window.chosen = event.target.files[0]; window.startedAt = performance.now(); }, true);
  window.finished = new Promise((resolve) => new MutationObserver(() => {
    const verdict = document.querySelector(".verdict h1");
    if (verdict) resolve([verdict.textContent, (performance.now() - startedAt) / 1000]);
  }).observe(document.body, { childList: true, subtree: true }));
  undefined;`;
const MERELY_READ = `new Promise((resolve) => {
  const program = "onmessage = async ({ data }) => { const reader = data.stream().getReader({ mode: 'byob' }); let buffer = new ArrayBuffer(2 << 20);" +
    "for (;;) { const { done, value } = await reader.read(new Uint8Array(buffer)); if (done) break; buffer = value.buffer; } postMessage(0); }";
  const startedAt = performance.now();
  const worker = new Worker(URL.createObjectURL(new Blob([program])));
  worker.onmessage = () => resolve((performance.now() - startedAt) / 1000);
  worker.postMessage(chosen);
})`;

async function check(browser: Browser, label: string, path: string): Promise<{ page: Page; elapsed: number }> {
  const page = await browser.newPage();
  await page.goto(PAGE_URL);
  await page.evaluate(WATCH);
  await page.getByLabel(label).setInputFiles(path);
  const [verdict, elapsed] = await page.evaluate<[string, number]>("finished");
  if (!verdict.startsWith("Healthy")) throw new Error(verdict);
  return { page, elapsed };
}

/** The peak resident memory of the largest renderer that this process has started, from Linux's /proc. */
function rendererPeakMib(): number {
  const read = (path: string): string => {
    try {
      return readFileSync(path, "utf8");
    } catch {
      return "";
    }
  };
  const statusOf = (pid: string, name: string): number =>
    Number(new RegExp(`${name}:\\s*(\\d+)`).exec(read(`/proc/${pid}/status`))?.[1] ?? 0);
  const isOurs = (pid: string): boolean =>
    Number(pid) === process.pid || (Number(pid) > 1 && isOurs(String(statusOf(pid, "PPid"))));
  const renderers = readdirSync("/proc").filter(
    (pid) => read(`/proc/${pid}/cmdline`).includes("--type=renderer") && isOurs(pid),
  );
  return Math.max(...renderers.map((pid) => statusOf(pid, "VmHWM"))) / 1024;
}

export async function* browserRows(): AsyncIterable<Row> {
  const [segment = ""] = segmentsOf(partition("healthy", LARGE, 1));
  const browser = await launch();
  try {
    const pairs: { ours: number; peer: number; longestTask: number }[] = [];
    while (pairs.length < 7) {
      const { page, elapsed } = await check(browser, "Choose files", segment);
      pairs.push({
        ours: elapsed,
        peer: await page.evaluate<number>(MERELY_READ),
        longestTask: await page.evaluate<number>("longestTask"),
      });
      await page.close();
    }
    const [ours, peer] = [median(pairs.map((pair) => pair.ours)), median(pairs.map((pair) => pair.peer))];
    yield {
      work: "The page, a 1 GiB segment: speed over a worker that only reads it",
      ours: seconds(ours),
      peer: seconds(peer),
      ratio: median(pairs.map((pair) => pair.peer / pair.ours)),
      atLeast: 0.8,
    };
    const longest = Math.max(...pairs.map((pair) => pair.longestTask));
    yield {
      work: "The page, its longest main-thread task in those runs: over 100 ms",
      ours: longest === 0 ? "under 50 ms" : `${longest} ms`,
      peer: "100 ms",
      ratio: (longest || 50) / 100,
      atMost: 1,
    };

    const one = partition("halves", LARGE, 2, 512 * MIB);
    const peaks: number[] = [];
    for (const path of [one, linkedCopies("ten", one, 10)]) {
      const { page } = await check(browser, "Choose a folder", path);
      peaks.push(rendererPeakMib());
      await page.close();
    }
    const [small = 0, large = 0] = peaks;
    yield flatMemoryRow("The page, peak memory for 10 GiB", large, small);
  } finally {
    await browser.close();
  }
}
