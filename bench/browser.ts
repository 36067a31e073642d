import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { launch, PAGE_URL } from "../test/support/browser.js";
import { batchesOf, cached, LARGE, linkedCopies, MEDIUM, MIB, partition, segmentName, segmentsOf } from "./data.js";
import { flatMemoryRow, median, type Row, run, seconds } from "./measure.js";

// These run in the page. They are text, so that no compiler's helpers end up in them.
const WATCH = `
  // Only from when the choice reaches the page: the browser first builds its list of files.
  window.longestTask = 0;
  window.startedAt = Infinity;
  new PerformanceObserver((list) => { for (const task of list.getEntries()) longestTask = Math.max(longestTask, Math.round(task.startTime + task.duration - Math.max(task.startTime, startedAt))); }).observe({ type: "longtask" });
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

/** Scrolls the list of partitions for 300 frames, and gives the longest but for the worst 1%. */
const SCROLL = `(async () => {
  const [list, gaps] = [document.querySelector(".list"), []];
  for (let frame = 0, last = await new Promise(requestAnimationFrame); frame < 300; frame++) {
    list.scrollTop += 900;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps.sort((a, b) => b - a)[3];
})()`;

async function check(browser: Browser, label: string, path: string): Promise<{ page: Page; elapsed: number }> {
  const page = await browser.newPage();
  page.setDefaultTimeout(0);
  await page.goto(PAGE_URL);
  await page.evaluate(WATCH);
  // Nobody chooses a file in less.
  await page.waitForTimeout(1000);
  await page.getByLabel(label).setInputFiles(path);
  const [verdict, elapsed] = await page.evaluate<[string, number]>("finished");
  if (!verdict.startsWith("Healthy")) throw new Error(verdict);
  return { page, elapsed };
}

/** The peak resident memory of the largest of the browser's processes, from Linux's /proc. Blobs are not in the renderer. */
function browserPeakMib(): number {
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
  const own = readdirSync("/proc").filter((pid) => /chrom/.test(read(`/proc/${pid}/comm`)) && isOurs(pid));
  return Math.max(...own.map((pid) => statusOf(pid, "VmHWM"))) / 1024;
}

function taskRow(what: string, longest: number): Row {
  return {
    work: `The page, its longest main-thread task for ${what}: over 100 ms`,
    ours: longest < 50 ? "under 50 ms" : `${longest} ms`,
    peer: "100 ms",
    ratio: Math.max(longest, 50) / 100,
    atMost: 1,
  };
}

async function inBrowser<T>(use: (browser: Browser) => Promise<T>): Promise<T> {
  const browser = await launch();
  return use(browser).finally(() => browser.close());
}

/** In a browser of its own, since a peak never falls. */
function measure(label: string, path: string): Promise<{ peakMib: number; longestTask: number; elapsed: number }> {
  return inBrowser(async (browser) => {
    const { page, elapsed } = await check(browser, label, path);
    return { peakMib: browserPeakMib(), longestTask: await page.evaluate<number>("longestTask"), elapsed };
  });
}

export async function* browserRows(): AsyncIterable<Row> {
  const [segment = ""] = segmentsOf(partition("healthy", LARGE, 1));
  const pairs: { ours: number; peer: number; longestTask: number }[] = [];
  await inBrowser(async (browser) => {
    while (pairs.length < 15) {
      const { page, elapsed } = await check(browser, "Choose files", segment);
      pairs.push({
        ours: elapsed,
        peer: await page.evaluate<number>(MERELY_READ),
        longestTask: await page.evaluate<number>("longestTask"),
      });
      await page.close();
    }
  });
  yield {
    work: "The page, a 1 GiB segment: speed over a worker that only reads it",
    ours: seconds(median(pairs.map((pair) => pair.ours))),
    peer: seconds(median(pairs.map((pair) => pair.peer))),
    ratio: median(pairs.map((pair) => pair.peer / pair.ours)),
    atLeast: 0.9,
  };
  yield taskRow("that segment", Math.max(...pairs.map((pair) => pair.longestTask)));

  const one = partition("halves", LARGE, 2, 512 * MIB);
  const [small, large] = [
    await measure("Choose a folder", one),
    await measure("Choose a folder", linkedCopies("ten", one, 10)),
  ];
  yield flatMemoryRow("The page, peak memory for 10 GiB", large.peakMib, small.peakMib);
}

export async function* browserArchiveRows(): AsyncIterable<Row> {
  for (const [name, script] of Object.entries({ "logs.tar": "cat", "logs.tgz": "gzip -1" })) {
    const archiveOf = (segments: number): string => {
      const source = partition(segments === 2 ? "halves" : "six-halves", LARGE, segments, 512 * MIB);
      const write = (into: string): void =>
        void run({
          argv: [
            "sh",
            "-c",
            `tar c -C "$1" "$2" | ${script} > "$3"`,
            "sh",
            dirname(source),
            basename(source),
            join(into, name),
          ],
        });
      return join(cached(`page-${segments}-${name}`, write), name);
    };
    const [small, large] = [await measure("Choose files", archiveOf(2)), await measure("Choose files", archiveOf(6))];
    const what = `a ${name.slice(4)} of 3 GiB`;
    yield flatMemoryRow(
      `The page, peak memory for ${what}, which takes ${seconds(large.elapsed)}`,
      large.peakMib,
      small.peakMib,
    );
    yield taskRow(what, large.longestTask);
  }
}

export async function* browserListRows(): AsyncIterable<Row> {
  const bytes = Buffer.concat(batchesOf(MEDIUM, 4096));
  const one = cached("one-file-0", (directory) => writeFileSync(join(directory, segmentName(0)), bytes));
  const [longestTask, whileScrolling, frameMs] = await inBrowser(async (browser) => {
    const { page } = await check(browser, "Choose a folder", linkedCopies("many-files", one, 10_000));
    const before = await page.evaluate<number>("[longestTask, longestTask = 0][0]");
    const frame = await page.evaluate<number>(SCROLL);
    return [before, await page.evaluate<number>("longestTask"), frame];
  });
  yield taskRow("10,000 partitions", Math.max(longestTask, whileScrolling));
  yield {
    work: "The page, scrolling 10,000 partitions: the 99th percentile of its frames over two frames",
    ours: `${frameMs.toFixed(0)} ms`,
    peer: "34 ms",
    ratio: frameMs / 34,
    atMost: 1,
  };
}
