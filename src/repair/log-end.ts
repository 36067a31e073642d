// A log's end offset must not fall: the broker would give the same offsets to other records.
import { MAX_TIMESTAMP_AT } from "../../assembly/layout.js";
import { int64At } from "../codec/bytes.js";
import { emptyBatch } from "../format/encode-batch.js";
import { greatestOf } from "../format/longs.js";
import { offsetsNaming } from "../format/names.js";
import { type Draft, lossOf } from "./draft.js";
import { slotAt } from "./lost-markers.js";
import { edgeOf, partOfBatch } from "./parts.js";
import { aboutFile, stepOf, subjectOf } from "./steps.js";

/** The highest log end that any file records. Two kinds lag behind a truncation, and count only beside damage. */
export function recordedLogEnd(draft: Draft): bigint {
  const { side, segments } = draft.partition;
  const lastHole = draft.holes.findLast(({ from, loss }) => loss.isDamage && from >= draft.endOfParts);
  const { logStartOffset, recoveryPoint, highWatermark, names } = side;
  const ends = [logStartOffset, recoveryPoint, highWatermark, offsetsNaming(names, ".snapshot").at(-1), lastHole?.to];
  const indexed = segments.at(-1)?.scan.indexes.indexedBeyond ?? -1n;
  if (lastHole !== undefined && lastHole.from >= draft.lastBaseOffset)
    ends.push(draft.epochs.at(-1)?.startOffset, indexed + 1n);
  return greatestOf(
    ends.map((offset) => offset ?? 0n),
    0n,
  );
}

/** Makes a hole of the offsets that the log should end with, and has neither batches nor damaged bytes for. */
export function addEndHole(draft: Draft): void {
  const last = draft.holes.at(-1);
  const from = greatestOf([draft.endOfParts, last?.to ?? 0n], draft.lastBaseOffset);
  const tooShort = draft.partition.observations.find(({ fact }) => fact.code === "log-too-short");
  if (tooShort !== undefined) draft.answered.add(tooShort);
  if (last?.to === null || draft.logEnd <= from) return;
  const subject =
    tooShort === undefined ? aboutFile(draft.partition.segments.at(-1)?.file ?? null) : subjectOf(tooShort);
  draft.holes.push({ from, to: draft.logEnd, home: draft.lastBaseOffset, loss: lossOf(subject, true) });
}

/**
 * Ends the log with an empty batch, which also carries consumers and followers up to the end. Legacy formats have
 * none, so there the result is the base offset of an empty segment to add.
 */
export async function keepLogEnd(draft: Draft): Promise<bigint | null> {
  const logEndOffset = draft.logEnd;
  const last = draft.parts.at(-1);
  const isOpenEnded = draft.holes.at(-1)?.to === null;
  if (isOpenEnded)
    draft.cautions.push({
      code: "log-end-unknown",
      logEndOffset: greatestOf([draft.endOfParts, draft.lastBaseOffset], logEndOffset),
    });
  if (logEndOffset <= draft.endOfParts) return null;
  const offset = logEndOffset - 1n;
  const holder = draft.partition.segments.findLast(({ baseOffset }) => (baseOffset ?? 0n) <= offset);
  const header = last?.magic === 2 ? await edgeOf(draft.reader, last, "last") : null;
  const slot = slotAt(draft, offset, header === null ? -1n : int64At(header.bytes, MAX_TIMESTAMP_AT));
  const isEmptySegment = holder === undefined || slot.leaderEpoch < 0 || (last !== undefined && header === null);
  if (isEmptySegment && logEndOffset <= draft.lastBaseOffset) return null;
  draft.steps.push(stepOf({ action: "keep-log-end", logEndOffset, isEmptySegment }, aboutFile(holder?.file ?? null)));
  if (isEmptySegment) return logEndOffset;
  draft.parts.push(partOfBatch(emptyBatch(slot), offset, draft.homeOf(holder.file)));
  return null;
}
