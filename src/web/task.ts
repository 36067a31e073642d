import { messageOf } from "../base/errors.js";
import type { Progress } from "../storage/options.js";
import type { Controls } from "./client.js";

/** Long work that goes on while the user looks at other views. */
export class Task {
  progress: Progress | null = null;
  startedAt = 0;
  /** How it ended, in a sentence or two. */
  outcome = "";
  private stop: AbortController | null = null;

  constructor(private readonly onChange: () => void) {}

  get isRunning(): boolean {
    return this.stop !== null;
  }

  /** @param work Returns the outcome. @param ifCancelled The outcome if it is cancelled first. */
  async run(
    work: (controls: Required<Pick<Controls, "signal" | "onProgress">>) => Promise<string>,
    ifCancelled: string,
  ): Promise<void> {
    this.cancel();
    const stop = new AbortController();
    Object.assign(this, { stop, progress: null, startedAt: performance.now(), outcome: "" });
    this.onChange();
    const onProgress = (progress: Progress): void => {
      this.progress = progress;
      this.onChange();
    };
    const outcome = await work({ signal: stop.signal, onProgress }).catch((error: unknown) =>
      stop.signal.aborted ? ifCancelled : messageOf(error),
    );
    if (this.stop !== stop) return;
    Object.assign(this, { stop: null, outcome });
    this.onChange();
  }

  cancel(): void {
    this.stop?.abort();
  }
}
