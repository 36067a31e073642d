// Segments that overlap can hold one offset twice. Each has a finding that says so, and the stream gives it once.

import type { Batch } from "../format/batch/batch.js";
import type { LogItem } from "./scan-log.js";

export async function* withoutRepeats(items: AsyncGenerator<LogItem>): AsyncGenerator<LogItem> {
  /** The last offset that was given within its own segment's range. */
  let highest = -1n;
  /** The CRCs of the batches that were given beyond their segment's end, by their last offsets. */
  const beyond = new Map<bigint, number>();
  for await (const item of items) {
    if ("observation" in item) {
      yield item;
      continue;
    }
    const { segment, batches } = item;
    const isInRange = ({ lastOffset }: Batch): boolean => segment.endOffset === null || lastOffset < segment.endOffset;
    const isNew = ({ lastOffset, crc }: Batch): boolean => lastOffset > highest && beyond.get(lastOffset) !== crc;
    const isPlain = beyond.size === 0 && isNew(batches[0] as Batch) && isInRange(batches.at(-1) as Batch);
    const kept = isPlain ? batches : batches.filter(isNew);
    for (const batch of isPlain ? kept.slice(-1) : kept) {
      if (isInRange(batch)) highest = batch.lastOffset;
      else beyond.set(batch.lastOffset, batch.crc);
    }
    if (kept.length > 0) yield isPlain ? item : { segment, batches: kept };
  }
}
