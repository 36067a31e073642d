import { Worker } from "node:worker_threads";
import workerSource from "#embedded/node-worker.js";
import { allModules } from "../kernel/all-modules.js";
import type { WasmModules } from "../kernel/modules.js";
import type { Lane } from "../run/pool.js";
import { type LaneReply, RemoteLane } from "../run/remote-lane.js";
import type { DiskOptions } from "./disk-tree.js";

export interface WorkerSetup {
  modules: WasmModules;
  disk: DiskOptions;
}

export function startWorkerLane(disk: DiskOptions): Lane {
  const workerData: WorkerSetup = { modules: allModules(), disk };
  // The host's own flags, such as loaders and --input-type, must not apply to this program.
  const worker = new Worker(workerSource, { eval: true, execArgv: [], workerData });
  const lane = new RemoteLane(
    (job) => worker.postMessage(job),
    () => void worker.terminate(),
  );
  worker.on("message", (reply: LaneReply) => lane.receive(reply));
  worker.on("error", (error) => lane.fail(error));
  worker.on("exit", () => lane.fail(new Error("a worker thread ended before its work did")));
  return lane;
}
