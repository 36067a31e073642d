import type { Observation } from "../findings/observation.js";
import { observeFailure } from "../findings/observation.js";
import { isTrouble } from "../findings/verdict.js";
import type { Batch } from "../format/batch/batch.js";
import { type LogItem, segmentAbout } from "../log/scan-log.js";
import { failureOf } from "../storage/failures.js";

/** Ends with an observation in place of a failure. A failing disk often opens a file, and fails only at a read. */
export async function* untilUnreadable(items: AsyncIterable<LogItem>): AsyncGenerator<LogItem> {
  try {
    yield* items;
  } catch (error) {
    const observation = observeFailure(null, failureOf(error));
    yield { segment: segmentAbout(observation), observation };
  }
}

/** Feeds each batch of a record stream to a replay. Returns what could not be read. */
export async function replayLog(
  items: AsyncIterable<LogItem>,
  add: (batch: Batch, file: string | null) => void,
): Promise<Observation[]> {
  const skipped: Observation[] = [];
  for await (const item of untilUnreadable(items)) {
    if ("batches" in item) for (const batch of item.batches) add(batch, item.segment.file);
    else if (isTrouble(item.observation)) skipped.push(item.observation);
  }
  return skipped;
}
