// A broker finds a remote segment by the epoch that its own checkpoint gives an offset, and deletes those that it cannot.

import { higher, lower } from "../../base/longs.js";
import { type Offsets, unionOf, within, without } from "../../base/ranges.js";
import { type Observation, observe } from "../../findings/observation.js";
import { EPOCH_FILE } from "../../format/files/names.js";
import { agreedEnd, finishedIn, startOf } from "./lineage.js";
import type { LocalLog, RecordedPartition, RecordedSegment } from "./place.js";

const offsetsOf = ({ baseOffset: first, lastOffset: last }: RecordedSegment): Offsets => ({ first, last });

/** @param recorded Null if the remote metadata was not read. */
export function observeRemoteEpochs(local: LocalLog, recorded: RecordedPartition | null): Observation[] {
  const { epochs, firstOffset, cleanShutdown } = local;
  // A checkpoint with no entry endangers every remote segment, wherever the log starts.
  const start = startOf(local, recorded) ?? (epochs?.length === 0 ? 0n : null);
  if (epochs === null || start === null || firstOffset === null || start >= firstOffset) return [];
  const [firstEntry] = epochs;
  const known = lower(firstEntry?.startOffset ?? firstOffset, firstOffset);
  // On a running broker the file's first entry follows the log's start at once, and that start's checkpoint lags.
  const isSettled = cleanShutdown || firstEntry === undefined;
  // That is how a file looks that was rebuilt from the local segments, and also just after a purge of the topic.
  const mayBeRebuilt = !isSettled && recorded !== null && firstEntry.startOffset === firstOffset;
  const bounds = { first: isSettled || mayBeRebuilt ? start : higher(start, known), last: firstOffset - 1n };

  const finished = recorded && finishedIn(recorded);
  const stored = finished === null ? [{ first: start, last: known - 1n }] : unionOf(finished.map(offsetsOf));
  const served = (finished ?? []).map((segment) => ({
    first: higher(segment.baseOffset, known),
    last: agreedEnd(segment, epochs) - 1n,
  }));
  const unserved = without(
    within(stored, bounds),
    served.filter(({ first, last }) => first <= last),
  );
  const [lowest, highest] = [unserved[0], unserved.at(-1)];
  if (lowest === undefined || highest === undefined) return [];
  const isDeleted = ({ epochs: own }: RecordedSegment): boolean =>
    own.every(({ epoch }) => epoch < (firstEntry?.epoch ?? epoch + 1));
  const fact = {
    code: "unserved-remote-offsets",
    firstOffset: lowest.first,
    lastOffset: highest.last,
    firstEpoch: firstEntry?.epoch ?? null,
    deleted: finished && within(unionOf(finished.filter(isDeleted).map(offsetsOf)), bounds),
  } as const;
  return [observe(fact, mayBeRebuilt ? "warning" : "error", { file: EPOCH_FILE })];
}
