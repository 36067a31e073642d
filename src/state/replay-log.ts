import type { Observation } from "../findings/observation.js";
import { isTrouble } from "../findings/verdict.js";
import type { Batch } from "../format/batch/batch.js";
import type { LogItem } from "../log/scan-log.js";

/** Feeds each batch of a record stream to a replay. Returns what could not be read. */
export async function replayLog(
  items: AsyncIterable<LogItem>,
  add: (batch: Batch, file: string | null) => void,
): Promise<Observation[]> {
  const skipped: Observation[] = [];
  for await (const item of items) {
    if ("batches" in item) for (const batch of item.batches) add(batch, item.segment.file);
    else if (isTrouble(item.observation)) skipped.push(item.observation);
  }
  return skipped;
}
