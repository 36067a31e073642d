// The program of a worker thread. The build embeds it as text, so that no bundler has a file to find.
import { parentPort, workerData } from "node:worker_threads";
import { useWasmModules } from "../kernel/modules.js";
import { serveLane } from "../run/remote-lane.js";
import type { ScanJob } from "../run/scan-file.js";
import { DiskTree } from "./disk-tree.js";
import type { WorkerSetup } from "./worker-lane.js";

const { modules, disk } = workerData as WorkerSetup;
useWasmModules(modules);
const tree = new DiskTree(disk);
const take = serveLane((reply) => parentPort?.postMessage(reply));
parentPort?.on("message", (job: ScanJob) => take(job, tree));
