// Helpers for asynchronous work.

export function nextTask(): Promise<void> {
  if (typeof setImmediate === "function") return new Promise((resolve) => setImmediate(resolve));
  // Browsers delay nested timeouts by 4 ms, but do not delay messages.
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** What waits on each signal. They share one listener, since Node warns of a leak at eleven. */
const waiters = new WeakMap<AbortSignal, Set<() => void>>();

/** Rejects as soon as the signal fires, even if the work never ends. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  const waiting = waiters.get(signal) ?? new Set();
  if (!waiters.has(signal)) {
    waiters.set(signal, waiting);
    signal.addEventListener("abort", () => waiting.forEach((abort) => void abort()), { once: true });
  }
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    waiting.add(abort);
    work.then(resolve, reject).finally(() => waiting.delete(abort));
  });
}

/** Like `Promise.all` over `map`, with at most `width` calls under way at once. */
export async function mapConcurrently<T, Result>(
  items: readonly T[],
  width: number,
  call: (item: T) => Promise<Result>,
): Promise<Result[]> {
  const results = new Array<Result>(items.length);
  const waiting = items.entries();
  const work = async (): Promise<void> => {
    for (const [at, item] of waiting) results[at] = await call(item);
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, work));
  return results;
}

/** Returns a function that runs calls in the order given, at most `width` at once. */
export function limiter(width: number): <Result>(call: () => Promise<Result>) => Promise<Result> {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (call) => {
    if (running < width) running++;
    else await new Promise<void>((resume) => waiting.push(resume));
    try {
      return await call();
    } finally {
      const next = waiting.shift();
      if (next === undefined) running--;
      else next();
    }
  };
}

/** Wraps `make` so that it runs on the first call only. Later calls return the same result. */
export function once<T extends object>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
