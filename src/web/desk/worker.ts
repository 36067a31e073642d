// The program of every worker: the desk, or one of its scan workers. The build embeds it as text.

import { codeOf, messageOf } from "../../base/errors.js";
import { useWasmModules, type WasmModules } from "../../kernel/modules.js";
import type { ScanJob } from "../../scan/scan-file.js";
import { serveJobs } from "../../scan/threads/remote-worker.js";
import { MemoryStorage } from "../../storage/memory-storage.js";
import type { Progress } from "../../storage/options.js";
import { Desk, type Job } from "./desk.js";
import { promptCollection } from "./garbage.js";
import type { Files } from "./layout.js";
import { useProgram } from "./scan-workers.js";

export type Request =
  | { modules: WasmModules; program?: Blob }
  | { job: ScanJob; files: Files }
  | { id: number; method: keyof Desk; args: unknown[] }
  | { cancel: number };

export type Reply = { id: number } & (
  | { result: unknown }
  | { failure: string; code: string | undefined }
  | { progress: Progress }
  | { items: unknown[] }
);

const PROGRESS_INTERVAL_MS = 200;

const takeJob = serveJobs((message) => {
  promptCollection();
  postMessage(message);
});
const desk = new Desk();
const running = new Map<number, AbortController>();
const reply = (message: Reply): void => postMessage(message);

async function answer(id: number, method: keyof Desk, args: unknown[]): Promise<void> {
  const stop = new AbortController();
  running.set(id, stop);
  let reportAt = performance.now() + PROGRESS_INTERVAL_MS;
  const job: Job = {
    signal: stop.signal,
    onProgress(progress) {
      if (performance.now() < reportAt) return;
      reportAt = performance.now() + PROGRESS_INTERVAL_MS;
      promptCollection();
      reply({ id, progress });
    },
    send: (items) => reply({ id, items }),
  };
  try {
    reply({ id, result: await (desk[method] as (job: Job, ...args: unknown[]) => unknown)(job, ...args) });
  } catch (error) {
    reply({ id, failure: messageOf(error), code: codeOf(error) });
  } finally {
    running.delete(id);
  }
}

addEventListener("message", ({ data }: MessageEvent<Request>) => {
  if ("modules" in data) {
    useWasmModules(data.modules);
    if (data.program !== undefined) useProgram(data.program, data.modules);
  } else if ("job" in data) takeJob(data.job, new MemoryStorage(data.files));
  else if ("cancel" in data) running.get(data.cancel)?.abort();
  else void answer(data.id, data.method, data.args);
});
