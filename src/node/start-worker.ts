import { Worker } from "node:worker_threads";
import workerSource from "#embedded/node-worker.js";
import { allModules } from "../kernel/all-modules.js";
import type { WasmModules } from "../kernel/modules.js";
import type { ScanWorker } from "../scan/threads/pool.js";
import { RemoteWorker, type WorkerReply } from "../scan/threads/remote-worker.js";
import type { DiskOptions } from "./disk-storage.js";

export interface WorkerSetup {
  modules: WasmModules;
  disk: DiskOptions;
}

/** A scan keeps little alive, and V8's default would add 40 MiB to the process for each worker. */
const YOUNG_MIB = 6;

export function startWorker(disk: DiskOptions): ScanWorker {
  const workerData: WorkerSetup = { modules: allModules(), disk };
  // The parent process's flags, such as loaders and --input-type, must not apply to the worker.
  const worker = new Worker(workerSource, {
    eval: true,
    execArgv: [],
    workerData,
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MIB },
  });
  const scanner = new RemoteWorker(
    (job) => worker.postMessage(job),
    () => void worker.terminate(),
  );
  worker.on("message", (reply: WorkerReply) => scanner.receive(reply));
  worker.on("error", (error) => scanner.fail(error));
  worker.on("exit", () => scanner.fail(new Error("a worker thread exited before finishing its work")));
  return scanner;
}
