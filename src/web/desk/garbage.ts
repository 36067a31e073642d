// Each read of a file leaves a few KiB in a heap that Chromium collects only in a full collection, which a scan makes too
// little other garbage to start. Left alone, that adds 50 MiB to each worker.

const INTERVAL_MS = 400;
/** Enough to count as memory pressure. Its pages are never touched, so it takes none. */
const PRESSURE_BYTES = 128 * 1024 * 1024;

let nextAt = 0;

export function promptCollection(): ArrayBuffer | undefined {
  if (performance.now() < nextAt) return undefined;
  nextAt = performance.now() + INTERVAL_MS;
  return new ArrayBuffer(PRESSURE_BYTES);
}
