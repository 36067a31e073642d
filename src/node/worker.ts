// The program of a worker thread. The build embeds it as text, so that no bundler has a file to find.
import { parentPort, workerData } from "node:worker_threads";
import { useWasmModules } from "../kernel/modules.js";
import type { ScanJob } from "../scan/scan-file.js";
import { serveJobs } from "../scan/threads/remote-worker.js";
import { DiskStorage } from "./disk-storage.js";
import type { WorkerSetup } from "./start-worker.js";

const { modules, disk } = workerData as WorkerSetup;
useWasmModules(modules);
const storage = new DiskStorage(disk);
const take = serveJobs((reply) => parentPort?.postMessage(reply));
parentPort?.on("message", (job: ScanJob) => take(job, storage));
