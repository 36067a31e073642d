// Which remote segments are part of the log. An unclean election leaves some that share its offsets, and not its records.

import { greatestOf, higher, leastOf, lower } from "../../base/longs.js";
import { type EpochEntry, epochAt } from "../../format/files/checkpoint.js";
import type { LocalLog, RecordedPartition, RecordedSegment } from "./place.js";

/** A segment, as far as its epochs go. */
export type EpochSpan = Pick<RecordedSegment, "baseOffset" | "lastOffset" | "epochs">;

/** The history that the segments imply: a later epoch overwrites whatever an earlier one had from its start on. */
export function historyOf(segments: readonly Pick<EpochSpan, "epochs">[]): EpochEntry[] {
  const starts = new Map<number, bigint>();
  for (const { epochs } of segments)
    for (const { epoch, startOffset } of epochs)
      starts.set(epoch, lower(startOffset, starts.get(epoch) ?? startOffset));
  const history: EpochEntry[] = [];
  for (const [epoch, startOffset] of [...starts].sort(([a], [b]) => a - b)) {
    while ((history.at(-1)?.startOffset ?? -1n) >= startOffset) history.pop();
    history.push({ epoch, startOffset });
  }
  return history;
}

/** The offset from which a segment's epochs are not the history's. Where the history has no epoch, they agree. */
export function agreedEnd({ baseOffset, lastOffset, epochs }: EpochSpan, history: readonly EpochEntry[]): bigint {
  const isInside = ({ startOffset }: EpochEntry): boolean => startOffset > baseOffset && startOffset <= lastOffset;
  const changes = [baseOffset, ...[...epochs, ...history].filter(isInside).map(({ startOffset }) => startOffset)];
  const differing = changes.filter((offset) => {
    const [own, expected] = [epochAt(epochs, offset), epochAt(history, offset)];
    return own !== null && expected !== null && own !== expected;
  });
  return leastOf(differing, lastOffset + 1n);
}

export const finishedIn = ({ segments }: RecordedPartition): RecordedSegment[] =>
  [...segments.values()].filter(({ state }) => state === "finished");

/** Where the log starts. Retention moves that before it deletes a segment, and the checkpoint follows within a minute. */
export function startOf(local: LocalLog | null, recorded: RecordedPartition | null): bigint | null {
  const checkpointed = local?.logStartOffset ?? null;
  if (recorded === null) return checkpointed;
  const bases = finishedIn(recorded).map(({ baseOffset }) => baseOffset);
  const firstKept = bases.length === 0 ? null : leastOf(bases, bases[0] as bigint);
  const deletedEnds = [...recorded.segments.values()]
    .filter(
      ({ state, wasFinished, baseOffset }) =>
        wasFinished && state !== "finished" && (firstKept === null || baseOffset < firstKept),
    )
    .map(({ lastOffset }) => lastOffset + 1n);
  const start = checkpointed ?? firstKept;
  return start === null ? null : greatestOf(deletedEnds, start);
}

/**
 * Where each segment's share of the log ends. A manifest has no checksum, so with no checkpoint to go by, epochs
 * decide only between segments that overlap.
 * @param segments By base offset.
 */
export function agreedEnds(segments: readonly EpochSpan[], local: LocalLog | null): bigint[] {
  if (local?.epochs?.length) return segments.map((segment) => agreedEnd(segment, local.epochs ?? []));
  const groups: EpochSpan[][] = [];
  let last = -1n;
  for (const segment of segments) {
    if (segment.baseOffset > last) groups.push([]);
    groups.at(-1)?.push(segment);
    last = higher(segment.lastOffset, last);
  }
  return groups.flatMap((group) => {
    const history = group.length > 1 ? historyOf(group) : [];
    return group.map((segment) => agreedEnd(segment, history));
  });
}
