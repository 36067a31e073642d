// V8 lets its heap grow to four times what is in use before it collects. On a badly damaged log, that garbage would be
// most of the memory of a process that may share its machine with a broker.

import { createRequire } from "node:module";

const GROWTH_PERCENT = 20;
/** More than a healthy log of any size needs. Below it, collecting more often would only cost time. */
const FROM_KIB = 100 * 1024;

/** Each look is a system call, and progress is reported for every read. */
const CALLS_PER_LOOK = 32;
let calls = 0;

/** Bun and Deno do not take the flag. */
let isSettled = process.versions.bun !== undefined || process.versions.deno !== undefined;

/** Call it as a job makes progress. */
export function limitHeapGrowth(): void {
  if (isSettled || calls++ % CALLS_PER_LOOK !== 0 || process.resourceUsage().maxRSS < FROM_KIB) return;
  isSettled = true;
  // Only now, since a changed flag makes V8 compile Node's own modules again, which would slow every start.
  const v8 = createRequire(process.execPath)("node:v8") as typeof import("node:v8");
  v8.setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT}`);
}
