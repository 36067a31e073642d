// The page's end of its worker.

import workerSource from "#embedded/web-worker.js";
import { allModules } from "../kernel/all-modules.js";
import type { Progress } from "../storage/options.js";
import type { Desk } from "./desk/desk.js";
import type { Reply, Request } from "./desk/worker.js";

type ArgumentsOf<Method extends keyof Desk> = Parameters<Desk[Method]> extends [unknown, ...infer Rest] ? Rest : [];

export type Ask = <Method extends keyof Desk>(
  method: Method,
  ...args: ArgumentsOf<Method>
) => Promise<Awaited<ReturnType<Desk[Method]>>>;

export interface Controls {
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  onItems?(items: unknown[]): void;
}

const program = new Blob([workerSource], { type: "text/javascript" });
const programUrl = URL.createObjectURL(program);

export class DeskClient {
  /** A classic worker from a blob, which is the only kind that a page opened from a file may start. */
  private readonly worker = new Worker(programUrl);
  private readonly waiting = new Map<number, (reply: Reply) => void>();
  private calls = 0;
  private failure: string | null = null;
  readonly ask = this.askWith({});

  constructor() {
    this.worker.onmessage = ({ data }: MessageEvent<Reply>) => this.waiting.get(data.id)?.(data);
    this.worker.onerror = ({ message }) => this.close(message ?? "This browser would not start a worker.");
    this.send({ modules: allModules(), program });
  }

  private send(request: Request): void {
    this.worker.postMessage(request);
  }

  /** A request rejects as soon as its signal fires. */
  askWith({ signal, onProgress, onItems }: Controls): Ask {
    return (method, ...args) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        if (this.failure !== null) throw new Error(this.failure);
        const id = this.calls++;
        const cancel = (): void => {
          this.waiting.delete(id);
          this.send({ cancel: id });
          reject(signal?.reason);
        };
        signal?.addEventListener("abort", cancel);
        this.waiting.set(id, (reply) => {
          if ("progress" in reply) return onProgress?.(reply.progress);
          if ("items" in reply) return onItems?.(reply.items);
          this.waiting.delete(id);
          signal?.removeEventListener("abort", cancel);
          if ("failure" in reply) reject(Object.assign(new Error(reply.failure), { code: reply.code }));
          else resolve(reply.result as never);
        });
        this.send({ id, method, args });
      });
  }

  close(why = "These files are no longer open."): void {
    this.worker.terminate();
    this.failure ??= why;
    for (const [id, settle] of this.waiting) settle({ id, failure: why, code: undefined });
  }
}
