import workerSource from "#embedded/web-worker.js";
import { checkLogs } from "../calls/check.js";
import { type OpenLogs, Source } from "../calls/source.js";
import type { Report } from "../features/check/report.js";
import { allModules } from "../kernel/all-modules.js";
import { sideFilesOf } from "../scan/scan-file.js";
import type { ScanWorker } from "../scan/threads/pool.js";
import { RemoteWorker, type WorkerReply } from "../scan/threads/remote-worker.js";
import type { Threads, Workload } from "../scan/threads/scheduler.js";
import type { CheckOptions } from "../storage/options.js";
import type { OpenedChoice } from "./archives.js";
import type { Files } from "./intake.js";
import type { Reader } from "./reader.js";
import type { ReaderReply, WorkerRequest } from "./worker.js";

const MAX_WORKERS = 4;
let workerUrl: string | undefined;

/** A classic worker from a blob, which is the only kind that a page opened from a file may start. */
function startWorker(): { worker: Worker; send(request: WorkerRequest): void } {
  workerUrl ??= URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));
  const worker = new Worker(workerUrl);
  const send = (request: WorkerRequest): void => worker.postMessage(request);
  send({ modules: allModules() });
  return { worker, send };
}

function startScanWorker(files: Files): ScanWorker {
  const { worker, send } = startWorker();
  const filesOf = (path: string): Files =>
    new Map(
      [path, ...sideFilesOf(path)].flatMap((wanted) =>
        files.has(wanted) ? [[wanted, files.get(wanted) as Blob]] : [],
      ),
    );
  const scanner = new RemoteWorker(
    (job) => send({ job, files: filesOf(job.path) }),
    () => worker.terminate(),
  );
  worker.onmessage = ({ data }: MessageEvent<WorkerReply>) => scanner.receive(data);
  worker.onerror = ({ message }) => scanner.fail(new Error(message ?? "This browser would not start a worker."));
  return scanner;
}

/** Logs that are open already, scanned by workers. */
class ChoiceSource extends Source {
  constructor(private readonly choice: OpenedChoice) {
    super(choice.paths);
  }

  async open(): Promise<OpenLogs> {
    return { logs: this.choice.logs, close: () => undefined };
  }

  override threadsFor(): Threads {
    const start = ({ segments }: Workload): ScanWorker[] =>
      Array.from({ length: Math.max(Math.min(segments, navigator.hardwareConcurrency || 1, MAX_WORKERS), 1) }, () =>
        startScanWorker(this.choice.files),
      );
    return { start, maySplit: false };
  }
}

export const checkChoice = (choice: OpenedChoice, options: CheckOptions): Promise<Report> =>
  checkLogs(new ChoiceSource(choice), options);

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
