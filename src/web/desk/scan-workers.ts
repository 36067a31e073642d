// The further workers that the desk starts for a job with several large segments.

import type { WasmModules } from "../../kernel/modules.js";
import { sideFilesOf } from "../../scan/scan-file.js";
import type { ScanWorker } from "../../scan/threads/pool.js";
import { RemoteWorker, type WorkerReply } from "../../scan/threads/remote-worker.js";
import type { Threads } from "../../scan/threads/scheduler.js";
import type { Files } from "./layout.js";
import type { Request } from "./worker.js";

const MAX_THREADS = 4;
/** A worker takes about as long to start as this takes to scan. */
const BYTES_PER_THREAD = 32 * 1024 * 1024;
/** Each file costs a round trip to the browser, however small it is. */
const FILE_COST_BYTES = 512 * 1024;

let program: { url: string; modules: WasmModules } | undefined;

export function useProgram(text: Blob, modules: WasmModules): void {
  program = { url: URL.createObjectURL(text), modules };
}

/** Runs the jobs that need a file which is no blob on the desk's own thread. */
function startScanWorker(
  { url, modules }: NonNullable<typeof program>,
  { blobs, has }: Shared,
  local: ScanWorker,
): ScanWorker {
  const worker = new Worker(url);
  const send = (request: Request): void => worker.postMessage(request);
  const needed = (path: string): string[] => [path, ...sideFilesOf(path)].filter(has);
  send({ modules });
  const remote = new RemoteWorker(
    (job) => send({ job, files: new Map(needed(job.path).map((path) => [path, blobs.get(path) as Blob])) }),
    () => worker.terminate(),
  );
  worker.onmessage = ({ data }: MessageEvent<WorkerReply>) => remote.receive(data);
  worker.onerror = ({ message }) => remote.fail(new Error(message ?? "This browser would not start a worker."));
  return {
    depth: remote.depth,
    scan: (job, onPosition) =>
      (needed(job.path).every((path) => blobs.has(path)) ? remote : local).scan(job, onPosition),
    close: remote.close,
  };
}

export interface Shared {
  /** The files that can be sent to another thread. */
  blobs: Files;
  /** Whether there is such a file at all. */
  has(path: string): boolean;
}

export function threadsOver(shared: Shared): Threads {
  return {
    maySplit: false,
    start({ segments, sizeBytes }, local) {
      const worth = Math.ceil((sizeBytes + segments * FILE_COST_BYTES) / BYTES_PER_THREAD);
      const count = Math.min(segments, worth, navigator.hardwareConcurrency || 1, MAX_THREADS);
      const own = program;
      return own === undefined || count <= 1
        ? [local]
        : Array.from({ length: count }, () => startScanWorker(own, shared, local));
    },
  };
}
