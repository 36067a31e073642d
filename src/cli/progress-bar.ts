import type { Progress } from "../storage/options.js";
import { progressSentence } from "../text/progress.js";
import { limitHeapGrowth } from "./heap.js";
import { writeError } from "./output.js";

const BAR_CELLS = 24;
const INTERVAL_MS = 100;
/** A job that ends sooner than this shows no bar. */
const DELAY_MS = 200;
const LINE_INTERVAL_MS = 5000;
const CLEAR_LINE = "\r\x1b[K";

/** Runs a long job, with a bar on standard error, if that is a terminal. */
export async function withProgressBar<T>(job: (onProgress?: (progress: Progress) => void) => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return job(limitHeapGrowth);
  const startedAt = performance.now();
  let drawAt = startedAt + DELAY_MS;
  let isShown = false;
  const draw = ({ doneBytes, totalBytes }: Progress): void => {
    limitHeapGrowth();
    const now = performance.now();
    if (now < drawAt) return;
    drawAt = now + INTERVAL_MS;
    isShown = true;
    const share = doneBytes / (totalBytes || 1);
    const bar =
      totalBytes === null
        ? ""
        : `[${"#".repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, "-")}] ${Math.floor(share * 100)}%  `;
    const line = bar + progressSentence(doneBytes, totalBytes, (now - startedAt) / 1000);
    writeError(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  };
  try {
    return await job(draw);
  } finally {
    if (isShown) writeError(CLEAR_LINE);
  }
}

/** For a job of hours, which is often run with its output in a file. It then gets a line every few seconds. */
export function withProgressLines<T>(job: (onProgress?: (progress: Progress) => void) => Promise<T>): Promise<T> {
  if (process.stderr.isTTY && process.env.TERM !== "dumb") return withProgressBar(job);
  const startedAt = performance.now();
  let writeAt = startedAt + LINE_INTERVAL_MS;
  return job(({ doneBytes, totalBytes }) => {
    limitHeapGrowth();
    const now = performance.now();
    if (now < writeAt) return;
    writeAt = now + LINE_INTERVAL_MS;
    writeError(`segscan: ${progressSentence(doneBytes, totalBytes, (now - startedAt) / 1000)}\n`);
  });
}
