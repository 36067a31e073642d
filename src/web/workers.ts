import workerSource from "#embedded/web-worker.js";
import { allModules } from "../kernel/all-modules.js";
import type { Report } from "../report/report.js";
import { checkTree, type Workload } from "../run/check-tree.js";
import { MemoryTree } from "../run/memory-tree.js";
import type { CheckOptions } from "../run/options.js";
import type { Lane } from "../run/pool.js";
import { type LaneReply, RemoteLane } from "../run/remote-lane.js";
import { sideFilesOf } from "../run/scan-file.js";
import type { Choice, Files } from "./intake.js";
import type { Reader } from "./reader.js";
import type { ReaderReply, WorkerRequest } from "./worker.js";

const MAX_LANES = 4;
let workerUrl: string | undefined;

/** A classic worker from a blob, which is the only kind that a page opened from a file may start. */
function startWorker(): { worker: Worker; send(request: WorkerRequest): void } {
  workerUrl ??= URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));
  const worker = new Worker(workerUrl);
  const send = (request: WorkerRequest): void => worker.postMessage(request);
  send({ modules: allModules() });
  return { worker, send };
}

function startLane(files: Files): Lane {
  const { worker, send } = startWorker();
  const filesOf = (path: string): Files =>
    new Map(
      [path, ...sideFilesOf(path)].flatMap((wanted) =>
        files.has(wanted) ? [[wanted, files.get(wanted) as Blob]] : [],
      ),
    );
  const lane = new RemoteLane(
    (job) => send({ job, files: filesOf(job.path) }),
    () => worker.terminate(),
  );
  worker.onmessage = ({ data }: MessageEvent<LaneReply>) => lane.receive(data);
  worker.onerror = ({ message }) => lane.fail(new Error(message ?? "This browser would not start a worker."));
  return lane;
}

export function checkChoice({ files, paths, archives }: Choice, options: CheckOptions): Promise<Report> {
  const lanes = ({ segments }: Workload): Lane[] =>
    Array.from({ length: Math.max(Math.min(segments, navigator.hardwareConcurrency || 1, MAX_LANES), 1) }, () =>
      startLane(files),
    );
  return checkTree(new MemoryTree(files), paths, { ...options, lanes, archives });
}

/** Calls a {@link Reader} in a worker of its own. */
export class ReaderClient {
  private thread: ReturnType<typeof startWorker> | null = null;
  private readonly waiting = new Map<number, (reply: ReaderReply) => void>();
  private calls = 0;

  call<Method extends keyof Reader>(
    method: Method,
    ...args: Parameters<Reader[Method]>
  ): Promise<Awaited<ReturnType<Reader[Method]>>> {
    this.thread ??= startWorker();
    const { worker, send } = this.thread;
    worker.onmessage = ({ data }: MessageEvent<ReaderReply>) => this.waiting.get(data.id)?.(data);
    const id = this.calls++;
    return new Promise((resolve, reject) => {
      this.waiting.set(id, (reply) => {
        this.waiting.delete(id);
        if ("failure" in reply) reject(new Error(reply.failure));
        else resolve(reply.result as Awaited<ReturnType<Reader[Method]>>);
      });
      send({ id, method, args });
    });
  }

  close(): void {
    this.thread?.worker.terminate();
    this.thread = null;
    for (const [id, settle] of this.waiting) settle({ id, failure: "Cancelled." });
  }
}
