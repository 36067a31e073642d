// Helpers for asynchronous work.

export function nextTask(): Promise<void> {
  if (typeof setImmediate === "function") return new Promise((resolve) => setImmediate(resolve));
  // Browsers delay nested timeouts by 4 ms, and messages not at all.
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Rejects as soon as the signal fires, even if the read never returns. */
export function unlessAborted(read: Promise<number>, signal: AbortSignal | undefined): Promise<number> {
  if (signal === undefined) return read;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    read.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
