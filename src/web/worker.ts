// The program of every worker: a scan worker, or the reader. The build embeds it as text.
import { messageOf } from "../base/errors.js";
import { useWasmModules, type WasmModules } from "../kernel/modules.js";
import type { ScanJob } from "../scan/scan-file.js";
import { serveJobs } from "../scan/threads/remote-worker.js";
import { MemoryStorage } from "../storage/memory-storage.js";
import type { Files } from "./intake.js";
import { Reader } from "./reader.js";

export type WorkerRequest =
  { modules: WasmModules } | { job: ScanJob; files: Files } | { id: number; method: keyof Reader; args: unknown[] };
export type ReaderReply = { id: number; result: unknown } | { id: number; failure: string };

const reply = (message: unknown): void => postMessage(message);
const takeJob = serveJobs(reply);
const reader = new Reader();

addEventListener("message", ({ data }: MessageEvent<WorkerRequest>) => {
  if ("modules" in data) useWasmModules(data.modules);
  else if ("job" in data) takeJob(data.job, new MemoryStorage(data.files));
  else {
    const { id, method, args } = data;
    (reader[method] as (...args: unknown[]) => Promise<unknown>)(...args).then(
      (result) => reply({ id, result }),
      (error: unknown) => reply({ id, failure: messageOf(error) }),
    );
  }
});
