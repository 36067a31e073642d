// Runs the cases that main.ts sends. It is a process of its own, since only a kill ends a hang.
import { getHeapStatistics } from "node:v8";
import { InvalidArgumentError } from "commander";
import { SegscanError } from "../../src/base/errors.js";
import { formatSize } from "../../src/text/units.js";
import type { Input } from "./samples.js";
import { TARGETS } from "./targets.js";

export interface Case {
  target: string;
  input: Input;
}

export interface Outcome {
  failure: string | null;
}

/** No input reaches 1 MiB. The rest is room for the scan's windows, and for garbage. */
const MAX_GROWTH_BYTES = 128 * 1024 * 1024;

/** Counts buffers and WASM memory even where no page of them is touched. */
function heldBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

async function failureOf({ target, input }: Case): Promise<string | null> {
  for (const job of TARGETS[target]?.jobs ?? []) {
    const beforeBytes = heldBytes();
    try {
      await job(input);
    } catch (error) {
      if (!(error instanceof SegscanError || error instanceof InvalidArgumentError))
        return (error instanceof Error && error.stack) || String(error);
    }
    const grownBytes = heldBytes() - beforeBytes;
    if (grownBytes > MAX_GROWTH_BYTES) return `Memory out of proportion\n    ${formatSize(grownBytes)}`;
  }
  return null;
}

const answer = (outcome: Outcome): unknown => process.send?.(outcome);
process.on("message", async (next: Case) => answer({ failure: await failureOf(next) }));
answer({ failure: null });
