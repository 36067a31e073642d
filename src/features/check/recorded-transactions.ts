// What a partition's side files record about its transactions.

import { baseOffsetInName, isOffsetFile } from "../../format/files/names.js";
import {
  type AbortedTransaction,
  type ProducerState,
  parseProducerSnapshot,
  parseTransactionIndex,
} from "../../format/files/side-indexes.js";
import type { ScannedSegment } from "../../log/places.js";
import type { SideFiles } from "./facts.js";

export function hasTransactions({ segments, side }: { segments: readonly ScannedSegment[]; side: SideFiles }): boolean {
  return (
    [...side.names].some((name) => isOffsetFile(name, ".txnindex")) ||
    segments.some(
      ({ scan: { producers } }) =>
        !producers.isWhole || producers.traces.some(({ open, firstMarker }) => (open ?? firstMarker) !== null),
    )
  );
}

/** In the order of their markers. */
export function recordedAborts({ contents }: SideFiles): AbortedTransaction[] {
  return [...contents]
    .filter(([name]) => isOffsetFile(name, ".txnindex"))
    .flatMap(([, bytes]) => parseTransactionIndex(bytes))
    .filter(({ version, firstOffset, lastOffset }) => version === 0 && firstOffset >= 0n && firstOffset <= lastOffset)
    .sort((a, b) => Number(a.lastOffset - b.lastOffset));
}

export interface RecordedSnapshot {
  offset: bigint;
  /** Null if the file is unusable. */
  producers: ProducerState[] | null;
}

/** In offset order. */
export function recordedSnapshots({ contents }: SideFiles): RecordedSnapshot[] {
  return [...contents]
    .filter(([name]) => isOffsetFile(name, ".snapshot"))
    .map(([name, bytes]) => {
      const producers = parseProducerSnapshot(bytes);
      return { offset: baseOffsetInName(name) as bigint, producers: Array.isArray(producers) ? producers : null };
    });
}
