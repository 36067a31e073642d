// Reads only those batches of a segment that a scan with a sieve has let through.

import { changedInput } from "../base/errors.js";
import { endOf, type Span } from "../base/span.js";
import type { BatchTable } from "../kernel/batch-table.js";
import { scanEvents } from "../scan/drive.js";
import type { SegmentScan } from "../scan/summary.js";
import { BoundedSource } from "../storage/byte-source.js";
import type { ReadControls } from "../storage/options.js";

/** Whether the scan's summary says all that a reader of the whole segment would. Any other segment is read whole. */
export function isPlain({ hits, damage, stoppedAt, otherKind, epochRanges }: SegmentScan): boolean {
  return (
    Array.isArray(hits) &&
    damage.length === 0 &&
    stoppedAt === null &&
    otherKind === null &&
    epochRanges.every(({ magic }) => magic === 2)
  );
}

/** Each batch gets its own CRC here. The last is always among them, so that a reader sees where the segment ends. */
export async function* tablesAtHits(
  source: BoundedSource,
  { hits, lastBatch }: SegmentScan,
  path: string,
  controls: ReadControls,
): AsyncGenerator<BatchTable> {
  const spans: Span[] = [...(hits ?? [])];
  if (lastBatch !== null && endOf(spans.at(-1) ?? { position: 0, sizeBytes: 0 }) < endOf(lastBatch))
    spans.push(lastBatch);
  for (const span of spans) {
    const part = new BoundedSource({
      sizeBytes: endOf(span),
      read: (position, into) => source.readSome(position, into),
    });
    for await (const event of scanEvents(part, {
      ...controls,
      position: span.position,
      emit: true,
      checkOffsets: false,
    })) {
      if (event.kind === "batches") yield event.table;
      else throw changedInput(path);
    }
  }
}
