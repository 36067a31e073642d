// What a segment's indexes and the leader epochs say about a run of batches. They can be stale or damaged themselves,
// so a caller first asks them about batches that are known to belong.

import { firstIndex } from "../../base/collections.js";
import { epochAt } from "../../format/files/checkpoint.js";
import type { OffsetIndex } from "../../format/files/offset-index.js";
import type { TimeIndex } from "../../format/files/side-indexes.js";
import type { LogEvidence } from "./evidence.js";
import type { Row, Run } from "./runs.js";

/** Null if it says nothing either way. */
export type Testimony = "confirms" | "contradicts" | null;

const entryFrom = (index: OffsetIndex, position: number): number =>
  firstIndex(index.count, (entry) => index.positionOf(entry) >= position);

/** An entry points at a batch. It has that batch's last offset or, from an older broker, a later batch's. */
function askEntry(index: OffsetIndex, entry: number, run: Run): Testimony {
  const [position, offset] = [index.positionOf(entry), index.offsetOf(entry)];
  const found = run.find((table, row) => table.positionOf(row) >= position);
  if (found?.table.positionOf(found.row) !== position || offset < found.table.firstOffset(found.row))
    return "contradicts";
  return offset <= found.table.lastOffset(found.row) ? "confirms" : null;
}

/** What the last entry that points into the run says. */
export function askLastEntry(index: OffsetIndex | null, run: Run): Testimony {
  const entry = index === null ? -1 : entryFrom(index, run.end) - 1;
  return index === null || entry < 0 || index.positionOf(entry) < run.position ? null : askEntry(index, entry, run);
}

/** Also asks the entries on either side, whose offsets bound the run's. */
export function askOffsetIndex(index: OffsetIndex | null, run: Run): Testimony {
  if (index === null) return null;
  const [before, after] = [entryFrom(index, run.position + 1) - 2, entryFrom(index, run.end)];
  const isOutside =
    (before >= 0 && index.offsetOf(before) >= run.first) || (after < index.count && index.offsetOf(after) <= run.last);
  return isOutside ? "contradicts" : askLastEntry(index, run);
}

/** Whether entries all through the run contradict it, which one damaged entry cannot do. */
export function isRefutedByIndex(index: OffsetIndex | null, run: Run): boolean {
  if (index === null) return false;
  const [from, to] = [entryFrom(index, run.position), entryFrom(index, run.end)];
  return (
    to - from >= 3 && [from, (from + to) >> 1, to - 1].every((entry) => askEntry(index, entry, run) === "contradicts")
  );
}

/** No batch up to an entry's offset is newer than that entry. */
export function contradictsTimeIndex(index: TimeIndex | null, run: Run): boolean {
  if (index === null) return false;
  return [run.head, run.tail].some(({ table, row }) => {
    const entry = firstIndex(index.count, (at) => index.offsetOf(at) >= table.lastOffset(row));
    return entry < index.count && table.maxTimestamp(row) > index.timestampOf(entry);
  });
}

/**
 * Whether the checkpoint contradicts the run's first batch, and its last. With no clean stop it can lack the newest
 * epochs. A leader's entry can fall inside a batch of the epoch before.
 */
export function epochsContradicted(log: LogEvidence | null, run: Run): boolean[] {
  const epochs = log?.epochs ?? [];
  return [run.head, run.tail].map(({ table, row }) => {
    const stored = table.leaderEpoch(row);
    const recorded = [table.firstOffset(row), table.lastOffset(row)].map((offset) => epochAt(epochs, offset) ?? stored);
    const mayBeNewer =
      log?.cleanEnd === null &&
      stored > (epochs.at(-1)?.epoch ?? -1) &&
      table.firstOffset(row) >= (epochs.at(-1)?.startOffset ?? 0n);
    return table.magic(row) === 2 && stored >= 0 && !recorded.includes(stored) && !mayBeNewer;
  });
}

/** Epochs never fall, so a run's lie between those of the batches on either side. */
export function breaksEpochOrder(before: Run | undefined, run: Run, after: Run | undefined): boolean {
  const epochOf = (at: Row | undefined): number | null =>
    at?.table.magic(at.row) === 2 && at.table.leaderEpoch(at.row) >= 0 ? at.table.leaderEpoch(at.row) : null;
  const [least, most] = [epochOf(before?.tail) ?? 0, epochOf(after?.head) ?? Number.POSITIVE_INFINITY];
  return (
    least <= most &&
    run.batches > 1 &&
    [run.head, run.tail].map(epochOf).every((epoch) => epoch !== null && (epoch < least || epoch > most))
  );
}
