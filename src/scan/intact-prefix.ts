// Verifies the valid batches at the start of a stream. Like `verifyRange`, it reports nothing: a later scan uses its
// rows in place of the bytes, once the segment's indexes and neighbours are known.

import { FLAG_IMPOSSIBLE, FLAG_UNOPENED } from "../../assembly/abi.js";
import { Walker } from "../kernel/walker.js";
import { LOOK_BACK_BYTES } from "../storage/stream-reader.js";
import { type ContentOptions, withoutBadContents } from "./contents.js";
import type { Scanning } from "./scan-segment.js";
import { BatchWalk } from "./walk.js";
import { Window } from "./window.js";

/** Yields batch tables until it reaches damage, or a batch whose bytes a scan might need. */
export function* walkIntactPrefix(contents: ContentOptions): Scanning<void> {
  const window = new Window(Walker.acquire(), Number.POSITIVE_INFINITY, LOOK_BACK_BYTES);
  const walk = new BatchWalk(window);
  for (let table = yield* walk.batchesAt(0); table !== null; ) {
    if (
      table.overview.flags & (FLAG_IMPOSSIBLE | FLAG_UNOPENED) ||
      withoutBadContents(table, contents, false)[0] !== table
    )
      break;
    const { end } = table;
    yield { kind: "batches", table };
    table = yield* walk.batchesAt(end);
  }
  window.walker.release();
}
