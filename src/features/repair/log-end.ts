// A log's end offset must not fall: the broker would give the same offsets to other records.

import { MAX_TIMESTAMP_AT } from "../../../assembly/kafka-format.js";
import { int64At } from "../../base/bytes.js";
import { greatestOf } from "../../base/longs.js";
import { emptyBatch } from "../../format/batch/encode-batch.js";
import { offsetsNaming } from "../../format/files/names.js";
import { edgeOf, rangeOfBatch } from "./batch-ranges.js";
import { slotAt } from "./lost-markers.js";
import { aboutFile, stepOf, subjectOf } from "./steps.js";
import { lossOf, type WorkingLog } from "./working-log.js";

/**
 * The highest log end that any file records. Indexes and the epoch checkpoint can be stale after a truncation, so they
 * count only if the log's end is damaged, and no clean stop has recorded it.
 */
export function recordedLogEnd(log: WorkingLog): bigint {
  const { side, segments } = log.partition;
  const lastHole = log.holes.findLast(({ from, loss }) => loss.isDamage && from >= log.endOfRanges);
  const { logStartOffset, recoveryPoint, highWatermark, names } = side;
  const ends = [logStartOffset, recoveryPoint, highWatermark, offsetsNaming(names, ".snapshot").at(-1), lastHole?.to];
  const indexed = segments.at(-1)?.scan.indexes.indexedBeyond ?? -1n;
  if (lastHole !== undefined && lastHole.from >= log.lastBaseOffset && log.partition.facts.log?.cleanEnd == null)
    ends.push(log.epochs.at(-1)?.startOffset, indexed + 1n);
  return greatestOf(
    ends.map((offset) => offset ?? 0n),
    0n,
  );
}

/** Adds a hole for offsets that are missing from the end of the log, with neither batches nor damaged bytes. */
export function addEndHole(log: WorkingLog): void {
  const last = log.holes.at(-1);
  const from = greatestOf([log.endOfRanges, last?.to ?? 0n], log.lastBaseOffset);
  const tooShort = log.partition.observations.find(({ fact }) => fact.code === "log-too-short");
  if (tooShort !== undefined) log.answered.add(tooShort);
  if (last?.to === null || log.logEnd <= from) return;
  const subject = tooShort === undefined ? aboutFile(log.partition.segments.at(-1)?.file ?? null) : subjectOf(tooShort);
  log.holes.push({ from, to: log.logEnd, segmentBase: log.lastBaseOffset, loss: lossOf(subject, true) });
}

/**
 * Ends the log with an empty batch, which also advances consumers and followers to the end.
 * Legacy formats have no empty batch, so for those it returns the base offset of an empty segment to add.
 */
export async function keepLogEnd(log: WorkingLog): Promise<bigint | null> {
  const logEndOffset = log.logEnd;
  const last = log.ranges.at(-1);
  const isOpenEnded = log.holes.at(-1)?.to === null;
  if (isOpenEnded)
    log.cautions.push({
      code: "log-end-unknown",
      logEndOffset: greatestOf([log.endOfRanges, log.lastBaseOffset], logEndOffset),
    });
  if (logEndOffset <= log.endOfRanges) return null;
  if (logEndOffset <= log.startOffset) return log.startOffset;
  const offset = logEndOffset - 1n;
  const holder = log.partition.segments.findLast(({ baseOffset }) => (baseOffset ?? 0n) <= offset);
  const header = last?.magic === 2 ? await edgeOf(log.reader, last, "last") : null;
  const slot = slotAt(log, offset, header === null ? -1n : int64At(header.bytes, MAX_TIMESTAMP_AT));
  const isEmptySegment = holder === undefined || slot.leaderEpoch < 0 || (last !== undefined && header === null);
  if (isEmptySegment && logEndOffset <= log.lastBaseOffset) return null;
  log.steps.push(stepOf({ action: "keep-log-end", logEndOffset, isEmptySegment }, aboutFile(holder?.file ?? null)));
  if (isEmptySegment) return logEndOffset;
  log.testimony.placeholders.add(offset);
  log.ranges.push(rangeOfBatch(emptyBatch(slot), offset, log.segmentBaseOf(holder.file)));
  return null;
}
